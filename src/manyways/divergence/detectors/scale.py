"""Putting any detector's scores on one scale: 0 to 1, with the line at a half."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.float64]


class Scale(NamedTuple):
    threshold: float
    slope: float

    @classmethod
    def fit(cls, raw: Scores, equivalent: NDArray[np.bool_]) -> Self:
        """Both classes weigh the same, because their sizes in synthetic data mean nothing."""
        weights = np.where(equivalent, 1 / equivalent.sum(), 1 / (~equivalent).sum())
        good, bad = raw[equivalent], raw[~equivalent]
        # The log-odds of two normal distributions that share a variance.
        slope = 2 * abs(good.mean() - bad.mean()) / (good.var() + bad.var() + 1e-9)
        return cls(best_threshold(raw, equivalent, weights), max(float(slope), 1e-3))

    def apply(self, raw: ArrayLike) -> Scores:
        return sigmoid(self.slope * (np.asarray(raw) - self.threshold))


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
