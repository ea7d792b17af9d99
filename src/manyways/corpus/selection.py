"""Scoring a corpus against a domain, and writing its best pairs."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from manyways.batches import batches
from manyways.corpus.domain import Domain, DomainScorer, SelectSettings
from manyways.corpus.language_model import BATCH_CHARACTERS, BATCH_TEXTS, Floats
from manyways.corpus.output import extract, read_back, rewrite
from manyways.corpus.scores import score_lines
from manyways.files import describe, writing
from manyways.formats.registry import is_working_file, read_pairs, writer_of
from manyways.formats.table import Columns
from manyways.formats.units import Edit, Pair, Reject, Side
from manyways.progress import tracked
from manyways.text.languages import Languages

# Rounded scores take few values, so counting them ranks any corpus in little memory.
_DECIMALS = 4


@dataclass(frozen=True)
class Selection:
    """What `select` did."""

    pairs: int  # read and scored
    kept: int | None  # None if only scores were asked for
    lowest_kept: float | None  # the score at which the selection ends
    sides: tuple[Side, ...]  # those compared with the text
    skipped: dict[str, int]  # text that is not a pair, by kind
    only_marked: bool  # the other pairs stay in a working file, as needing review


@dataclass(frozen=True)
class Selector:
    path: Path  # read several times
    languages: Languages | None
    columns: Columns | None
    settings: SelectSettings

    def select(
        self, domain: Domain, keep: float | None, out: Path | None, scores_out: Path | None
    ) -> Selection:
        """Write the best fraction and its scores, or on a failure neither."""
        skipped = Counter[str]()
        scorer = DomainScorer(domain, self._read(skipped), self.settings)
        runs = batches(self._read(), BATCH_TEXTS, BATCH_CHARACTERS, lambda pair: pair.characters)
        scores = tracked(map(scorer.score, runs), scorer.corpus_size, "Scoring", size=len)
        with TemporaryDirectory(prefix="manyways-") as folder, ExitStack() as unfinished:
            ranking = SpooledScores(scores, Path(folder, "scores"))
            cutoff = ranking.cutoff(keep or 1)
            if scores_out:
                chosen = zip(self._read(), ranking.choices(cutoff), strict=True)
                edited = ((p, None if kept else Reject(""), score) for p, (score, kept) in chosen)
                scored = read_back(self.path, out or self.path, edited)
                lines = score_lines(scores_out, scored, describe(self.path))
                unfinished.enter_context(writing(scores_out)).writelines(lines)
            if out:
                choices = unfinished.enter_context(closing(ranking.choices(cutoff)))
                self._write(choices, out)
        return Selection(
            pairs=scorer.corpus_size,
            kept=cutoff.kept if out else None,
            lowest_kept=cutoff.lowest if out else None,
            sides=tuple(domain),
            skipped=dict(skipped),
            only_marked=out is not None and self._only_marks(out),
        )

    def _read(self, skipped: Counter[str] | None = None) -> Iterator[Pair]:
        tally = Counter[str]() if skipped is None else skipped
        return read_pairs(self.path, self.languages, self.columns, tally)

    def _only_marks(self, out: Path) -> bool:
        return is_working_file(self.path) and writer_of(out) is writer_of(self.path)

    def _write(self, choices: Iterator[tuple[float, bool]], out: Path) -> None:
        def mark(_: Pair) -> Edit:
            score, kept = next(choices)
            return None if kept else Reject(f"manyways: not selected (score {score:.2f})")

        if self._only_marks(out):
            rewrite(self.path, out, self.languages, self.columns, mark)
        else:
            extract(self.path, out, self.languages, self.columns, lambda _: next(choices)[1])


class Cutoff(NamedTuple):
    kept: int
    lowest: float  # of the scores kept
    ties: int  # how many pairs with just that score are kept


class SpooledScores:
    """A corpus's scores, kept on disk."""

    def __init__(self, batches: Iterable[Floats], spool: Path) -> None:
        self._spool, self._tally = spool, Counter[float]()
        with spool.open("wb") as stream:
            for batch in batches:
                scores = (batch.round(_DECIMALS) + 0.0).tolist()  # adding 0 turns -0 into 0
                self._tally.update(scores)
                stream.write("".join(f"{score:.{_DECIMALS}f}\n" for score in scores).encode())

    def cutoff(self, keep: float) -> Cutoff:
        """Find where the best fraction ends. It holds at least one pair."""
        size = missing = max(round(keep * self._tally.total()), 1)
        for lowest in sorted(self._tally, reverse=True):
            if missing <= self._tally[lowest]:
                break
            missing -= self._tally[lowest]
        return Cutoff(size, lowest, missing)

    def choices(self, cutoff: Cutoff) -> Generator[tuple[float, bool], None, None]:
        """Yield each score and whether its pair is kept. Of two equals, the earlier is."""
        _, lowest, ties = cutoff
        with self._spool.open(encoding="ascii") as stream:
            for score in map(float, stream):
                ties -= score == lowest
                yield score, score > lowest or (score == lowest and ties >= 0)
