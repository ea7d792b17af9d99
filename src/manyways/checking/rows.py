"""Verdicts as the rows of a score file, and back. Only here does a verdict become a `Rating`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, TextIO

from manyways.batches import batches
from manyways.checking.checker import BATCH_CHARACTERS
from manyways.checking.inputs import Corpus
from manyways.checking.verdict import (
    Verdict,
    errors_among,
    explain_low_score,
    warnings_among,
    with_severity,
)
from manyways.corpus.output import read_back
from manyways.corpus.scores import Rating, RowFinding, count_scores, json_row, read_scores, tsv_row
from manyways.errors import InputError
from manyways.files import describe, split_compression, spooled
from manyways.formats.units import Edit, Pair
from manyways.rules.findings import OF_MEANING, Finding, Reason

RowFormat = Literal["jsonl", "tsv"]

_BATCH_PAIRS = 256
_REASONS = {reason.value: reason for reason in Reason}


def write_rows(
    verdicts: Iterable[Verdict], stream: TextIO, row_format: RowFormat, header: Sequence[str] | None
) -> None:
    if row_format == "jsonl":
        stream.writelines(_json_row(verdict.pair, verdict) for verdict in verdicts)
    elif row_format == "tsv":
        stream.writelines(_tsv_rows(verdicts, header))
    else:
        raise InputError(f"Rows are written as jsonl, tsv or sarif, not {row_format!r}.")


class KeptScores:
    """Writes `--scores-out`: a score for each pair that `train` will read from the cleaned corpus.

    An edit can hide the other pairs of its unit too, so the rows are written by whole units.
    """

    def __init__(self, stream: TextIO, path: Path, corpus: Path, out: Path) -> None:
        self._stream, self._corpus, self._out = stream, corpus, out
        self._as_json = split_compression(path)[0].suffix.lower() in (".jsonl", ".ndjson")
        self._pending: list[tuple[Pair, Edit, Verdict]] = []

    def add(self, verdict: Verdict, edit: Edit) -> None:
        if len(self._pending) >= _BATCH_PAIRS:
            unit = verdict.pair.unit_number
            if unit is None or unit != self._pending[-1][0].unit_number:
                self.flush()
        self._pending.append((verdict.pair, edit, verdict))

    def flush(self) -> None:
        for pair, verdict in read_back(self._corpus, self._out, self._pending):
            self._stream.write(_json_row(pair, verdict) if self._as_json else f"{verdict.score}\n")
        self._pending = []


def read_verdicts(
    scores: Path, corpus: Corpus, threshold: float | None, only_ranks: bool
) -> Iterator[list[Verdict]]:
    """Give the pairs of `corpus` the verdicts of a score file, in batches.

    Without a `threshold`, a row's own verdict holds. A bare score is then divergent below 0.5,
    and must lie between 0 and 1 unless the caller `only_ranks` the pairs. A `threshold` decides
    anew on meaning, while the errors that the rules found stay.
    """

    def verdicts() -> Iterator[Verdict]:
        for pair, rating in _read_ratings(scores, corpus):
            if threshold is not None:
                is_low = rating.score < threshold
            elif rating.divergent is not None:
                is_low = rating.divergent
            elif only_ranks or 0 <= rating.score <= 1:
                is_low = rating.score < 0.5
            else:
                raise InputError(
                    f"{describe(scores)} has the score {rating.score:g}, which is not from 0 to 1. "
                    "Say where the line is with --threshold or --keep."
                )
            yield _verdict(pair, corpus.name, rating, is_low)

    return batches(verdicts(), _BATCH_PAIRS, BATCH_CHARACTERS, lambda one: one.pair.characters)


def _verdict(pair: Pair, file: str, rating: Rating, is_low: bool) -> Verdict:
    stored, spans = _findings(pair, rating), (rating.source_spans, rating.target_spans)
    errors = () if rating.divergent is False else errors_among(stored)
    warnings = warnings_among(stored)
    if not is_low:
        errors = tuple(error for error in errors if error.reason not in OF_MEANING)
    # A bare score gives no reason, so that `clean` counts it as a low score.
    reasons = tuple(dict.fromkeys(one.reason for one in errors if one.reason in rating.reasons))
    if is_low and not errors:
        doubts = [warning for warning in warnings if warning.reason in OF_MEANING]
        errors = with_severity("error", doubts) or explain_low_score(pair, *spans)
        warnings = tuple(warning for warning in warnings if warning not in doubts)
    findings = errors + warnings
    return Verdict(pair, file, rating.score, bool(errors), reasons, *spans, rating.side, findings)


def _findings(pair: Pair, rating: Rating) -> list[Finding]:
    """Return a row's findings. One that has only reasons gets an error for each."""
    if rating.findings:
        return [
            Finding(_REASONS[one.reason], side=rating.side, **one.model_dump(exclude={"reason"}))
            for one in rating.findings
            if one.reason in _REASONS
        ]
    spans = rating.source_spans, rating.target_spans
    reasons = [_REASONS[name] for name in rating.reasons if name in _REASONS]
    # The row's spans are those of all its reasons together.
    explained = {one.reason: one for one in explain_low_score(pair, *spans)} if reasons else {}
    return [
        explained.get(reason) or Finding(reason, *spans, rating.side, reason.description)
        for reason in reasons
    ]


def _read_ratings(scores: Path, corpus: Corpus) -> Iterator[tuple[Pair, Rating]]:
    if not corpus.check_only:
        yield from read_scores(scores, corpus.read(), for_checking=True)
        return
    with spooled(scores) as copy:
        pairs = corpus.matching_scores(count_scores(copy)).read()
        yield from read_scores(copy, pairs, for_checking=True)


def _json_row(pair: Pair, verdict: Verdict) -> str:
    spans = verdict.source_spans, verdict.target_spans
    findings = tuple(RowFinding(**finding._asdict()) for finding in verdict.findings)
    rating = Rating(
        verdict.score, verdict.divergent, *spans, verdict.reasons, verdict.side, findings
    )
    return json_row(pair, rating, verdict.file)


def _tsv_rows(verdicts: Iterable[Verdict], header: Sequence[str] | None) -> Iterator[str]:
    """Yield each pair's own cells, with its score as one more."""
    if header:
        yield tsv_row(header, "score")
    columns: list[set[int]] = []  # those that have held the source, and the target, so far
    for verdict in verdicts:
        pair = verdict.pair
        cells = pair.cells or (pair.source, pair.target)
        # A CSV cell may have an apostrophe before its text.
        own = [
            {at for at, cell in enumerate(cells) if cell in (text, f"'{text}")}
            for text in (pair.source, pair.target)
        ]
        columns = list(map(set.intersection, own, columns or own))
        if not all(columns):
            raise InputError(
                f"{verdict.file}: pair {pair.id} has its sides in other columns than the pairs "
                "before it. Check one file or sheet at a time, or use --format jsonl."
            )
        padding = [""] * (len(header or ()) - len(cells))
        yield tsv_row([*cells, *padding], f"{verdict.score:.6f}")
