// The text as its sentences: the model's drafts of each, and the wording that the user gave it.

import { replacement } from "./changes.js";

const REMEMBERED = 2000; // sentences that have left the text, in case they come back
const UNDO_STEPS = 200;
const TYPING_PAUSE = 1500; // milliseconds that end a step of undo

export class Sentence {
  drafts = new Map(); // by formality, which is "" where none is asked for
  alternatives = new Map(); // likewise
  pick = null; // { text, formality, isEdit }, as the user made it
  #versions = new WeakMap(); // for a pick and then by formality: as restyled and checked
  gap = ""; // what stands before it in the source
  targetGap = "";
  ownGap = null; // that gap, if the user has edited it
  isOutdated = false; // its source has changed, and has not been split again
  shown = ""; // the text that it was last shown with
  replaced = null; // the text before a pick or a switch, to mark what changed

  constructor(pair, source) {
    this.pair = pair;
    this.source = source; // empty for the last one, which only holds the gap that ends the text
  }

  get key() {
    return `${this.pair}\n${this.source}`;
  }

  get versions() {
    if (!this.#versions.has(this.pick)) this.#versions.set(this.pick, new Map());
    return this.#versions.get(this.pick);
  }

  /** A pick that was made under another formality may address the reader in the wrong way. */
  needsRestyling(formality) {
    return Boolean(formality) && formality !== this.pick.formality;
  }

  /** Return its translation, unless that is still to come. */
  wording(formality) {
    if (this.isOutdated) return undefined;
    if (!this.source) return { text: "" };
    if (!this.pick) return this.drafts.get(formality);
    const unchecked = { text: this.pick.text, codes: this.drafts.get(formality)?.codes };
    return this.versions.get(formality) ?? (this.needsRestyling(formality) ? undefined : unchecked);
  }
}

export class Text {
  sentences = [];
  formality = "";
  source = ""; // as it was when it was split
  isSplit = true;
  #gone = new Map(); // by key: the sentences that have left, in their order
  #undo = [];
  #redo = [];
  #typedAt = 0;

  get isTranslated() {
    const isWhole = this.sentences.every((one) => one.wording(this.formality));
    return this.isSplit && isWhole && this.undrafted().every((one) => one.pick);
  }

  /** Those that have words. */
  get real() {
    return this.sentences.filter((one) => one.source);
  }

  /** Return where each sentence is in the source, and what it shows and where in the result. */
  layout() {
    let [sourceEnd, end] = [0, 0];
    return this.sentences.map((sentence) => {
      const wording = sentence.wording(this.formality);
      const gap = sentence.ownGap ?? sentence.targetGap;
      // A text area would turn a carriage return into a line feed, and so shift every offset.
      if (wording) sentence.shown = wording.text.replace(/\r\n?/g, "\n");
      const text = wording || sentence.shown || !sentence.source ? sentence.shown : "…";
      const [sourceStart, start] = [sourceEnd + sentence.gap.length, end + gap.length];
      [sourceEnd, end] = [sourceStart + sentence.source.length, start + text.length];
      return { sentence, wording, gap, text, start, end, sourceStart, sourceEnd };
    });
  }

  /** Note what typing has touched. Without a `source`, the languages have changed. */
  outdate(source) {
    const all = { start: 0, end: Infinity };
    const { start, end } = source === undefined ? all : replacement(this.source, source);
    if (source === undefined) this.source = "";
    this.isSplit = false;
    for (const { sentence, sourceStart, sourceEnd } of this.layout()) {
      sentence.isOutdated = !this.source || (start <= sourceEnd && sourceStart <= end);
      sentence.replaced = null;
    }
  }

  /** Take the server's `segments`. A sentence that is still there keeps all that it had. */
  setSegments(pair, segments) {
    const fresh = segments.map(([, source]) => new Sentence(pair, source));
    // Equal sentences are told apart by their place, counted from the end that has not changed.
    const old = this.sentences;
    const most = Math.min(old.length, fresh.length);
    let [head, tail] = [0, 0];
    while (head < most && !old[head].isOutdated && old[head].key === fresh[head].key) head++;
    while (head + tail < most && old.at(-1 - tail).key === fresh.at(-1 - tail).key) tail++;
    const left = old.slice(head, old.length - tail);
    for (const sentence of left.toReversed()) this.#remember(sentence);
    const middle = fresh.slice(head, fresh.length - tail).map((one, at) => {
      one.shown = left[at]?.shown ?? ""; // so that a sentence does not vanish at each key
      return this.#gone.get(one.key)?.shift() ?? one;
    });
    this.sentences = [...old.slice(0, head), ...middle, ...old.slice(old.length - tail)];
    segments.forEach(([gap, , targetGap], at) => {
      const sentence = this.sentences[at];
      if (gap !== sentence.gap) sentence.ownGap = null;
      Object.assign(sentence, { gap, targetGap, isOutdated: false });
    });
    this.source = segments.map(([gap, source]) => gap + source).join("");
    this.isSplit = true;
    this.#forget();
  }

