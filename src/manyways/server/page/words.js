// The menu under a word of the result: other words, each with the rest of its sentence.

import { wordAt } from "./changes.js";
import { byId, element, moveByArrows } from "./dom.js";
import { boxOf } from "./fields.js";

const menu = byId("words");

moveByArrows(menu);

export const hasFocus = () => menu.contains(document.activeElement);

export function hideWords() {
  if (hasFocus()) byId("translation").focus({ preventScroll: true });
  menu.hidden = true;
}

export function showSearching() {
  show(note(element("span", { className: "spinner" }), "Looking for other words…"));
}

export function showWords(continuations, choose) {
  const { lang, dir } = byId("translation");
  const items = continuations.map(([text, rest]) => {
    const end = wordAt(rest, rest.search(/[\p{L}\p{N}]/u))?.end ?? 0;
    const properties = { type: "button", role: "menuitem", tabIndex: -1, lang, dir, title: text };
    const item = element(
      "button",
      properties,
      element("b", {}, rest.slice(0, end)),
      rest.slice(end),
    );
    item.addEventListener("click", () => choose(text));
    return item;
  });
  show(...(items.length ? items : [note("The model has no other word here.")]));
}

export const focusWords = () => menu.querySelector("button")?.focus();

const note = (...children) =>
  element("p", { className: "note", role: "menuitem", ariaDisabled: true }, ...children);

/** Put it under the word, or above it where the window or a phone's panel leaves no room. */
function show(...items) {
  menu.replaceChildren(...items);
  menu.hidden = false;
  const [word, field] = [boxOf("word"), menu.parentElement.getBoundingClientRect()];
  if (!word) return hideWords();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const left = byId("translation").dir === "rtl" ? word.right - width : word.left;
  const panel = byId("panel").getBoundingClientRect();
  const floor = panel.left < word.right && word.top < panel.top ? panel.top : Infinity;
  const isAbove = word.bottom + height > Math.min(floor, innerHeight) && word.top > height;
  menu.style.left = `${Math.max(Math.min(left - field.left - 12, field.width - width - 4), 4)}px`;
  menu.style.top = `${(isAbove ? word.top - height - 4 : word.bottom + 4) - field.top}px`;
}
