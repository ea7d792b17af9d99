// Turns keys and clicks into requests. The server holds every decision, and the page shows one only
// when the server has answered that it is on disk.

import * as draw from "./draw.js";
import { Editor } from "./editor.js";

const { byId, counted, key, say } = draw;
const PAGE = 50;
const [POLL_MS, TYPING_MS, BROWSING_MS, TIMEOUT_MS] = [1000, 250, 120, 120_000];
const OFFLINE =
  "The review does not answer. Every decision shown is kept. If it was stopped, start it again and open its new address.";
const STRANGER = "Open the whole address that manyways review printed, with the part after the #.";

const secret = location.hash.slice(1);
const [form, reading] = ["filters", "reading"].map(byId);
const recalled = JSON.parse(sessionStorage.getItem("place")) ?? {};
const filter = recalled.secret === secret ? recalled.filter : {};
let about, state;
let known = 0; // units that had been found when the current one came up
let editing = null; // the editor, with its side and the unit as it was when that opened
let proposed = { of: "", atHand: [], fromModel: [], done: null };
let asksModel = false;
let isTouched = false;
let heldKeys = null; // letters for an editor that has yet to open

async function post(route, body = {}) {
  const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
  const signal = ["suggest", "save"].includes(route) ? null : AbortSignal.timeout(TIMEOUT_MS);
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await fetch(`api/${route}`, request).catch(() => null);
  if (!response || response.status === 403) {
    say("offline", response ? STRANGER : OFFLINE);
    throw new Error("That was not done, as the review cannot be reached.");
  }
  say("offline");
  if (response.status === 204) return null;
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// Commands run one after another, so that quick keys each meet the unit that the last one led to.
// When one fails, those typed behind it were meant for another unit.
let queue = Promise.resolve();
let [waiting, failures] = [0, 0];
function run(command) {
  const earlier = failures;
  waiting += 1;
  queue = queue.then(async () => {
    try {
      if (failures === earlier) await command();
    } catch (error) {
      failures += 1;
      say("problem", error.message);
    }
    waiting -= 1;
  });
}

async function request(route, details) {
  const answer = await post(route, { filter, unit: state?.unit?.number, known, ...details });
  if (answer) show(answer);
}

function show(answer) {
  const hasMoved = answer.unit?.number !== state?.unit?.number;
  state = answer;
  const { unit } = state;
  sessionStorage.setItem("place", JSON.stringify({ secret, filter, unit: unit?.number }));
  draw.drawState(state, filter);
  draw.drawSaved(state, about.command);
  if (!unit) return;
  if (hasMoved) {
    known = state.known;
    reading.scrollTop = 0;
    const messages = unit.findings.map((finding) => finding.message);
    byId("spoken").textContent = [`${state.position + 1} of ${state.shown}.`, unit.place, ...messages].join(" ");
  }
  draw.drawUnit(unit, editing);
  propose();
}

// Until the reviser does something, the page goes to the worst unit when the check ends.
async function poll() {
  const wasChecking = state.checking;
  await request("view", { version: state.version }).catch(() => {});
  if (wasChecking && !state.checking && !isTouched) await request("view", { unit: null });
}

// Suggestions

const suggestions = () => [...proposed.atHand, ...proposed.fromModel];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let modelQueue = Promise.resolve();

function propose() {
  const { number, parts } = state.unit;
  const of = JSON.stringify([number, parts, asksModel, !state.checking]);
  if (of === proposed.of) return;
  const mine = (proposed = { of, atHand: [], fromModel: [], status: "" });
  const ask = async (field, model) => {
    if (mine !== proposed) return;
    try {
      mine[field] = await post("suggest", { unit: number, model });
    } catch (error) {
      mine.error = error.message;
      if (model) asksModel = false;
    }
    if (model) mine.isTranslating = false;
    if (mine === proposed) drawProposed();
  };
  mine.isTranslating = asksModel;
  mine.done = pause(BROWSING_MS).then(() => ask("atHand", false));
  if (asksModel) modelQueue = Promise.all([modelQueue, mine.done]).then(() => ask("fromModel", true));
  drawProposed();
}

function drawProposed() {
  const { error, isTranslating } = proposed;
  draw.drawSuggestions(suggestions(), (at) => act("take", at));
  const spinner = draw.element("i", { className: "spinner" });
  const waits = [spinner, " Translating. The first time, the model is opened or downloaded."];
  say("asking", ...(error ? [error] : isTranslating ? waits : []));
  byId("asking").classList.toggle("error", Boolean(error));
  byId("ask").hidden = asksModel;
}

async function take(suggestion) {
  if (!suggestion) return;
  if (suggestion.near || editing) return openEditor("target", suggestion.parts.target);
  await request("revise", { ...suggestion.parts, step: state.unit.step, move: "next-open" });
}

// Editing

function openEditor(side, parts = state.unit.parts[side]) {
  const { unit } = state;
  if (!unit.editable.includes(side)) throw new Error(`The ${side} cannot be changed in this file.`);
  if (editing) closeEditor();
  const other = unit.parts[side === "source" ? "target" : "source"];
  // An untranslated copy is shown in its own direction, but what is typed over it has the language's.
  const [lang, dir] = [unit[side].lang, unit.directions[side]];
  const editor = new Editor(parts, other, { lang, dir, label: `Edit the ${side}` });
  const mine = (editing = { editor, side, unit });
  mine.start = JSON.stringify(editedParts());
  editor.field.addEventListener("enter", () => act("keep"));
  editor.field.addEventListener("input", () => {
    clearTimeout(mine.timer);
    mine.timer = setTimeout(() => tryEdit(mine), TYPING_MS);
    resetEditor();
  });
  draw.drawUnit(unit, editor);
  draw.drawEditor(editor, side);
  resetEditor();
  editor.focus();
}

function resetEditor() {
  editing.insists = false;
  say("problem");
  say("keep", "Keep ", key("Enter"));
  draw.drawCodes(editing.editor);
}

const editedParts = () => ({ ...editing.unit.parts, [editing.side]: editing.editor.parts });
const hasTyped = () => editing && JSON.stringify(editedParts()) !== editing.start;

async function tryEdit(mine) {
  if (mine !== editing) return;
  const { timer, unit } = mine;
  const refusal = ({ message }) => ({ findings: [{ severity: "error", message }] });
  const tried = await post("try", { ...editedParts(), unit: unit.number, step: unit.step }).catch(refusal);
  if (mine === editing && timer === mine.timer) draw.drawFindings(tried.findings);
}

async function keep() {
  const { unit, insists } = editing;
  const details = { ...editedParts(), unit: unit.number, step: unit.step, insists };
  try {
    const answer = await post("revise", { filter, known, move: "next-open", ...details });
    closeEditor();
    show(answer);
  } catch (error) {
    if (error.status === 422) {
      editing.insists = true;
      error.message += " Mend it, or keep it all the same.";
    } else if (error.status === 409) {
      await request("view");
      editing.unit = state.unit;
      error.message = `Another tab has left this unit ${state.unit.status}. Keep your edit to overrule that.`;
    }
    if ([409, 422].includes(error.status)) say("keep", "Keep anyway ", key("Enter"));
    throw error;
  }
}

function closeEditor() {
  editing = null;
  byId("unit").focus({ preventScroll: true });
  draw.drawUnit(state.unit, null);
}

// Commands

const decide = (action, move) => () => request("decide", { action, move, step: state.unit.step });
const go = (move) => () => request("view", { move });
const goTo = (position) => request("view", { position: Math.max(position, 0) });

function confirmed(question) {
  const dialog = byId("confirm");
  byId("question").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

const ON_A_UNIT = {
  accept: decide("accept", "next-open"),
  drop: decide("drop", "next-open"),
  reopen: decide("reopen"),
  edit: () => openEditor(state.unit.editable[0]),
  editSource: () => openEditor("source"),
  // Only what is on the screen can be taken by its number.
  take: (at) => take(suggestions()[at]),
  async repair() {
    await proposed.done;
    const repair = proposed.atHand.find(({ kind }) => kind === "repair");
    if (!repair) throw new Error("No repair is proposed for this unit.");
    await take(repair);
  },
  ask() {
    asksModel = !asksModel;
    proposed.of = "";
    propose();
  },
  next: go("next"),
  previous: go("previous"),
  nextOpen: go("next-open"),
  previousOpen: go("previous-open"),
};
const COMMANDS = {
  ...ON_A_UNIT,
  keep,
  cancel: () => editing && closeEditor(),
  select: (unit) => request("view", { unit }),
  goTo,
  first: () => goTo(0),
  last: () => goTo(Number.MAX_SAFE_INTEGER), // the list may have grown since it was drawn
  nextPage: () => goTo(state.first + PAGE),
  previousPage: () => goTo(state.first - PAGE),
  undo: () => state.undo && request("undo", { step: state.undo.step }),
  async acceptAll() {
    const { open, known } = state;
    if (open && (await confirmed(`Accept the findings shown in ${counted(open, "unit")}?`))) {
      await request("accept-all", { known });
    }
  },
  async save() {
    say("saved", "Saving…");
    await request("save").finally(() => draw.drawSaved(state, about.command));
  },
  applyFilters() {
    const chosen = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
    for (const name of Object.keys(filter)) delete filter[name];
    Object.assign(filter, chosen);
    return request("view", { unit: null });
  },
};
// These must act before the next key comes.
const AT_ONCE = {
  filter: () => form.elements.reason.focus(),
  search: () => form.elements.search.select(),
  position: () => byId("position").select(),
  help: () => byId("help").showModal(),
};
const WHILE_EDITING = ["keep", "cancel", "ask", "take"];

function act(name, ...details) {
  isTouched = true;
  if (name in AT_ONCE) return AT_ONCE[name]();
  const command = () => {
    if (!state || (name in ON_A_UNIT && !state.unit)) return;
    if (name === "keep" && !editing) return;
    if (editing && !WHILE_EDITING.includes(name)) {
      if (hasTyped()) throw new Error("First keep your edit with Enter, or cancel it with Esc.");
      closeEditor();
    }
    say("problem");
    return COMMANDS[name](...details);
  };
  // What is typed while a command waits goes where it would once that is done.
  if (name === "keep") byId("unit").focus({ preventScroll: true });
  run(command);
  if (["edit", "editSource", "keep"].includes(name)) {
    const held = (heldKeys = name === "keep" ? null : []);
    queue.then(() => {
      if (heldKeys === held) heldKeys = null;
      if (held?.length) editing?.editor.insert(held);
      else editing?.editor.field.focus();
    });
  }
}

const KEYS = {
  a: "accept", A: "acceptAll", e: "edit", E: "editSource", d: "drop", r: "repair", t: "ask",
  o: "reopen", u: "undo", s: "save", f: "filter", "/": "search", g: "position", "?": "help",
  j: "next", k: "previous", n: "nextOpen", p: "previousOpen",
  ArrowDown: "next", ArrowUp: "previous", PageDown: "nextPage", PageUp: "previousPage",
  Home: "first", End: "last",
};
const MAY_REPEAT = ["next", "previous", "nextPage", "previousPage"];

// On a keyboard for another script, a key counts as the Latin letter in its place.
function nameOf({ key, code, shiftKey }) {
  const letter = /^[a-z]$/i.test(key) ? key : key.length === 1 && key > "~" && code.match(/^Key(.)$/)?.[1];
  if (letter) return shiftKey ? letter.toUpperCase() : letter.toLowerCase();
  return code.match(/^Digit([1-9])$/)?.[1] && !(key in KEYS) ? code.at(-1) : key;
}

function onEditorKey(event, name, withControl) {
  if (name === "Enter" && !event.shiftKey) return () => act("keep");
  if (withControl && (name === "," || event.code === "Comma")) {
    return () => editing.editor.insert(editing.editor.missing.slice(0, 1));
  }
}

function onKey(event) {
  const [name, withControl] = [nameOf(event), event.ctrlKey || event.metaKey];
  const { target } = event;
  if (withControl && name === "s") return () => act("save");
  if (name === "Escape") {
    return () => (editing ? act("cancel") : (say("problem"), byId("unit").focus({ preventScroll: true })));
  }
  if (target.id === "editor") return onEditorKey(event, name, withControl);
  if (target.matches("input, select")) {
    return name === "Enter" && target.form === form && (() => byId("unit").focus({ preventScroll: true }));
  }
  if (editing && name === "Enter" && target.id === "unit") return () => {};
  if (withControl) return name === "z" && (() => act("undo"));
  if (heldKeys) return () => event.key.length === 1 && heldKeys.push(event.key);
  if (event.repeat && (waiting || !MAY_REPEAT.includes(KEYS[name]))) return name in KEYS && (() => {});
  if (name === " " && !target.matches("button") && reading.scrollHeight > reading.clientHeight) {
    return () => reading.scrollBy(0, reading.clientHeight * (event.shiftKey ? -0.8 : 0.8));
  }
  if (/^[1-9]$/.test(name)) return () => act("take", name - 1);
  return name in KEYS && (() => act(KEYS[name]));
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const response = onKey(event);
  if (!response) return;
  event.preventDefault();
  response();
});
document.addEventListener("click", ({ target }) => {
  const [button, row] = [target.closest("[data-do]"), target.closest(".row")];
  if (button) act(button.dataset.do);
  if (row) {
    act("select", Number(row.id.slice("row-".length)));
    if (!editing) byId("unit").focus({ preventScroll: true });
    byId("unit").scrollIntoView({ block: "nearest" });
  }
});
byId("texts").addEventListener("dblclick", ({ target }) => {
  if (!editing && target.closest(".target")) act("edit");
});
byId("codes").addEventListener("mousedown", (event) => event.preventDefault()); // the caret stays
form.addEventListener("input", () => act("applyFilters"));
form.addEventListener("submit", (event) => event.preventDefault());
byId("pages").addEventListener("submit", (event) => {
  event.preventDefault();
  act("goTo", Number(byId("position").value.replace(/\D/g, "")) - 1);
  byId("unit").focus({ preventScroll: true });
});
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", (event) => hasTyped() && event.preventDefault());

for (const [name, value] of Object.entries(filter)) form.elements[name].value = value;
try {
  about = await post("about");
  asksModel = about.hasModel;
  await request("view", { unit: recalled.secret === secret ? recalled.unit : null });
  setInterval(() => waiting || document.hidden || run(poll), POLL_MS);
} catch {
  say("nothing");
}
