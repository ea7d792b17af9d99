// Making elements. Text is only ever appended, and never parsed.

export const byId = (id) => document.getElementById(id);

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** Set the text of a live region, which would be read out again if it were set to what it is. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Return `text` as nodes. Each stretch has the classes of the `marks` that cover it. */
export function marked(text, marks) {
  const cuts = [...new Set([0, text.length, ...marks.flatMap(({ start, end }) => [start, end])])];
  cuts.sort((one, other) => one - other);
  return cuts.slice(1).map((end, at) => {
    const names = marks.filter((mark) => mark.start < end && end <= mark.end).map((m) => m.name);
    const part = text.slice(cuts[at], end);
    if (!names.length) return part;
    return element(
      names.includes("changed") ? "mark" : "span",
      { className: names.join(" ") },
      part,
    );
  });
}

/** Find the `codes`, which are tags and placeholders, in the order in which they come. */
export function codeMarks(text, codes, name) {
  let done = 0;
  return codes.flatMap((code) => {
    const start = text.indexOf(code, done);
    if (start < 0 || !code.trim()) return [];
    done = start + code.length;
    return [{ start, end: done, name }];
  });
}

/** Let the arrow keys move the focus among the children of `list`. */
export function moveByArrows(list) {
  list.addEventListener("keydown", (event) => {
    const items = [...list.querySelectorAll("button")];
    const at = items.indexOf(document.activeElement);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || !items.length) return;
    event.preventDefault();
    items.at(to % items.length).focus();
  });
}
