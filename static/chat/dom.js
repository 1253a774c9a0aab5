// Small things that every module needs of the page.

export const find = (selector, within = document) => within.querySelector(selector);

const strings = JSON.parse(find("#strings").textContent);

export function say(key, values = {}) {
  return strings[key].replace(/%\((\w+)\)s/g, (_, name) => values[name]);
}

/** Only for HTML that the server made. Anything else goes in as textContent. */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export const blank = (id) => find(`#${id}`).content.firstElementChild.cloneNode(true);

/** Notes how far code and tables are scrolled sideways. The result does the same to a redrawing. */
export function sidewaysScroll(within) {
  const wide = (root) => [...root.querySelectorAll("pre, .wide")];
  const offsets = wide(within).map((each) => each.scrollLeft);
  return (redrawn) => wide(redrawn).forEach((each, n) => offsets[n] && (each.scrollLeft = offsets[n]));
}

/** Calls `actions[name](button)` for a click on a `data-action` within `root`. */
export function onAction(root, actions) {
  root.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-action]");
    try {
      await actions[button?.dataset.action]?.(button);
    } catch (error) {
      report(error);
    }
  });
}

/** Whether a click on a link should stay in this tab, and so is ours to handle. */
export function takeClick(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return false;
  event.preventDefault();
  find("#sidebar").hidePopover();
  return true;
}

let toastTimer;

export function toast(text) {
  find("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => find("#toast").replaceChildren(), 2000 + 50 * text.length);
}

export function announce(text) {
  find("#announcer").textContent = text;
}

/** A failure whose message is for the reader. Any other error is a fault, and is thrown on. */
export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export function report(error) {
  if (!(error instanceof Refusal)) throw error;
  toast(error.message);
}

export function ignore(error) {
  if (!(error instanceof Refusal)) throw error;
}

export async function copy(text) {
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // An intranet's plain HTTP has no clipboard API.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
  }
  toast(say(copied ? "copied" : "notCopied"));
}
