// Draws one turn's frames into its blank, until the stored turn takes its place.

import { blank, find, ignore, parse, say } from "./dom.js";
import { MarkdownStream } from "./markdown.js";

function progress(node) {
  const content = JSON.parse(node.data.output.content);
  const queries = content.visible_web_search_query;
  if (queries) return say("searching", { queries: queries.join(", ") });
  if (content.visible_url) return say("reading", { url: content.visible_url });
  return content.visible_rationale.split("\n", 1)[0];
}

const toEnd = (box) => (box.scrollTop = box.scrollHeight);

export class Stream {
  article = blank("blank-turn");
  #socket;
  #turn;
  #answer;
  #stage = null;
  #lastDraft = "";

  constructor(socket, turn, { agent, question, files }) {
    [this.#socket, this.#turn] = [socket, turn];
    Object.assign(this.article.dataset, { turn, agent });
    this.#part("question").textContent = question;
    for (const name of files) {
      const file = blank("blank-file");
      find("span", file).textContent = name;
      this.#part("files").append(file);
    }
    this.#answer = new MarkdownStream(this.#part("answer"), socket, turn);
    this.#part("thinking").addEventListener("toggle", () => toEnd(this.#part("reasoning")));
  }

  receive({ event, data }) {
    switch (event) {
      case "token":
        // After drafts, the answer only repeats the best of them.
        if (!this.#lastDraft) this.#answer.add(data);
        return this.#doing(say("writing"));
      case "reasoning_token":
        this.#part("thinking").hidden = false;
        this.#reason(data);
        return this.#doing(say("thinking"));
      case "tool_state":
        return void (this.#answer.sources = data);
      case "agentFlowExecutedData":
        return this.#doing(progress(data));
      case "stage_start":
        return this.#startStage(data);
      case "stage_token":
        return this.#stage.add(data);
      case "stage_end":
        return this.#endStage(data);
    }
  }

  #part(name) {
    return find(`.${name}`, this.article);
  }

  #reason(text) {
    const box = this.#part("reasoning");
    const isFollowed =
      this.#part("thinking").open && box.scrollHeight - box.scrollTop - box.clientHeight < 8;
    box.append(text);
    if (isFollowed) toEnd(box);
  }

  #doing(text) {
    const activity = this.#part("activity");
    if (activity.textContent !== text) activity.textContent = text;
  }

  #startStage({ kind, number }) {
    this.#stage?.card.remove(); // It starts again if its text turns out to have been reasoning.
    const card = blank("blank-stage");
    const text = find(".text", card);
    card.dataset.kind = kind;
    find("h3 span", card).textContent = say(kind, { number });
    this.#part("stages").append(card);
    this.#stage = { card, add: (token) => text.append(token) };
    if (kind === "critique") {
      const markdown = new MarkdownStream(text, this.#socket, this.#turn);
      text.classList.add("prose");
      find("use", card).setAttribute("href", "#lens");
      this.#stage.add = (token) => markdown.add(token);
    }
    this.#doing(say("writing"));
  }

  #endStage(stage) {
    const [card, previous] = [this.#stage.card, this.#lastDraft];
    this.#stage = null;
    if (stage.kind !== "critique") this.#lastDraft = stage.text;
    const replace = (html) => card.replaceWith(parse(html));
    this.#socket.call("stage", { stage, previous }).then(replace, ignore);
  }
}
