"""The training pairs as text on disk, and their split into training and development pairs.

A corpus may be a pipe, so it is read once, into a spool, in bounded memory. What that pass counts
sizes the vocabulary, and a later pass over the spool tokenises.
"""

import heapq
import itertools
import json
import logging
import math
import random
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from manyways.batches import batches
from manyways.errors import InputError
from manyways.formats.units import Pair
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.text.languages import Register

log = logging.getLogger(__name__)

_VOCABULARY_SAMPLE = 200_000  # pairs
_SAMPLED_CHARACTERS = 1000  # of a sentence; SentencePiece skips long ones
# A source with more pairs would swamp the development set, so it is never held out. Nor is any pair
# of a corpus with no more pairs than this, which could be held out whole.
_MAX_HELD_REPEATS = 20


class TrainingCorpus(NamedTuple):
    name: str
    pairs: Iterable[Pair]


class TextExample(NamedTuple):
    """An example before it is tokenised."""

    corpus: int  # its place among the corpora given
    row: int
    id: str
    source: str
    target: str
    register: Register | None = None  # that is asked for
    rewrite: bool = False  # whether the source is in the target language


class Spool:
    """The pairs of some corpora in a temporary file, with their counts and a sample of them."""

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
            for row, pair in _usable_pairs(corpus):
                for target in filter(str.strip, pair.targets):
                    self.sizes[number] += 1
                    self._count_and_sample(pair.source, target)
                    yield number, row, pair.id, pair.source, target

    def _count_and_sample(self, source: str, target: str) -> None:
        self.pairs += 1
        self.bytes += len(source.encode()) + len(target.encode())
        entry = (source[:_SAMPLED_CHARACTERS], target[:_SAMPLED_CHARACTERS])
        if len(self._sample) < _VOCABULARY_SAMPLE:
            self._sample.append(entry)
        elif (place := self._random.randrange(self.pairs)) < _VOCABULARY_SAMPLE:  # a reservoir
            self._sample[place] = entry

    def __iter__(self) -> Iterator[TextExample]:
        self._file.seek(0)
        for line in self._file:
            yield from itertools.starmap(TextExample, json.loads(line))

    def learn_tokenizer(self, size: int) -> NativeTokenizer:
        tokenizer = NativeTokenizer.learn([text for pair in self._sample for text in pair], size)
        if len(tokenizer) != size:
            verb, limit = ("shrinks", "corpus") if len(tokenizer) < size else ("grows", "alphabet")
            log.info(
                f"The vocabulary {verb} from {size:,} to {len(tokenizer):,} to fit the {limit}."
            )
        return tokenizer


def _usable_pairs(corpus: TrainingCorpus) -> Iterator[tuple[int, Pair]]:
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


class Holdout(NamedTuple):
    """How many sources to hold out for validation."""

    size: int = 1000  # sources, at most
    share: float = 0.05  # of the sources, at most
    min_sources: int = 100  # with fewer, none is held out
    samples_given: bool = False  # whether `size` also limits a development set that was given


class Split:
    """Each part can be read many times. Without `dev`, some sources are held out."""

    def __init__(self, spool: Spool, dev: Spool | None, holdout: Holdout) -> None:
        self.spool, self.dev, self._holdout = spool, dev, holdout
        self._held = set() if dev else _held_out_sources(spool, holdout)

    def training(self) -> Iterator[TextExample]:
        return itertools.filterfalse(self._is_held, self.spool)

    def development(self) -> Iterator[TextExample]:
        if self.dev:
            size = self._holdout.size if self._holdout.samples_given else self.dev.pairs
            return itertools.islice(self.dev, 0, None, math.ceil(self.dev.pairs / size))
        if self._held:
            return filter(self._is_held, self.spool)
        return itertools.islice(self.spool, self._holdout.size)

    def announce(self) -> None:
        if self._held:
            held = sum(1 for _ in self.development())
            log.info(f"Held out {held:,} pairs for validation; {self.spool.pairs - held:,} remain.")
        elif not self.dev:
            log.warning(
                "There are too few different sources to hold any out, so validation "
                "uses training pairs and cannot show overfitting. Give --dev to change that."
            )

    def _is_held(self, example: TextExample) -> bool:
        is_large = self.spool.sizes[example.corpus] > _MAX_HELD_REPEATS
        return is_large and _fingerprint(example.source) in self._held


def _fingerprint(source: str) -> int:
    return zlib.crc32(source.strip().encode())


def _held_out_sources(spool: Spool, holdout: Holdout) -> set[int]:
    """Choose by source, so that no other translation of a held-out sentence is trained on."""
    size, share, min_sources, _ = holdout
    capacity = max(round(size / share), min_sources)
    counts: Counter[int] = Counter()  # of the lowest fingerprints
    for example in spool:
        counts[_fingerprint(example.source)] += 1
        if len(counts) > 2 * capacity:
            counts = Counter(dict(heapq.nsmallest(capacity, counts.items())))
    if len(counts) < min_sources:
        return set()
    rare = (source for source, count in counts.items() if count <= _MAX_HELD_REPEATS)
    return set(heapq.nsmallest(min(size, round(share * len(counts))), rare))
