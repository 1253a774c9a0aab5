// The turns on the page, stored and streaming, in their order.

import { Refusal, announce, copy, find, onAction, report, say, sidewaysScroll } from "./dom.js";
import { getPart } from "./http.js";
import { followEnd, keepingPlace } from "./scroll.js";
import { Stream } from "./stream.js";

const READ_ALOUD = 1500;
const RETRY_AFTER = 3000;

const idOf = (article) => Number(article.dataset.turn);
const isRunning = (article) => article.dataset.state === "running";
const standing = ({ dataset }) => `${dataset.state} ${dataset.card}`;

export class Thread {
  element = find("#turns");
  #streams = new Map();
  #socket;
  #query;
  #onChange;

  /** `query` goes with each request for a turn. */
  constructor(socket, { query = {}, onChange = () => {} } = {}) {
    [this.#socket, this.#query, this.#onChange] = [socket, query, onChange];
    onAction(this.element, {
      // A chart's link is from this site's root, which means nothing where it is pasted.
      copy: ({ value }) => copy(value.replaceAll("](/charts/", `](${location.origin}/charts/`)),
      "copy-code": (button) => copy(button.nextElementSibling.textContent),
    });
    this.element.addEventListener("toggle", (event) => this.#unfold(event.target), true);
  }

  get isBusy() {
    return Boolean(find('[data-state="running"]', this.element));
  }

  article(turn) {
    return find(`[data-turn="${turn}"]`, this.element);
  }

  clear() {
    this.#streams.clear();
    this.element.replaceChildren();
    followEnd();
    this.#onChange();
  }

  /** Adds stored turns. One that is here already is replaced only by news of it. */
  merge(part, alongside = () => {}) {
    keepingPlace(() => {
      alongside();
      for (const article of part.querySelectorAll(".turn")) {
        const old = this.article(idOf(article));
        if (old && (isRunning(article) || standing(old) === standing(article))) continue;
        this.#streams.delete(idOf(article));
        this.#place(article, old);
      }
    });
    this.#onChange();
  }

  receive(frame) {
    if (frame.event === "start") this.#start(frame);
    else if (frame.event === "result") this.#end(frame.turn);
    else this.#streams.get(frame.turn)?.receive(frame);
  }

  /** Draws a turn that is on the page as it is stored now. */
  async refresh(turn) {
    if (!this.article(turn)) return;
    try {
      const part = await getPart(`turns/${turn}/`, this.#query);
      if (this.article(turn)) this.merge(part);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.status === 404) this.article(turn)?.remove();
      else if (!error.status || error.status >= 500) {
        setTimeout(() => this.refresh(turn), RETRY_AFTER);
      }
      this.#onChange();
    }
  }

  #start({ turn, data }) {
    const old = this.article(turn);
    if (old && !isRunning(old)) return;
    const stream = new Stream(this.#socket, turn, data);
    // It is redrawn from its start, and must not shrink under the reader meanwhile.
    if (old) stream.article.style.minHeight = `${old.offsetHeight}px`;
    this.#streams.set(turn, stream);
    keepingPlace(() => this.#place(stream.article, old));
    announce(say("working"));
    this.#onChange();
  }

  async #end(turn) {
    const cards = [...this.element.querySelectorAll('[data-card="open"]')];
    await Promise.all([turn, ...cards.map(idOf)].map((each) => this.refresh(each)));
    this.#streams.delete(turn);
    const article = this.article(turn);
    if (!article) return;
    // Still so if the stored turn could not be had. What streamed then stays.
    if (isRunning(article)) article.dataset.state = "ended";
    const said = article.querySelectorAll(".stage:has(.final) .text, .answer, .card, .ending");
    announce([...said].map((part) => part.textContent).join(" ").slice(0, READ_ALOUD));
    this.#onChange();
  }

  #place(article, old) {
    if (!old) {
      const later = [...this.element.children].find((each) => idOf(each) > idOf(article));
      return void this.element.insertBefore(article, later ?? null);
    }
    const hadFocus = old.contains(document.activeElement);
    const folds = article.querySelectorAll(".changes");
    old.querySelectorAll(".changes").forEach(({ open }, n) => folds[n]?.toggleAttribute("open", open));
    if (find(".thinking[open], .how[open]", old)) find(".how", article)?.setAttribute("open", "");
    const scrollAsBefore = sidewaysScroll(old);
    old.replaceWith(article);
    scrollAsBefore(article);
    if (hadFocus) article.focus({ preventScroll: true });
  }

  async #unfold(details) {
    const steps = find(":scope > .steps:empty", details);
    if (!details.open || !steps) return;
    try {
      const turn = idOf(details.closest(".turn"));
      steps.replaceChildren(await getPart(`turns/${turn}/details/`, this.#query));
      if (this.element.contains(document.activeElement) && !this.isBusy) {
        details.scrollIntoView({ block: "nearest" });
      }
    } catch (error) {
      details.open = false;
      report(error);
    }
  }
}
