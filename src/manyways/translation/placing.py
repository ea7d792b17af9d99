"""Putting tags round the matching words of a translation, nested as they were."""

import bisect
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from manyways.text.markup import Mark
from manyways.text.syntax.tokens import ALNUM
from manyways.text.words import Span, overlapping
from manyways.translation.aligning import Alignment

Insertion = tuple[int, str]  # at an offset of the translation

_MAX_DEPTH = 50  # deeper tags are placed one by one, in their order
_MAJORITY = 0.45  # of a word's weight, for it to belong to an element
_SPACED = re.compile(f"[{ALNUM}]")
_STARTS_A_NAME = re.compile(f"[{ALNUM}$%#@:/~-]")


@dataclass
class _Node:
    """An element, or with no words in it a single place. A missing tag is in another sentence."""

    start: int
    end: int
    opening: str | None
    closing: str | None = ""
    children: list["_Node"] = field(default_factory=list)

    @property
    def tags(self) -> str:
        inside = "".join(child.tags for child in self.children)
        return f"{self.opening or ''}{inside}{self.closing or ''}"


def place(marks: Sequence[Mark], alignment: Alignment) -> list[Insertion]:
    """Return the insertions in the order in which they are written."""
    root = _tree(marks, len(alignment.source.text))
    return list(_Placer(alignment).element(root, (0, len(alignment.target.text))))


def counterpart(words: Span, alignment: Alignment) -> Span:
    """Find the words of the translation that mostly come from these; it is empty if none do."""
    score, span = _Placer(alignment).best(_Node(*words, ""), (0, len(alignment.target.text)))
    return span if score > 0 else (0, 0)


def _tree(marks: Sequence[Mark], length: int) -> _Node:
    opened = {mark.element for mark in marks if mark.kind == "open"}
    # An element that began before the sentence is open from its start; the outermost closes last.
    inherited = [one for one in marks if one.kind == "close" and one.element not in opened]
    stack = [(-1, root := _Node(0, length, ""))]

    def begin(element: int, node: _Node) -> None:
        stack[-1][1].children.append(node)
        stack.append((element, node))

    for mark in inherited[::-1][:_MAX_DEPTH]:
        begin(mark.element, _Node(0, length, None))
    for offset, raw, kind, element in marks:
        if kind == "open" and len(stack) <= _MAX_DEPTH:
            begin(element, _Node(offset, length, raw, None))
        elif kind == "close" and stack[-1][0] == element:
            node = stack.pop()[1]
            node.end, node.closing = offset, raw
        else:
            stack[-1][1].children.append(_Node(offset, offset, raw))
    return root


class _Placer:
    def __init__(self, alignment: Alignment) -> None:
        self.source, self.target, self.weights = alignment
        self._source_signs, self._target_signs = self.source.is_sign, self.target.is_sign

    def element(self, node: _Node, span: Span) -> Iterator[Insertion]:
        """Put an element at `span` of the translation, and its children within."""
        yield span[0], node.opening or ""
        children, (start, end) = list(node.children), span
        # One that goes on outside the sentence must stay the first, or the last.
        if children and children[0].opening is None:
            first = children.pop(0)
            start = self.best(first, (start, end), pinned="start")[1][1]
            yield from self.element(first, (span[0], start))
        last = children.pop() if children and children[-1].closing is None else None
        if last:
            end = self.best(last, (start, end), pinned="end")[1][0]
        yield from self._siblings(children, node, (start, end))
        if last:
            yield from self.element(last, (end, span[1]))
        yield span[1], node.closing or ""

    def _siblings(self, nodes: list[_Node], parent: _Node, room: Span) -> Iterator[Insertion]:
        spans: dict[int, Span] = {}
        free = [room]
        wordy = [at for at, node in enumerate(nodes) if self._covered(node).any()]
        for at in sorted(wordy, key=lambda at: -self.best(nodes[at], room)[0]):  # surest first
            (_, spans[at]), gap = max((self.best(nodes[at], gap), gap) for gap in free)
            free.remove(gap)
            free += [(gap[0], spans[at][0]), (spans[at][1], gap[1])]
        placed = [(span, at, [*self.element(nodes[at], span)]) for at, span in spans.items()]
        reached = room[0]
        for at, node in enumerate(nodes):
            if at in spans:
                continue
            offset, lead, trail = self._beside(node, parent, room)
            if at and at - 1 not in spans and nodes[at - 1].end == node.start:
                offset, lead = reached, ""
            if at + 1 < len(nodes) and nodes[at + 1].start == node.end:
                trail = ""
            # These keep their order, and stay out of their siblings.
            offset = min(max(offset, reached), room[1])
            reached = next((end for start, end in spans.values() if start < offset < end), offset)
            written = self._parted(lead + node.tags + trail, node, reached)
            placed.append(((reached, reached), at, [(reached, written)]))
        for _, _, insertions in sorted(placed):
            yield from insertions

    def _parted(self, written: str, node: _Node, offset: int) -> str:
        """Keep a placeholder apart from the words at its new place, if it was at its old one."""
        source, target = self.source.text, self.target.text

        def touches(text: str, at: int) -> bool:
            return at >= 0 and bool(_SPACED.match(text, at))

        if _STARTS_A_NAME.match(written) and touches(target, offset - 1):
            written = written if touches(source, node.start - 1) else f" {written}"
        if touches(written, len(written) - 1) and touches(target, offset):
            written = written if touches(source, node.end) else f"{written} "
        return written

    def _covered(self, node: _Node) -> NDArray[np.bool_]:
        return overlapping(self.source.spans, [(node.start, node.end)][: node.end > node.start])

    def best(self, node: _Node, room: Span, pinned: str = "") -> tuple[float, Span]:
        """Find the run of words in `room` that owes most to the element's, and its score."""
        covered, spans = self._covered(node), self.target.spans
        at = [at for at, (start, end) in enumerate(spans) if room[0] <= start and end <= room[1]]
        if not (at and covered.any()):
            edge = room[pinned == "end"]
            return -np.inf, (edge, edge)
        gains = self.weights[at][:, covered].sum(1) - _MAJORITY
        # Round words alone, punctuation does not part a run, but is a poor start or end for it.
        signs = self._target_signs[at] & ~self._source_signs[covered].any()
        gains[signs] = -_MAJORITY / 2
        totals = np.concatenate([[0], gains.cumsum()])
        scores = totals[None, 1:] - totals[:-1, None]  # of the run from word i to word j
        scores -= signs[:, None] * (pinned != "start") | signs[None, :] * (pinned != "end")
        scores[np.tril_indices(len(at), -1)] = -np.inf
        if pinned == "start":
            scores[1:] = -np.inf
        elif pinned == "end":
            scores[:, :-1] = -np.inf
        first, last = divmod(int(scores.argmax()), len(at))
        return scores[first, last], (spans[at[first]][0], spans[at[last]][1])

    def _beside(self, node: _Node, parent: _Node, room: Span) -> tuple[int, str, str]:
        """Find a place without words, and the spaces that go before and after it."""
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
        return self.best(_Node(*word, ""), room)[1]
