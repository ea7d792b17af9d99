// Where one text differs from another.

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
  for (let i = 0, j = 0; i < words.length;) {
    if (j < others.length && same(i, j)) [i, j] = [i + 1, j + 1];
    else if (j < others.length && common[i][j + 1] > common[i + 1][j]) j++;
    else changed.push(words[i++]);
  }
  return changed;
}

/** Return a mark for each run of words that `text` has and `other` lacks. */
export function changeMarks(text, other) {
  const marks = [];
  for (const { segment, index } of text === other ? [] : changedWords(text, other)) {
    const [last, end] = [marks.at(-1), index + segment.length];
    if (last && /^ ?$/.test(text.slice(last.end, index))) last.end = end;
    else marks.push({ start: index, end, name: "changed" });
  }
  return marks;
}

/**
 * Return the stretch of `old` that was replaced to give `now`, and the text put in its place.
 * The `caret` of `now` settles which of two equal letters is the new one.
 */
export function replacement(old, now, caret = 0) {
  const most = Math.min(old.length, now.length);
  let [start, kept] = [0, 0];
  while (kept < Math.min(most, now.length - caret) && old.at(-1 - kept) === now.at(-1 - kept))
    kept++;
  while (start < most - kept && old[start] === now[start]) start++;
  return { start, end: old.length - kept, text: now.slice(start, now.length - kept) };
}

/** Return the word at `offset`, whole with its hyphens, if there is one. */
export function wordAt(text, offset) {
  const words = [];
  for (const { segment, index, isWordLike } of segmenter.segment(text)) {
    const [last, end] = [words.at(-1), index + segment.length];
    if (!isWordLike) continue;
    if (last && text.slice(last.end, index) === "-") last.end = end;
    else words.push({ start: index, end });
  }
  return words.findLast(({ start, end }) => start <= offset && offset <= end);
}
