"""The words that language models share, and texts as numbers."""

import itertools
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from manyways.grouping import Indices
from manyways.text.words import word_spans

UNKNOWN, START, END = range(3)


class Encoded(NamedTuple):
    ids: Indices  # all texts in a row, each between START and END
    starts: Indices  # where each text's START is


class Vocabulary:
    """Every word of `texts`, in its own letter case. Any other is UNKNOWN."""

    def __init__(self, texts: Iterable[str]) -> None:
        distinct = dict.fromkeys(itertools.chain.from_iterable(map(_words, texts)))
        self._ids = {word: number for number, word in enumerate(distinct, END + 1)}

    def __len__(self) -> int:
        return END + 1 + len(self._ids)

    def encode(self, texts: Iterable[str]) -> Encoded:
        row, find = list[int](), self._ids.get
        for text in texts:
            row += [START, *[find(word, UNKNOWN) for word in _words(text)], END]
        ids = np.array(row, dtype=np.int64)
        return Encoded(ids, np.flatnonzero(ids == START))


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text)
    return [text[start:end] for start, end in word_spans(text)]
