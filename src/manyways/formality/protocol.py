"""What training and reranking may ask about a text's register.

`sources` are the sentences that the texts translate, where those are known.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from manyways.text.languages import Register

Label = Register | None  # None is unknown


class Labeller(Protocol):
    def label(self, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[Label]: ...


class Scorer(Protocol):
    def score(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> NDArray[np.float64]:
        """Higher is more formal, and 0 is neutral."""
