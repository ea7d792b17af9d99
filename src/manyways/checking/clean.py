"""A run of `clean`: get every pair's verdict, then write the corpus again without the bad ones.

The verdicts come from a check or a score file, are repaired if that is asked for, and wait on disk
until the last is known. One pass then writes the corpus, its scores and the record of repairs.
"""

import json
import logging
import math
import pickle
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TextIO

import numpy as np

from manyways.checking.checker import read_batches
from manyways.checking.inputs import Corpus
from manyways.checking.rejected import Rejection, is_table, write_rejected
from manyways.checking.repair import Repaired
from manyways.checking.report.summary import LONGEST
from manyways.checking.report.text import escape_controls
from manyways.checking.request import CheckRequest
from manyways.checking.rows import KeptScores, read_verdicts
from manyways.checking.run import open_checker
from manyways.checking.verdict import Verdict, abridged
from manyways.corpus.output import checked_outputs, extract, is_exported, rewrite
from manyways.errors import InputError
from manyways.files import describe, is_stream, spooled, using_encoding, writing
from manyways.formats.protocol import HasVariants, Reading
from manyways.formats.registry import REPAIRS, is_working_file, marks_rejected, reader_of, writer_of
from manyways.formats.units import Edit, Pair, Reject, Trim, listed
from manyways.progress import tracked
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

LOW_SCORE = "low-score"  # the reason for a removal that has no other
_PLAIN_MARKS = str.maketrans({"“": '"', "”": '"', "…": "..."})  # a PO file may be in Latin-1
_without_pair = attrgetter(*(one.name for one in fields(Verdict)[1:]))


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
    emptied: int = 0  # of those rejected: their rows stay, with the faulty cell empty


@dataclass(frozen=True)
class CleanOutputs:
    out: Path
    rejected: Path | None
    scores_out: Path | None
    changes: Path | None


@dataclass(frozen=True)
class CleanPolicy:
    """Where the verdicts come from, and which pairs stay."""

    scores: Path | None
    threshold: float | None
    keep: float | None  # the best fraction of the pairs
    repair: bool

    def __post_init__(self) -> None:
        if self.keep is not None and (self.threshold is not None or not 0 < self.keep <= 1):
            raise InputError(
                "Give --keep a fraction above 0 and up to 1, and no --threshold beside it."
            )
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"Give --threshold a number, not {self.threshold}.")


def run_clean(
    corpus_path: Path, request: CheckRequest, policy: CleanPolicy, outputs: CleanOutputs
) -> Cleaning:
    request = _validate(corpus_path, request, policy)
    if policy.repair and outputs.changes is None and not is_stream(outputs.out):
        outputs = replace(outputs, changes=Path(f"{outputs.out}{REPAIRS}"))
    with using_encoding(request.encoding), spooled(corpus_path) as path, TemporaryFile() as file:
        corpus = Corpus.of_file(path, request.languages, request.columns, request.encoding)
        inputs = [*corpus.files, *filter(None, (policy.scores, request.labels, *request.fit_on))]
        with checked_outputs(inputs, corpus.languages, **vars(outputs)):
            with closing(_final_verdicts(corpus, request, policy)) as verdicts:
                spool = VerdictSpool(verdicts, file)
            if policy.keep is not None:
                spool.keep_best(policy.keep)
            return _write(path, corpus.matching_scores(len(spool.kept)), request, spool, outputs)


def _validate(path: Path, request: CheckRequest, policy: CleanPolicy) -> CheckRequest:
    """Refuse what cannot be done, and return the request that the check is to follow."""
    if policy.scores and not policy.repair:
        if request.detector != "meaning":
            log.warning(
                "With --scores nothing is checked, so --detector has no use without --repair."
            )
        # Another tool's scores have their own range, which the check's threshold would refuse.
        request = replace(request, detector="rules", threshold=None)
        if request.save_detector or request.settings.ignore or request.settings.cluster.is_used:
            raise InputError(
                "With --scores nothing is checked. "
                "Give --save-detector, ignore and cluster to `check`."
            )
    if path.is_dir():
        raise InputError(f"{path} is a folder. Clean its files one at a time.")
    request.validate()
    if policy.repair and not request.traits.marks_words:
        raise InputError(
            f"Detector {request.detector} marks no words, so it cannot --repair. "
            "Use meaning, lexical or tagger."
        )
    return request


def _final_verdicts(
    corpus: Corpus, request: CheckRequest, policy: CleanPolicy
) -> Generator[list[Repaired], None, None]:
    threshold = policy.threshold
    if threshold is None and "threshold" in request.settings.model_fields_set:
        threshold = request.settings.threshold
    with open_checker([corpus], request) as checker:
        if policy.scores:
            only_ranks = policy.keep is not None
            verdicts = read_verdicts(policy.scores, corpus, threshold, only_ranks)
        else:
            verdicts = checker.check(read_batches([corpus], request, warnings=False))
        results: Iterable[list[Repaired]]
        if policy.repair:
            results = checker.repair(verdicts, corpus.languages, corpus.original)
        else:
            results = ([(verdict, None) for verdict in batch] for batch in verdicts)
        yield from tracked(results, corpus.size, "Checking", size=len)


