// The chat page: which conversation is open, and asking in it.

import { Composer } from "./composer.js";
import { find, ignore, onAction, report, say, takeClick, toast } from "./dom.js";
import { Files } from "./files.js";
import { change, getPart, sessionUrl } from "./http.js";
import { takeRatings } from "./ratings.js";
import { followEnd } from "./scroll.js";
import { Sessions } from "./sessions.js";
import { Socket } from "./socket.js";
import "./theme.js";
import { Thread } from "./thread.js";
import { unsent } from "./unsent.js";

const picker = find("#agent");
const earlier = find("#earlier");
const welcome = find("#welcome");
const drafts = "drafts" in find("#composer").dataset;
const erasures = new BroadcastChannel("erased chats");

let chat = { id: "" }; // A new object for each visit, so that a late reply knows that it is late.
let expiry;

const socket = new Socket({
  onConnect: () => sync().catch(ignore),
  // A socket is not told why it was refused. A request is, if the login has run out.
  onLost: (failures) => failures % 3 === 0 && sessions.refresh().catch(ignore),
  onFrame(frame) {
    if (frame.chatId !== chat.id) return;
    thread.receive(frame);
    if (frame.event !== "start") return;
    if (frame.data.files.length) files.show([]);
    sessions.refresh().catch(ignore);
  },
});
const thread = new Thread(socket, { onChange: update });
const files = new Files({
  chat: named,
  onChange: update,
  onKept: () => sessions.refresh().catch(ignore),
});
const composer = new Composer({
  onSend: send,
  onStop: () => socket.call("stop", { chatId: chat.id }).catch(report),
});
const sessions = new Sessions({ onOpen: go, onErase: erase });

function addressOf(id) {
  const query = new URLSearchParams({ ...(id && { chat: id }), ...(drafts && { drafts: 1 }) });
  return query.size ? `/?${query}` : "/";
}

/** A new conversation gets its id with its first question or file. */
function named() {
  if (!chat.id) {
    unsent.set("chat:", "");
    const bytes = crypto.getRandomValues(new Uint8Array(16)); // randomUUID needs HTTPS.
    chat.id = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    history.replaceState(null, "", addressOf(chat.id));
    sessions.select(chat.id);
  }
  return chat.id;
}

function go(id) {
  if (id !== chat.id) history.pushState(null, "", addressOf(id));
  open(id);
}

function open(id) {
  unsent.set(`chat:${chat.id}`, composer.text);
  if (chat.id && socket.isOpen) socket.call("leave", { chatId: chat.id }).catch(ignore);
  chat = { id, isLoading: Boolean(id) };
  earlier.hidden = true;
  files.open(id);
  thread.clear();
  sessions.select(id);
  composer.text = unsent.get(`chat:${id}`);
  composer.focus();
  sync().catch(report);
}

/** Joins before it reads, so that no turn can end unseen between the two. */
async function sync() {
  const visit = chat;
  if (!visit.id) return;
  if (socket.isOpen) await socket.call("join", { chatId: visit.id });
  const [edits, shown] = [files.edits, [...thread.element.children]];
  const part = await getPart("turns/", { chat: visit.id });
  if (visit !== chat) return;
  if (edits !== files.edits) return sync();
  if (!find(".turn", part)) for (const erased of shown) erased.remove();
  files.show(find(".batch", part).children);
  showLatest(part);
}

function pick(agent) {
  if ([...picker.options].some(({ value }) => value === agent)) picker.value = agent;
}

function showLatest(part) {
  const [batch, turns] = [find(".batch", part), part.querySelectorAll(".turn")];
  const isApart = turns.length && !thread.article(turns[0].dataset.turn);
  if (isApart) {
    // So much was missed that there may be a gap. What is older comes back on scrolling up.
    for (const old of [...thread.element.children]) {
      if (Number(old.dataset.turn) < Number(turns[0].dataset.turn)) old.remove();
    }
  }
  if (chat.isLoading) pick(turns[turns.length - 1]?.dataset.agent);
  chat.isLoading = false;
  thread.merge(part);
  if (isApart) offerEarlier(batch);
}

const nearTop = new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && showEarlier().catch(report),
  { root: find("#scroller"), rootMargin: "600px" },
);

function offerEarlier(batch) {
  earlier.value = batch.dataset.before;
  earlier.hidden = !earlier.value;
  nearTop.unobserve(earlier); // Observed afresh, it is reported again if it is still in view.
  nearTop.observe(earlier);
}

