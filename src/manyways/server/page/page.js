// The translator: what each action of the user does, and drawing the page from the text.

import { replacement, wordAt } from "./changes.js";
import { byId, codeMarks, setText } from "./dom.js";
import { boxOf, drawResult, drawSource, levelSource } from "./fields.js";
import { acceptFiles } from "./files.js";
import { Languages } from "./languages.js";
import { Text } from "./sentences.js";
import { call, isRunning, run, say, stop } from "./server.js";
import { Translating } from "./translating.js";
import { drawWordings } from "./wordings.js";
import { focusWords, hideWords, showSearching, showWords } from "./words.js";

const PAUSE = 300; // milliseconds without typing before the text is sent
const STORED = "manyways-translator-1"; // in the tab's own storage, which goes when it is closed

const [source, result] = [byId("source"), byId("translation")];
const text = new Text();
const translating = new Translating(text);
let languages;
let rows = []; // the text's layout, as it is drawn
let chosen; // the sentence whose wordings are shown
let word; // the word of it for which others are offered
let searched; // the sentence whose wordings were last asked for
let timer;

const rowOf = (sentence) => rows.find((row) => row.sentence === sentence);
const realRows = () => rows.filter((row) => row.sentence.source);
const doubtfulRows = () => rows.filter((row) => row.wording?.warnings?.length);
const on = (id, type, listener) => byId(id).addEventListener(type, listener);

function draw() {
  rows = text.layout();
  const [row, real, doubts] = [rowOf(chosen), realRows(), doubtfulRows().length];
  const isOneOfMany = real.length > 1;
  drawSource(isOneOfMany && text.isSplit ? row : undefined);
  drawResult(rows, row, word);
  drawWordings(row, text.formality, isRunning("wordings"), choose);
  result.readOnly = !real.length;
  byId("result").classList.toggle("many", isOneOfMany);
  byId("result").ariaBusy = !text.isTranslated;
  byId("copy").disabled = !(text.isTranslated && result.value);
  byId("steps").hidden = !isOneOfMany;
  byId("place").textContent = `${real.indexOf(row) + 1} / ${real.length}`;
  byId("next-doubt").hidden = !doubts;
  byId("next-doubt").textContent = `${doubts} to check`;
  byId("finish").hidden = !(translating.model?.takes_prefix && chosen?.pick?.isEdit);
}

function drawModel({ model, is_starter, takes_prefix, warnings }) {
  byId("model").hidden = false;
  byId("model-name").textContent = model;
  byId("starter").hidden = !is_starter;
  byId("keys").classList.toggle("no-prefix", !takes_prefix);
  byId("language-warning").hidden = !warnings.length;
  setText(byId("language-warning"), warnings.join(" "));
}

// Translating

function update() {
  clearTimeout(timer);
  if (byId("key").required && !byId("key").value && !source.value) return;
  run("text", "Translating…", async (signal, report) => {
    if (!text.isSplit) await split(signal);
    text.setFormality(languages.formality);
    draw();
    if (document.activeElement === source) revealBeside();
    const wasTranslated = text.isTranslated;
    for await (const share of translating.translate(signal)) {
      if (text.real.length > 10) report(`Translating… ${Math.floor(100 * share)}%`);
      draw();
      findWordings();
    }
    findWordings();
    if (!wasTranslated) sayChanges();
  });
}

/** What is under way is for an older text, so it stops at once, though the new one waits. */
function updateAfterPause() {
  stop("text");
  closeWords();
  clearTimeout(timer);
  timer = setTimeout(update, PAUSE);
}

async function split(signal) {
  const { source: from, target } = languages.choices;
  await translating.split(source.value, { source: from, target }, signal);
  languages.detected = source.value.trim() && translating.model.source;
  drawModel(translating.model);
  rows = text.layout();
  if (document.activeElement === source || !rowOf(chosen)) {
    chosen = rowAt(source.selectionStart, "sourceStart")?.sentence;
  }
}

function findWordings() {
  const sentence = chosen;
  const isDue = sentence?.drafts.has(text.formality) && !sentence.alternatives.has(text.formality);
  const isAsked = searched?.sentence === sentence && searched?.formality === text.formality;
  if (isAsked && isRunning("wordings")) return;
  stop("wordings");
  searched = { sentence, formality: text.formality };
  if (isDue && !sentence.isOutdated) {
    run("wordings", "", (signal) => translating.findAlternatives(sentence, signal));
  }
  draw();
}

function sayChanges() {
  if (!text.real.some((sentence) => sentence.replaced !== null)) return;
  const changed = text.real.filter(
    ({ replaced, shown }) => replaced !== null && replaced !== shown,
  );
  const count = changed.length === 1 ? "1 sentence" : `${changed.length || "No"} sentences`;
  say(`${count} changed.`);
}

function sourceTyped() {
  stop("wordings");
  text.outdate(source.value);
  updateAfterPause();
  draw();
}

function languagesChanged() {
  stop("wordings");
  closeWords();
  text.outdate();
  draw();
  update();
}

