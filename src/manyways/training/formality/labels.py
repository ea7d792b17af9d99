"""Giving each pair of a corpus a register, so that nobody has to annotate."""

import itertools
import random
from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from manyways.formality.markers import Markers
from manyways.formality.protocol import Label, Labeller
from manyways.grouping import batches
from manyways.training.spool import Lesson


class Kind(IntEnum):
    FORMAL = 0
    INFORMAL = 1
    NEUTRAL = 2  # it would be the same in either register
    UNKNOWN = 3

    @property
    def label(self) -> Label:
        return _LABELS.get(self)


_LABELS: dict[Kind, Label] = {Kind.FORMAL: "formal", Kind.INFORMAL: "informal"}
_KINDS = {label: kind for kind, label in _LABELS.items()}

Kinds = NDArray[np.int8]  # one for each pair


def classify(lessons: Iterable[Lesson], labeller: Labeller) -> Kinds:
    if isinstance(labeller, Markers):
        return np.fromiter((_by_markers(lesson, labeller) for lesson in lessons), np.int8)
    runs = batches(lessons, 4096, 1_000_000, lambda lesson: len(lesson.target))
    labels = (labeller.label([lesson.target for lesson in run]) for run in runs)
    return np.fromiter(
        (_KINDS.get(label, Kind.UNKNOWN) for label in itertools.chain.from_iterable(labels)),
        np.int8,
    )


def _by_markers(lesson: Lesson, markers: Markers) -> Kind:
    address = markers.find(lesson.target, lesson.source)
    # An unprompted plural (ihr) stays untagged, because whoever asks for informal expects du.
    if address.register and not address.plural:
        return _KINDS[address.register]
    may_address = address.kind != "nobody" or markers.source_addresses(lesson.source)
    # A source whose imperative went unnoticed hides the target's, so that is read alone too.
    return Kind.UNKNOWN if may_address or markers.find(lesson.target).register else Kind.NEUTRAL


def equal_sets(kinds: Kinds, most: int, seed: int) -> NDArray[np.bool_]:
    """Choose as many formal as informal pairs, up to `most` of each."""
    places = [np.flatnonzero(kinds == kind) for kind in _LABELS]
    size, generator = min(most, *map(len, places)), np.random.default_rng(seed)
    chosen = np.zeros(len(kinds), np.bool_)
    for some in places:
        chosen[generator.choice(some, size, replace=False)] = True
    return chosen


def sampled_targets(lessons: Iterator[Lesson], share: float, seed: int) -> list[str]:
    generator = random.Random(seed)
    return [lesson.target for lesson in lessons if generator.random() < share]
