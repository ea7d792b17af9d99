// Asking the server for what the text still lacks, a little at a time.

import { ask } from "./server.js";

const BLOCK = 16_000; // characters that are split at once; they fit in a request in any script
const BATCH = { first: 300, most: 4000 }; // characters that are translated at once
const BATCH_TIME = 2000; // milliseconds that a batch should take, so that the text grows steadily

export class Translating {
  model; // what the last split said of the languages and the model
  #splits = new Map(); // by request

  constructor(text) {
    this.text = text;
  }

  /** Split `source`, of which only the blocks that have changed are sent. */
  async split(source, languages, signal) {
    const splits = new Map();
    const segments = [];
    let model;
    for (const block of blocksOf(source)) {
      const asked = { ...languages, source: model?.source ?? languages.source, text: block };
      const key = JSON.stringify(asked);
      splits.set(key, this.#splits.get(key) ?? (await ask("split", asked, signal)));
      model ??= splits.get(key);
      const [[gap, sentence, targetGap], ...others] = splits.get(key).segments;
      const [lastGap, , lastTargetGap] = segments.pop() ?? ["", "", ""];
      segments.push([lastGap + gap, sentence, lastTargetGap + targetGap], ...others);
    }
    [this.#splits, this.model] = [splits, model];
    this.text.setSegments(`${model.source} ${model.target}`, segments);
  }

  /** Yield after each answer, with the share of the sentences that is done. */
  async *translate(signal) {
    const { text } = this;
    for (let size = BATCH.first; ;) {
      const [started, [picked], waiting] = [performance.now(), text.unchecked(), text.undrafted()];
      if (picked) await this.#check(picked, signal);
      else if (waiting.length) await this.#draft(upTo(size, waiting), signal);
      else return;
      const speed = Math.min(BATCH_TIME / (performance.now() - started), 3);
      if (!picked) size = Math.min(size * speed, BATCH.most);
      yield 1 - text.undrafted().length / text.real.length;
    }
  }

  async findAlternatives(sentence, signal) {
    const { formality } = this.text;
    const asked = { ...this.#options(sentence), sentences: this.#inContext([sentence]) };
    const [found] = await ask("drafts", { ...asked, alternatives: true }, signal);
    sentence.alternatives.set(formality, [found.text, ...found.alternatives]);
  }

  /** List ways to go on from `prefix`: with other words than `text` has, or without it the best. */
  continuations(sentence, prefix, text, signal) {
    const asked = { ...this.#options(sentence), sentence: sentence.source, prefix, text };
    return ask("continuations", asked, signal);
  }

  async #draft(sentences, signal) {
    const { formality } = this.text;
    const asked = { ...this.#options(), sentences: this.#inContext(sentences) };
    for (const [at, draft] of (await ask("drafts", asked, signal)).entries()) {
      sentences[at].drafts.set(formality, { ...draft, prefer: asked.prefer });
      sentences[at].alternatives.delete(formality);
    }
  }

  async #check(sentence, signal) {
    const { formality } = this.text;
    const { versions, source, pick } = sentence;
    const asked = {
      sentence: source,
      text: pick.text,
      restyle: sentence.needsRestyling(formality),
    };
    versions.set(formality, await ask("wording", { ...this.#options(), ...asked }, signal));
  }

  #options(without) {
    const { source, target } = this.model;
    const formality = this.text.formality || null;
    return { source, target, formality, prefer: this.text.register(without) };
  }

  #inContext(sentences) {
    const all = this.model.reads_context ? this.text.sentences : [];
    return sentences.map((sentence) => {
      const at = all.indexOf(sentence);
      return { text: sentence.source, before: all[at - 1]?.source, after: all[at + 1]?.source };
    });
  }
}

/** Return the first sentences that have `size` characters, and at least one. */
function upTo(size, sentences) {
  let total = 0;
  const over = sentences.findIndex(({ source }) => (total += source.length) > size);
  return over < 0 ? sentences : sentences.slice(0, Math.max(over, 1));
}

/** Cut a text after a paragraph, or else a line, a sentence or a word. */
function* blocksOf(text) {
  while (text.length > BLOCK) {
    const ends = ["\n\n", "\n", ". ", "。", " "].map(
      (end) => text.lastIndexOf(end, BLOCK) + end.length,
    );
    const cut = ends.find((end) => end > BLOCK / 4) ?? BLOCK;
    yield text.slice(0, cut);
    text = text.slice(cut);
  }
  yield text;
}
