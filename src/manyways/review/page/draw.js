// Draws what the server describes. Users' text only ever becomes text nodes.

import { labelOf } from "./editor.js";

const STATUSES = { open: "Open", accepted: "Accepted", edited: "Edited", dropped: "Dropped" };
const ORIGINS = { repair: "Repair", memory: "Memory", model: "Model" };

export const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const tag = (tone, text) => element("span", { className: `tag ${tone}` }, text);
export const key = (text) => element("kbd", {}, text);

// Drawing again would lose the reader's selection, and make a screen reader repeat itself.
const drawn = new WeakMap();
function fill(id, data, children) {
  const [node, spelled] = [byId(id), JSON.stringify(data)];
  if (drawn.get(node) === spelled) return false;
  drawn.set(node, spelled);
  node.replaceChildren(...children().filter(Boolean));
  return true;
}

export function say(id, ...content) {
  byId(id).hidden = !content[0];
  fill(id, content.map((part) => part?.textContent ?? part), () => content);
}

function stretch([marked, head, omitted, tail, isCode]) {
  const gap = omitted && element("span", { className: "gap" }, "…");
  return element(marked ? "mark" : "span", { className: isCode ? "inline-code" : "" }, head, gap, tail);
}

function text(side, segment, tagName = "p") {
  if (!segment) return null;
  const { lang, dir, stretches } = segment;
  return element(tagName, { className: `text ${side}`, lang, dir }, ...stretches.map(stretch));
}

const sides = (pair) => [text("source", pair?.source), text("target", pair?.target)];

export function drawState(state, filter) {
  const { statuses, checking, known } = state;
  const open = statuses.open ?? 0;
  document.title = `${number(open)} open · ${state.name} · manyways review`;
  byId("name").textContent = state.name;
  const counts = Object.keys(STATUSES).filter((status) => status === "open" || statuses[status]);
  const tally = counts.map((status) => `${number(statuses[status] ?? 0)} ${status}`);
  if (checking) tally.unshift(`Checked ${number(checking.done)} of ${number(checking.total)}`);
  say("tally", ...(checking ? [element("i", { className: "spinner" }), " "] : []), tally.join(" · "));
  Object.assign(byId("decided"), { max: known || 1, value: known - open });
  Object.assign(byId("undo"), { disabled: !state.undo, title: state.undo?.label ?? "" });
  byId("save").firstChild.data = state.saved?.current ? "Saved " : "Save ";
  byId("accept-all").disabled = !state.open;
  say("accept-all", `Accept all ${number(state.open)} `, key("⇧A"));
  const reasons = state.reasons.map(([value, label, count]) => [value, capitalised(label), count]);
  drawOptions("reason", reasons, filter.reason);
  drawOptions("file", state.files.map(([name, count]) => [name, name, count]), filter.file);
  byId("filters").elements.file.hidden = state.files.length < 2;
  drawRows(state);
  byId("unit").hidden = !state.unit;
  say("nothing", !state.unit && whyEmpty(state));
}

function whyEmpty({ known, checking }) {
  if (known) return "No unit fits these filters.";
  if (!checking) return "The check found nothing to review.";
  return checking.done ? "Nothing found so far." : "Getting the detector ready. A first run may download it.";
}

// Options are changed in place, since the list may be open.
function drawOptions(name, options, chosen) {
  const select = byId("filters").elements[name];
  const known = new Map([...select.options].map((option) => [option.value, option]));
  for (const [value, label, count] of options) {
    const option = known.get(value) ?? select.appendChild(new Option("", value, false, value === chosen));
    const shown = `${label} (${number(count)})`;
    if (option.text !== shown) option.text = shown;
  }
}

function drawRows({ rows, first, shown, position, unit }) {
  const row = ({ number, status, severity, reasons, id, ...pair }, at) => {
    const isOpen = status === "open";
    const title = isOpen ? capitalised(reasons.join(", ")) : `✓ ${STATUSES[status]}`;
    const head = element("div", {}, element("b", { title: severity }, title), element("bdi", {}, id));
    const className = `row ${isOpen ? severity : `good ${status}`}`;
    const place = { ariaPosInSet: first + at + 1, ariaSetSize: shown };
    return element("div", { id: `row-${number}`, role: "option", className, ...place }, head, ...sides(pair));
  };
  const list = byId("rows");
  fill("rows", [rows, first, shown], () => rows.map(row));
  const [id, last] = [`row-${unit?.number}`, list.getAttribute("aria-activedescendant")];
  for (const node of list.children) node.ariaSelected = node.id === id;
  list.setAttribute("aria-activedescendant", id);
  if (byId(id) && (id !== last || list.dataset.position !== `${position}`)) keepInView(byId(id), list);
  list.dataset.position = position;
  if (document.activeElement !== byId("position")) byId("position").value = shown ? number(position + 1) : 0;
  byId("length").textContent = `of ${number(shown)}`;
}

