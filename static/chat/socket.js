// The socket of docs/socket.md. It shows when it is lost, and comes back by itself.

import { Refusal, find, say } from "./dom.js";

const PING_EVERY = 15_000;
const PATIENCE = 10_000;
const LONGEST_PAUSE = 8000;

export class Socket {
  #line = null;
  #isOpen = false;
  #calls = new Map();
  #lastId = 0;
  #failures = 0;
  #heardAt = 0;
  #retry;
  #handlers;
  #opened = new EventTarget();

  /** `onConnect` runs after every connection, and must join its rooms again. */
  constructor({ onConnect, onFrame, onLost }) {
    this.#handlers = { onConnect, onFrame, onLost };
    addEventListener("online", () => this.#line || this.#dial());
    setInterval(() => this.#check(), PING_EVERY);
    this.#dial();
  }

  get isOpen() {
    return this.#isOpen;
  }

  /** Resolves to the data of the `ack`. */
  async call(event, data = {}) {
    if (!this.#isOpen && !this.#failures) await this.#firstAttempt();
    if (!this.#isOpen) throw new Refusal(say("offline"));
    const id = ++this.#lastId;
    this.#line.send(JSON.stringify({ event, data, id }));
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }));
  }

  #firstAttempt() {
    return new Promise((done) => this.#opened.addEventListener("settled", done, { once: true }));
  }

  #dial() {
    clearTimeout(this.#retry);
    this.#line = new WebSocket(`${location.origin.replace("http", "ws")}/ws/`);
    this.#line.onmessage = (message) => this.#receive(JSON.parse(message.data));
    this.#line.onclose = () => this.#lose();
  }

  #receive(frame) {
    this.#heardAt = Date.now();
    if (frame.event === "connect") {
      [this.#isOpen, this.#failures] = [true, 0];
      find("#lost").hidden = find("#logged-out").hidden = true;
      this.#handlers.onConnect();
      this.#opened.dispatchEvent(new Event("settled"));
    } else if (frame.id === undefined) {
      this.#handlers.onFrame(frame);
    } else if (frame.event === "ack" || frame.event === "error") {
      const call = this.#calls.get(frame.id);
      this.#calls.delete(frame.id);
      if (frame.event === "ack") call.resolve(frame.data);
      else call.reject(new Refusal(frame.data));
    }
  }

  /** A line that a sleeping laptop or a proxy has dropped never says that it closed. */
  #check() {
    const [line, askedAt] = [this.#line, Date.now()];
    if (!line) return;
    if (this.#isOpen) this.call("ping").catch(() => {});
    setTimeout(() => line === this.#line && this.#heardAt < askedAt && this.#lose(), PATIENCE);
  }

  #lose() {
    this.#line.onmessage = this.#line.onclose = null;
    this.#line.close();
    [this.#line, this.#isOpen] = [null, false];
    for (const call of this.#calls.values()) call.reject(new Refusal(say("offline")));
    this.#calls.clear();
    find("#lost").hidden = false;
    // Spread out, so that a restarted server does not get every page at once.
    const pause = Math.min(LONGEST_PAUSE, 400 * 2 ** this.#failures++) * (0.5 + Math.random() / 2);
    this.#retry = setTimeout(() => this.#dial(), pause);
    this.#opened.dispatchEvent(new Event("settled"));
    this.#handlers.onLost(this.#failures);
  }
}
