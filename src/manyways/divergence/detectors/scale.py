"""Putting any detector's scores on one scale: 0 to 1, with the line at a half."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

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
