// The view follows an answer only while the reader is at its end.

import { find } from "./dom.js";

const NEAR = 8;

const scroller = find("#scroller");
const toEnd = find("#to-end");
let isFollowing = true;
let lastTop = 0;

const distance = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

function settle() {
  if (isFollowing && find(".turn", scroller)) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  toEnd.hidden = isFollowing || distance() < 100;
}

function notice() {
  if (distance() < NEAR) isFollowing = true;
  else if (scroller.scrollTop < lastTop) isFollowing = false;
  lastTop = scroller.scrollTop;
  toEnd.hidden = isFollowing || distance() < 100;
}

export function followEnd() {
  isFollowing = true;
  settle();
}

/** Makes a change to the turns without moving what is being read. */
export function keepingPlace(change) {
  notice();
  const edge = scroller.getBoundingClientRect().top;
  const turns = isFollowing ? [] : [...scroller.querySelectorAll(".turn")];
  const anchor = turns.find((turn) => turn.getBoundingClientRect().bottom > edge);
  const before = anchor?.getBoundingClientRect().top;
  change();
  const now = anchor && find(`[data-turn="${anchor.dataset.turn}"]`, scroller);
  if (now) scroller.scrollTop += now.getBoundingClientRect().top - before;
  settle();
}

scroller.addEventListener("scroll", notice, { passive: true });
// What one unfolds is to be read from its top.
scroller.addEventListener("click", (event) => {
  if (event.target.closest("details:not([open]) > summary")) isFollowing = false;
});
toEnd.addEventListener("click", followEnd);
const sizes = new ResizeObserver(settle);
sizes.observe(scroller);
sizes.observe(scroller.firstElementChild);
