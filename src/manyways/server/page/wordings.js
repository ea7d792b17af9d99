// The panel beside the result: one sentence's source, its warnings, and the ways to say it.

import { changeMarks } from "./changes.js";
import { byId, codeMarks, element, marked, moveByArrows } from "./dom.js";

const list = byId("wordings");
let drawn; // what the panel holds, so that it is left alone while a reader is in it

moveByArrows(list);

/** Show the `row` of a text's layout, or with none what the panel is for. */
export function drawWordings(row, formality, isSearching, choose) {
  const options = row?.wording ? optionsOf(row, formality) : [];
  const warnings = row?.wording?.warnings ?? [];
  const note = noteOf(row, options, formality, isSearching);
  const original = row && !row.sentence.isOutdated ? row.sentence.source : "";
  const look = JSON.stringify([original, row?.text, options, warnings, note]);
  list.onclick = ({ target }) => {
    const item = target.closest("button");
    if (item) choose(item.value);
  };
  if (look === drawn) return;
  drawn = look;

  const focused = list.contains(document.activeElement) && document.activeElement.value;
  const codes = row?.wording?.codes ?? [];
  byId("sentence").textContent = original;
  byId("warnings").replaceChildren(
    ...warnings.map((warning) => element("li", { className: "notice warning" }, warning)),
  );
  list.replaceChildren(
    ...options.map((option) => item(option, options[0].text, row.wording.text, codes)),
  );
  list.hidden = !options.length;
  byId("panel-note").replaceChildren(
    ...(isSearching ? [element("span", { className: "spinner" })] : []),
    note,
  );
  byId("actions").hidden = !row?.wording;
  if (focused === false) return;
  const same = [...list.children].find((one) => one.value === focused);
  (same ?? list.querySelector("[aria-selected=true]"))?.focus();
}

/** The draft stays first whatever is picked, so that the list holds still under the pointer. */
function optionsOf({ sentence, wording }, formality) {
  const draft = sentence.drafts.get(formality);
  const options = [
    ...(draft ? [{ text: draft.text, match: draft.match }] : []),
    ...(draft?.suggestions ?? []),
    ...(sentence.alternatives.get(formality) ?? []).map((text) => ({ text })),
    { text: wording.text, isOwn: true },
  ];
  return options.filter(({ text }, at) => options.findIndex((one) => one.text === text) === at);
}

function noteOf(row, options, formality, isSearching) {
  if (!row) return "Choose a sentence of the translation to see other ways to say it.";
  if (isSearching) return "Looking for other wordings…";
  const isAlone = options.length === 1 && row.sentence.alternatives.has(formality);
  return isAlone ? "The model has no other sound wording." : "";
}

function item({ text, match, source, isOwn }, first, current, codes) {
  const { lang, dir } = byId("translation");
  const marks = [...changeMarks(text, first), ...codeMarks(text, codes, "inline-code")];
  const isSelected = text === current;
  const button = element(
    "button",
    {
      type: "button",
      value: text,
      role: "option",
      ariaSelected: isSelected,
      tabIndex: isSelected ? 0 : -1,
    },
    element("span", { lang, dir, className: "text", translate: false }, ...marked(text, marks)),
  );
  if (isOwn) button.append(element("span", { className: "tag" }, "Yours"));
  if (match) button.append(element("span", { className: "tag good" }, `Memory ${match}%`));
  if (source) {
    const own = marked(source, changeMarks(source, byId("sentence").textContent));
    button.append(element("bdi", { className: "note warning", lang: byId("source").lang }, ...own));
  }
  return button;
}