  setFormality(formality) {
    if (formality === this.formality) return;
    for (const sentence of this.sentences) {
      sentence.replaced = sentence.wording(this.formality)?.text ?? sentence.replaced;
    }
    this.formality = formality;
  }

  /** Return the register of most drafts, to which the others keep if none is asked for. */
  register(without) {
    if (this.formality) return null;
    const found = this.sentences.map((one) => one !== without && one.drafts.get("")?.address);
    const [formal, informal] = ["formal", "informal"].map((one) =>
      found.filter((its) => its === one),
    );
    return informal.length > formal.length ? "informal" : (formal[0] ?? null);
  }

  /** Return those that have no draft, or one that may yet be brought into the text's register. */
  undrafted() {
    const register = this.register();
    return this.real.filter(({ drafts }) => {
      const draft = drafts.get(this.formality);
      return (
        !draft || (register && draft.address && ![draft.address, draft.prefer].includes(register))
      );
    });
  }

  unchecked() {
    return this.real.filter((one) => one.pick && !one.versions.has(this.formality));
  }

  choose(sentence, text) {
    this.#record([sentence]);
    for (const other of this.sentences) other.replaced = null;
    sentence.replaced = sentence.shown;
    this.#setPick(sentence, text, false);
  }

  /** Apply what was typed into the result, unless it touches a translation that is to come. */
  edit({ start, end, text }) {
    const cells = this.layout().flatMap((row) => [
      { row, from: row.start - row.gap.length, to: row.start, old: row.gap, isGap: true },
      ...(row.sentence.source ? [{ row, from: row.start, to: row.end, old: row.text }] : []),
    ]);
    const around = cells.filter(({ from, to }) => from <= start && start <= to);
    const covered = cells.filter(({ from, to }) => from < end && start < to);
    // What is typed at the edge of a sentence belongs to the sentence.
    const taker = (start < end && covered[0]) || around.find((cell) => !cell.isGap) || around[0];
    const touched = [...new Set([taker, ...covered])];
    if (!taker || touched.some(({ row }) => !row.wording)) return false;
    this.#record(
      touched.map(({ row }) => row.sentence),
      true,
    );
    for (const cell of touched) {
      const [before, after] = [start, end].map((offset) => Math.max(offset - cell.from, 0));
      const now = cell.old.slice(0, before) + (cell === taker ? text : "") + cell.old.slice(after);
      cell.row.sentence.replaced = null;
      if (cell.isGap) cell.row.sentence.ownGap = now;
      else this.#setPick(cell.row.sentence, now, true);
    }
    return true;
  }

  /** Take back a pick or an edit, or with `again` make it anew. Return its first sentence. */
  undo(again = false) {
    const [from, to] = again ? [this.#redo, this.#undo] : [this.#undo, this.#redo];
    const step = from.pop();
    if (!step) return undefined;
    to.push(step.map(([sentence]) => stateOf(sentence)));
    for (const [sentence, state] of step) Object.assign(sentence, state, { replaced: null });
    this.#typedAt = 0;
    return step[0][0];
  }

  /** What the user has made, to be kept over a reload. Equal sentences keep their order. */
  toJSON() {
    const all = [...this.sentences, ...[...this.#gone.values()].flat()];
    const keys = new Set(all.filter(isShaped).map((one) => one.key));
    const kept = all.filter((one) => keys.has(one.key));
    return kept.map(({ pair, source, pick, gap, ownGap }) => ({ pair, source, pick, gap, ownGap }));
  }

  restore(saved) {
    for (const one of saved.toReversed()) this.#remember(Object.assign(new Sentence(), one));
  }

  #setPick(sentence, text, isEdit) {
    const isDraft = text === sentence.drafts.get(this.formality)?.text;
    sentence.pick = isDraft ? null : { text, formality: this.formality, isEdit };
  }

  #record(sentences, isTyping = false) {
    const last = this.#undo.at(-1)?.map(([sentence]) => sentence) ?? [];
    const goesOn =
      Date.now() - this.#typedAt < TYPING_PAUSE && sentences.every((s) => last.includes(s));
    if (!(isTyping && goesOn))
      this.#undo = [...this.#undo.slice(-UNDO_STEPS), sentences.map(stateOf)];
    this.#typedAt = isTyping ? Date.now() : 0;
    this.#redo = [];
  }

  #remember(sentence) {
    this.#gone.set(sentence.key, [sentence, ...(this.#gone.get(sentence.key) ?? [])]);
  }

  #forget() {
    for (const [key, sentences] of this.#gone) {
      const isSpare = this.#gone.size > REMEMBERED && !sentences.some(isShaped);
      if (isSpare || !sentences.length) this.#gone.delete(key);
    }
  }
}

const isShaped = (sentence) => sentence.pick || sentence.ownGap !== null;
const stateOf = (sentence) => [sentence, { pick: sentence.pick, ownGap: sentence.ownGap }];
