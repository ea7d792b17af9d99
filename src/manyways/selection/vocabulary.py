"""The words that language models share, and texts as numbers."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from manyways.grouping import Indices
from manyways.text.words import word_spans

UNKNOWN, START, END = range(3)
Split = Callable[[str], list[str]]


def words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


class Encoded(NamedTuple):
    ids: Indices  # all texts in a row, each between START and END
    starts: Indices  # where each text's START is


class Vocabulary:
    """The words that `texts` use at least `min_count` times. Any other is UNKNOWN."""

    def __init__(self, texts: Iterable[str], min_count: int = 1, split: Split = words) -> None:
        self._split = split
        counts = Counter(itertools.chain.from_iterable(map(self.split, texts)))
        frequent = (word for word, count in counts.items() if count >= min_count)
        self._ids = {word: number for number, word in enumerate(frequent, END + 1)}

    def __len__(self) -> int:
        return END + 1 + len(self._ids)

    def split(self, text: str) -> list[str]:
        return self._split(unicodedata.normalize("NFC", text))

    def encode(self, texts: Iterable[str]) -> Encoded:
        row: list[int] = []
        for text in texts:
            row.append(START)
            row += map(self._ids.get, self.split(text), itertools.repeat(UNKNOWN))  # type: ignore[arg-type]
            row.append(END)
        ids = np.array(row, dtype=np.int64)
        return Encoded(ids, np.flatnonzero(ids == START))
