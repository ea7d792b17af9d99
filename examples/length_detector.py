"""Two detectors as plug-ins, both going by length alone: a function, and a class that learns.

manyways check corpus.tsv --langs en-de --detector examples/length_detector.py:length_ratio
manyways check corpus.tsv --langs en-de \\
    --detector "examples/length_detector.py:UsualRatio(deviations=2)"
"""

from collections.abc import Sequence

import numpy as np

from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Traits
from manyways.divergence.detectors.state import State
from manyways.divergence.settings import DetectorSettings

Pairs = Sequence[tuple[str, str]]


def length_ratio(pairs: Pairs) -> list[float]:
    """A pair falls below the line of 0.5 when one side is over twice as long as the other."""
    return [min(map(len, pair)) / max(map(len, pair)) for pair in pairs]


class UsualRatio:
    """Learns the corpus's usual ratio of lengths, and draws its line `deviations` away from it."""

    traits = Traits(calibrated=True)

    @staticmethod
    def fit(material: Material, **options: float) -> State:
        ratios = _log_ratios(material.sample)
        return {"mean": np.array(ratios.mean()), "deviation": np.array(max(ratios.std(), 0.01))}

    def __init__(self, state: State, settings: DetectorSettings, deviations: float = 3) -> None:
        self.mean, self.limit = state["mean"], deviations * state["deviation"]

    def assess(self, pairs: Pairs) -> np.ndarray:
        return 0.5 ** (((_log_ratios(pairs) - self.mean) / self.limit) ** 2)


def _log_ratios(pairs: Pairs) -> np.ndarray:
    return np.log([len(target) / len(source) for source, target in pairs])
