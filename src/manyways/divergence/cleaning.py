"""Writing a corpus again without its divergent pairs, and the files that go with it."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from manyways.corpus.edits import Edit, Reject
from manyways.corpus.formats import is_working_file, writer_of
from manyways.corpus.pair import Pair
from manyways.corpus.reading import listed
from manyways.corpus.rewriting import extract, is_exported, read_back, rewrite
from manyways.corpus.scores import Rating, json_row
from manyways.corpus.table import Columns
from manyways.divergence.inputs import Corpus
from manyways.divergence.outcomes import Outcome, Outcomes
from manyways.files import describe, split_compression, writing
from manyways.text.languages import Languages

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
