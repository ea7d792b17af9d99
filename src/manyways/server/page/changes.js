// Marking the words by which one text differs from another.

const MOST_CELLS = 16e6; // of the table below; past it, nothing is marked
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

const wordsOf = (text) => [...segmenter.segment(text)].filter(({ segment }) => segment.trim());

/** Return the words of `text` that are outside its longest common subsequence with `other`. */
function changedWords(text, other) {
  const [words, others] = [wordsOf(text), wordsOf(other)];
  if (words.length * others.length > MOST_CELLS) return [];
  const same = (i, j) => words[i].segment === others[j].segment;
  // common[i][j]: how many words the two share from the i-th and the j-th on
  const common = Array.from({ length: words.length + 1 }, () => new Uint16Array(others.length + 1));
  for (let i = words.length - 1; i >= 0; i--) {
    for (let j = others.length - 1; j >= 0; j--) {
      common[i][j] = same(i, j)
        ? common[i + 1][j + 1] + 1
        : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const changed = [];
  for (let i = 0, j = 0; i < words.length; ) {
    if (j < others.length && same(i, j)) [i, j] = [i + 1, j + 1];
    else if (j < others.length && common[i][j + 1] > common[i + 1][j]) j++;
    else changed.push(words[i++]);
  }
  return changed;
}

/** Return `text` as strings and <mark> elements, for `replaceChildren`. It is never parsed. */
export function withChangesMarked(text, other) {
  const nodes = [];
  let end = 0;
  for (const { segment, index } of changedWords(text, other)) {
    const gap = text.slice(end, index);
    if (nodes.length && /^ ?$/.test(gap)) nodes.at(-1).textContent += gap + segment;
    else nodes.push(gap, Object.assign(document.createElement("mark"), { textContent: segment }));
    end = index + segment.length;
  }
  return [...nodes, text.slice(end)];
}
