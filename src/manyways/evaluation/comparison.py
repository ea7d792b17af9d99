"""Scoring systems side by side on one test set."""

from collections.abc import Sequence
from dataclasses import dataclass

from manyways.corpus.pair import Pair
from manyways.evaluation.likelihood import Likelihood
from manyways.evaluation.systems import System
from manyways.metrics.coverage import Coverage, measure_coverage
from manyways.metrics.scores import Score, score_systems


@dataclass(frozen=True)
class Evaluation:
    """One system's results on a test set."""

    system: str
    sentences: int
    bleu: Score
    chrf: Score
    likelihood: Likelihood | None  # for a model
    coverage: Coverage | None  # where any system gave alternatives


def compare(
    systems: Sequence[System], pairs: Sequence[Pair], language: str | None
) -> list[Evaluation]:
    references = [pair.targets for pair in pairs]
    firsts = [[texts[0] for texts in system.outputs] for system in systems]
    varied = any(len(texts) > 1 for system in systems for texts in system.outputs)
    return [
        Evaluation(
            system.name,
            len(pairs),
            bleu,
            chrf,
            system.likelihood,
            measure_coverage(system.outputs, references) if varied else None,
        )
        for system, (bleu, chrf) in zip(
            systems, score_systems(firsts, references, language), strict=True
        )
    ]
