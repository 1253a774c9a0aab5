// The message box.

import { find } from "./dom.js";

const COMPOSING = 229;

const isTouched = () => matchMedia("(pointer: coarse)").matches;

export class Composer {
  #box = find("#question");
  #form = find("#composer");
  #hasFiles = false;

  constructor({ onSend, onStop }) {
    this.#box.addEventListener("input", () => this.#fit());
    this.#box.addEventListener("keydown", (event) => {
      // That Enter only finishes a syllable. Safari says so by the key's code alone.
      if (event.isComposing || event.keyCode === COMPOSING) return;
      // A phone's keyboard has no Shift+Enter, so there only the button sends.
      if (event.key !== "Enter" || event.shiftKey || isTouched()) return;
      event.preventDefault();
      this.#form.requestSubmit();
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      onSend();
    });
    find("#stop").addEventListener("click", (event) => {
      this.focus();
      if (event.detail < 2) onStop(); // It takes the place of Send in the middle of a double-click.
    });
    addEventListener("resize", () => this.#fit());
    this.#fit();
  }

  get text() {
    return this.#box.value;
  }

  set text(text) {
    this.#box.value = text;
    this.#fit();
  }

  /** Not on a phone, where the keyboard would cover the answer. */
  focus() {
    if (!isTouched()) this.#box.focus();
  }

  update({ isBusy, hasFiles }) {
    this.#hasFiles = hasFiles;
    find("#send").hidden = isBusy;
    find("#stop").hidden = !isBusy;
    this.#fit();
  }

  #fit() {
    find("#send").ariaDisabled = !(this.text.trim() || this.#hasFiles);
    // The form keeps its height while the box is measured, or the thread above would scroll.
    this.#form.style.minHeight = `${this.#form.offsetHeight}px`;
    this.#box.style.height = "auto";
    this.#box.style.height = `${this.#box.scrollHeight}px`;
    this.#form.style.minHeight = "";
  }
}
