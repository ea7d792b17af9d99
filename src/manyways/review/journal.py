"""A reviser's decisions, in an SQLite file that only its owner can read.

Each step holds the decisions of one action, so that undoing it is deleting it. A method that
changes the journal returns only when the change is on disk.
"""

import functools
import itertools
import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError, JobError
from manyways.formats.units import Code, Revision
from manyways.rules.findings import Reason
from manyways.stored import check_version

FORMAT_VERSION = 1
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS decisions (step INTEGER, unit TEXT, decision TEXT);
    CREATE TABLE IF NOT EXISTS entries (unit TEXT, reason TEXT, fingerprint TEXT);
    PRAGMA user_version = {FORMAT_VERSION};
"""


class Decision(NamedTuple):
    """What is to become of a unit. The default leaves it open."""

    accepted: tuple[Reason, ...] = ()  # of the findings in the texts that will be saved
    revision: Revision | None = None
    is_dropped: bool = False


UNDECIDED = Decision()


class Entry(NamedTuple):
    """A line that saving put in the baseline, and may take out again."""

    unit: str
    reason: Reason
    fingerprint: str


class Journal:
    """One process has it open at a time, and one thread uses it at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._history: dict[str, list[tuple[int, Decision]]] = {}  # by unit, the latest last
        self._steps: dict[int, list[str]] = {}  # the units of each, in order
        _create_privately(path)
        self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self.entries = self._load()
        except BaseException:
            self._database.close()
            raise
        self._numbers = itertools.count(self.last_step + 1)  # an undone step's is not used again

    def _load(self) -> set[Entry]:
        database, parse = self._database, functools.cache(_parse)
        try:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_version(str(self.path), version, FORMAT_VERSION)
            if not version:
                database.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            for step, unit, text in database.execute("SELECT * FROM decisions ORDER BY rowid"):
                self._remember(step, unit, parse(text))
            rows = database.execute("SELECT * FROM entries")
            return {Entry(unit, Reason(reason), mark) for unit, reason, mark in rows}
        except InputError:
            raise
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(
                    f"Another review is using {self.path}. Stop it, or choose another --out."
                ) from None
            raise InputError(f"Cannot keep decisions in {self.path}: {error}.") from None
        except (sqlite3.Error, ValueError, TypeError, LookupError):
            raise InputError(
                f"{self.path} is damaged, or is no journal. Move it away to start anew."
            ) from None

    def close(self) -> None:
        self._database.close()
        if not (self._steps or self.entries):
            self.path.unlink(missing_ok=True)

    @property
    def last_step(self) -> int:
        return next(reversed(self._steps), 0)

    def units_of(self, step: int) -> list[str]:
        return self._steps.get(step, [])

    def latest(self, unit: str) -> tuple[int, Decision]:
        """Return a unit's decision, after the number of its step."""
        return history[-1] if (history := self._history.get(unit)) else (0, UNDECIDED)

    def decisions(self) -> dict[str, Decision]:
        latest = ((unit, self.latest(unit)[1]) for unit in self._history)
        return {unit: decision for unit, decision in latest if decision != UNDECIDED}

    def record(self, decisions: Mapping[str, Decision]) -> None:
        step, spell = next(self._numbers), functools.cache(_spell)
        with self._writing():
            rows = ((step, unit, spell(decision)) for unit, decision in decisions.items())
            self._database.executemany("INSERT INTO decisions VALUES (?, ?, ?)", rows)
        for unit, decision in decisions.items():
            self._remember(step, unit, decision)

    def undo(self) -> list[str]:
        """Take back the last step, and return its units."""
        with self._writing():
            self._database.execute("DELETE FROM decisions WHERE step = ?", [self.last_step])
        units = self._steps.pop(self.last_step, [])
        for unit in units:
            self._history[unit].pop()
        return units

    def keep_entries(self, entries: Collection[Entry]) -> None:
        if entries != self.entries:
            with self._writing():
                self._database.execute("DELETE FROM entries")
                self._database.executemany("INSERT INTO entries VALUES (?, ?, ?)", entries)
            self.entries = set(entries)

    def _remember(self, step: int, unit: str, decision: Decision) -> None:
        self._history.setdefault(unit, []).append((step, decision))
        self._steps.setdefault(step, []).append(unit)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._database:
                yield
        except sqlite3.Error as error:
            raise JobError(
                f"That was not recorded, since {self.path} cannot be written: {error}. "
                "Earlier decisions are safe. Make room on the disk, and try again."
            ) from None


def _create_privately(path: Path) -> None:
    """In a shared folder, someone else could leave a file of this name, to read or to fill it."""
    try:
        path.touch(0o600, exist_ok=False)
    except FileExistsError:
        if hasattr(os, "getuid") and path.lstat().st_uid != os.getuid():
            raise InputError(f"{path} belongs to another user. Choose another --out.") from None


def _spell(decision: Decision) -> str:
    revision = decision.revision and asdict(decision.revision)
    return json.dumps(decision._asdict() | {"revision": revision})


def _parse(text: str) -> Decision:
    def codes(rows: Iterable[tuple[int, str, str]]) -> tuple[Code, ...]:
        return tuple(itertools.starmap(Code, rows))

    fields, revision = json.loads(text), None
    if texts := fields["revision"]:
        sides = codes(texts["source_codes"]), codes(texts["target_codes"])
        revision = Revision(texts["source"], texts["target"], *sides)
    return Decision(tuple(map(Reason, fields["accepted"])), revision, fields["is_dropped"])
