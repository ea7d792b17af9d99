"""Writing a corpus again without its divergent pairs, and the files that go with it."""

import itertools
import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from manyways.checking.inputs import Corpus
from manyways.checking.repair import Repair, Tried
from manyways.checking.report.text import rating_of
from manyways.checking.run import CheckRunner
from manyways.checking.verdict import Verdict
from manyways.corpus.output import extract, is_exported, read_back, rewrite
from manyways.corpus.scores import Rating, count_scores, json_row, read_scores
from manyways.errors import InputError
from manyways.files import describe, split_compression, spooled, writing
from manyways.formats.registry import is_working_file, writer_of
from manyways.formats.table import Columns
from manyways.formats.units import Edit, Pair, Reject, Trim, listed
from manyways.grouping import batches
from manyways.progress import tracked
from manyways.rules.findings import Reason
from manyways.text.languages import Languages

# What is known of each pair before any is written. It waits on disk, as there may be billions.


class Outcome(NamedTuple):
    rating: Rating  # of what remains, where there is a trim
    trim: Trim | None = None
    kept: bool = True


class Outcomes:
    """Can be read many times. With `keep`, the line falls below that best share of the pairs."""

    def __init__(self, outcomes: Iterable[Outcome], spool: Path, keep: float | None) -> None:
        self._spool, self.count = spool, 0
        with spool.open("w", encoding="utf-8") as stream:
            for rating, trim, _ in outcomes:
                stream.write(json.dumps([rating, trim and (trim.source, trim.target, trim.note)]))
                stream.write("\n")
                self.count += 1
        self._cutoff = None if keep is None else self._lowest_kept(keep)

    def __iter__(self) -> Iterator[Outcome]:
        lowest, ties = self._cutoff or (0, 0)
        for rating, trim in self._read():
            if self._cutoff is None:
                kept = not rating.divergent
            else:
                ties -= rating.score == lowest  # the earlier of two equals stays
                kept = rating.score > lowest or (rating.score == lowest and ties >= 0)
            yield Outcome(rating, trim, kept)

    def _read(self) -> Iterator[tuple[Rating, Trim | None]]:
        with self._spool.open(encoding="utf-8") as stream:
            for rating, trim in map(json.loads, stream):
                yield Rating(*rating), trim and Trim(tuple(trim[0]), tuple(trim[1]), trim[2])

    def _lowest_kept(self, keep: float) -> tuple[float, int]:
        """Return that score, and how many pairs with it stay."""
        scores = np.fromiter((rating.score for rating, _ in self._read()), np.float64)
        count = max(round(keep * len(scores)), 1)
        scores.partition(-count)
        best = scores[-count:]
        return float(best[0]), int(np.sum(best == best[0]))


# The outcome of each pair that is to be cleaned: judged or read from a file, then repaired.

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
    verdicts: Iterable[list[Verdict]], count: int, repairing: CheckRunner | None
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
    trim = Trim(repair.source, repair.target, _repair_note(verdict.pair, repair))
    return Outcome(rating_of(repair.verdict), trim)


def _repair_note(pair: Pair, repair: Repair) -> str:
    sides = (("source", pair.source, repair.source), ("target", pair.target, repair.target))
    removals = [
        f'"{part.strip()}" from the {side}'
        for side, text, (start, end) in sides
        for part in (text[:start], text[end:])
        if part.strip()
    ]
    return f"manyways: removed {' and '.join(removals)}"


# Writing a corpus again without its divergent pairs, and the files that go with it.

log = logging.getLogger(__name__)

LOW_SCORE = "low-score"  # the reason for a removal that has no other


@dataclass(frozen=True)
class Cleaning:
    """What `clean` did. Kept and rejected add up to the pairs read."""

    kept: int
    repaired: int  # of those kept
    rejected: int
    reasons: dict[str, int]  # how many rejected pairs have each
    skipped: dict[str, int]  # text that is not a pair, by kind
    only_marked: bool  # the rejected pairs stay in a working file, as needing review
    changes: Path | None  # the record of the repairs


@dataclass(frozen=True)
class Outputs:
    out: Path
    rejected: Path | None = None
    scores_out: Path | None = None
    changes: Path | None = None


