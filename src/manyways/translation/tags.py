"""Word alignment, and its use in putting tags round the matching words of a translation."""

import bisect
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.engines.protocol import Engine, Matrix, Words
from manyways.text.markup import Mark
from manyways.text.syntax.tokens import ALNUM
from manyways.text.words import Span, overlapping
from manyways.translation.streams import yield_point

Insertion = tuple[int, str]  # at an offset of the translation

_BATCH = 32  # sentences that are aligned at once
_SAME_SPELLING = 2.0  # outweighs what the engine says
_MAX_DEPTH = 50  # deeper tags are placed one by one, in their order
_MAJORITY = 0.45  # of a word's weight, for it to belong to an element
_SPACED = re.compile(f"[{ALNUM}]")
_STARTS_A_NAME = re.compile(f"[{ALNUM}$%#@:/~-]")


class Alignment(NamedTuple):
    source: Words
    target: Words
    weights: Matrix  # (target words, source words); each row sums to 1

    def with_link(self, source: Span, target: Span) -> "Alignment":
        """Make these words belong to each other, and to no others."""
        rows = overlapping(self.target.spans, [target])[:, None]
        columns = overlapping(self.source.spans, [source])
        weights = np.where(rows | columns, rows & columns, self.weights) + 1e-9
        return self._replace(weights=weights / weights.sum(1, keepdims=True))


def align(pairs: Sequence[tuple[Words, Words]], engine: Engine) -> Iterator[Alignment]:
    """Align each (source, target). If the engine cannot, go by position and spelling."""
    for start in range(0, len(pairs), _BATCH):
        batch = pairs[start : start + _BATCH]
        if engine.capabilities.alignment:
            matrices = engine.align(batch)
        else:
            matrices = [diagonal(source, target) for source, target in batch]
        for (source, target), weights in zip(batch, matrices, strict=True):
            yield Alignment(source, target, _sharpen(weights, source, target))


def place_tags(marks: Sequence[Mark], alignment: Alignment) -> list[Insertion]:
    """Nest them as they were. Return the insertions in the order in which they are written."""
    root = _build_tree(marks, len(alignment.source.text))
    return list(_Placer(alignment).place(root, (0, len(alignment.target.text))))


def counterpart(words: Span, alignment: Alignment) -> Span:
    """Find the words of the translation that mostly come from these; it is empty if none do."""
    score, span = _Placer(alignment).best_span(
        _TagNode(*words, ""), (0, len(alignment.target.text))
    )
    return span if score > 0 else (0, 0)


def diagonal(source: Words, target: Words) -> Matrix:
    """Stretch both sentences to one length, and measure how far each two words overlap."""
    columns, rows = (np.linspace(0, 1, len(side.spans) + 1) for side in (source, target))
    overlaps = np.minimum.outer(rows[1:], columns[1:]) - np.maximum.outer(rows[:-1], columns[:-1])
    return np.maximum(overlaps, 0)


def _sharpen(weights: Matrix, source: Words, target: Words) -> Matrix:
    # Attention rests on punctuation when it needs nothing, and on some words all the time.
    weights = weights * np.where(target.is_sign[:, None] == source.is_sign, 1, 0.01) + 1e-9
    weights /= weights.sum(1, keepdims=True)
    weights /= np.sqrt(weights.sum(0, keepdims=True) + 0.1)
    weights /= weights.sum(1, keepdims=True)
    ours, theirs = np.array(source.spellings, dtype=str), np.array(target.spellings, dtype=str)
    telling = np.array([len(word) > 3 or not word.isalpha() for word in ours], dtype=bool)
    weights += _SAME_SPELLING * ((theirs[:, None] == ours) & telling) * np.maximum(weights, 0.2)
    return weights / weights.sum(1, keepdims=True)


@dataclass
class _TagNode:
    """An element, or with no words in it a single place. A missing tag is in another sentence."""

    start: int
    end: int
    opening: str | None
    closing: str | None = ""
    children: list["_TagNode"] = field(default_factory=list)

    @property
    def tags(self) -> str:
        inside = "".join(child.tags for child in self.children)
        return f"{self.opening or ''}{inside}{self.closing or ''}"


def _build_tree(marks: Sequence[Mark], length: int) -> _TagNode:
    opened = {mark.element for mark in marks if mark.kind == "open"}
    # An element that began before the sentence is open from its start; the outermost closes last.
    inherited = [one for one in marks if one.kind == "close" and one.element not in opened]
    stack = [(-1, root := _TagNode(0, length, ""))]

    def begin(element: int, node: _TagNode) -> None:
        stack[-1][1].children.append(node)
        stack.append((element, node))

    for mark in inherited[::-1][:_MAX_DEPTH]:
        begin(mark.element, _TagNode(0, length, None))
    for offset, raw, kind, element in marks:
        if kind == "open" and len(stack) <= _MAX_DEPTH:
            begin(element, _TagNode(offset, length, raw, None))
        elif kind == "close" and stack[-1][0] == element:
            node = stack.pop()[1]
            node.end, node.closing = offset, raw
        else:
            stack[-1][1].children.append(_TagNode(offset, offset, raw))
    return root


