"""Each system's mean ratings with their intervals, and the raters' agreement."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from manyways.errors import InputError
from manyways.evaluation.matched import bootstrap_p_value, wilson_interval
from manyways.evaluation.ratings.reading import Judgement
from manyways.evaluation.ratings.study import SCALES, Key, Scale

_RESAMPLES, _BATCH = 2000, 50


@dataclass(frozen=True)
class MeanRating:
    mean: float
    low: float  # the 95% confidence interval
    high: float
    p_value: float | None  # of the difference from the first system, by paired bootstrap


@dataclass(frozen=True)
class SystemRatings:
    system: str
    formality: MeanRating  # the difference, from 0 to 2
    meaning: MeanRating  # its preservation, from 0 to 3
    same: int  # sentences whose two texts are the same, and so went to no rater


@dataclass(frozen=True)
class Agreement:
    """Over the items that have several ratings. A figure is None where it is undefined."""

    alpha: float | None  # Krippendorff's, for ordinal data
    exact: float | None  # the share of pairs of ratings that are equal
    items: int


@dataclass(frozen=True)
class Rating:
    """One rater's view of one item."""

    rater: str
    line: int
    systems: list[str]  # all that gave these texts
    texts: tuple[str, str]
    formality: float | None
    meaning: float | None
    comment: str


@dataclass(frozen=True)
class RatingTable:
    """What the raters made of each system."""

    sentences: int
    systems: list[SystemRatings]
    formality_agreement: Agreement
    meaning_agreement: Agreement
    ratings: list[Rating]


def tabulate(key: Key, judgements: Sequence[Judgement]) -> RatingTable:
    # For each item, by its line and first system, the ratings on each scale.
    given: dict[tuple[int, str], list[list[float]]] = defaultdict(lambda: [[] for _ in SCALES])
    for item, _, ratings, _ in judgements:
        for values, rating in zip(given[item.line, item.systems[0]], ratings, strict=True):
            values += [] if rating is None else [rating]
    scores: dict[int, dict[str, Sequence[float]]] = defaultdict(dict)
    for item in key.items:
        if item.is_same:
            scores[item.line] |= dict.fromkeys(item.systems, item.evident_ratings)
        elif all(on_scales := given[item.line, item.systems[0]]):
            scores[item.line] |= dict.fromkeys(item.systems, tuple(map(fmean, on_scales)))
    # Systems are compared on the same sentences.
    lines = _fair_sample(key, {n for n, found in scores.items() if len(found) == len(key.systems)})
    table = np.array([[scores[line][name] for name in key.systems] for line in sorted(lines)])
    formality, meaning = (_means(table[:, :, at], scale) for at, scale in enumerate(SCALES))
    same = Counter(
        name for item in key.items if item.is_same and item.line in lines for name in item.systems
    )
    return RatingTable(
        len(lines),
        [
            SystemRatings(name, formality[at], meaning[at], same[name])
            for at, name in enumerate(key.systems)
        ],
        measure_agreement(on_scales[0] for on_scales in given.values()),
        measure_agreement(on_scales[1] for on_scales in given.values()),
        [
            Rating(rater, item.line, item.systems, item.texts, ratings[0], ratings[1], comment)
            for item, rater, ratings, comment in sorted(judgements, key=lambda one: one.item.line)
        ],
    )


def _fair_sample(key: Key, scored: set[int]) -> set[int]:
    """Leave out the same share of the lines that needed no rater as of those that did.

    The former are never missing, so they would otherwise pull a partial study's means their way.
    """
    dealt = {item.line for item in key.items if item.ids}
    if not (rated := scored & dealt):
        raise InputError("No sentence is rated for every system yet. Give more of the sheets.")
    evident = sorted(scored - dealt)
    return rated.union(
        random.Random(0).sample(evident, round(len(evident) * len(rated) / len(dealt)))
    )