function formalityChanged() {
  stop("wordings");
  closeWords();
  text.setFormality(languages.formality);
  draw();
  update();
}

function swap() {
  if (source.value.trim() && !text.isTranslated)
    return say("Wait for the translation, to swap it.");
  source.value = result.value;
  languages.swap();
  languagesChanged();
}

// Choosing a sentence

/** Return the last sentence that starts at `offset` or before it, or else the first. */
const rowAt = (offset, side) => realRows().findLast((row) => row[side] <= offset) ?? realRows()[0];

function select(sentence) {
  if (sentence === chosen) return;
  chosen = sentence;
  closeWords();
  findWordings();
  levelSource();
  if (document.activeElement === source) revealBeside();
}

/** In a long original, typing would otherwise go on far from where its translation is in sight. */
function revealBeside() {
  const [pane, box] = [byId("original"), boxOf("chosen")];
  const isAway = box && (box.top < 0 || box.bottom > innerHeight);
  if (isAway && pane.scrollHeight > pane.clientHeight) scrollBy(0, box.top - innerHeight / 2);
}

function followCaret() {
  const area = document.activeElement;
  if (area === result) select(rowAt(result.selectionStart, "start")?.sentence);
  if (area === source && text.isSplit)
    select(rowAt(source.selectionStart, "sourceStart")?.sentence);
}

/** Go to the next of `among`, or with a `step` of -1 to the one before. */
function goTo(among, step = 1) {
  const at = rowOf(chosen)?.start ?? -1;
  const next =
    step > 0 ? among.find((row) => row.start > at) : among.findLast((row) => row.start < at);
  const row = next ?? among.at(step > 0 ? 0 : -1);
  result.setSelectionRange(row.start, row.start);
  select(row.sentence);
  const { top, bottom } = boxOf("chosen");
  if (top < innerHeight / 6 || bottom > innerHeight / 2) scrollBy(0, top - innerHeight / 4);
}

// Shaping the result

/** Give the chosen sentence this wording. The caret stays in it, at `caret` or at its end. */
function choose(wording, caret = Infinity) {
  text.choose(chosen, wording);
  shaped(chosen, caret);
}

function shaped(sentence, caret) {
  chosen = sentence;
  closeWords();
  draw();
  const { start, end } = rowOf(sentence) ?? {};
  if (end !== undefined) result.setSelectionRange(...Array(2).fill(Math.min(start + caret, end)));
  update();
}

function resultTyped() {
  const old = rows.map((row) => row.gap + row.text).join("");
  const change = replacement(old, result.value, result.selectionEnd);
  if (text.edit(change)) updateAfterPause();
  else say("That sentence is still being translated.");
  draw();
}

function undo(again) {
  const sentence = text.undo(again);
  if (sentence) shaped(sentence.source ? sentence : chosen, Infinity);
}

function closeWords() {
  stop("words");
  hideWords();
  if (!word) return;
  word = undefined;
  draw();
}

/** Return the chosen sentence's row and the caret's place in it, if the model can go on there. */
function atCaret() {
  const row = rowOf(chosen);
  const offset = result.selectionStart - row?.start;
  const isInside = row?.wording && offset >= 0 && offset <= row.text.length;
  const isCaret = result.selectionStart === result.selectionEnd;
  if (!(isInside && isCaret && translating.model.takes_prefix)) return {};
  const codes = codeMarks(row.text, row.wording.codes ?? []);
  return codes.some(({ start, end }) => start < offset && offset < end)
    ? {}
    : { row, offset, codes };
}

function offerWords({ takesFocus }) {
  followCaret();
  const { row, offset, codes } = atCaret();
  const found = row && wordAt(row.text, offset);
  const isAgain = found && found.start === word?.start && !takesFocus;
  closeWords();
  if (!found || isAgain) return;
  if (codes.some(({ start, end }) => start < found.end && found.start < end)) return;
  run("words", "", async (signal) => {
    word = found;
    draw();
    showSearching();
    const prefix = row.text.slice(0, found.start);
    const others = await translating
      .continuations(row.sentence, prefix, row.text, signal)
      .catch((error) => {
        if (!signal.aborted) hideWords();
        throw error;
      });
    showWords(others, (wording) => choose(wording, found.start));
    if (takesFocus) focusWords();
  });
}

function finishSentence() {
  const { row, offset } = atCaret();
  if (!row) return say("Put the cursor in a sentence, outside its tags and placeholders.");
  closeWords();
  run("words", "Finishing the sentence…", async (signal) => {
    const prefix = row.text.slice(0, offset);
    const [best] = await translating.continuations(row.sentence, prefix, undefined, signal);
    if (best) choose(best[0], offset);
    else say("The model cannot finish this sentence from there.");
  });
}

