"""Formality from samples of each register, in any language (Niu, Rao and Carpuat 2018)."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from manyways.errors import InputError
from manyways.selection.difference import Difference
from manyways.selection.kneser_ney import ORDER
from manyways.text.registers import Register


class CrossEntropyScorer:
    """Scores H_informal - H_formal, in nats a word. Letter case counts: Sie is not sie."""

    def __init__(self, formal: Iterable[str], informal: Iterable[str], order: int = ORDER) -> None:
        samples = _sample(formal, "formal"), _sample(informal, "informal")
        self._difference = Difference(*samples, order)

    def score(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> NDArray[np.float64]:
        return self._difference.score(texts)


def _sample(texts: Iterable[str], register: Register) -> list[str]:
    if not (sample := [text for text in texts if text.strip()]):
        raise InputError(f"The {register} sample is empty. Give some text in each register.")
    return sample
