"""The outcome of each pair that is to be cleaned: judged or read from a file, then repaired."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from manyways.corpus.edits import Trim
from manyways.corpus.pair import Pair
from manyways.corpus.scores import Rating, count_scores, read_scores
from manyways.divergence.inputs import Corpus
from manyways.divergence.outcomes import Outcome
from manyways.divergence.panel import Panel
from manyways.divergence.reasons import Reason
from manyways.divergence.repair import Repair, Tried
from manyways.divergence.report.rows import rating_of
from manyways.divergence.verdict import Verdict
from manyways.errors import InputError
from manyways.files import describe, spooled
from manyways.grouping import batches
from manyways.progress import tracked

_BATCH_PAIRS, _BATCH_CHARACTERS = 256, 1_000_000
_REASONS = {str(reason): reason for reason in Reason}


def stored_verdicts(
    scores: Path, corpus: Corpus, threshold: float | None, needs_line: bool
) -> Iterator[list[Verdict]]:
    """Without a `threshold`, a row's own verdict holds, or else the line is at a half."""

    def verdicts() -> Iterator[Verdict]:
        for pair, rating in _ratings(scores, corpus):
            score, divergent, source_spans, target_spans, names, side = rating
            if threshold is not None:
                divergent = score < threshold
            elif divergent is None:
                if needs_line and not 0 <= score <= 1:
                    raise InputError(
                        f"{describe(scores)} has the score {score:g}, which is not from 0 to 1. "
                        "Say where the line is with --threshold or --keep."
                    )
                divergent = score < 0.5
            reasons = tuple(_REASONS[name] for name in names if name in _REASONS)
            spans = source_spans, target_spans
            yield Verdict(pair, corpus.name, score, divergent, reasons, *spans, side)

    return batches(verdicts(), _BATCH_PAIRS, _BATCH_CHARACTERS, lambda one: one.pair.characters)


def _ratings(scores: Path, corpus: Corpus) -> Iterator[tuple[Pair, Rating]]:
    if not corpus.check_only:
        yield from read_scores(scores, corpus.read(), for_checking=True)
        return
    with spooled(scores) as copy:
        yield from read_scores(copy, corpus.scored_by(count_scores(copy)).read(), for_checking=True)


def sift(
    verdicts: Iterable[list[Verdict]], count: int, repairing: Panel | None
) -> Iterator[Outcome]:
    tried: Iterable[list[Tried]] = (
        repairing.with_repairs(verdicts)
        if repairing
        else ([(verdict, None) for verdict in batch] for batch in verdicts)
    )
    for batch in tracked(tried, count, "Checking", size=len):
        yield from itertools.starmap(_outcome, batch)


def _outcome(verdict: Verdict, repair: Repair | None) -> Outcome:
    if repair is None:
        return Outcome(rating_of(verdict))
    trim = Trim(repair.source, repair.target, _note(verdict.pair, repair))
    return Outcome(rating_of(repair.verdict), trim)


def _note(pair: Pair, repair: Repair) -> str:
    sides = (("source", pair.source, repair.source), ("target", pair.target, repair.target))
    removals = [
        f'"{part.strip()}" from the {side}'
        for side, text, (start, end) in sides
        for part in (text[:start], text[end:])
        if part.strip()
    ]
    return f"manyways: removed {' and '.join(removals)}"