function pressed(event) {
  if (!byId("output").contains(event.target) || event.isComposing) return;
  const [key, withControl] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  const isInResult = event.target === result;
  if (withControl && !event.altKey && (key === "z" || key === "y"))
    undo(key === "y" || event.shiftKey);
  else if (isInResult && withControl && key === "enter" && translating.model?.takes_prefix)
    finishSentence();
  else if (isInResult && key === "arrowdown" && event.altKey) offerWords({ takesFocus: true });
  else if (isInResult && key === "arrowdown" && byId("words").querySelector("button")?.offsetParent)
    focusWords();
  else if (isInResult && key === "tab" && !event.shiftKey && rowOf(chosen)?.wording) {
    closeWords();
    byId("wordings").querySelector("[aria-selected=true]").focus();
  } else if (key === "escape") {
    closeWords();
    result.focus({ preventScroll: true });
  } else return isInResult && !event.altKey && closeWords();
  event.preventDefault();
}

// Copying

async function copy() {
  try {
    await navigator.clipboard.writeText(result.value);
    say("Copied.");
  } catch {
    // Browsers keep the clipboard from a page that another machine serves over plain HTTP.
    result.focus({ preventScroll: true });
    result.select();
    say(document.execCommand("copy") ? "Copied." : "Selected. Press Ctrl+C or ⌘C to copy.");
  }
}

/** The keys and the browser's menu must no more hand over an older translation than Copy does. */
function refuseOutdated(event) {
  const { selectionStart, selectionEnd } = result;
  const isSelected = ({ start, end }) => start < selectionEnd && selectionStart < end;
  const isAll = selectionEnd - selectionStart === result.value.length;
  if (text.isTranslated || !(isAll || rows.some((row) => !row.wording && isSelected(row)))) return;
  event.preventDefault();
  say("Not copied: this is not translated yet.");
}

// Starting

function save() {
  const state = { source: source.value, key: byId("key").value, choices: languages.choices, text };
  try {
    sessionStorage.setItem(STORED, JSON.stringify(state));
  } catch {
    // It is too long to store, or storage is off. An older text must not come back in its place.
    sessionStorage.removeItem(STORED);
  }
}

function saved() {
  try {
    return JSON.parse(sessionStorage.getItem(STORED)) ?? {};
  } catch {
    return {};
  }
}

function listen() {
  on("source", "input", sourceTyped);
  on("key", "input", updateAfterPause);
  for (const id of ["from", "into"]) {
    on(id, "change", ({ target }) => {
      languages.settle(target);
      languagesChanged();
    });
  }
  on("swap", "click", swap);
  on("formality", "change", formalityChanged);
  on("copy", "click", copy);
  for (const type of ["copy", "cut", "dragstart"]) on("translation", type, refuseOutdated);
  on("translation", "input", resultTyped);
  on("previous", "click", () => goTo(realRows(), -1));
  on("next", "click", () => goTo(realRows()));
  on("next-doubt", "click", () => goTo(doubtfulRows()));
  on("finish", "click", finishSentence);
  document.addEventListener("selectionchange", followCaret);
  addEventListener("settled", draw);
  addEventListener("keydown", pressed);
  addEventListener("pointerdown", ({ target }) => target.closest("#result .field") || closeWords());
  addEventListener("scroll", levelSource);
  addEventListener("pagehide", save);
  document.addEventListener("visibilitychange", save);
}

/** On a narrow screen the panel lies over the page, from a tap on the result until it is closed. */
function listenToPanel() {
  const setOpen = (isOpen) => byId("panel").classList.toggle("open", isOpen);
  on("translation", "click", ({ clientY }) => {
    setOpen(!result.readOnly && result.inputMode !== "text");
    const isCovered = byId("close").offsetParent && clientY > innerHeight / 2;
    if (isCovered) scrollBy(0, clientY - innerHeight / 2);
    offerWords({ takesFocus: false });
  });
  on("translation", "keyup", () => setOpen(!result.readOnly && result.inputMode !== "text"));
  on("source", "focus", () => setOpen(false));
  on("close", "click", () => setOpen(false));
  // A tap chooses, and only Edit brings up a phone's keyboard, which would hide the wordings.
  const keepKeyboardDown = () =>
    (result.inputMode = matchMedia("(pointer: coarse)").matches ? "none" : "");
  keepKeyboardDown();
  on("translation", "blur", keepKeyboardDown);
  on("edit", "click", () => {
    result.blur();
    result.inputMode = "text";
    result.focus({ preventScroll: true });
    setOpen(false);
  });
}

async function start(signal) {
  const [offer, state] = [await call("pairs", { signal }), saved()];
  languages = new Languages(offer, state.choices);
  source.value ||= state.source ?? "";
  byId("key").value ||= state.key ?? "";
  byId("key").required = offer.needs_key;
  byId("key-field").hidden = !offer.needs_key;
  if (offer.needs_key && !byId("key").value && !source.value) byId("key").focus();
  text.restore(state.text ?? []);
  listen();
  listenToPanel();
  acceptFiles(() => ({ ...languages.choices, formality: languages.formality }));
  languagesChanged();
}

run("start", "Starting…", start);
