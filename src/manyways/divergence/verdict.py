"""What a check says of one pair."""

from dataclasses import dataclass

from manyways.corpus.pair import Pair, Side
from manyways.divergence.reasons import Reason
from manyways.text.spans import Span


@dataclass(frozen=True, slots=True)
class Verdict:
    """A pair's score, and why and where it differs."""

    pair: Pair
    file: str
    score: float  # from 0 to 1; higher is closer in meaning
    divergent: bool  # the score is below the threshold
    reasons: tuple[Reason, ...] = ()  # never empty for a divergent pair
    source_spans: tuple[Span, ...] = ()  # sorted and apart
    target_spans: tuple[Span, ...] = ()
    side: Side = "target"  # at fault, where that can be told

    @property
    def place(self) -> str:
        """`memory.tmx:12, unit 7`, or without the unit where the id is the line's number."""
        pair = self.pair
        where = self.file if pair.line is None else f"{self.file}:{pair.line}"
        return where if pair.id == str(pair.line) else f"{where}, unit {pair.id}"