def _means(scores: NDArray[np.float64], scale: Scale) -> list[MeanRating]:
    """Resample whole sentences, since the ratings of one are not independent."""
    # scores: (sentences, systems)
    count, generator = len(scores), np.random.default_rng(0)
    batches = (generator.choice(scores, (_BATCH, count)) for _ in range(_RESAMPLES // _BATCH))
    draws = np.vstack([scores.mean(0), *(batch.mean(1) for batch in batches)]).T
    means = []
    for at, values in enumerate(draws):  # values[0] is the sample itself
        mean, (low, high) = float(values[0]), np.percentile(values, [2.5, 97.5])
        if low == 0 or high == scale.top or np.isclose(low, high):
            # Resampling cannot draw a rating that it never saw, so here it is too confident.
            wide_low, wide_high = wilson_interval(mean / scale.top, count)
            low, high = min(low, scale.top * wide_low), max(high, scale.top * wide_high)
        p_value = bootstrap_p_value(values - draws[0]) if at and count > 1 else None
        means.append(MeanRating(mean, float(low), float(high), p_value))
    return means


def measure_agreement(items: Iterable[Sequence[float]]) -> Agreement:
    """Krippendorff's alpha = 1 - observed / expected disagreement, from each item's ratings."""
    units = [ratings for ratings in items if len(ratings) > 1]
    if not units:
        return Agreement(None, None, 0)
    counts = Counter(rating for ratings in units for rating in ratings)
    # The ordinal distance between two values is the squared difference of their mean ranks.
    ranks = {
        value: sum(counts[other] for other in counts if other < value) + counts[value] / 2
        for value in counts
    }
    pairs = [
        (one, other, 1 / (len(ratings) - 1))
        for ratings in units
        for one, other in itertools.permutations(ratings, 2)
    ]
    observed = sum(weight * (ranks[one] - ranks[other]) ** 2 for one, other, weight in pairs)
    expected = sum(
        counts[one] * counts[other] * (ranks[one] - ranks[other]) ** 2
        for one, other in itertools.permutations(counts, 2)
    ) / (counts.total() - 1)
    exact = fmean(one == other for one, other, _ in pairs)
    return Agreement(1 - observed / expected if expected else None, exact, len(units))


def as_text(table: RatingTable) -> str:
    headings = [f"{scale.name} (0 to {scale.top})" for scale in SCALES]
    systems = [
        [one.system, _mean_text(one.formality), _mean_text(one.meaning), f"{one.same:,}"]
        for one in table.systems
    ]
    raters = []
    for rater in sorted({one.rater for one in table.ratings}):
        own = [one for one in table.ratings if one.rater == rater]
        columns = [one.formality for one in own], [one.meaning for one in own]
        raters.append([rater, *map(_rater_text, columns), ""])
    agreements = table.formality_agreement, table.meaning_agreement
    rows = [
        ["System", *headings, "Same text"],
        *systems,
        ["", "", "", ""],
        ["Agreement", *map(_agreement_text, agreements), ""],
        *raters,
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += ["", f"{table.sentences:,} sentences; brackets hold 95% confidence intervals."]
    if len(systems) > 1:
        lines.append(f"p tests the difference from {systems[0][0]}, by paired bootstrap.")
    if any(one.same for one in table.systems):
        lines.append("Where a system's two texts are the same, they count as 0 and 3 unrated.")
    lines.append("alpha is Krippendorff's, for ordinal data: 1 is full agreement, and 0 is chance.")
    if comments := sum(bool(one.comment) for one in table.ratings):
        lines.append(f"Rows with a comment: {comments:,}. --format json holds them.")
    return "\n".join(lines)


def _mean_text(rating: MeanRating) -> str:
    p_value = "" if rating.p_value is None else f"  p = {max(rating.p_value, 0.001):.3f}"
    return f"{rating.mean:.2f} [{rating.low:.2f}, {rating.high:.2f}]{p_value}"


def _agreement_text(agreement: Agreement) -> str:
    if agreement.exact is None:
        return "no item is rated twice"
    alpha = "undefined" if agreement.alpha is None else f"{agreement.alpha:.2f}"
    return f"alpha {alpha}, {agreement.exact:.0%} equal"


def _rater_text(ratings: Sequence[float | None]) -> str:
    given = [rating for rating in ratings if rating is not None]
    return f"{fmean(given):.2f} over {len(given):,} items" if given else "no ratings"
