"""Tags for an engine that aligns no words, but can be shown the tags and keep them.

It sees each element as `<g1>…</g1>`. Where it puts those becomes a word alignment, so that the real
tags are placed as for any engine, and nest as they did.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from manyways.engines.protocol import Words
from manyways.text.markup import Mark, Marked
from manyways.text.words import Span, overlapping, word_spans
from manyways.translation.stand_ins import Masked
from manyways.translation.tags import Alignment, diagonal

_TAG = re.compile(r"<\s?(/?)\s?g(\d{1,3})\s?>")
_MOST_ELEMENTS = 30  # in a sentence; a model would lose some of any more
_APART = 1e-7  # of the weight, for each element that holds only one of two words


def with_tags(masked: Masked) -> str | None:
    """Write the sentence for the engine, or return None if it has no element to show."""
    spans = _elements(masked)
    if not 0 < len(spans) <= _MOST_ELEMENTS or _TAG.search(masked.text):
        return None
    # Elements come outermost first, so of two that end together the later closes first.
    tags = sorted(
        tag
        for number, (start, end) in enumerate(spans, 1)
        for tag in ((start, 1, number, f"<g{number}>"), (end, 0, -number, f"</g{number}>"))
    )
    return Marked(masked.text, [Mark(at, raw, "open") for at, *_, raw in tags]).written(str)


def without_tags(text: str) -> str:
    return re.sub(" {2,}", " ", _TAG.sub("", text)).strip()


def keeps_tags(text: str, shown: str) -> bool:
    """Tell whether each element comes once, holds something, and lies in the one that it lay in."""
    nesting = _nesting(text)
    return nesting is not None and nesting == _nesting(shown)


def are_all_shown(masked: Masked) -> bool:
    """A tag without words is placed by position, which is sure only at the sentence's ends."""
    edges = {at for span in _elements(masked) for at in span}
    inner = range(1, len(masked.text.rstrip(" .!?")))
    return all(
        mark.offset not in inner or (mark.kind != "aside" and _is_near(mark, edges, masked.text))
        for mark in masked.tags
    )


def align_by_tags(masked: Masked, translation: str, tagged: Sequence[str]) -> Alignment:
    """The `translation` is one of the `tagged` candidates, but may have been mended or typeset."""
    source, target = masked.words(translation)
    parsed = [_parse(text, masked) for text in tagged]
    matchers = [
        SequenceMatcher(None, words.spellings, target.spellings, False) for words, _ in parsed
    ]
    matcher, (words, spans) = max(
        zip(matchers, parsed, strict=True), key=lambda pair: pair[0].ratio()
    )
    places = np.zeros(len(target.spans), dtype=int)  # of each target word among the candidate's
    for _, start, end, first, last in matcher.get_opcodes():
        places[first:last] = np.linspace(start, max(start, end - 1), last - first).round()
    places = places.clip(max=len(words.spans) - 1)
    weights = diagonal(source, target) + 1e-3 / max(len(source.spans), 1) / max(len(places), 1)
    differences = sum(
        overlapping(words.spans, [spans[number]])[places, None] != overlapping(source.spans, [span])
        for number, span in enumerate(_elements(masked), 1)
    )
    weights = weights * _APART ** np.minimum(differences, 10)
    return Alignment(source, target, weights / weights.sum(1, keepdims=True))


def _elements(masked: Masked) -> list[Span]:
    """Find those that hold words, outermost first. One may begin or end in another sentence."""
    text, edges = masked.text, dict[int, list[int]]()
    for mark in masked.tags:
        if mark.kind in ("open", "close"):
            edges.setdefault(mark.element, [0, len(text)])[mark.kind == "close"] = mark.offset
    words = word_spans(masked.blank(text, "x"))
    spans = []
    for start, end in edges.values():
        inside = overlapping(words, [(start, end)] if start < end else []).nonzero()[0]
        spans += [(words[inside[0]][0], words[inside[-1]][1])] if len(inside) else []
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def _is_near(mark: Mark, edges: set[int], text: str) -> bool:
    return any(" " not in text[min(at, mark.offset) : max(at, mark.offset)].strip() for at in edges)


def _nesting(text: str) -> dict[str, str] | None:
    """Give each element its parent, or return None if the tags are not well formed."""
    parents: dict[str, str] = {}
    stack = [("", 0)]
    for tag in _TAG.finditer(text):
        if not tag[1] and tag[2] not in parents:
            parents[tag[2]] = stack[-1][0]
            stack.append((tag[2], tag.end()))
        elif tag[1] and tag[2] == stack[-1][0] and without_tags(text[stack[-1][1] : tag.start()]):
            stack.pop()
        else:
            return None
    return parents if len(stack) == 1 else None


def _parse(tagged: str, masked: Masked) -> tuple[Words, dict[int, Span]]:
    """Return the words of a candidate that keeps its tags, and the span of each element."""
    text, edges, removed = _TAG.sub("", tagged), dict[int, list[int]](), 0
    for tag in _TAG.finditer(tagged):
        edges.setdefault(int(tag[2]), []).append(tag.start() - removed)
        removed += len(tag[0])
    return masked.words(text)[1], {number: (start, end) for number, (start, end) in edges.items()}
