"""Scoring systems side by side on one test set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import regex

from manyways.corpus.pair import Pair
from manyways.evaluation.likelihood import Likelihood
from manyways.evaluation.systems import System
from manyways.metrics.coverage import Coverage, measure_coverage
from manyways.metrics.lepod import LePoD
from manyways.metrics.scores import Score, score_systems
from manyways.metrics.shares import MatchedShares
from manyways.text.registers import Register

# Scripts without spaces, each under a language that is scored as all that use it are.
_UNSPACED = {
    "zh": regex.compile(r"\p{Han}"),
    "ja": regex.compile(r"[\p{Hiragana}\p{Katakana}]"),
    "th": regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"),
}


@dataclass(frozen=True)
class Evaluation:
    """One system's results on a test set. Over two registers, scores are their means."""

    system: str
    sentences: int
    bleu: Score
    chrf: Score
    likelihood: Likelihood | None  # for a model
    coverage: Coverage | None  # where any system gave alternatives
    formality: Register | None = None  # the one register that these results are for
    # The rest is for a contrastive set.
    matched: MatchedShares | None = None
    lepod: LePoD | None = None  # between the system's formal and informal translations
    registers: dict[Register, "Evaluation"] = field(default_factory=dict, hash=False)


def compare(
    systems: Sequence[System], pairs: Sequence[Pair], language: str | None
) -> list[Evaluation]:
    references = [pair.targets for pair in pairs]
    language = language or unspaced_language(pair.target for pair in pairs)
    firsts = [system.texts for system in systems]
    varied = any(len(texts) > 1 for system in systems for texts in system.outputs)
    return [
        Evaluation(
            system.name,
            len(pairs),
            bleu,
            chrf,
            system.likelihood,
            measure_coverage(system.outputs, references) if varied else None,
            system.formality,
        )
        for system, (bleu, chrf) in zip(
            systems, score_systems(firsts, references, language), strict=True
        )
    ]


def unspaced_language(references: Iterable[str]) -> str | None:
    """Tell by their script whether references lack spaces, when nothing names their language."""
    text = " ".join(references)
    counts = {language: script.subn("", text)[1] for language, script in _UNSPACED.items()}
    if sum(counts.values()) <= len(text.split()):
        return None
    if counts["ja"] > counts["zh"] / 10:  # Japanese has Han characters too
        counts["ja"] += counts["zh"]
    return max(counts, key=counts.__getitem__)
