"""The training pairs as text on disk, in bounded memory.

A corpus may be a pipe, so it is read once, into a spool. What that pass learns sizes the
vocabulary, and a second pass over the spool tokenises.
"""

import itertools
import json
import logging
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from manyways.errors import InputError
from manyways.formats.units import Pair
from manyways.grouping import batches
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.text.languages import Register

log = logging.getLogger(__name__)

_VOCABULARY_SAMPLE = 200_000  # pairs
_SAMPLED_CHARACTERS = 1000  # of a sentence; SentencePiece skips long ones


class TrainingCorpus(NamedTuple):
    name: str
    pairs: Iterable[Pair]


class Lesson(NamedTuple):
    """An example, still as text."""

    corpus: int  # its place among the corpora given
    row: int
    id: str
    source: str
    target: str
    register: Register | None = None  # that is asked for
    rewrite: bool = False  # whether the source is in the target language


class Spool:
    """The training pairs on disk, and what passing them told us."""

    def __init__(self, corpora: list[TrainingCorpus], file: TextIO, seed: int) -> None:
        self.names = [corpus.name for corpus in corpora]
        self.sizes = [0] * len(corpora)
        self.pairs = 0
        self.bytes = 0
        self._file = file
        self._sample: list[tuple[str, str]] = []
        self._random = random.Random(seed)
        # Many on a line, since JSON costs more for each call than for each character.
        for block in batches(self._read(corpora), 1000, 10**6, lambda row: len(row[3] + row[4])):
            file.write(json.dumps(block) + "\n")

    def _read(self, corpora: list[TrainingCorpus]) -> Iterator[tuple[int, int, str, str, str]]:
        for number, corpus in enumerate(corpora):
            for row, pair in _usable(corpus):
                for target in filter(str.strip, pair.targets):
                    self.sizes[number] += 1
                    self._note(pair.source, target)
                    yield number, row, pair.id, pair.source, target

    def _note(self, source: str, target: str) -> None:
        self.pairs += 1
        self.bytes += len(source.encode()) + len(target.encode())
        entry = (source[:_SAMPLED_CHARACTERS], target[:_SAMPLED_CHARACTERS])
        if len(self._sample) < _VOCABULARY_SAMPLE:
            self._sample.append(entry)
        elif (place := self._random.randrange(self.pairs)) < _VOCABULARY_SAMPLE:  # a reservoir
            self._sample[place] = entry

    def __iter__(self) -> Iterator[Lesson]:
        self._file.seek(0)
        for line in self._file:
            yield from itertools.starmap(Lesson, json.loads(line))

    def learn_tokenizer(self, size: int) -> NativeTokenizer:
        tokenizer = NativeTokenizer.learn([text for pair in self._sample for text in pair], size)
        if len(tokenizer) < size:
            log.info(
                f"The vocabulary shrinks from {size:,} to {len(tokenizer):,} to fit the corpus."
            )
        elif len(tokenizer) > size:
            log.info(
                f"The vocabulary grows from {size:,} to {len(tokenizer):,} to fit the alphabet."
            )
        return tokenizer


def _usable(corpus: TrainingCorpus) -> Iterator[tuple[int, Pair]]:
    empty = total = 0
    for total, pair in enumerate(corpus.pairs, 1):
        if pair.source.strip() and any(map(str.strip, pair.targets)):
            yield total - 1, pair
        else:
            empty += 1
    if empty == total:
        raise InputError(f"{corpus.name} has no pair with text on both sides. Check its columns.")
    if empty:
        log.warning(f"{corpus.name}: pairs left out for an empty side: {empty:,}.")
