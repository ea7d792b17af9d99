"""What every detector offers, and how any detector's scores are put on one scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manyways.divergence.detectors.state import State
from manyways.divergence.settings import DetectorSettings
from manyways.formats.units import Texts
from manyways.text.words import Span

if TYPE_CHECKING:  # it needs scipy, which the rules do without
    from manyways.divergence.detectors.material import Material

Scores = NDArray[np.float64]
MoveSpans = Callable[[tuple[Span, ...]], tuple[Span, ...]]


class WordError(NamedTuple):
    """A difference of a word or two. It holds no text, so that the cache holds none."""

    kind: str  # unmatched, negation, opposite, word, name or grammar
    source_spans: tuple[Span, ...]
    target_spans: tuple[Span, ...]


class Assessment(NamedTuple):
    score: float  # higher is closer in meaning
    source_spans: tuple[Span, ...] = ()  # words with no counterpart
    target_spans: tuple[Span, ...] = ()
    word_errors: tuple[WordError, ...] = ()  # warnings, unless the score is low

    def moved(self, source: MoveSpans, target: MoveSpans) -> "Assessment":
        """Pass all spans of each side through its function."""
        errors = (WordError(kind, source(a), target(b)) for kind, a, b in self.word_errors)
        return Assessment(
            self.score, source(self.source_spans), target(self.target_spans), (*errors,)
        )


@dataclass(frozen=True, kw_only=True)
class Traits:
    batch: int = 256  # pairs to assess at once
    max_words: int = 200  # on one side; a longer pair is assessed in pieces
    slow: bool = True  # enough to be worth caching
    marks_words: bool = False
    warns: bool = False  # it gives word errors, so a doubt about a short text can be a warning
    calibrated: bool = False  # its scores run from 0 to 1, with the threshold at 0.5
    knows_corpus_only: bool = True  # it knows only the words of the pairs that it learnt from
    reads_text: bool = True  # so markup is removed for it, and long pairs are cut
    options: tuple[str, ...] = ("--fit-on",)  # the flags that it uses


class Detector(Protocol):
    """A detector is always built from its state, so a saved one acts as it did when fresh."""

    traits: Traits

    @staticmethod
    def fit(material: "Material") -> State: ...

    def __init__(self, state: State, settings: DetectorSettings) -> None: ...

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        """Assess each pair. Neither side of any is blank."""


@runtime_checkable
class MatchesWords(Protocol):
    """A detector with a finer guide to repair than its marks."""

    def match_words(self, pair: Texts) -> NDArray[np.float32]:
        """(source words, target words): above 0 where two words correspond."""


class RulesOnly:
    """No model at all, which leaves the verdict to the rules."""

    traits = Traits(
        batch=4096,
        slow=False,
        calibrated=True,
        knows_corpus_only=False,
        reads_text=False,
        options=(),
    )

    @staticmethod
    def fit(material: "Material") -> State:
        return {}

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        pass

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        return [Assessment(1.0)] * len(pairs)


class Scale(NamedTuple):
    """Maps raw scores to between 0 and 1, with the threshold at 0.5.

    The medians of divergent and equivalent pairs land on 0.1 and 0.9, whatever their spreads.
    """

    threshold: float
    below: float  # the distance to the divergent pairs' median
    above: float  # and to the equivalent pairs'

    @classmethod
    def fit(cls, raw: Scores, equivalent: NDArray[np.bool_]) -> Self:
        """Both classes weigh the same, because their sizes in synthetic data mean nothing."""
        weights = np.where(equivalent, 1 / equivalent.sum(), 1 / (~equivalent).sum())
        threshold = best_threshold(raw, equivalent, weights)
        classes = ~equivalent, equivalent
        distances = (np.median(abs(raw[side] - threshold)) + 1e-9 for side in classes)
        return cls(threshold, *map(float, distances))

    def apply(self, raw: ArrayLike) -> Scores:
        margins = np.asarray(raw) - self.threshold
        return sigmoid(np.log(9) * margins / np.where(margins < 0, self.below, self.above))


def sigmoid(logits: ArrayLike) -> Scores:
    return 0.5 + 0.5 * np.tanh(np.asarray(logits, dtype=np.float64) / 2)


def best_threshold(raw: Scores, equivalent: NDArray[np.bool_], weights: Scores) -> float:
    """Find the threshold with the highest F, averaged over the two classes by their weight."""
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
