"""Ordering one sentence's candidates by formality (Niu, Martindale and Carpuat 2017)."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from manyways.formality.markers import Address, Markers
from manyways.formality.protocol import Scorer
from manyways.settings import Settings
from manyways.text.registers import Register

_GRADED_WEIGHT = 1.0


class RerankSettings(Settings):
    level: float = Field(1.0, ge=0)  # how far from neutral; the register gives the sign
    weight: float | None = Field(None, ge=0)  # lambda; None suits it to the scorer


class Ranking(NamedTuple):
    order: list[int]  # best first
    distances: NDArray[np.float64]  # from the formality asked for, in the order given
    weight: float


class _Fit(IntEnum):
    RIGHT = 0
    MAY_BE_RIGHT = 1
    NEUTRAL = 2
    MIXED = 3
    WRONG = 4


def rerank(
    texts: Sequence[str],
    scores: Sequence[float],
    register: Register,
    scorer: Scorer,
    settings: RerankSettings = RerankSettings(),  # noqa: B008 (frozen)
    source: str | None = None,
) -> list[int]:
    """Return the indices of `texts`, best first. `scores` are log-probabilities per token."""
    return rank(texts, scores, register, scorer, settings, source).order


def rank(
    texts: Sequence[str],
    scores: Sequence[float],
    register: Register,
    scorer: Scorer,
    settings: RerankSettings,
    source: str | None = None,
) -> Ranking:
    """Maximise score - weight * |formality - level|.

    Markers are seldom wrong, so unless a weight is set they decide, and the score breaks ties.
    """
    if not texts:
        return Ranking([], np.zeros(0), 0.0)
    likelihoods, weight = np.asarray(scores, dtype=np.float64), settings.weight
    if weight is None and isinstance(scorer, Markers):
        addresses = [scorer.find(text, source) for text in texts]
        distances = _misfits(addresses, int(likelihoods.argmax()), register)
        finite = likelihoods[np.isfinite(likelihoods)]
        weight = 1 + (float(np.ptp(finite)) if len(finite) else 0)
    else:
        formality = scorer.score(texts, None if source is None else [source] * len(texts))
        distances = np.abs(formality - settings.level * (1 if register == "formal" else -1))
        weight = _GRADED_WEIGHT if weight is None else weight
    # The score is the second key, since a huge penalty rounds it away.
    order = np.lexsort((-likelihoods, weight * distances - likelihoods))
    return Ranking(order.tolist(), distances, weight)


def _misfits(addresses: Sequence[Address], best: int, register: Register) -> NDArray[np.float64]:
    fits = np.array([_fit(address, register) for address in addresses], dtype=np.float64)
    if addresses[best] == Address():
        # The sentence speaks to nobody, so a form of address would be the system's invention.
        return (fits - _Fit.NEUTRAL).clip(0)
    return fits


def _fit(address: Address, register: Register) -> _Fit:
    if address.register == register:
        return _Fit.MAY_BE_RIGHT if address.plural else _Fit.RIGHT  # du before a guessed ihr
    if address.register:
        return _Fit.WRONG
    if address.formal:
        return _Fit.MIXED
    # What markers cannot settle is mostly a polite pronoun that has a second meaning.
    return _Fit.MAY_BE_RIGHT if address.unclear and register == "formal" else _Fit.NEUTRAL
