// Files that wait for the next message. The server keeps them, so they survive a reload.

import { Refusal, blank, find, ignore, report, say, toast } from "./dom.js";
import { change, sessionUrl, upload } from "./http.js";

export class Files {
  edits = 0; // A list that the server made before the latest edit is out of date.
  #list = find("#waiting");
  #limit = Number(find("#composer").dataset.maxBytes);
  #chat;
  #onChange;
  #onKept;
  #uploading = new Map(); // each row's conversation

  /** `chat()` names the conversation that files go to. */
  constructor({ chat, onChange, onKept }) {
    [this.#chat, this.#onChange, this.#onKept] = [chat, onChange, onKept];
    const picker = find("#picker");
    find("#attach").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.#addAll(picker.files);
      picker.value = "";
    });
    addEventListener("paste", (event) => {
      const { files, types } = event.clipboardData;
      // Office puts a picture of the copied cells beside their text.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.#addAll(files);
    });
    this.#takeDrops(find("#drop"));
  }

  get names() {
    return [...this.#list.querySelectorAll("[data-id] span")].map((name) => name.textContent);
  }

  get isUploading() {
    return Boolean(find("progress", this.#list));
  }

  /** Starts with the files that are still on their way to `chat`. */
  open(chat) {
    this.#list.replaceChildren();
    for (const [row, target] of this.#uploading) if (target === chat) this.#list.append(row);
  }

  dismissRefused() {
    for (const row of this.#list.querySelectorAll(".refused")) row.remove();
  }

  /** Drops the files that a turn has taken, and shows those that the server says are waiting. */
  show(waiting) {
    for (const row of this.#list.querySelectorAll("[data-id]")) row.remove();
    for (const { value, textContent } of waiting) this.#keep(this.#row(textContent), value);
    this.#onChange();
  }

  #takeDrops(cover) {
    const hasFiles = (event) => event.dataTransfer.types.includes("Files");
    addEventListener("dragenter", (event) => (cover.hidden = !hasFiles(event)));
    cover.addEventListener("dragleave", () => (cover.hidden = true));
    addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
    addEventListener("drop", (event) => {
      cover.hidden = true;
      if (!hasFiles(event)) return;
      event.preventDefault();
      this.#addAll(event.dataTransfer.files);
    });
  }

  #addAll(files) {
    for (const file of files) this.#add(file);
    find("#question").focus();
  }

  #row(name) {
    const [row, url] = [blank("waiting-file"), `${sessionUrl(this.#chat())}uploads/`];
    find("span", row).textContent = name;
    find("button", row).ariaLabel = say("removeFile", { name });
    find("button", row).addEventListener("click", async () => {
      try {
        if (row.dataset.id) await change("DELETE", `${url}${row.dataset.id}/`);
      } catch (error) {
        if (error.status !== 404) return report(error);
      }
      this.edits++;
      row.remove();
      find(`[data-id="${row.dataset.id}"]`, this.#list)?.remove(); // The list may have been redrawn.
      find("#question").focus();
      this.#onChange();
    });
    this.#list.append(row);
    return row;
  }

  #keep(row, id) {
    find(`[data-id="${id}"]`, this.#list)?.remove();
    find("progress", row).remove();
    row.dataset.id = id;
  }

  async #add(file) {
    const url = `${sessionUrl(this.#chat())}uploads/`;
    const [row, stop] = [this.#row(file.name), new AbortController()];
    const bar = find("progress", row);
    this.#uploading.set(row, this.#chat());
    let [isSent, isUnwanted] = [false, false];
    find("button", row).addEventListener("click", () => {
      isUnwanted = true;
      this.#uploading.delete(row);
      if (!isSent) stop.abort(); // Once it has arrived it will be kept, and must be taken back.
    });
    const onProgress = (share) => {
      isSent = share === 1;
      if (isSent) bar.removeAttribute("value"); // The server is reading it.
      else bar.value = share;
    };
    try {
      if (file.size > this.#limit) {
        throw new Refusal(say("tooLarge", { name: file.name, limit: this.#limit.toLocaleString() }));
      }
      const kept = await upload(url, file, { onProgress, signal: stop.signal });
      if (kept.turn) {
        row.remove();
        toast(say("alreadyHere", kept));
      } else if (isUnwanted) await change("DELETE", `${url}${kept.id}/`).catch(report);
      else this.#keep(row, kept.id);
      this.#onKept();
    } catch (error) {
      ignore(error);
      bar.remove();
      row.classList.add("refused");
      find("small", row).textContent = error.message;
      if (!row.isConnected && !isUnwanted) toast(error.message);
    }
    this.#uploading.delete(row);
    this.edits++;
    this.#onChange();
  }
}
