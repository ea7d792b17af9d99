// The two texts. Each is a text area, so that typing, selecting and screen readers work as they do
// anywhere, over a mirror of it that holds the marks and gives it its height.

import { changeMarks, replacement } from "./changes.js";
import { byId, codeMarks, element, marked } from "./dom.js";

const mirrorOf = (area) => area.parentElement.querySelector(".mirror");
const drawn = new WeakMap(); // by sentence: { node, look }

/** Show which sentence of the source is chosen, if a `row` is given. */
export function drawSource(row) {
  const marks = row ? [{ start: row.sourceStart, end: row.sourceEnd, name: "chosen" }] : [];
  mirrorOf(byId("source")).replaceChildren(...marked(byId("source").value, marks));
}

/** Show the `rows` of a text's layout. `word` is the one for which other words are offered. */
export function drawResult(rows, chosen, word) {
  const area = byId("translation");
  const value = rows.map(({ gap, text }) => gap + text).join("");
  if (area.value !== value) {
    const { start, end, text } = replacement(area.value, value);
    area.setRangeText(text, start, end, "preserve");
  }
  const nodes = rows.map((row) => draw(row, row === chosen, row === chosen ? word : undefined));
  const mirror = mirrorOf(area);
  const { children } = mirror;
  if (nodes.length === children.length && nodes.every((node, at) => node === children[at])) return;
  mirror.replaceChildren();
  for (const node of nodes) mirror.append(node);
}

/** Return the box round the chosen sentence, or round its `word`. */
export const boxOf = (name) =>
  mirrorOf(byId("translation")).querySelector(`.${name}`)?.getBoundingClientRect();

/**
 * Scroll a long original along with the page. The two start and end together, and in between the
 * chosen sentence is level with its translation.
 */
export function levelSource() {
  const pane = byId("original");
  const [most, pageMost] = [pane, document.documentElement].map(
    (one) => one.scrollHeight - one.clientHeight,
  );
  if (most < 1 || pageMost < 1 || document.activeElement === byId("source")) return;
  const [ours, theirs] = [pane.querySelector(".chosen")?.getBoundingClientRect(), boxOf("chosen")];
  // Where the page is when the sentence is in mid-window, and where the pane should then be.
  const knee = theirs ? scrollY + theirs.top - innerHeight / 2 : 0;
  const level = ours
    ? pane.scrollTop + ours.top - pane.getBoundingClientRect().top - innerHeight / 2
    : 0;
  const points = [
    [0, 0],
    ...(ours && knee > 0 && knee < pageMost ? [[knee, level]] : []),
    [pageMost, most],
  ];
  const [[x0, y0], [x1, y1]] = scrollY <= points[1][0] ? points : points.slice(-2);
  pane.scrollTop = y0 + ((y1 - y0) * (scrollY - x0)) / (x1 - x0);
}

function draw({ sentence, wording, gap, text }, isChosen, word) {
  const classes = {
    sentence: true,
    chosen: isChosen,
    waiting: !wording,
    doubtful: wording?.warnings?.length,
    remembered: wording?.match,
    picked: sentence.pick,
  };
  const className = Object.keys(classes)
    .filter((name) => classes[name])
    .join(" ");
  const { codes = [], match } = wording ?? {};
  const look = JSON.stringify([gap, text, className, codes, match, sentence.replaced, word]);
  const { node = element("span"), look: before } = drawn.get(sentence) ?? {};
  if (look === before) return node;
  const marks = [
    ...codeMarks(text, codes, "code"),
    ...changeMarks(text, sentence.replaced ?? text),
    ...(word ? [{ ...word, name: "word" }] : []),
  ];
  const own = element("span", { className }, ...marked(text, marks));
  if (match) own.dataset.label = `Memory ${match}%`;
  node.replaceChildren(gap, own);
  drawn.set(sentence, { node, look });
  return node;
}
