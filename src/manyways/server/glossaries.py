"""The glossaries that clients store, in a database that only its user can read."""

import contextlib
import csv
import io
import os
import sqlite3
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import platformdirs
from starlette.exceptions import HTTPException

from manyways.errors import InputError, JobError
from manyways.files import BOM
from manyways.stored import check_version

FORMAT_VERSION = 1
MAX_GLOSSARIES = 1000  # as DeepL, at which Weblate deletes its oldest
_MAX_TERM = 1024  # characters
_QUOTA_EXCEEDED = 456
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS glossaries (id PRIMARY KEY, name, created, needs_key);
CREATE TABLE IF NOT EXISTS dictionaries (
    glossary REFERENCES glossaries ON DELETE CASCADE, source, target, size, entries,
    UNIQUE (glossary, source, target)
);
PRAGMA user_version = {FORMAT_VERSION};
"""

LanguagePair = tuple[str, str]  # bare codes in small letters
Dictionaries = Mapping[LanguagePair, Mapping[str, str]]


class StoredGlossary(NamedTuple):
    id: str
    name: str
    created: str  # in ISO 8601
    sizes: dict[LanguagePair, int]  # of its dictionaries


def default_path() -> Path:
    folder = os.environ.get("MANYWAYS_DATA") or platformdirs.user_data_dir("manyways")
    return Path(folder) / "glossaries.sqlite"


def parse_entries(text: str, kind: Literal["tsv", "csv"]) -> dict[str, str]:
    """Read a term and its translation from each row. CSV may have language codes after them."""
    lines = io.StringIO(text.removeprefix(BOM), newline="")
    is_csv = kind == "csv"
    reader = csv.reader(lines) if is_csv else csv.reader(lines, "excel-tab", quoting=csv.QUOTE_NONE)
    entries: dict[str, str] = {}
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            if not any(cells):
                continue
            if len(cells) < 2 or not all(cells[:2]) or (any(cells[2:]) and not is_csv):
                separator = "a comma" if is_csv else "one tab"
                raise csv.Error(f"give a term and its translation, with {separator} between them")
            if max(map(len, cells)) > _MAX_TERM:
                raise csv.Error(f"a term may have {_MAX_TERM:,} characters")
            if entries.setdefault(cells[0], cells[1]) != cells[1]:
                raise csv.Error(f"{cells[0]!r} has another translation above; keep one")
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} of the entries: {error}.") from None
    if not entries:
        raise InputError("The glossary has no entries.")
    return entries


def as_tsv(entries: Mapping[str, str]) -> str:
    return "\n".join(map("\t".join, entries.items()))


class GlossaryStore:
    """Several servers may share one. Those without a key never see what was stored behind one."""

    def __init__(self, path: Path, has_key: bool) -> None:
        self._path, self._has_key = path, has_key

    def all(self) -> list[StoredGlossary]:
        if not self._path.exists():
            return []
        with self._transaction() as database:
            query = "SELECT id FROM glossaries WHERE needs_key <= ? ORDER BY rowid"
            found = database.execute(query, [self._has_key]).fetchall()
            return [self._find(database, glossary) for (glossary,) in found]

    def find(self, glossary: str) -> StoredGlossary:
        with self._transaction() as database:
            return self._find(database, glossary)

    def entries(self, glossary: str, pair: LanguagePair) -> str:
        """Return one dictionary as TSV."""
        with self._transaction() as database:
            self._find(database, glossary, pair)
            return _entries(database, glossary, pair)

    def create(self, name: str, dictionaries: Dictionaries) -> StoredGlossary:
        glossary = str(uuid.uuid4())
        created = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        with self._transaction() as database:
            if database.execute("SELECT count(*) FROM glossaries").fetchone()[0] >= MAX_GLOSSARIES:
                message = f"There are {MAX_GLOSSARIES:,} glossaries already. Delete one."
                raise HTTPException(_QUOTA_EXCEEDED, message)
            row = glossary, name, created, self._has_key
            database.execute("INSERT INTO glossaries VALUES (?, ?, ?, ?)", row)
            _write(database, glossary, dictionaries)
            return self._find(database, glossary)

    def update(
        self, glossary: str, name: str | None, dictionaries: Dictionaries, *, merge: bool
    ) -> StoredGlossary:
        """Rename it, and replace these dictionaries or else `merge` their entries in."""
        with self._transaction() as database:
            stored = self._find(database, glossary)
            query = "UPDATE glossaries SET name = ? WHERE id = ?"
            database.execute(query, [name or stored.name, glossary])
            for pair, entries in dictionaries.items():
                old = _entries(database, glossary, pair) if merge and pair in stored.sizes else ""
                _write(database, glossary, {pair: {**terms_of([old]), **entries}})
            return self._find(database, glossary)

    def delete(self, glossary: str, pair: LanguagePair | None = None) -> None:
        """Delete one dictionary, or else the whole glossary."""
        with self._transaction() as database:
            self._find(database, glossary, pair)
            if pair:
                query = "DELETE FROM dictionaries WHERE (glossary, source, target) = (?, ?, ?)"
                database.execute(query, [glossary, *pair])
            else:
                database.execute("DELETE FROM glossaries WHERE id = ?", [glossary])

    def _find(
        self, database: sqlite3.Connection, glossary: str, pair: LanguagePair | None = None
    ) -> StoredGlossary:
        query = "SELECT name, created FROM glossaries WHERE id = ? AND needs_key <= ?"
        if not (row := database.execute(query, [glossary, self._has_key]).fetchone()):
            raise HTTPException(404, "There is no glossary with this id.")
        query = "SELECT source, target, size FROM dictionaries WHERE glossary = ? ORDER BY rowid"
        sizes = {(a, b): size for a, b, size in database.execute(query, [glossary])}
        if pair and pair not in sizes:
            held = ", ".join(map("-".join, sizes)) or "none"
            raise HTTPException(404, f"The glossary has no {'-'.join(pair)} terms. It has {held}.")
        return StoredGlossary(glossary, row[0], row[1], sizes)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch(0o600)  # SQLite gives its journal the same rights
            with contextlib.closing(sqlite3.connect(self._path, timeout=30)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                check_version(str(self._path), version, FORMAT_VERSION)
                database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                if not version:
                    database.executescript(_SCHEMA)
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    yield database
        except (OSError, sqlite3.Error) as error:
            raise JobError(
                f"Cannot use the glossaries in {self._path}: {error}. "
                "Mend that, or start the server with MANYWAYS_DATA set to another folder."
            ) from error


def terms_of(dictionaries: Sequence[str]) -> dict[str, str]:
    """Join stored dictionaries. The first that has a term gives its translation."""
    lines = (line for tsv in reversed(dictionaries) for line in tsv.split("\n") if line)
    return dict(line.split("\t") for line in lines)


def _entries(database: sqlite3.Connection, glossary: str, pair: LanguagePair) -> str:
    query = "SELECT entries FROM dictionaries WHERE (glossary, source, target) = (?, ?, ?)"
    return str(database.execute(query, [glossary, *pair]).fetchone()[0])


def _write(database: sqlite3.Connection, glossary: str, dictionaries: Dictionaries) -> None:
    database.executemany(
        "INSERT INTO dictionaries VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET size = excluded.size, entries = excluded.entries",
        [(glossary, *pair, len(terms), as_tsv(terms)) for pair, terms in dictionaries.items()],
    )