class _Placer:
    def __init__(self, alignment: Alignment) -> None:
        self.source, self.target, self.weights = alignment
        self._source_signs, self._target_signs = self.source.is_sign, self.target.is_sign
        self._spellings = self.source.spellings, self.target.spellings

    def place(self, node: _TagNode, span: Span) -> Iterator[Insertion]:
        """Put an element at `span` of the translation, and its children within."""
        yield span[0], node.opening or ""
        children, (start, end) = list(node.children), span
        # One that goes on outside the sentence must stay the first, or the last.
        if children and children[0].opening is None:
            first = children.pop(0)
            start = self.best_span(first, (start, end), pinned="start")[1][1]
            yield from self.place(first, (span[0], start))
        last = children.pop() if children and children[-1].closing is None else None
        if last:
            end = self.best_span(last, (start, end), pinned="end")[1][0]
        yield from self._place_siblings(children, node, (start, end))
        if last:
            yield from self.place(last, (end, span[1]))
        yield span[1], node.closing or ""

    def _place_siblings(
        self, nodes: list[_TagNode], parent: _TagNode, room: Span
    ) -> Iterator[Insertion]:
        spans: dict[int, Span] = {}
        free = [room]
        with_words = [at for at, node in enumerate(nodes) if self._covers(node).any()]
        for at in sorted(
            with_words, key=lambda at: -self.best_span(nodes[at], room)[0]
        ):  # surest first
            (_, spans[at]), gap = max((self.best_span(nodes[at], gap), gap) for gap in free)
            free.remove(gap)
            free += [(gap[0], spans[at][0]), (spans[at][1], gap[1])]
        placed = [(span, at, [*self.place(nodes[at], span)]) for at, span in spans.items()]
        reached = room[0]
        for at, node in enumerate(nodes):
            if at in spans:
                continue
            yield_point()
            offset, lead, trail = self._find_gap(node, parent, room)
            if at and at - 1 not in spans and nodes[at - 1].end == node.start:
                offset, lead = reached, ""
            if at + 1 < len(nodes) and nodes[at + 1].start == node.end:
                trail = ""
            # These keep their order, and stay out of their siblings.
            offset = min(max(offset, reached), room[1])
            reached = next((end for start, end in spans.values() if start < offset < end), offset)
            written = self._add_spaces(lead + node.tags + trail, node, reached)
            placed.append(((reached, reached), at, [(reached, written)]))
        for _, _, insertions in sorted(placed):
            yield from insertions

    def _add_spaces(self, written: str, node: _TagNode, offset: int) -> str:
        """Keep a placeholder apart from the words at its new place, if it was at its old one."""
        source, target = self.source.text, self.target.text

        def touches(text: str, at: int) -> bool:
            return at >= 0 and bool(_SPACED.match(text, at))

        if _STARTS_A_NAME.match(written) and touches(target, offset - 1):
            written = written if touches(source, node.start - 1) else f" {written}"
        if touches(written, len(written) - 1) and touches(target, offset):
            written = written if touches(source, node.end) else f"{written} "
        return written

    def _covers(self, node: _TagNode) -> NDArray[np.bool_]:
        """Tell which source words lie in the element."""
        yield_point()
        return overlapping(self.source.spans, [(node.start, node.end)][: node.end > node.start])

    def best_span(self, node: _TagNode, room: Span, pinned: str = "") -> tuple[float, Span]:
        """Find the run of words in `room` that owes most to the element's, and its score."""
        covered, spans = self._covers(node), self.target.spans
        at = [at for at, (start, end) in enumerate(spans) if room[0] <= start and end <= room[1]]
        if not (at and covered.any()):
            edge = room[pinned == "end"]
            return -np.inf, (edge, edge)
        if not pinned and (copy := self._copy_of(covered)) in at:
            return np.inf, spans[copy]
        gains = self.weights[at][:, covered].sum(1) - _MAJORITY
        # Round words alone, punctuation does not part a run, but is a poor start or end for it.
        signs, own = self._target_signs[at], self._source_signs[covered]
        gains[signs & ~own.any()] = -_MAJORITY / 2
        totals = np.concatenate([[0], gains.cumsum()])
        scores = totals[None, 1:] - totals[:-1, None]  # of the run from word i to word j
        starts = signs & (pinned != "start" and not own[0])
        ends = signs & (pinned != "end" and not own[1:].any())
        scores -= starts[:, None] | ends[None, :]
        scores[np.tril_indices(len(at), -1)] = -np.inf
        if pinned == "start":
            scores[1:] = -np.inf
        elif pinned == "end":
            scores[:, :-1] = -np.inf
        first, last = divmod(int(scores.argmax()), len(at))
        return scores[first, last], (spans[at[first]][0], spans[at[last]][1])

    def _copy_of(self, covered: NDArray[np.bool_]) -> int:
        """Find the one place of a lone stand-in or number, which needs no guess, or return -1."""
        if covered.sum() != 1:
            return -1
        ours, theirs = self._spellings
        word = ours[covered.argmax()]
        is_sure = any(map(str.isdigit, word)) and ours.count(word) == theirs.count(word) == 1
        return theirs.index(word) if is_sure else -1

    def _find_gap(self, node: _TagNode, parent: _TagNode, room: Span) -> tuple[int, str, str]:
        """Find the place of a tag that holds no words, and the spaces before and after it."""
        text, spans = self.source.text, self.source.spans
        lead = " " if text[node.start - 1 : node.start].isspace() else ""
        trail = " " if text[node.end : node.end + 1].isspace() else ""
        if not text[parent.start : node.start].strip():
            return room[0], "", trail
        if not (text[node.end : parent.end].strip() and self.target.spans):
            return room[1], lead, ""
        following = bisect.bisect_left(spans, (node.end, 0))
        if lead and not trail and not self._source_signs[following]:
            return self._counterpart(spans[following], room)[0], "", ""
        if lead and self._source_signs[following:].all():  # just before the final punctuation
            return (
                self.target.spans[np.flatnonzero(~self._target_signs).max(initial=0)][1],
                lead,
                "",
            )
        return self._counterpart(spans[following - 1], room)[1], lead, ""

    def _counterpart(self, word: Span, room: Span) -> Span:
        return self.best_span(_TagNode(*word, ""), room)[1]
