import { withChangesMarked } from "./changes.js";

const PAUSE = 300; // milliseconds without typing before the text is sent
const ALTERNATIVES = 4;
const LONGEST_WITH_ALTERNATIVES = 500; // characters; more would be slow to make and to read

const byId = (id) => document.getElementById(id);
const element = (name, ...children) => {
  const made = document.createElement(name);
  made.append(...children);
  return made;
};
const radio = (value) => byId("formality").querySelector(`[value="${value}"]`);

let pairs = [];
let shown = { text: "", alternatives: [], warnings: [] }; // with the `request` that it answers
let pending = new AbortController();
let timer;

const pair = () => pairs[byId("pair").selectedIndex];

async function call(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is manyways serve still running?");
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.error ?? `The server answered ${response.status}.`);
  return body;
}

function currentRequest() {
  const q = byId("source").value;
  const { source, target, takes_formality } = pair();
  const formality = takes_formality ? byId("formality").querySelector(":checked").value : "";
  const alternatives = q.length <= LONGEST_WITH_ALTERNATIVES ? ALTERNATIVES : 0;
  return { q, source, target, formality, alternatives };
}

async function translate() {
  clearTimeout(timer);
  pending.abort(); // the server then drops it from its queue
  const { signal } = (pending = new AbortController());
  const request = currentRequest();
  if (!request.q.trim()) return show({});
  byId("result").ariaBusy = "true";
  try {
    const body = JSON.stringify({ ...request, api_key: byId("key").value });
    const headers = { "Content-Type": "application/json" };
    const answer = await call("translate", { method: "POST", headers, body, signal });
    if (signal.aborted) return;
    const switched = isSwitch(shown.request, request);
    show({ ...answer, text: answer.translatedText, request }, switched ? shown.text : undefined);
  } catch (error) {
    if (!signal.aborted) show({ error: error.message });
  }
}

/** Tell whether two requests differ in formality alone. */
const isSwitch = (before, now) =>
  before?.formality !== now.formality &&
  ["q", "source", "target"].every((name) => before?.[name] === now[name]);

/** Show a result, and if there is a text that it `replaces`, what has changed. */
function show({ text = "", alternatives = [], warnings = [], error = "", request }, replaces) {
  shown = { text, alternatives, warnings, request };
  byId("result").ariaBusy = "false";
  byId("translation").replaceChildren(...(replaces ? withChangesMarked(text, replaces) : [text]));
  byId("status").textContent = replaces ? describeChanges(text === replaces) : "";
  byId("error").textContent = error;
  byId("warnings").replaceChildren(...warnings.map((warning) => element("li", warning)));
  byId("alternatives").replaceChildren(...alternatives.map(alternativeItem));
  byId("others").hidden = !alternatives.length;
  byId("copy").disabled = !text;
}

function describeChanges(isSame) {
  if (isSame) return "No words changed.";
  const marks = [...byId("translation").querySelectorAll("mark")].map((mark) => mark.textContent);
  if (!marks.length) return "The wording changed.";
  return `Changed: ${marks.slice(0, 6).join(" · ")}${marks.length > 6 ? " …" : ""}`;
}

function alternativeItem(text, index) {
  const button = element("button", ...withChangesMarked(text, shown.text));
  button.lang = pair().target;
  button.addEventListener("click", () => {
    // The two change places, so picking again undoes it.
    show({ ...shown, text, alternatives: shown.alternatives.with(index, shown.text) }, shown.text);
    byId("alternatives").querySelectorAll("button")[index].focus();
  });
  return element("li", button);
}

function moveAmongAlternatives(event) {
  const sibling = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!sibling) return;
  event.preventDefault();
  event.target.closest("li")[sibling]?.firstChild.focus();
}

function choosePair() {
  const { source, target, takes_formality, default_formality } = pair();
  byId("source").lang = source;
  byId("translation").lang = target;
  byId("formality").hidden = !takes_formality;
  byId("no-formality").hidden = takes_formality;
  // Where the server has a default, a request without formality gets that.
  radio("").parentElement.hidden = Boolean(default_formality);
  if (default_formality && radio("").checked) radio(default_formality).checked = true;
  translate();
}

function translateAfterPause() {
  clearTimeout(timer);
  timer = setTimeout(translate, PAUSE);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(shown.text);
    byId("status").textContent = "Copied.";
  } catch {
    // Browsers keep the clipboard from a page that another machine serves over plain HTTP.
    getSelection().selectAllChildren(byId("translation"));
    byId("status").textContent = "Selected. Press Ctrl+C or ⌘C to copy.";
  }
}

async function start() {
  const offer = await call("pairs");
  pairs = offer.pairs;
  byId("pair").replaceChildren(...pairs.map(({ name }) => element("option", name)));
  byId("key-field").hidden = !offer.needs_key;
  if (offer.needs_key && !byId("source").value) byId("key").focus();

  byId("pair").addEventListener("change", choosePair);
  byId("formality").addEventListener("change", translate);
  byId("source").addEventListener("input", translateAfterPause);
  byId("key").addEventListener("input", translateAfterPause);
  byId("alternatives").addEventListener("keydown", moveAmongAlternatives);
  byId("copy").addEventListener("click", copy);
  choosePair();
}

start().catch((error) => show({ error: error.message }));
