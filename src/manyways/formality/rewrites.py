"""Pairs that say the same thing in both registers: reading them, and finding them in a corpus."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from manyways.corpus.formats import read_pairs
from manyways.corpus.pair import Pair
from manyways.errors import InputError
from manyways.files import read_lines
from manyways.formality.markers import Markers
from manyways.text.languages import Languages

# The corpus readers find columns, keys and files by these names, as they would by language.
_SIDES = Languages("informal", "formal")
_MAX_SIBLINGS = 8  # of one source in one register; their pairings grow as the square


class Rewrite(NamedTuple):
    informal: str
    formal: str


def read_rewrites(path: Path, markers: Markers | None = None) -> Iterator[Rewrite]:
    """Stream a corpus of informal and formal sides, or a folder with files of those names.

    Where `markers` show that a pair is the other way round, it is turned.
    """
    for pair in _in_folder(path) if path.is_dir() else read_pairs(path, _SIDES):
        for target in pair.targets:
            sides = [pair.source, target]
            first, second = markers.score(sides) if markers else (0, 0)
            yield Rewrite(*(reversed(sides) if first > second else sides))


def _in_folder(folder: Path) -> Iterator[Pair]:
    """Read GYAFC's layout."""
    files = [folder / side for side in _SIDES]
    informal, formal = (sum(1 for _ in read_lines(file)) for file in files)
    if informal != formal:
        raise InputError(
            f"{files[0]} has {informal} lines but {files[1]} has {formal}. "
            "Give one rewrite for each line."
        )
    for number, sides in enumerate(zip(*map(read_lines, files), strict=True), 1):
        yield Pair(str(number), *sides)


def mine_siblings(
    pairs: Iterable[Pair], markers: Markers, plurals: bool = False
) -> Iterator[Rewrite]:
    """Yield the translations of one source that differ only in address.

    The informal side is singular (du) unless `plurals` (ihr) are wanted too.
    """
    # A nameless database spills to disk, so a corpus of any size and order will do.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE said (source, register, text, UNIQUE (source, text))")
        labelled = _labelled(pairs, markers, plurals)
        database.executemany("INSERT OR IGNORE INTO said VALUES (?, ?, ?)", labelled)
        for _, rows in itertools.groupby(
            database.execute("SELECT * FROM said ORDER BY source, text"), key=itemgetter(0)
        ):
            said: dict[str, list[str]] = {side: [] for side in _SIDES}
            for _, register, text in rows:
                said[register].append(text)
            pairings = itertools.product(*(texts[:_MAX_SIBLINGS] for texts in said.values()))
            yield from (Rewrite(*two) for two in pairings if markers.differ_only_in_address(*two))


def _labelled(
    pairs: Iterable[Pair], markers: Markers, plurals: bool
) -> Iterator[tuple[str, str, str]]:
    for pair in pairs:
        for target in pair.targets:
            address = markers.find(target, pair.source)
            if address.register and (
                plurals or not (address.plural or markers.find(target).plural)
            ):
                yield pair.source.strip(), address.register, target.strip()
