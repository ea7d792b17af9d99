"""Matched accuracy: are translations in the register wanted? Nadejde et al. (2022)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from manyways.corpus.contrastive import marked_phrases, phrase_test
from manyways.text.languages import REGISTERS, Register

# Neutral has no marked phrase of either reference, and mixed has some of both.
Outcome = Literal["formal", "informal", "neutral", "mixed"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

Outcomes = Mapping[Register, Sequence[Outcome]]  # of one system, by the register asked of it

_RESAMPLES = 1000
_SEED = 12345
_Z = 1.96  # standard deviations that hold 95% of a normal distribution


def sentence_outcome(
    hypothesis: str, formal_reference: str, informal_reference: str, language: str | None = None
) -> Outcome:
    """Tell whose `[F]..[/F]` phrases a translation holds. Case and punctuation count."""
    holds = phrase_test(hypothesis, language)
    formal = any(map(holds, marked_phrases(formal_reference)))
    informal = any(map(holds, marked_phrases(informal_reference)))
    if formal == informal:
        return "mixed" if formal else "neutral"
    return "formal" if formal else "informal"


@dataclass(frozen=True)
class Share:
    share: float  # from 0 to 1
    low: float  # the 95% confidence interval
    high: float
    p_value: float | None  # of the difference from the first system, by paired bootstrap


@dataclass(frozen=True)
class MatchedShares:
    accuracy: Share | None  # among the covered sentences; None if there is none
    coverage: Share  # the sentences that are in one register or the other
    outcomes: dict[Outcome, int]


def matched_shares(systems: Sequence[Outcomes]) -> list[MatchedShares]:
    """Score each system, averaging over the registers, which are the same for all."""
    registers = list(systems[0])
    # Sentences with the same outcomes everywhere are interchangeable, so only their number is
    # drawn. K is the number of such kinds.
    kinds = Counter(zip(*(system[r] for system in systems for r in registers), strict=True))
    outcomes = np.array(list(kinds)).reshape(len(kinds), len(systems), len(registers))
    counts, total = np.array(list(kinds.values())), kinds.total()
    resampled = np.random.default_rng(_SEED).multinomial(total, counts / total, _RESAMPLES)
    draws = np.vstack([counts, resampled])  # (1 + resamples, K); row 0 is the test set itself
    right = np.tensordot(draws, outcomes == np.array(registers), 1)  # (draws, systems, registers)
    covered = np.tensordot(draws, np.isin(outcomes, REGISTERS), 1)
    accuracy = (right / np.where(covered, covered, np.nan)).mean(2).T  # (systems, draws)
    coverage = (covered / total).mean(2).T
    return [
        MatchedShares(
            None if np.isnan(accuracy[at, 0]) else _share(accuracy, at, covered[0, at].min()),
            _share(coverage, at, total),
            _count_outcomes(system),
        )
        for at, system in enumerate(systems)
    ]


def _share(values: NDArray[np.float64], system: int, sentences: int) -> Share:
    share = float(values[system, 0])
    low, high = np.nanpercentile(values[system], [2.5, 97.5])
    if low == 0 or high == 1:
        # Resampling cannot draw an outcome that it never saw, so here it is too confident.
        wilson_low, wilson_high = wilson_interval(share, sentences)
        low, high = min(low, wilson_low), max(high, wilson_high)
    p_value = bootstrap_p_value(values[system] - values[0]) if system else None
    return Share(share, float(low), float(high), p_value)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% score interval of Wilson (1927)."""
    shrinkage = _Z**2 / count
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    margin = math.sqrt(shrinkage * (share * (1 - share) + shrinkage / 4)) / (1 + shrinkage)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


def bootstrap_p_value(differences: NDArray[np.float64]) -> float | None:
    """The share of resamples that move the observed difference, the first, by its own size."""
    if np.isnan(seen := differences[0]):
        return None
    moves = np.abs(differences[1:] - seen)
    moves = moves[~np.isnan(moves)]
    return float(
        (1 + np.sum((moves > abs(seen)) | np.isclose(moves, abs(seen)))) / (1 + len(moves))
    )


def _count_outcomes(system: Outcomes) -> dict[Outcome, int]:
    counts = Counter(outcome for outcomes in system.values() for outcome in outcomes)
    return {outcome: counts[outcome] for outcome in OUTCOMES}