// scrollIntoView would scroll the whole page too, on a phone.
function keepInView(row, list) {
  const [inner, outer] = [row, list].map((node) => node.getBoundingClientRect());
  const [above, below] = [inner.top - inner.height - outer.top, inner.bottom + inner.height - outer.bottom];
  list.scrollTop += Math.min(above, 0) || Math.max(below, 0);
}

export function drawSaved({ saved, out, baseline }, command) {
  if (!saved?.current) return say("saved");
  const { state, errors, reopened } = saved;
  const passes = state === "checked" && !errors;
  const left = `${counted(errors, "unit")} still ${errors === 1 ? "has" : "have"} an error. `;
  const outcome = { checking: "Checking them… ", checked: passes ? "No error is left: " : left }[state];
  byId("saved").className = `notice ${passes ? "good" : errors ? "warning" : ""}`;
  say(
    "saved",
    `Saved ${out} and ${baseline}. `,
    reopened && `The saved text has new findings in ${counted(reopened, "unit")}, now open. `,
    outcome,
    passes && element("code", {}, command),
  );
}

export function drawUnit(unit, editor) {
  const { status, findings } = unit;
  const open = findings.filter((finding) => !finding.accepted);
  const severity = open.some((finding) => finding.severity === "error") ? "error" : "warning";
  const tone = status === "open" ? severity : "good";
  byId("place").textContent = unit.place;
  const facts = [unit.state, unit.plural, ...unit.context, unit.score && `score ${unit.score}`];
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  let label = status === "open" && unit.was ? "Edited, with findings" : STATUSES[status];
  if (status === "dropped" && unit.marksDropped) label = "Marked as needing review";
  Object.assign(byId("status"), { className: `tag ${tone}`, textContent: label });
  byId("current").className = `${tone} ${status}`;
  fill("languages", unit.languages, () => unit.languages.map((name) => element("span", {}, name)));
  for (const id of ["before", "after"]) {
    const pair = (one) => element("div", { className: "pair", title: one.id }, ...sides(one));
    fill(id, unit[id], () => unit[id].map(pair));
  }
  fill("was", unit.was, () => sides(unit.was));
  byId("edit-source").hidden = unit.editable.length < 2;
  byId("reopen").hidden = status === "open" && !unit.was;
  byId("drop").title = unit.marksDropped ? "Mark it as needing review" : "Remove it from the corpus";
  byId("deciding").hidden = Boolean(editor);
  byId("editing").hidden = !editor;
  byId("codes").hidden ||= !editor;
  if (editor) return;
  fill("texts", [unit.source, unit.target], () => sides(unit));
  drawFindings(findings);
}

export function drawEditor(editor, side) {
  editor.field.className = `text ${side}`;
  byId("texts").querySelector(`.${side}`).replaceWith(editor.field);
  drawn.delete(byId("texts"));
}

export function drawCodes(editor) {
  const { missing } = editor;
  const button = (code) => element("button", { dir: "ltr", onclick: () => editor.insert([code]) }, labelOf(code));
  const hint = element("span", { className: "note" }, "Missing ", key("Ctrl ,"));
  byId("codes").hidden = !missing.length;
  byId("codes").replaceChildren(hint, ...missing.map(button));
}

export function drawFindings(findings) {
  const finding = ({ severity, label, description, message, accepted }) =>
    element(
      "li",
      {},
      accepted ? tag("good", "accepted") : tag(severity, severity),
      element("bdi", { className: "message", dir: "ltr" }, message),
      label && element("span", { className: "note", title: description }, label),
    );
  const none = () => [element("li", {}, tag("good", "no findings"))];
  fill("findings", findings, findings.length ? () => findings.map(finding) : none);
}

export function drawSuggestions(suggestions, take) {
  const outcome = ({ near, findings: [first] }) => {
    if (near) return element("span", { className: "note" }, "opens to edit");
    return first ? Object.assign(tag(first.severity, first.label), { title: first.message }) : tag("good", "passes");
  };
  const button = (one, at) => {
    const origin = element("b", {}, ORIGINS[one.kind]);
    const detail = element("span", { className: "note" }, one.label);
    const label = element("span", { className: "label" }, at < 9 && key(`${at + 1}`), origin, detail, outcome(one));
    const source = text("source", one.near || one.source, "span");
    const texts = [text("target", one.target, "span")];
    const first = element("span", {}, label, source);
    return element("li", {}, element("button", { className: "pair accent", onclick: () => take(at) }, first, ...texts));
  };
  fill("suggestions", suggestions, () => suggestions.map(button));
}
