"""Cutting a line into sentences, and a sentence into pieces, without losing a character."""

import itertools
import re
from collections.abc import Callable, Iterator

import sentencex

from manyways.text.languages import base_language

# Better places to cut come first. Each matches the empty string at the cut.
_BREAKS = (
    re.compile(r"(?<=[;:–—]\s)|(?<=[；：])"),
    re.compile(r"(?<=[,،]\s)|(?<=[，、])"),
    re.compile(r"(?<=\s)(?=\S)"),
)
_FIELD_BREAK = re.compile(r"(?<=[\t\r\n\v\f\u2028\u2029])")


def split_sentences(line: str, language: str) -> Iterator[str]:
    """Yield sentences, with their spacing, that join up to `line`. Tabs end a sentence too."""
    language = base_language(language)
    for field in _FIELD_BREAK.split(line):
        starts = {
            span["start_index"] for span in sentencex.get_sentence_boundaries(language, field)
        }
        for start, end in itertools.pairwise(sorted({0, *starts, len(field)})):
            yield field[start:end]


def split_to_fit(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Halve `text` at the best break near its middle until every piece fits."""
    if len(text) < 2 or fits(text):
        yield text
        return
    cut = _best_cut(text)
    yield from split_to_fit(text[:cut], fits)
    yield from split_to_fit(text[cut:], fits)


def _best_cut(text: str) -> int:
    middle, margin = len(text) // 2, max(len(text) // 5, 1)
    for pattern in _BREAKS:
        if cuts := [found.start() for found in pattern.finditer(text, margin, len(text) - margin)]:
            return min(cuts, key=lambda cut: abs(cut - middle))
    return middle
