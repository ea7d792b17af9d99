"""The geometry of the page's histogram. Heights run from 0 to 1."""

import math
from typing import NamedTuple

from manyways.divergence.summary import BINS, Summary

_STEEP = 25  # a peak this many times the tallest divergent bar would flatten that side


class Bar(NamedTuple):
    start: float  # a score
    end: float
    pairs: int
    height: float
    divergent: bool


class Histogram(NamedTuple):
    bars: list[Bar]
    ticks: dict[int, float]  # the height of each round count
    logarithmic: bool


def histogram(summary: Summary) -> Histogram:
    peak = max(1, *summary.divergent_histogram, *summary.passed_histogram)
    logarithmic = peak > _STEEP * max(4, *summary.divergent_histogram)
    ticks = _powers_of_ten(peak) if logarithmic else _even_steps(peak)

    def height(count: int) -> float:
        # Doubling lifts a single pair off the axis.
        return math.log(2 * count, 2 * ticks[-1]) if logarithmic else count / ticks[-1]

    bars = []
    columns = zip(summary.divergent_histogram, summary.passed_histogram, strict=True)
    for column, (divergent, passed) in enumerate(columns):
        start, end = column / BINS, (column + 1) / BINS
        # The column that holds the threshold is divided there.
        divided = start < summary.threshold < end
        below, above = (summary.threshold,) * 2 if divided else (end, start)
        if divergent:
            bars.append(Bar(start, below, divergent, height(divergent), divergent=True))
        if passed:
            bars.append(Bar(above, end, passed, height(passed), divergent=False))
    return Histogram(bars, {tick: height(tick) for tick in ticks}, logarithmic)


def _powers_of_ten(peak: int) -> list[int]:
    return [10**power for power in range(math.ceil(math.log10(peak)) + 1)]


def _even_steps(peak: int) -> list[int]:
    steps = (digit * power for power in _powers_of_ten(peak) for digit in (1, 2, 5))
    step = next(step for step in steps if 5 * step >= peak)
    return list(range(0, peak + step, step))
