// The live view: every client's turns as they start and end, and one of them in full.

import { blank, find, ignore, report, say, takeClick } from "./dom.js";
import { getJson, getPart } from "./http.js";
import { Socket } from "./socket.js";
import "./theme.js";
import { Thread } from "./thread.js";

const MOST_ROWS = 300;
const RECHECK_EVERY = 30_000; // A turn whose process has died announces no end.

const feed = find("#feed");
const search = find("#search");
const rows = new Map();
const clock = new Intl.DateTimeFormat(document.documentElement.lang, {
  timeStyle: "medium",
  hourCycle: "h23",
  timeZone: feed.dataset.zone, // the site's, as on every other page
});
const query = { watching: 1 };
let watched = 0;

const socket = new Socket({
  async onConnect() {
    try {
      await socket.call("join", { live: true });
      await Promise.all([readRecent(), follow()]);
    } catch (error) {
      report(error);
    }
  },
  onLost: (failures) => failures % 3 === 0 && readRecent().catch(ignore),
  onFrame(frame) {
    if (frame.event === "live") list(frame.data);
    else if (frame.turn === watched) thread.receive(frame);
  },
});
const thread = new Thread(socket, {
  query,
  onChange: () => (find("#welcome").hidden = thread.element.childElementCount > 0),
});

async function readRecent() {
  (await getJson("live/")).turns.forEach(list);
}

function newRow({ turn, question, startedAt }) {
  const row = blank("blank-row");
  row.dataset.id = turn;
  find("a", row).href = `?turn=${turn}`;
  find(".asked", row).textContent = question;
  find("time", row).textContent = clock.format(new Date(startedAt));
  let next = feed.firstElementChild;
  while (next && Number(next.dataset.id) > turn) next = next.nextElementSibling;
  feed.insertBefore(row, next);
  rows.set(turn, row);
  return row;
}

function list(news) {
  const row = rows.get(news.turn) ?? newRow(news);
  if (news.status === "running" && row.dataset.status) return; // It is known, or stale news.
  row.dataset.status = news.status;
  const who = [news.client, news.user, news.skill || news.agent];
  find(".who", row).textContent = who.filter(Boolean).join(" · ");
  find(".status", row).textContent = say(news.status);
  filter(row);
  if (news.turn === watched) mark();
  if (rows.size > MOST_ROWS) forgetOldest();
  find("#running").textContent = feed.querySelectorAll('[data-status="running"]').length;
}

function forgetOldest() {
  const ended = [...feed.children].findLast((row) => row.dataset.status !== "running");
  const row = ended ?? feed.lastElementChild;
  rows.delete(Number(row.dataset.id));
  row.remove();
}

function filter(row) {
  row.hidden = !row.textContent.toLowerCase().includes(search.value.trim().toLowerCase());
}

function mark() {
  for (const [turn, row] of rows) find("a", row).ariaCurrent = turn === watched ? "true" : null;
  find("#watched").textContent = rows.has(watched) ? find(".who", rows.get(watched)).textContent : "";
}

/** Joins before it reads, so that the turn cannot end unseen between the two. */
async function follow() {
  const turn = watched;
  if (!turn) return;
  if (socket.isOpen) await socket.call("join", { turn });
  const part = await getPart(`turns/${turn}/`, query);
  if (turn === watched) thread.merge(part);
}

function watchAddress() {
  if (watched && socket.isOpen) socket.call("leave", { turn: watched }).catch(ignore);
  watched = Number(new URLSearchParams(location.search).get("turn")) || 0;
  thread.clear();
  mark();
  follow().catch(report);
}

feed.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || !takeClick(event)) return;
  history.pushState(null, "", link.href);
  watchAddress();
});
search.addEventListener("input", () => rows.forEach(filter));
addEventListener("popstate", watchAddress);
setInterval(() => find('[data-status="running"]') && readRecent().catch(ignore), RECHECK_EVERY);

watchAddress();
// At phone width the list is folded away, and it is what one came for.
if (!watched && find("header .narrow").offsetWidth) find("#sidebar").showPopover();