async function showEarlier() {
  const [visit, before] = [chat, earlier.value];
  const part = await getPart("turns/", { chat: visit.id, before });
  if (visit !== chat || before !== earlier.value) return;
  thread.merge(part, () => offerEarlier(find(".batch", part)));
}

async function showWelcome() {
  const agent = (welcome.dataset.agent = picker.value);
  const part = await getPart("welcome/", { agent });
  if (agent === picker.value) welcome.replaceChildren(part);
}

function update() {
  composer.update({ isBusy: thread.isBusy, hasFiles: files.names.length > 0 });
  welcome.hidden = chat.isLoading || thread.element.childElementCount > 0;
  if (!welcome.hidden && welcome.dataset.agent !== picker.value) showWelcome().catch(report);
  clearTimeout(expiry);
  const card = find('[data-card="open"] .card');
  if (!card) return;
  card.closesAt ??= Date.now() + 1000 * card.dataset.seconds;
  const recheck = () => thread.refresh(card.closest(".turn").dataset.turn);
  expiry = setTimeout(recheck, Math.max(1000, card.closesAt - Date.now()));
}

/** Says why, if an answer is in the way. */
function isFree() {
  if (thread.isBusy) toast(say("stillAnswering"));
  return !(thread.isBusy || chat.isAsking);
}

/** Resolves to whether the server took it. */
async function ask(message) {
  const visit = chat;
  if (!isFree()) return false;
  if (files.isUploading) {
    toast(say("stillUploading"));
    return false;
  }
  visit.isAsking = true;
  files.dismissRefused();
  followEnd();
  composer.focus();
  try {
    await socket.call("ask", { chatId: named(), agent: picker.value, drafts, ...message });
    return true;
  } catch (error) {
    report(error);
    return false;
  } finally {
    visit.isAsking = false;
  }
}

async function send() {
  const [visit, typed] = [chat, composer.text];
  const question = (typed.trim() || (files.names.length ? `📎 ${files.names.join(", ")}` : "")).toWellFormed();
  if (!question || !isFree()) return;
  composer.text = "";
  if (await ask({ question })) return;
  if (visit === chat) composer.text = typed + composer.text;
  else unsent.set(`chat:${visit.id}`, typed);
}

function forget(id) {
  if (id === chat.id) {
    history.replaceState(null, "", addressOf(""));
    open("");
  }
  unsent.set(`chat:${id}`, "");
}

async function erase(id) {
  await socket.call("stop", { chatId: id }).catch(ignore);
  forget(id);
  await change("DELETE", sessionUrl(id));
  erasures.postMessage(id);
}

erasures.addEventListener("message", ({ data: id }) => {
  forget(id);
  sessions.refresh().catch(ignore);
});

onAction(thread.element, {
  retry(button) {
    if (files.names.length) return toast(say("filesWaiting"));
    const article = button.closest(".turn");
    return ask({ question: find(".question", article).textContent, agent: article.dataset.agent });
  },
  decide(button) {
    const humanInput = { interactionId: button.closest(".card").dataset.id, action: button.value };
    return ask({ humanInput, agent: button.closest(".turn").dataset.agent });
  },
});
takeRatings(thread.element, () => chat.id);
welcome.addEventListener("click", (event) => {
  const example = event.target.closest("button");
  if (example) ask({ question: example.value });
});
picker.addEventListener("change", update);
earlier.addEventListener("click", () => showEarlier().catch(report));
find("#new-chat").addEventListener("click", (event) => takeClick(event) && go(""));

const idInAddress = () => new URLSearchParams(location.search).get("chat") ?? "";
addEventListener("popstate", () => idInAddress() !== chat.id && open(idInAddress()));
addEventListener("pagehide", () => {
  unsent.set(`chat:${chat.id}`, composer.text);
  unsent.set("agent", picker.value);
});

// The page came with its latest turns, so they are taken as if they had just been fetched.
const first = new DocumentFragment();
first.append(...thread.element.childNodes);
chat = { id: idInAddress(), isLoading: true };
const address = new URL(location);
if (address.searchParams.has("q")) {
  address.searchParams.delete("q"); // Or a reload would put it back over what was typed since.
  history.replaceState(null, "", address);
} else {
  composer.text ||= unsent.get(`chat:${chat.id}`);
  pick(unsent.get("agent"));
}
sessions.select(chat.id);
files.show(find(".batch", first).children);
showLatest(first);
composer.focus();
