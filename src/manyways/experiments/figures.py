"""Figures with bootstrap intervals, over sentences and over seeds.

Every system is scored on the same resamples of a test set. A figure keeps its score on each,
so that any two can later be compared in pairs, without their outputs.
"""

import base64
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

Numbers = NDArray[np.float64]

# Stored figures depend on these, and on RandomState, whose stream numpy has frozen.
_RESAMPLES = 400
_LEVELS = 255  # a resample's score is stored as one byte, between the lowest and the highest
_SEED_DRAWS = 10  # for each resample of the sentences


class Figure(BaseModel):
    """One measure of one run."""

    value: float
    span: tuple[float, float]
    resamples: str  # base64

    @classmethod
    def of(cls, rows: ArrayLike, score: Callable[[Numbers], float | None]) -> Self | None:
        """`rows` holds statistics for each sentence, and `score` takes their sums."""
        statistics = np.asarray(rows, dtype=np.float64)  # (sentences, K)
        if (value := score(statistics.sum(0))) is None:
            return None
        drawn = map(score, _counts(len(statistics)) @ statistics)
        scores = np.array([value if one is None else one for one in drawn])
        low, high = scores.min(), scores.max()
        levels = np.rint(_LEVELS * (scores - low) / (high - low or 1)).astype(np.uint8)
        resamples = base64.b64encode(levels.tobytes()).decode()
        return cls(value=round(value, 5), span=(round(low, 5), round(high, 5)), resamples=resamples)

    def scores(self) -> Numbers:
        levels = np.frombuffer(base64.b64decode(self.resamples), np.uint8).reshape(_RESAMPLES)
        low, high = self.span
        return low + (high - low) * (levels / _LEVELS)


class Estimate(NamedTuple):
    value: float
    draws: Numbers

    @classmethod
    def over_seeds(cls, figures: Sequence[Figure]) -> Self:
        """The mean of some runs, resampling the runs too."""
        scores = np.tile([figure.scores() for figure in figures], _SEED_DRAWS)  # (runs, draws)
        runs = np.random.RandomState(1).randint(len(figures), size=scores.shape, dtype=np.int64)
        value = float(np.mean([figure.value for figure in figures]))
        return cls(value, np.take_along_axis(scores, runs, 0).mean(0))

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.draws, [2.5, 97.5])
        return float(low), float(high)

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is above or below zero, and otherwise 0."""
        low, high = self.interval
        return (low > 0) - (high < 0)

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)


@functools.lru_cache(maxsize=1)
def _counts(sentences: int) -> Numbers:
    """How often each resample draws each sentence: (resamples, sentences)."""
    random = np.random.RandomState(0)
    draws = (random.randint(sentences, size=sentences, dtype=np.int64) for _ in range(_RESAMPLES))
    return np.array([np.bincount(draw, minlength=sentences) for draw in draws], dtype=np.float64)
