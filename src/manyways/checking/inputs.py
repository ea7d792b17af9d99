"""The corpora of a check, and the pairs that they repeat."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from manyways.corpus.output import warning_if_swapped
from manyways.errors import InputError
from manyways.files import describe, spooled
from manyways.formats.registry import (
    files_of,
    find_corpora,
    is_working_file,
    named_languages,
    read_pairs,
    table_header,
)
from manyways.formats.table import Columns
from manyways.formats.units import Direction, NoPairsError, Pair, Side
from manyways.text.languages import Languages

# The corpora of a check, each read through once so that its size and faults are known early.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    name: str
    languages: Languages
    size: int
    read: Callable[[], Iterable[Pair]]
    skipped: Counter[str] = field(default_factory=Counter)
    header: tuple[str, ...] | None = None
    original: Side | None = None  # the side of a working file that is not the translator's
    check_only: Counter[str] = field(default_factory=Counter)  # those of its pairs, by cause
    files: Sequence[Path] = ()
    for_checking: bool = True  # whether `read` gives them

    def scored_by(self, scores: int) -> Self:
        """Leave out the pairs to check only, if there are just enough scores for the others.

        `select`, `score` and other tools give those pairs none.
        """
        if not self.check_only or not scores or scores != self.size - self.check_only.total():
            return self
        return replace(
            self,
            size=scores,
            read=lambda: (pair for pair in self.read() if not pair.check_only),
            skipped=self.skipped + self.check_only,
            check_only=Counter(),
            for_checking=False,
        )

    @classmethod
    def of_pairs(cls, pairs: Sequence[Pair], languages: Languages | None) -> Self:
        if languages is None:
            raise InputError('Name the languages of these pairs, as langs="en-de".')
        return cls("pairs", languages, len(pairs), lambda: pairs)

    @classmethod
    def of_file(cls, path: Path, languages: Languages | None, columns: Columns | None) -> Self:
        """`path` must bear reading many times."""
        skipped, name = Counter[str](), describe(path)
        pairs = read_pairs(path, languages, columns, skipped, for_checking=True)
        causes = Counter(pair.check_only for pair in warning_if_swapped(pairs, path, languages))
        check_only = Counter({cause: count for cause, count in causes.items() if cause})
        named = named_languages(path)
        if not (known := languages or named):
            raise InputError(f"{name} does not name its languages. Give --langs, as en-de.")

        def read() -> Iterator[Pair]:
            return read_pairs(path, languages, columns, Counter(), for_checking=True)

        original: Side | None = None
        if is_working_file(path):
            backward = named and Direction.of(known, *named) is Direction.BACKWARD
            original = "target" if backward else "source"
        header = table_header(path, languages, columns)
        files = files_of(path, known)
        return cls(name, known, causes.total(), read, skipped, header, original, check_only, files)


def open_corpora(
    paths: Sequence[Path], languages: Languages | None, columns: Columns | None, copies: ExitStack
) -> list[Corpus]:
    """Open files, folders and pipes. A pipe's copy lasts as long as `copies`."""
    corpora, found = [], find_corpora(paths, languages)
    for path in found:
        try:
            corpora.append(Corpus.of_file(copies.enter_context(spooled(path)), languages, columns))
        except NoPairsError as error:
            if len(found) == 1:
                raise
            log.warning(error)  # a project often has a file that nobody has translated yet
    if not corpora:
        raise InputError("Found no pairs to check. Give files with sources and translations.")
    return corpora


# Remembering every pair seen, in eight bytes each.


class Duplicates:
    """Finds later copies of a pair, by 64-bit hashes that last as long as the process.

    Among 100 million pairs, the chance that any two share a hash is 1 in 3,700.
    """

    def __init__(self) -> None:
        # Sorted runs, each over twice the next one's size, so there are few to search or merge.
        self._runs: list[NDArray[np.int64]] = []

    def seen_before(self, pairs: Sequence[Pair]) -> list[bool]:
        """Tell which pairs repeat an earlier one, of this call or another, and remember them."""
        hashes = np.fromiter(map(_hash, pairs), dtype=np.int64, count=len(pairs))
        fresh, first = np.unique(hashes, return_index=True)
        for run in self._runs:
            is_new = run.take(run.searchsorted(fresh), mode="clip") != fresh
            fresh, first = fresh[is_new], first[is_new]
        if len(fresh):
            self._remember(fresh)
        seen = np.ones(len(pairs), dtype=np.bool_)
        seen[first] = False
        # Two plural forms of one entry are often alike, and the entry needs both.
        return (seen & np.array([not pair.is_plural_form for pair in pairs], dtype=bool)).tolist()

    def _remember(self, run: NDArray[np.int64]) -> None:
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")  # which merges two sorted halves in linear time
        self._runs.append(run)


def _hash(pair: Pair) -> int:
    codes = pair.source_codes, pair.target_codes
    return hash((pair.source, pair.target, codes, pair.context, pair.languages))
