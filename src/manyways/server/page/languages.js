// The choice of languages and formality, among what the server's models offer.

import { byId, element } from "./dom.js";

const [from, into] = [byId("from"), byId("into")];
const radio = (value) => byId("formality").querySelector(`[value="${value}"]`);
const distinct = (values) => [...new Set(values)];

export class Languages {
  #detected; // the source that the server found, while it is left to detect one

  /** `saved` is what `choices` was before a reload. */
  constructor({ pairs, languages }, saved) {
    Object.assign(this, { pairs, languages });
    const options = (side) =>
      distinct(pairs.map((pair) => pair[side])).map((value) =>
        element("option", { value }, languages[value].name),
      );
    from.replaceChildren(...options("source"));
    into.replaceChildren(...options("target"));
    if (from.length > 1) from.append(element("option", { value: "" }));
    if (this.#serves(saved?.source, saved?.target))
      [from.value, into.value] = [saved.source ?? "", saved.target];
    (radio(saved?.formality) ?? radio("")).checked = true;
    this.draw();
  }

  get choices() {
    const formality = byId("formality").querySelector(":checked").value;
    return { source: from.value || null, target: into.value, formality };
  }

  get pair() {
    const source = from.value || this.#detected;
    return this.#serves(source, into.value) ?? this.#serves(null, into.value);
  }

  get formality() {
    return this.pair.takes_formality ? this.choices.formality : "";
  }

  set detected(source) {
    this.#detected = source;
    this.draw();
  }

  /** Keep the language that `select` has just been given, and let the other side give way. */
  settle(select) {
    if (!this.#serves(from.value, into.value)) {
      if (select === from) into.value = this.#serves(from.value, null).target;
      else from.value = this.#serves(null, into.value).source;
    }
    this.draw();
  }

  swap() {
    const { source, target } = this.#reverse;
    [from.value, into.value] = [source, target];
    this.draw();
  }

  draw() {
    const { source, target, takes_formality, default_formality } = this.pair;
    for (const [code, ...ids] of [
      [source, "source", "sentence"],
      [target, "translation"],
    ]) {
      const mirror = byId(ids[0]).previousElementSibling;
      for (const node of [mirror, ...ids.map(byId)]) {
        Object.assign(node, { lang: code, dir: this.languages[code].direction });
      }
    }
    const detect = from.querySelector('[value=""]');
    const found = !from.value && this.#detected && `${this.languages[source].name} (detected)`;
    if (detect) detect.textContent = found || "Detect language";
    byId("swap").disabled = !this.#reverse;
    byId("swap").title = this.#reverse
      ? "Swap languages"
      : "No model here translates the other way";
    byId("formality").hidden = !takes_formality;
    byId("no-formality").hidden = takes_formality;
    // Where the server has a default, a request without formality gets that.
    radio("").parentElement.hidden = Boolean(default_formality);
    if (default_formality && radio("").checked) radio(default_formality).checked = true;
  }

  /** The way back may be from `pt` though the way there was into `pt-BR`. */
  get #reverse() {
    const { source, target } = this.pair;
    const base = (code) => code.split("-")[0];
    const isBack = (pair) =>
      base(pair.source) === base(target) && base(pair.target) === base(source);
    return this.#serves(target, source) ?? this.pairs.find(isBack);
  }

  /** Find a pair. A side that is empty may be any language. */
  #serves(source, target) {
    const fits = (pair) =>
      (!source || pair.source === source) && (!target || pair.target === target);
    return source || target ? this.pairs.find(fits) : undefined;
  }
}
