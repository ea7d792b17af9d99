"""Pairs that say the same thing in both registers: reading them, and finding them in a corpus."""

import itertools
import logging
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError, SidesError
from manyways.files import describe, read_lines
from manyways.formality.markers import Markers
from manyways.formats.registry import files_of, read_pairs
from manyways.formats.units import Pair
from manyways.text.languages import Languages
from manyways.text.words import stems

log = logging.getLogger(__name__)

# The corpus readers find columns, keys and files by these names, as they would by language.
_SIDES = Languages("informal", "formal")
_HEAD = 100  # rows looked at before any is used
_HEADER_WORDS = 3
_MAX_SIBLINGS = 8  # of one source in one register; their pairings grow as the square


class Rewrite(NamedTuple):
    informal: str
    formal: str


def read_rewrites(path: Path, markers: Markers | None = None) -> Iterator[Rewrite]:
    """Stream a corpus of informal and formal sides, or a folder with files of those names.

    Where `markers` show that a pair is the other way round, it is turned.
    """
    pairs = _read_folder(path) if path.is_dir() else _read_corpus(path)
    rows = ([pair.source, target] for pair in pairs for target in pair.targets)
    head = list(itertools.islice(rows, _HEAD))
    formal_first = _header_says_formal_first(head[0]) if head else None
    if formal_first is not None:
        del head[0]
    _check_one_language(head, path)
    for number, sides in enumerate(itertools.chain(head, rows)):
        first, second = markers.score(sides) if markers else (0, 0)
        is_turned = formal_first if first == second else first > second
        informal, formal = sides[::-1] if is_turned else sides
        if not number:
            log.info(f"The first rewrite is informal {informal[:60]!r}, formal {formal[:60]!r}.")
        yield Rewrite(informal, formal)


def rewrite_files(path: Path) -> list[Path]:
    """Return the files that `read_rewrites` reads."""
    return [path / side for side in _SIDES] if path.is_dir() else files_of(_corpus(path), _SIDES)


def _corpus(path: Path) -> Path:
    """One of two aligned files stands for both."""
    return path.with_suffix("") if path.suffix[1:] in _SIDES else path


def _header_says_formal_first(cells: list[str]) -> bool | None:
    """Read a header such as `formal_text`, `casual`, which a corpus takes for a pair."""
    first, second = (set(re.findall(r"[^\W_]+", cell.lower())) for cell in cells)
    if max(len(first), len(second)) > _HEADER_WORDS or not (first ^ second) & set(_SIDES):
        return None
    return "formal" in first - second or "informal" in second - first


def _check_one_language(rows: list[list[str]], path: Path) -> None:
    alike = sum(any(map(str.isalpha, set(stems(one)) & set(stems(other)))) for one, other in rows)
    if len(rows) >= _HEAD / 5 and alike < len(rows) / 2:
        log.warning(
            f"{describe(path)}: most pairs share no word. Rewrites have both sides in the target "
            "language; a translation corpus goes without --rewrites."
        )


def _read_corpus(path: Path) -> Iterator[Pair]:
    try:
        yield from read_pairs(_corpus(path), _SIDES)
    except SidesError as error:
        # Neither flag applies to rewrites.
        raise InputError(
            f"{str(error).split('. ')[0]}. Give rewrites as a table with the columns informal "
            "and formal, or as two files with those extensions."
        ) from None


def _read_folder(folder: Path) -> Iterator[Pair]:
    """Read GYAFC's layout."""
    files = rewrite_files(folder)
    informal, formal = (  # blank lines at the end do not count
        max((number for number, line in enumerate(read_lines(file), 1) if line.strip()), default=0)
        for file in files
    )
    if informal != formal:
        raise InputError(
            f"{files[0]} has {informal} lines but {files[1]} has {formal}. "
            "Give one rewrite for each line."
        )
    for number, sides in enumerate(zip(*map(read_lines, files), strict=False), 1):
        yield Pair(str(number), *sides)


def mine_siblings(
    pairs: Iterable[Pair], markers: Markers, plurals: bool = False
) -> Iterator[Rewrite]:
    """Yield the translations of one source that differ only in address.

    The informal side is singular (du) unless `plurals` (ihr) are wanted too.
    """
    # A nameless database spills to disk, so a corpus of any size and order will do.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE targets (source, register, text, UNIQUE (source, text))")
        labelled = _label_targets(pairs, markers, plurals)
        database.executemany("INSERT OR IGNORE INTO targets VALUES (?, ?, ?)", labelled)
        for _, rows in itertools.groupby(
            database.execute("SELECT * FROM targets ORDER BY source, text"), key=itemgetter(0)
        ):
            targets: dict[str, list[str]] = {side: [] for side in _SIDES}
            for _, register, text in rows:
                targets[register].append(text)
            pairings = itertools.product(*(texts[:_MAX_SIBLINGS] for texts in targets.values()))
            yield from (Rewrite(*two) for two in pairings if markers.differ_only_in_address(*two))


def _label_targets(
    pairs: Iterable[Pair], markers: Markers, plurals: bool
) -> Iterator[tuple[str, str, str]]:
    for pair in pairs:
        for target in pair.targets:
            address = markers.find(target, pair.source)
            if address.register and (
                plurals or not (address.plural or markers.find(target).plural)
            ):
                yield pair.source.strip(), address.register, target.strip()
