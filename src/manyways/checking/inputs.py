"""The inputs of a check: its corpora, and any pairs that people have labelled.

A corpus is read through when it is opened, so that a fault late in the file is found before the
slow work and before any output, and so that progress has a total. The pairs of a small corpus are
then kept in memory. A large one is read again whenever its pairs are needed.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from manyways.corpus.output import warning_if_swapped
from manyways.corpus.scores import as_number
from manyways.errors import InputError
from manyways.files import describe, spooled, with_encoding
from manyways.formats.registry import (
    files_of,
    find_corpora,
    is_working_file,
    named_languages,
    read_pairs,
    source_files,
    table_header,
)
from manyways.formats.table import Columns
from manyways.formats.units import Direction, NoPairsError, Pair, Side, Texts
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

MEMORY_BUDGET = 50_000_000  # bytes, roughly, for the pairs of all corpora together
_PAIR_BYTES, _FIELD_BYTES = 600, 60  # of the objects, without their text

# A spreadsheet spells its truth values in the user's language.
_EQUIVALENT = ("equivalent", "yes", "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero")
_DIVERGENT = ("divergent", "no", "false", "falsch", "faux", "falso")


@dataclass(frozen=True)
class Corpus:
    name: str
    languages: Languages
    size: int
    read: Callable[[], Iterable[Pair]]
    skipped: Counter[str] = field(default_factory=Counter)  # text that is not a pair, by kind
    check_only: Counter[str] = field(default_factory=Counter)  # pairs not to learn from, by cause
    for_checking: bool = True  # whether `read` gives the pairs that are `check_only`
    header: tuple[str, ...] | None = None
    original: Side | None = None  # the side of a working file that is not the translator's
    files: Sequence[Path] = ()
    memory: int = 0  # the bytes that its pairs take, if they were kept

    @classmethod
    def of_pairs(cls, pairs: Sequence[Pair], languages: Languages | None) -> Self:
        if languages is None:
            raise InputError('Name the languages of these pairs, as langs="en-de".')
        return cls("pairs", languages, len(pairs), lambda: pairs)

    @classmethod
    def of_file(
        cls,
        path: Path,
        languages: Languages | None,
        columns: Columns | None,
        encoding: str | None,
        memory_used: int = 0,
    ) -> Self:
        """Open a file that can be read again, which a pipe cannot."""
        skipped, check_only, size, memory = Counter[str](), Counter[str](), 0, 0
        kept: list[Pair] = []
        pairs = read_pairs(path, languages, columns, skipped, for_checking=True)
        for pair in warning_if_swapped(pairs, path, languages):
            size += 1
            if pair.check_only:
                check_only[pair.check_only] += 1
            if memory_used + memory <= MEMORY_BUDGET:
                kept.append(pair)
                memory += _bytes_of(pair)
        if len(kept) < size:
            kept, memory = [], 0

        context = copy_context()  # which has --source

        def read() -> Iterable[Pair]:
            # The verdicts are a stream, so this may be called after `check` has returned.
            again = read_pairs(path, languages, columns, Counter(), for_checking=True)
            return kept or context.run(with_encoding, again, encoding)

        name, named = describe(path), named_languages(path)
        if not (known := languages or named):
            raise InputError(f"{name} does not name its languages. Give --langs, as en-de.")
        original: Side | None = None
        if is_working_file(path):
            backward = named and Direction.of(known, *named) is Direction.BACKWARD
            original = "target" if backward else "source"
        return cls(
            name,
            known,
            size,
            read,
            skipped,
            check_only,
            header=table_header(path, languages, columns),
            original=original,
            files=[*dict.fromkeys([*files_of(path, known), *source_files(path)])],
            memory=memory,
        )

    def matching_scores(self, count: int) -> Self:
        """Leave out the pairs that are `check_only`, if `count` scores are just enough without.

        `select`, `score` and other tools give those pairs no score.
        """
        if not self.check_only or not count or count != self.size - self.check_only.total():
            return self
        return replace(
            self,
            size=count,
            read=lambda: (pair for pair in self.read() if not pair.check_only),
            skipped=self.skipped + self.check_only,
            check_only=Counter(),
            for_checking=False,
        )


def open_corpora(
    paths: Sequence[Path],
    languages: Languages | None,
    columns: Columns | None,
    encoding: str | None,
    copies: ExitStack,
    allow_empty: bool = False,
) -> list[Corpus]:
    """Open files, folders and pipes. A pipe's copy lasts as long as `copies`."""
    corpora, found, memory_used = [], find_corpora(paths, languages), 0
    for path in found:
        try:
            readable = copies.enter_context(spooled(path))
            corpora.append(Corpus.of_file(readable, languages, columns, encoding, memory_used))
            memory_used += corpora[-1].memory
        except NoPairsError as error:
            if len(found) == 1 and not allow_empty:
                raise
            log.warning(error)  # a project often has a file that nobody has translated yet
    if not (corpora or allow_empty):
        raise InputError("Found no pairs to check. Give files with sources and translations.")
    return corpora


def read_labels(path: Path, languages: Languages) -> list[tuple[Texts, bool]]:
    """Read a table of source, target and label. With a header, the order is free."""
    header = [cell.strip().lower() for cell in table_header(path, languages, None) or ()]
    column = header.index("label") if "label" in header else 2
    labelled = []
    for pair in read_pairs(path, languages, None if header else (1, 2)):
        label = "".join(pair.cells[column : column + 1]).strip().lower()
        number = as_number(label)
        if number not in (0, 1) and label not in _EQUIVALENT + _DIVERGENT:
            raise InputError(
                f"{path}:{pair.line}: expected a label in column {column + 1}, found "
                f"{label[:40]!r}. Give a table with 1 there for equivalent and 0 for divergent."
            )
        labelled.append(((pair.source, pair.target), number == 1 or label in _EQUIVALENT))
    return labelled


def _bytes_of(pair: Pair) -> int:
    codes = [code.markup for code in pair.source_codes + pair.target_codes]
    others = [pair.id, *pair.other_targets, *pair.cells, *pair.context, *codes]
    return _PAIR_BYTES + pair.characters + sum(map(len, others)) + _FIELD_BYTES * len(others)
