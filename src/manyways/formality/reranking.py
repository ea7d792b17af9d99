"""Ordering one sentence's candidates by formality (Niu, Martindale and Carpuat 2017)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from manyways.formality.protocol import Scorer
from manyways.settings import Settings
from manyways.text.registers import Register

_GRADED_WEIGHT = 1.0


class RerankSettings(Settings):
    level: float = Field(1.0, ge=0)  # how far from neutral; the register gives the sign
    weight: float | None = Field(None, ge=0)  # lambda; None suits it to the scorer


def rerank(
    texts: Sequence[str],
    scores: Sequence[float],
    register: Register,
    scorer: Scorer,
    settings: RerankSettings = RerankSettings(),  # noqa: B008 (frozen)
    source: str | None = None,
) -> list[int]:
    """Return the indices of `texts`, best first. `scores` are log-probabilities per token."""
    if not texts:
        return []
    formality = scorer.score(texts, None if source is None else [source] * len(texts))
    total = np.asarray(scores, dtype=np.float64)
    total = total - penalties(formality, total, register, hasattr(scorer, "label"), settings)
    return np.argsort(-total, kind="stable").tolist()


def penalties(
    formality: NDArray[np.float64],
    scores: NDArray[np.float64],
    register: Register,
    marked: bool,
    settings: RerankSettings,
) -> NDArray[np.float64]:
    toward = formality if register == "formal" else -formality
    if settings.weight is None and marked:
        target = 1.0 if toward[scores.argmax()] else 0.5
        return (np.ptp(scores) + 1) * np.abs(toward - target)
    weight = _GRADED_WEIGHT if settings.weight is None else settings.weight
    return weight * np.abs(toward - settings.level)