class VerdictSpool:
    """A corpus's verdicts and trims, in a temporary file and without the pairs' text."""

    def __init__(self, batches: Iterable[list[Repaired]], file: IO[bytes]) -> None:
        self.kept = bytearray()  # 1 for each pair that stays
        self._file, self._batches = file, 0
        for batch in batches:
            pickle.dump([(_without_pair(verdict), trim) for verdict, trim in batch], file)
            self.kept.extend(not verdict.divergent for verdict, _ in batch)
            self._batches += 1

    def __iter__(self) -> Iterator[tuple[tuple[Any, ...], Trim | None]]:
        """Yield the fields of each verdict after its pair, and its trim."""
        self._file.seek(0)
        for _ in range(self._batches):
            yield from pickle.load(self._file)

    def keep_best(self, fraction: float) -> None:
        """Keep this fraction of the pairs, divergent or not. Of equal scores, the earlier stays."""
        scores = np.fromiter((score for (_, score, *_), _ in self), np.float64, len(self.kept))
        count = max(round(fraction * len(scores)), 1)
        scores.partition(-count)
        lowest = float(scores[-count])
        ties = int(np.sum(scores[-count:] == lowest))
        for at, ((_, score, *_), _) in enumerate(self):
            ties -= score == lowest
            self.kept[at] = score > lowest or (score == lowest and ties >= 0)


@dataclass
class _Totals:
    repaired: int = 0
    rejected: int = 0
    shared: int = 0  # of those rejected, the pairs with a key or other languages beside them
    reasons: Counter[str] = field(default_factory=Counter)
    unreviewed: Counter[str] = field(default_factory=Counter)  # of those kept, by cause
    read_in: Counter[Languages] = field(default_factory=Counter)
    rejected_in: Counter[Languages] = field(default_factory=Counter)

    def add(self, verdict: Verdict, edit: Edit) -> None:
        pair, is_rejected = verdict.pair, isinstance(edit, Reject)
        if pair.languages:
            self.read_in[pair.languages] += 1
            self.rejected_in[pair.languages] += is_rejected
        if is_rejected:
            self.rejected += 1
            self.shared += pair.shared is not None
            self.reasons.update(_reason_names(verdict))
        elif pair.check_only and not is_exported(pair):
            self.unreviewed[pair.check_only] += 1
        self.repaired += isinstance(edit, Trim)


def _write(
    path: Path, corpus: Corpus, request: CheckRequest, spool: VerdictSpool, outputs: CleanOutputs
) -> Cleaning:
    how, every_pair = (request.languages, request.columns), corpus.for_checking
    totals, results = _Totals(), zip(spool, spool.kept, strict=True)
    with ExitStack() as files:
        scores = changes = None
        if outputs.scores_out:
            stream = files.enter_context(writing(outputs.scores_out))
            scores = KeptScores(stream, outputs.scores_out, path, outputs.out)
        if outputs.changes:
            changes = files.enter_context(writing(outputs.changes))

        def decide(pair: Pair) -> Edit:
            (stored, trim), is_kept = next(results)
            verdict = Verdict(pair, *stored)
            edit = trim if is_kept else _rejection(verdict)
            totals.add(verdict, edit)
            if scores:
                scores.add(verdict, edit)
            if changes and isinstance(edit, Trim):
                _write_change(verdict, edit, changes)
            return edit

        if outputs.rejected and is_table(outputs.rejected):
            write_rejected(
                _rejections(corpus, spool), corpus, Reading(path, *how), outputs.rejected
            )
        elif outputs.rejected:
            kept = iter(spool.kept)
            extract(path, outputs.rejected, *how, lambda _: not next(kept), for_checking=every_pair)
        rewrite(path, outputs.out, *how, decide, for_checking=every_pair)
        if scores:
            scores.flush()

    keeps_format = writer_of(outputs.out) is reader_of(path)
    only_marked = keeps_format and marks_rejected(path)
    empties_cells = keeps_format and not isinstance(reader_of(path), HasVariants)
    if totals.unreviewed and not (keeps_format and is_working_file(path)):
        log.warning(
            f"{describe(outputs.out)} leaves out {listed(totals.unreviewed)} that passed, "
            "since it could not tell them from finished translations."
        )
    if len(totals.read_in) > 1:
        for codes, read in totals.read_in.items():
            log.info(f"{codes}: {read:,} read, {totals.rejected_in[codes]:,} rejected.")
    return Cleaning(
        kept=corpus.size - totals.rejected,
        repaired=totals.repaired,
        rejected=totals.rejected,
        reasons=dict(totals.reasons.most_common()),
        skipped=dict(corpus.skipped),
        only_marked=only_marked,
        changes=outputs.changes,
        emptied=totals.shared if empties_cells else 0,
    )


def _reason_names(verdict: Verdict) -> list[str]:
    return [reason.value for reason in verdict.reasons] or [LOW_SCORE]


def _messages(verdict: Verdict) -> str:
    words = " ".join(finding.message for finding in verdict.findings).split()
    return escape_controls(abridged(" ".join(words), LONGEST))


def _rejections(corpus: Corpus, spool: VerdictSpool) -> Iterator[Rejection]:
    for pair, (stored, _), is_kept in zip(corpus.read(), spool, spool.kept, strict=True):
        if not is_kept:
            verdict = Verdict(pair, *stored)
            message = _messages(verdict) or f"The score is {verdict.score:g}."
            yield Rejection(pair, ", ".join(_reason_names(verdict)), message)


def _rejection(verdict: Verdict) -> Reject:
    reasons = ", ".join(_reason_names(verdict)).replace("-", " ")
    note = f"manyways: {reasons} (score {verdict.score:.2f})"
    if verdict.reasons and (messages := _messages(verdict)):
        note += f": {messages}"
    return Reject(note.translate(_PLAIN_MARKS), verdict.side)


def _write_change(verdict: Verdict, trim: Trim, stream: TextIO) -> None:
    before, after = verdict.pair, trim.apply(verdict.pair)
    row = {
        "id": before.id,
        "line": before.line,
        "before": {"source": before.source, "target": before.target},
        "after": {"source": after.source, "target": after.target},
        "score": verdict.score,
    }
    stream.write(json.dumps(row, ensure_ascii=False) + "\n")
