"""What every detector offers, and the scale of its scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manyways.divergence.detectors.state import State
from manyways.divergence.settings import DetectorSettings
from manyways.formats.units import Texts
from manyways.text.words import Span

# What every detector offers.

if TYPE_CHECKING:
    from manyways.corpus.aligner import Floats
    from manyways.divergence.detectors.material import Material


class Assessment(NamedTuple):
    score: float  # higher is closer in meaning
    source_spans: tuple[Span, ...] = ()  # words with no counterpart
    target_spans: tuple[Span, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Traits:
    batch: int = 256  # pairs to assess at once
    max_words: int = 200  # on one side; a longer pair is assessed in pieces
    slow: bool = True  # enough to be worth caching
    marks_words: bool = False
    calibrated: bool = False  # its scores run from 0 to 1, with the line at a half
    knows_corpus_only: bool = True  # it has no words but those of the pairs that it learnt from
    reads_text: bool = True
    options: tuple[str, ...] = ("--fit-on",)  # those that it heeds


class Detector(Protocol):
    """A detector is always built from its state, so a saved one acts as it did when fresh."""

    traits: Traits

    @staticmethod
    def fit(material: "Material") -> State: ...

    def __init__(self, state: State, settings: DetectorSettings) -> None: ...

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        """No text is blank."""


@runtime_checkable
class MatchesWords(Protocol):
    """A detector with a finer guide to repair than its marks."""

    def match_words(self, pair: Texts) -> "Floats":
        """(source words, target words): above 0 where two words correspond."""


# Putting any detector's scores on one scale: 0 to 1, with the line at a half.

Scores = NDArray[np.float64]


class Scale(NamedTuple):
    """The classes' medians land on 0.1 and 0.9, however unlike their spreads are."""

    threshold: float
    below: float  # the distance to the divergent pairs' median
    above: float  # and to the equivalent pairs'

    @classmethod
    def fit(cls, raw: Scores, equivalent: NDArray[np.bool_]) -> Self:
        """Both classes weigh the same, because their sizes in synthetic data mean nothing."""
        weights = np.where(equivalent, 1 / equivalent.sum(), 1 / (~equivalent).sum())
        line = best_threshold(raw, equivalent, weights)
        distances = (np.median(abs(raw[side] - line)) + 1e-9 for side in (~equivalent, equivalent))
        return cls(line, *map(float, distances))

    def apply(self, raw: ArrayLike) -> Scores:
        margins = np.asarray(raw) - self.threshold
        return sigmoid(np.log(9) * margins / np.where(margins < 0, self.below, self.above))


def sigmoid(logits: ArrayLike) -> Scores:
    return 0.5 + 0.5 * np.tanh(np.asarray(logits, dtype=np.float64) / 2)


def best_threshold(raw: Scores, equivalent: NDArray[np.bool_], weights: Scores) -> float:
    """Find the line with the highest F, averaged over the two classes by their weight."""
    values, places = np.unique(raw, return_inverse=True)
    if len(values) < 2:
        return float(values[0])
    # The weight of each class below each gap between two scores.
    good, bad = (np.bincount(places, weights * side).cumsum() for side in (equivalent, ~equivalent))
    all_good, all_bad, good, bad = good[-1], bad[-1], good[:-1], bad[:-1]
    f_bad = 2 * bad / (all_bad + bad + good)
    f_good = 2 * (all_good - good) / (2 * all_good - good + all_bad - bad)
    gap = np.argmax(all_bad * f_bad + all_good * f_good)
    return float(values[gap : gap + 2].mean())


# No model at all, which leaves the verdict to the rules.


class RulesOnly:
    traits = Traits(
        batch=4096,
        slow=False,
        calibrated=True,
        knows_corpus_only=False,
        reads_text=False,
        options=(),
    )

    @staticmethod
    def fit(material: object) -> State:
        return {}

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        pass

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        return [Assessment(1.0)] * len(pairs)
