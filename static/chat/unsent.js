// What was typed or chosen and not sent yet. It lasts as long as the tab.

import { find } from "./dom.js";

// Someone else may log in next in this tab.
const keyOf = (name) => `${find("#composer").dataset.user}:${name}`;

export const unsent = {
  get: (name) => sessionStorage.getItem(keyOf(name)) ?? "",
  set(name, value) {
    sessionStorage.removeItem(keyOf(name));
    try {
      if (value) sessionStorage.setItem(keyOf(name), value);
    } catch {
      // The storage is full, which must not keep another chat from opening.
    }
  },
};
