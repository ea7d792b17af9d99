"""Writing a corpus again without its divergent pairs, and the files that go with it."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from manyways.corpus.edits import Edit, Reject, Trim
from manyways.corpus.formats import is_working_file, writer_of
from manyways.corpus.pair import Pair
from manyways.corpus.rewriting import extract, rewrite
from manyways.corpus.scores import Rating, json_row
from manyways.corpus.table import Columns
from manyways.divergence.inputs import Corpus
from manyways.divergence.outcomes import Outcomes
from manyways.files import split_compression, writing
from manyways.text.languages import Languages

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

    def write(self, outputs: Outputs) -> Cleaning:
        """The main output comes last, so that it is there only if the others are."""
        only_marked = is_working_file(self.path) and writer_of(outputs.out) is writer_of(self.path)
        with ExitStack() as unfinished:
            if outputs.scores_out:
                rows = self._kept_scores(outputs.scores_out, only_marked)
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
                )
            totals, reasons = Counter[type](), Counter[str]()
            edits = self._edits(totals, reasons)
            rewrite(self.path, outputs.out, self.languages, self.columns, lambda _: next(edits))
        return Cleaning(
            kept=self.corpus.size - totals[Reject],
            repaired=totals[Trim],
            rejected=totals[Reject],
            reasons=dict(reasons.most_common()),
            skipped=dict(self.corpus.skipped),
            only_marked=only_marked,
            changes=outputs.changes,
        )

    def _edits(self, totals: Counter[type], reasons: Counter[str]) -> Iterator[Edit]:
        for rating, trim, kept in self.outcomes:
            edit: Edit = trim
            if not kept:
                reasons.update(rating.reasons or [LOW_SCORE])
                edit = Reject(_note(rating), rating.side)
            totals[type(edit)] += 1
            yield edit

    def _kept_scores(self, path: Path, only_marked: bool) -> Iterator[str]:
        """One for each pair that the output gives when it is read, which no marked one is."""
        as_json = split_compression(path)[0].suffix.lower() in (".jsonl", ".ndjson")
        for pair, (rating, trim, kept) in zip(self.corpus.read(), self.outcomes, strict=True):
            if kept and not (trim and only_marked):
                remainder = trim.apply(pair) if trim else pair
                yield (
                    json_row(remainder, rating, self.corpus.name)
                    if as_json
                    else f"{rating.score}\n"
                )

    def _changes(self) -> Iterator[str]:
        for pair, (rating, trim, kept) in zip(self.corpus.read(), self.outcomes, strict=True):
            if trim and kept:
                texts = {"before": _texts(pair), "after": _texts(trim.apply(pair))}
                row = {"id": pair.id, "line": pair.line, **texts, "score": rating.score}
                yield json.dumps(row, ensure_ascii=False) + "\n"


def _texts(pair: Pair) -> dict[str, str]:
    return {"source": pair.source, "target": pair.target}


def _note(rating: Rating) -> str:
    reasons = ", ".join(rating.reasons or [LOW_SCORE]).replace("-", " ")
    return f"manyways: {reasons} (score {rating.score:.2f})"
