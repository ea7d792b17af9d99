"""No model at all, which leaves the verdict to the rules."""

from collections.abc import Sequence

from manyways.corpus.pair import Texts
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State
from manyways.divergence.settings import DetectorSettings


class RulesOnly:
    traits = Traits(
        batch=4096,
        slow=False,
        calibrated=True,
        knows_corpus_only=False,
        reads_text=False,
        options=(),
    )

    @staticmethod
    def fit(material: object) -> State:
        return {}

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        pass

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        return [Assessment(1.0)] * len(pairs)
