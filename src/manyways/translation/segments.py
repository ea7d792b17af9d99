"""Cutting a line into what the model translates and what is copied."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from manyways.text.sentences import split_sentences, split_to_fit
from manyways.text.wording import has_letters


class Segment(NamedTuple):
    text: str
    translatable: bool


class SplitLine(NamedTuple):
    text: str
    segments: list[Segment]  # at least one; they join up to the text
    warnings: list[str]


def split_line(line: str, language: str, fits: Callable[[str], bool]) -> SplitLine:
    segments: list[Segment] = []
    warnings = []
    for sentence in split_sentences(line, language):
        pieces = list(split_to_fit(sentence, lambda text: not has_letters(text) or fits(text)))
        if len(pieces) > 1:
            warnings.append(
                f"A sentence too long for this model was taken in {len(pieces)} pieces."
            )
        for piece in pieces:
            segments += _without_spacing(piece)
    return SplitLine(line, segments or [Segment(line, False)], warnings)


def _without_spacing(piece: str) -> Iterator[Segment]:
    parts = piece.partition(piece.strip()) if has_letters(piece) else (piece,)
    return (Segment(part, has_letters(part)) for part in parts if part)
