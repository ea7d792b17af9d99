"""Matched accuracy: are translations in the register wanted? Nadejde et al. (2022)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

from manyways.corpus.marks import marked_phrases, phrase_test
from manyways.text.registers import Register

Outcome = Literal["formal", "informal", "neutral", "mixed"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


@dataclass(frozen=True)
class Matched:
    """Shares from 0 to 1, and the number of sentences with each outcome."""

    accuracy: float | None  # among the covered sentences; None if there is none
    coverage: float  # the sentences that are in one register or the other
    formal: int
    informal: int
    neutral: int  # no marked phrase of either reference
    mixed: int  # marked phrases of both

    @classmethod
    def of(cls, outcomes: Iterable[Outcome], wanted: Register) -> Self:
        counts = Counter(outcomes)
        covered = counts["formal"] + counts["informal"]
        return cls(
            accuracy=counts[wanted] / covered if covered else None,
            coverage=covered / counts.total() if covered else 0.0,
            formal=counts["formal"],
            informal=counts["informal"],
            neutral=counts["neutral"],
            mixed=counts["mixed"],
        )


def matched_accuracy(
    hypotheses: Sequence[str],
    formal_references: Sequence[str],
    informal_references: Sequence[str],
    wanted: Register,
    language: str | None = None,
) -> Matched:
    """Score detokenised translations against references that hold `[F]..[/F]`."""
    rows = zip(hypotheses, formal_references, informal_references, strict=True)
    return Matched.of((sentence_outcome(*row, language) for row in rows), wanted)


def sentence_outcome(
    hypothesis: str, formal_reference: str, informal_reference: str, language: str | None = None
) -> Outcome:
    """Tell whose marked phrases a translation holds. Case and punctuation count."""
    holds = phrase_test(hypothesis, language)
    formal = any(map(holds, marked_phrases(formal_reference)))
    informal = any(map(holds, marked_phrases(informal_reference)))
    if formal == informal:
        return "mixed" if formal else "neutral"
    return "formal" if formal else "informal"
