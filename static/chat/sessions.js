// The list of conversations: opening, searching, renaming and deleting.

import { find, onAction, report, takeClick } from "./dom.js";
import { change, getPart, sessionUrl } from "./http.js";

const TYPING_PAUSE = 150;

function agreed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export class Sessions {
  #list = find("#sessions");
  #search = find("#search");
  #current = "";
  #count = "";
  #requests = 0;

  constructor({ onOpen, onErase }) {
    let typing;
    this.#search.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.refresh().catch(report), TYPING_PAUSE);
    });
    this.#list.addEventListener("click", (event) => {
      const link = event.target.closest("a");
      if (link && takeClick(event)) onOpen(link.parentElement.dataset.chat);
    });
    onAction(this.#list, {
      rename: (button) => this.#rename(button.parentElement),
      erase: (button) => this.#erase(button.parentElement, onErase),
      more: (button) => {
        this.#count = button.value;
        return this.refresh();
      },
    });
  }

  async refresh() {
    const request = ++this.#requests;
    const part = await getPart("sessions/", { search: this.#search.value, count: this.#count });
    if (request !== this.#requests) return;
    const controls = () => [...this.#list.querySelectorAll("a, button")];
    const focused = controls().indexOf(document.activeElement);
    this.#list.replaceChildren(part);
    if (focused >= 0) (controls()[focused] ?? find("li:last-child a", this.#list) ?? this.#search).focus();
    this.#mark();
  }

  select(chat) {
    this.#current = chat;
    this.#name("");
    this.#mark();
  }

  #mark() {
    for (const link of this.#list.querySelectorAll("a")) {
      const isCurrent = link.parentElement.dataset.chat === this.#current;
      link.ariaCurrent = isCurrent ? "page" : null;
      if (isCurrent) this.#name(link.textContent);
    }
  }

  #name(title) {
    const heading = find("#title");
    heading.textContent = title || heading.dataset.otherwise;
    heading.classList.toggle("unseen", !title);
    document.title = title ? `${title} · skilldesk` : "skilldesk";
  }

  async #rename(row) {
    const field = find("#rename input");
    field.value = find("a", row).textContent;
    const answer = agreed(find("#rename"));
    field.select();
    if (!(await answer)) return;
    await change("PATCH", sessionUrl(row.dataset.chat), { title: field.value });
    await this.refresh();
  }

  async #erase(row, onErase) {
    find("#erase strong").textContent = find("a", row).textContent;
    if (!(await agreed(find("#erase")))) return;
    await onErase(row.dataset.chat);
    await this.refresh();
  }
}