@dataclass(frozen=True)
class Cleaner:
    path: Path
    languages: Languages | None
    columns: Columns | None
    corpus: Corpus
    outcomes: Outcomes

    @cached_property
    def _checked(self) -> Corpus:
        return self.corpus.scored_by(self.outcomes.count)

    def write(self, outputs: Outputs) -> Cleaning:
        only_marked = is_working_file(self.path) and writer_of(outputs.out) is writer_of(self.path)
        for_checking, totals = self._checked.for_checking, _Totals()
        with ExitStack() as unfinished:
            if outputs.scores_out:
                rows = self._kept_scores(outputs.scores_out, outputs.out)
                unfinished.enter_context(writing(outputs.scores_out)).writelines(rows)
            if outputs.changes:
                unfinished.enter_context(writing(outputs.changes)).writelines(self._changes())
            if outputs.rejected:
                kept = (outcome.kept for outcome in self.outcomes)
                extract(
                    self.path,
                    outputs.rejected,
                    self.languages,
                    self.columns,
                    lambda _: not next(kept),
                    for_checking=for_checking,
                )
            outcomes = iter(self.outcomes)
            rewrite(
                self.path,
                outputs.out,
                self.languages,
                self.columns,
                lambda pair: totals.count(pair, next(outcomes)),
                for_checking=for_checking,
            )
        if totals.unreviewed and not only_marked:
            log.warning(
                f"{describe(outputs.out)} leaves out {listed(totals.unreviewed)} that passed, "
                "since it could not tell them from finished translations."
            )
        if len(totals.read_in) > 1:
            for codes, read in totals.read_in.items():
                log.info(f"{codes}: {read:,} read, {totals.rejected_in[codes]:,} rejected.")
        return Cleaning(
            kept=self._checked.size - totals.rejected,
            repaired=totals.repaired,
            rejected=totals.rejected,
            reasons=dict(totals.reasons.most_common()),
            skipped=dict(self._checked.skipped),
            only_marked=only_marked,
            changes=outputs.changes,
        )

    def _kept_scores(self, path: Path, out: Path) -> Iterator[str]:
        """One for each pair that the output gives to `train`, which no marked one is."""
        outcomes = zip(self._checked.read(), self.outcomes, strict=True)
        edited = ((pair, _edit(outcome), outcome.rating) for pair, outcome in outcomes)
        as_json = split_compression(path)[0].suffix.lower() in (".jsonl", ".ndjson")
        for pair, rating in read_back(self.path, out, edited):
            yield json_row(pair, rating, self.corpus.name) if as_json else f"{rating.score}\n"

    def _changes(self) -> Iterator[str]:
        for pair, (rating, trim, kept) in zip(self._checked.read(), self.outcomes, strict=True):
            if trim and kept:
                texts = {"before": _texts(pair), "after": _texts(trim.apply(pair))}
                row = {"id": pair.id, "line": pair.line, **texts, "score": rating.score}
                yield json.dumps(row, ensure_ascii=False) + "\n"


@dataclass
class _Totals:
    repaired: int = 0
    rejected: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    unreviewed: Counter[str] = field(default_factory=Counter)  # of those kept, by cause
    read_in: Counter[Languages] = field(default_factory=Counter)
    rejected_in: Counter[Languages] = field(default_factory=Counter)

    def count(self, pair: Pair, outcome: Outcome) -> Edit:
        """Count a pair, and return what happens to it."""
        if pair.languages:
            self.read_in[pair.languages] += 1
            self.rejected_in[pair.languages] += not outcome.kept
        if not outcome.kept:
            self.rejected += 1
            self.reasons.update(outcome.rating.reasons or [LOW_SCORE])
        elif pair.check_only and not is_exported(pair):
            self.unreviewed[pair.check_only] += 1
        self.repaired += outcome.kept and outcome.trim is not None
        return _edit(outcome)


def _edit(outcome: Outcome) -> Edit:
    return outcome.trim if outcome.kept else Reject(_note(outcome.rating), outcome.rating.side)


def _texts(pair: Pair) -> dict[str, str]:
    return {"source": pair.source, "target": pair.target}


def _note(rating: Rating) -> str:
    reasons = ", ".join(rating.reasons or [LOW_SCORE]).replace("-", " ")
    return f"manyways: {reasons} (score {rating.score:.2f})"
