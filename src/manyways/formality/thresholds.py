"""Turning formality scores into labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manyways.errors import InputError
from manyways.formality.protocol import Label, Scorer


@dataclass(frozen=True)
class Thresholded:
    """Labels the scores beyond two lines. Those on or between the lines are unknown."""

    scorer: Scorer
    informal_below: float
    formal_above: float

    def __post_init__(self) -> None:
        if not self.informal_below <= self.formal_above:
            raise InputError(
                f"Informal below {self.informal_below:g} overlaps formal above "
                f"{self.formal_above:g}. Put the informal threshold at or below the formal one."
            )

    def label(self, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[Label]:
        return [self._label(score) for score in self.scorer.score(texts, sources).tolist()]

    def _label(self, score: float) -> Label:
        if score > self.formal_above:
            return "formal"
        return "informal" if score < self.informal_below else None


def balanced(scorer: Scorer, texts: Sequence[str]) -> Thresholded:
    """Label as many of each register as the rarer has beyond the mean absolute score.

    This is DS-Tag (Niu and Carpuat 2020).
    """
    scores = scorer.score(texts)
    margin = np.abs(scores).mean() if len(scores) else 0
    return _at_each_end(scorer, scores, int(min((scores < -margin).sum(), (scores > margin).sum())))


def extremes(scorer: Scorer, texts: Sequence[str], share: float) -> Thresholded:
    """Label that share of the texts at each end (Niu, Rao and Carpuat 2018)."""
    if not 0 <= share <= 0.5:
        raise InputError(f"The share to label in each register is {share:g}. Give 0 to 0.5.")
    count = math.floor(round(share * len(texts), 6))  # 0.29 * 100 is 28.999...
    return _at_each_end(scorer, scorer.score(texts), count)


def _at_each_end(scorer: Scorer, scores: NDArray[np.float64], count: int) -> Thresholded:
    """Draw the lines that leave `count` scores beyond each.

    Equal scores share a label, so a tie across a line is unknown, and the other end gives up as
    many. Among a few much repeated texts that could cost most labels; then the sets stay unequal.
    """
    rising, sizes = np.sort(scores), np.arange(1, count + 1)
    falling = rising[::-1]
    lows, highs = (sizes[ends[sizes - 1] != ends[sizes]] for ends in (rising, falling))
    if not (len(lows) and len(highs)):
        return Thresholded(scorer, -math.inf, math.inf)
    low, high, equal = lows[-1], highs[-1], np.intersect1d(lows, highs).max(initial=0)
    if 2 * equal >= min(low, high):
        low = high = equal
    return Thresholded(
        scorer, float(rising[low - 1 : low + 1].mean()), float(falling[high - 1 : high + 1].mean())
    )
