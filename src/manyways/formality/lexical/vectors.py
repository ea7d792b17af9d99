"""Word vectors, and finding the words of a text among them."""

import functools
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from manyways.text.words import word_spans

Floats = NDArray[np.float32]

_OPENING_CAPITAL = regex.compile(r"(?:^|[.!?…]\s)\W{0,4}\K\p{Lu}(?!\p{Lu})")


def words_of(text: str) -> list[str]:
    """Split a text. A capital that only opens a sentence is lowered; others stay, as in `Sie`."""
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    text = _OPENING_CAPITAL.sub(lambda capital: capital[0].lower(), text)
    return [text[start:end] for start, end in word_spans(text)]


class Vocabulary:
    """Words, the most frequent first. One that is missing is looked for in other letter cases."""

    def __init__(self, words: Sequence[str]) -> None:
        backwards = list(enumerate(words))[::-1]  # so that the first of a kind wins
        self._rows = {word.lower(): row for row, word in backwards}
        self._rows |= {word: row for row, word in backwards}

    def row(self, word: str) -> int | None:
        return self._rows.get(word, self._rows.get(word.lower()))

    def rows(self, words: Iterable[str]) -> list[int]:
        """Unknown words are skipped."""
        return [row for row in map(self.row, words) if row is not None]


@dataclass(frozen=True)
class WordVectors:
    words: Sequence[str]
    matrix: Floats  # (V, dimension)

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)
