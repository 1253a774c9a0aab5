// Markdown as it streams. The server renders it: finished blocks once, and the last as it grows.

import { ignore, parse, sidewaysScroll } from "./dom.js";

const LONGEST = 16_000; // characters in one message
const SHORT = 1000; // A longer block waits until it has grown by a tenth, which keeps work linear.
const PAUSE = 40;
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
const CONTINUES = /^(\s|[-*+](\s|$)|\d+([.)](\s|$)|$))/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;

/** How much of `text` is whole blocks, and the code fence that is open at its end. */
function scan(text) {
  let [settled, at, fence, afterGap] = [0, 0, "", false];
  for (const line of text.split("\n")) {
    if (!fence && afterGap && line && !CONTINUES.test(line)) settled = at;
    const mark = line.match(FENCE)?.[1];
    if (!fence) fence = mark ?? "";
    else if (mark?.startsWith(fence) && line.trim() === mark) fence = "";
    afterGap = !line.trim();
    at += line.length + 1;
  }
  return { settled, fence };
}

/** What the rest of a block needs before it, once `start` is cut off: a fence or a table's header. */
function reopening(start, fence) {
  if (fence) return `${fence.slice(0, 20)}\n`;
  const lines = start.split("\n");
  const rule = lines.findIndex((line) => TABLE_RULE.test(line));
  const header = rule > 0 ? `${lines[rule - 1]}\n${lines[rule]}\n` : "";
  return header.length < start.length / 2 ? header : ""; // Each cut must get further.
}

const cited = (sources = {}, text) =>
  Object.fromEntries(Object.entries(sources).filter(([id]) => text.includes(id)));

export class MarkdownStream {
  sources = {}; // the latest `tool_state`
  #element;
  #render;
  #text = ""; // what is not settled yet
  #drawn = 0; // how much of that is on the page as HTML
  #nodes = [];
  #raw = new Text(); // the rest of a long block, until its turn comes
  #isBusy = false;

  constructor(element, socket, turn) {
    this.#element = element;
    this.#render = (text) =>
      socket.call("markdown", {
        text: text.toWellFormed(),
        turn,
        urls: cited(this.sources.id_to_url, text),
        charts: Object.keys(cited(this.sources.id_to_iframe, text)),
      });
  }

  add(text) {
    this.#text += text;
    if (!this.#isBusy) this.#catchUp();
  }

  async #catchUp() {
    this.#isBusy = true;
    try {
      while (this.#element.isConnected && (await this.#drawMore()));
    } catch (error) {
      ignore(error); // The stored turn is drawn at its end in any case.
    }
    this.#isBusy = false;
  }

  async #drawMore() {
    const text = this.#text.slice(0, LONGEST);
    let { settled, fence } = scan(text);
    const isCut = !settled && text.length === LONGEST;
    if (isCut) settled = text.lastIndexOf("\n") > SHORT ? text.lastIndexOf("\n") + 1 : LONGEST;
    if (settled) {
      this.#show(await this.#render(text.slice(0, settled)));
      this.#text = (isCut ? reopening(text.slice(0, settled), fence) : "") + this.#text.slice(settled);
      [this.#nodes, this.#drawn] = [[], 0];
      return true;
    }
    if (text.length === this.#drawn) return false;
    if (this.#drawn > SHORT && text.length < this.#drawn * 1.1) {
      this.#showRaw(text.slice(this.#drawn));
      return false;
    }
    this.#show(await this.#render(text));
    this.#drawn = text.length;
    await new Promise((done) => setTimeout(done, PAUSE));
    return true;
  }

  /** What has not changed stays, so that a chart does not blink or a selection vanish. */
  #show(html) {
    const scrollAsBefore = sidewaysScroll(this.#element);
    this.#raw.remove();
    const fresh = [...parse(html.trim()).childNodes];
    const kept = fresh.findIndex((node, place) => !node.isEqualNode(this.#nodes[place] ?? null));
    const same = kept < 0 ? fresh.length : kept;
    for (const node of this.#nodes.splice(same, Infinity, ...fresh.slice(same))) node.remove();
    this.#element.append(...fresh.slice(same));
    scrollAsBefore(this.#element);
  }

  #showRaw(text) {
    const last = this.#nodes.findLast((node) => node instanceof Element);
    if (last?.matches(".wide")) return; // A table's rows make no sense as text.
    this.#raw.data = text;
    (last?.querySelector("pre code, :scope > li:last-child") ?? last)?.append(this.#raw);
  }
}
