"""Cutting a line into what the model translates and what is copied."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from manyways.text.languages import Languages
from manyways.text.markup import SLOT, Mark, Marked
from manyways.text.sentences import split_sentences, split_to_fit, wrapping_breaks
from manyways.text.typography import has_full_width_signs
from manyways.text.words import Span, has_letters
from manyways.translation.settings import Splitting
from manyways.translation.streams import yield_point

Fits = Callable[[str], bool]

_COLUMN_GAP = re.compile(rf"(?<=\S) {{3,}}+(?=\S)|(?<={SLOT})  (?=\S)")
# What frames a sentence without being part of it: a bullet, `%s: `, `: %s`, `*` or `:)`.
_LEAD = re.compile(rf"(?:\s*+(?:[-*•>#]{{1,6}}\s|[^\w{SLOT}]{{0,3}}{SLOT}\W{{0,9}}:\s))*+\s*+")
_LABEL = re.compile(r"\s*+\w++(?: [A-Z\d]\w*+)?\s?: (?=\W{0,3}\w)")
_SEPARATOR = re.compile(r"((?<=[^\W\d]) [>/→›] (?=[A-Z][a-z])|(?<=[a-z])/(?=[A-Z][a-z]))")
_SPACE = re.compile(r" {1,2}(?!\s)")
_ENDED = re.compile(r"[.!?:;,…]\W?\Z")
_TAIL = re.compile(rf"(?:(?<=:)\s\W{{0,3}}{SLOT}\W{{0,20}}|(?<=\w) ?\*| [:;]-?[()DP])\Z")


class LinePart(NamedTuple):
    marked: Marked
    translatable: bool


class SplitLine(NamedTuple):
    segments: list[LinePart]  # at least one; they join up to the line
    warnings: list[str]


def split_line(
    line: Marked,
    language: str,
    fits: Fits,
    splitting: Splitting = "all",
    piece_fits: Fits | None = None,  # a stricter test, for the pieces of a sentence that is cut
    *,
    joins_lines: bool = False,  # a break that only wraps a sentence does not end it
    splits_labels: bool = False,  # `Note:` is parted from what it opens, and `File > Open` is cut
) -> SplitLine:
    """Cut a line at its sentences, and a sentence that does not fit at its best breaks."""
    sentences: list[Span] = []
    warnings, is_small = [], piece_fits or fits
    for start, end in _sentence_spans(line, language, splitting, joins_lines):
        yield_point()
        sentence = line.text[start:end]
        pieces = [sentence]
        if has_letters(sentence) and not fits(sentence):
            pieces = list(
                split_to_fit(sentence, lambda text: not has_letters(text) or is_small(text))
            )
        if len(pieces) > 1:
            warnings.append(
                f"A sentence too long for this model was taken in {len(pieces)} pieces."
            )
        elif splits_labels and splitting != "none":
            label = found[0] if (found := _LABEL.match(sentence)) else ""
            pieces = [label, *_SEPARATOR.split(sentence[len(label) :])]
        sentences += [
            _strip_frame(piece, at)
            for at, piece in _with_offsets(pieces, start)
            if has_letters(piece)
        ]
    return SplitLine(list(_cut(line, sentences)), warnings)


def _sentence_spans(
    line: Marked, language: str, splitting: Splitting, joins_lines: bool
) -> Iterator[Span]:
    text, cuts = line.text, {mark.offset for mark in line.marks if mark.kind == "break"}
    if splitting == "all":
        text = _unwrap(text) if joins_lines else text
        marked = {mark.offset for mark in line.marks if mark.kind != "word"}
        gaps = _COLUMN_GAP.finditer(line.text)
        cuts |= {gap.end() for gap in gaps if marked.isdisjoint(range(*gap.span()))}
    else:
        text = re.sub(r"\s", " ", text)
    for start, end in itertools.pairwise(sorted({0, *cuts, len(text)})):
        block = text[start:end]
        sentences = [block] if splitting == "none" else list(split_sentences(block, language))
        yield from ((at, at + len(sentence)) for at, sentence in _with_offsets(sentences, start))


def _unwrap(text: str) -> str:
    chars = list(text)
    for start, end in wrapping_breaks(text):
        chars[start:end] = " " * (end - start)
    return "".join(chars)


def fix_spacing(line: SplitLine, languages: Languages) -> SplitLine:
    """Chinese and Japanese put no space between sentences, where other languages put one."""
    was_unspaced, is_unspaced = map(has_full_width_signs, languages)
    if was_unspaced == is_unspaced:
        return line
    segments = line.segments[:1]
    for last, segment in itertools.pairwise(line.segments):
        is_end = segment is line.segments[-1] and not segment.marked.text.strip()
        if not last.translatable or is_end:
            segments.append(segment)
        elif segment.translatable:
            segments += [LinePart(Marked(" "), False)] * was_unspaced + [segment]
        elif was_unspaced:
            segments.append(LinePart(_add_space(segment.marked), False))
        else:
            segments.append(LinePart(_drop_space(segment.marked, last.marked.text), False))
    return line._replace(segments=segments)


def _add_space(gap: Marked) -> Marked:
    """The space goes after the tags that close, and before those that open."""
    if gap.text.strip("\u3000") or any(mark.kind == "break" for mark in gap.marks):
        return gap
    opened = itertools.accumulate((mark.kind == "open" for mark in gap.marks), max)
    marks = zip(gap.marks, opened, strict=True)
    return Marked(" ", [mark._replace(offset=int(is_after)) for mark, is_after in marks])


def _drop_space(gap: Marked, before: str) -> Marked:
    """A full-width sign holds its own space."""
    space = _SPACE.match(gap.text)
    if not space or not _ENDED.search(before[-2:]) or any(one.kind == "break" for one in gap.marks):
        return gap
    return gap.replaced([(space.span(), "")])


def _with_offsets(pieces: Sequence[str], start: int) -> Iterator[tuple[int, str]]:
    return zip(itertools.accumulate(map(len, pieces), initial=start), pieces, strict=False)


def _strip_frame(piece: str, at: int) -> Span:
    """Return the span of a sentence without its spacing, bullet or `%s: `."""
    lead, tail = _LEAD.match(piece), _TAIL.search(piece)
    assert lead
    return at + lead.end(), at + (tail.start() if tail else len(piece.rstrip()))


def _cut(line: Marked, sentences: Sequence[Span]) -> Iterator[LinePart]:
    waiting, done = deque(line.marks), 0

    def take(start: int, end: int, marks: Sequence[Mark]) -> Marked:
        moved = [mark._replace(offset=mark.offset - start) for mark in marks]
        return Marked(line.text[start:end], moved)

    for start, end in sentences:
        yield_point()
        marks = []
        while waiting and (waiting[0].offset, waiting[0].kind == "word") <= (end, False):
            marks.append(waiting.popleft())
        first, last = _own_marks(marks, start, end)
        waiting.extendleft(reversed(marks[last:]))
        if done < start or first:
            yield LinePart(take(done, start, marks[:first]), False)
        yield LinePart(take(start, end, marks[first:last]), True)
        done = end
    if done < len(line.text) or waiting or not sentences:
        yield LinePart(take(done, len(line.text), waiting), False)


def _own_marks(marks: Sequence[Mark], start: int, end: int) -> tuple[int, int]:
    """Return the run of marks that a sentence takes along. The others frame it, and stay put."""

    def is_inside(mark: Mark) -> bool:
        return start <= mark.offset < end and (mark.offset > start or mark.kind in ("word", "key"))

    tagged = {mark.element for mark in marks if is_inside(mark) and mark.kind in ("open", "close")}
    own = [
        at
        for at, mark in enumerate(marks)
        if is_inside(mark)
        or (mark.kind in ("open", "close") and mark.element in tagged and mark.offset >= start)
    ]
    before = sum(mark.offset <= start for mark in marks)
    return (own[0], own[-1] + 1) if own else (before, before)
