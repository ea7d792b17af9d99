// A field for one side of a unit. Its content is a list of parts: texts, and codes as objects.
//
// A code is an image. Every browser moves over, selects and deletes an image as one character, and
// none can type into it. A placeholder such as `%s` is a code with no name. It stays text, except
// where right-to-left text would tear it apart.
//
// Changes go through execCommand, as nothing else joins the undo history.

const FONT = '13px ui-monospace, "Liberation Mono", monospace';
const [HEIGHT, PADDING, SCALE] = [20, 5, 3];

let copied = { text: null, parts: [] }; // not every clipboard carries more than text

const isCode = (part) => typeof part !== "string";
export const labelOf = (code) => code.markup || code.name;

function chip(code) {
  const canvas = document.createElement("canvas");
  const pen = Object.assign(canvas.getContext("2d"), { font: FONT });
  const width = Math.ceil(pen.measureText(labelOf(code)).width) + 2 * PADDING;
  Object.assign(canvas, { width: width * SCALE, height: HEIGHT * SCALE });
  pen.scale(SCALE, SCALE);
  const fillStyle = getComputedStyle(document.body).color;
  Object.assign(pen, { font: FONT, fillStyle, textBaseline: "middle" });
  pen.fillText(labelOf(code), PADDING, HEIGHT / 2 + 1);
  const image = Object.assign(new Image(width, HEIGHT), { src: canvas.toDataURL(), alt: labelOf(code) });
  Object.assign(image.dataset, code);
  return image;
}

function partsIn(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data ? [node.data] : [];
  if (node.nodeName === "IMG") return [{ ...node.dataset }];
  return node.nodeName === "BR" ? ["\n"] : [...node.childNodes].flatMap(partsIn);
}

function withoutLastBreak(parts) {
  const last = parts.at(-1) ?? "";
  return isCode(last) ? parts : [...parts.slice(0, -1), last.replace(/\n$/, "")];
}

// Return the codes of `wanted` for which `present` has no counterpart.
function lacking(wanted, present) {
  const spell = (part) => (part.name ? `\0${part.name}` : (part.markup ?? part));
  let rest = present.map(spell).join("");
  return wanted.filter((code) => {
    const isLacking = !rest.includes(spell(code));
    rest = rest.replace(spell(code), "");
    return isLacking;
  });
}

export class Editor {
  // The codes of `other`, the unit's other side, belong in the text.
  constructor(parts, other, { lang, dir, label }) {
    const field = (this.field = document.createElement("div"));
    Object.assign(field, { id: "editor", lang, dir, contentEditable: "true", spellcheck: false });
    Object.assign(field, { role: "textbox", ariaMultiLine: "true", ariaLabel: label });
    // A browser shows no last line break, so the content always ends in one that is not the text's.
    field.append(...parts.map((part) => this.#node(part)), document.createElement("br"));
    this.wanted = other.filter(({ name, kind }) => name || ["placeholder", "tag"].includes(kind));
    field.addEventListener("beforeinput", (event) => this.#guard(event));
    field.addEventListener("paste", (event) => this.#paste(event));
    for (const kind of ["copy", "cut"]) field.addEventListener(kind, (event) => this.#copy(event));
  }

  get parts() {
    return withoutLastBreak(partsIn(this.field));
  }

  get missing() {
    return lacking(this.wanted, this.parts);
  }

  focus() {
    this.field.focus();
    getSelection().collapse(this.field, this.field.childNodes.length - 1);
  }

  insert(parts) {
    this.field.focus();
    for (const node of parts.map((part) => this.#node(part))) {
      if (node instanceof Image) {
        document.execCommand("insertHTML", false, node.outerHTML);
        continue;
      }
      node.split(/\r\n?|\n/).forEach((line, at) => {
        if (at) document.execCommand("insertLineBreak");
        if (line) document.execCommand("insertText", false, line);
      });
    }
  }

  #node(part) {
    if (!isCode(part)) return part;
    return part.name || this.field.dir === "rtl" ? chip(part) : part.markup;
  }

  #guard(event) {
    if (/^format|Drop|Drag|Paragraph|List|Link|Rule/.test(event.inputType)) event.preventDefault();
    // A phone's keyboard sends no key for Enter.
    if (event.inputType === "insertParagraph") this.field.dispatchEvent(new Event("enter"));
  }

  #copy(event) {
    event.preventDefault();
    const [selected, rest] = [getSelection().getRangeAt(0), new Range()];
    if (selected.collapsed) return;
    rest.selectNodeContents(this.field);
    rest.setStart(selected.endContainer, selected.endOffset);
    let parts = partsIn(selected.cloneContents());
    if (!partsIn(rest.cloneContents()).length) parts = withoutLastBreak(parts);
    copied = { text: parts.map((part) => (isCode(part) ? labelOf(part) : part)).join(""), parts };
    event.clipboardData.setData("text/plain", copied.text);
    if (event.type === "cut") document.execCommand("delete");
  }

  #paste(event) {
    event.preventDefault();
    const text = event.clipboardData.getData("text/plain").replaceAll("\r\n", "\n");
    this.insert(text === copied.text ? copied.parts : [text]);
  }
}
