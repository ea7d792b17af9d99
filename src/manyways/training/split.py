"""Parting a spool into training and development pairs."""

import heapq
import itertools
import logging
import math
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from manyways.training.spool import Lesson, Spool

log = logging.getLogger(__name__)

# A commoner source would swamp the development set, and a corpus this small could vanish into it.
_MAX_HELD_REPEATS = 20


class Holding(NamedTuple):
    """How much to validate on."""

    size: int = 1000  # sources, at most
    share: float = 0.05  # of the sources, at most
    min_sources: int = 100  # with fewer, none is held out
    samples_given: bool = False  # whether `size` also limits a development set that was given


class Split:
    """Each part can be read many times. Without `dev`, some sources are held out."""

    def __init__(self, spool: Spool, dev: Spool | None, holding: Holding) -> None:
        self.spool, self.dev, self._holding = spool, dev, holding
        self._held = set() if dev else _held_out_sources(spool, holding)

    def training(self) -> Iterator[Lesson]:
        return itertools.filterfalse(self._is_held, self.spool)

    def development(self) -> Iterator[Lesson]:
        if self.dev:
            size = self._holding.size if self._holding.samples_given else self.dev.pairs
            return itertools.islice(self.dev, 0, None, math.ceil(self.dev.pairs / size))
        if self._held:
            return filter(self._is_held, self.spool)
        return itertools.islice(self.spool, self._holding.size)

    @property
    def overlaps(self) -> bool:
        return not (self.dev or self._held)

    def announce(self) -> None:
        if self._held:
            held = sum(1 for _ in self.development())
            log.info(f"Held out {held:,} pairs for validation; {self.spool.pairs - held:,} remain.")
        elif self.overlaps:
            log.warning(
                "There are too few different sources to hold any out, so validation "
                "uses training pairs and cannot show overfitting. Give --dev to change that."
            )

    def _is_held(self, lesson: Lesson) -> bool:
        is_large = self.spool.sizes[lesson.corpus] > _MAX_HELD_REPEATS
        return is_large and _fingerprint(lesson.source) in self._held


def _fingerprint(source: str) -> int:
    return zlib.crc32(source.strip().encode())


def _held_out_sources(spool: Spool, holding: Holding) -> set[int]:
    """Choose by source, so that no other translation of a held-out sentence is trained on."""
    size, share, min_sources, _ = holding
    capacity = max(round(size / share), min_sources)
    counts: Counter[int] = Counter()  # of the lowest fingerprints
    for lesson in spool:
        counts[_fingerprint(lesson.source)] += 1
        if len(counts) > 2 * capacity:
            counts = Counter(dict(heapq.nsmallest(capacity, counts.items())))
    if len(counts) < min_sources:
        return set()
    rare = (source for source, count in counts.items() if count <= _MAX_HELD_REPEATS)
    return set(heapq.nsmallest(min(size, round(share * len(counts))), rare))
