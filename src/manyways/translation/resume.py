"""Keeping finished translations when a job is cut short, so that a second run goes on from them.

They are written beside the output, in a hidden file that the run which finishes deletes.
"""

import hashlib
import itertools
import json
import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from manyways.engines.protocol import Context, Engine
from manyways.errors import JobError
from manyways.files import UTF8, is_stream, read_lines, writing
from manyways.translation.pipeline import Pipeline
from manyways.translation.result import Translation

log = logging.getLogger(__name__)

Item = tuple[str, Context]

ROW = TypeAdapter(Translation)
_HEADER = json.dumps({"format_version": 1})


def journal_of(out: Path) -> Path:
    return out.with_name(f".{out.name[-200:]}.unfinished")


class Journal:
    """Translations, by a digest of all that they depend on."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE rows (key PRIMARY KEY, row)")
        self.is_resumed = False

    def get(self, key: str) -> Translation | None:
        found = self._database.execute("SELECT row FROM rows WHERE key = ?", [key]).fetchone()
        return ROW.validate_json(found[0]) if found else None

    def add(self, key: str, row: Translation) -> None:
        stored = ROW.dump_json(row).decode()
        self._database.execute("INSERT OR REPLACE INTO rows VALUES (?, ?)", (key, stored))

    def read(self, path: Path) -> None:
        """What is damaged or of another version is only translated again."""
        with suppress(ValueError):
            lines = read_lines(path, UTF8)
            for line in lines if next(lines, "") == _HEADER else ():
                key, _, row = line.partition("\t")
                self.add(key, ROW.validate_json(row))

    def write(self, path: Path) -> None:
        with writing(path) as stream:
            stream.write(f"{_HEADER}\n")
            rows = self._database.execute("SELECT * FROM rows")
            stream.writelines(f"{key}\t{row}\n" for key, row in rows)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM rows").fetchone()[0])


@contextmanager
def journal_for(out: Path) -> Iterator[Journal]:
    """Nothing can be kept beside a stream."""
    path = None if is_stream(out) else journal_of(out)
    with closing(sqlite3.connect("")) as database:  # a private file that is deleted on closing
        journal = Journal(database)
        if path and path.is_file():
            journal.read(path)
            journal.is_resumed = True
            log.info(f"Going on from the {len(journal):,} texts that an earlier run finished.")
        try:
            yield journal
        except (JobError, KeyboardInterrupt, SystemExit):
            if path and len(journal):
                journal.write(path)
                log.info(f"{len(journal):,} finished texts are kept in {path}. Run again to go on.")
            raise
        if path:
            path.unlink(missing_ok=True)


class ResumablePipeline:
    """Translates a batch at a time, but not what the journal has already."""

    def __init__(
        self,
        new_pipeline: Callable[[], Pipeline],
        engine: Engine,
        journal: Journal | None,
        depends_on: Callable[[str], object],  # all else that decides a text's translation
    ) -> None:
        self._new_pipeline, self._engine = new_pipeline, engine
        self._journal, self._depends_on = journal, depends_on
        # One run serves all batches, since it numbers the texts for their seeds and registers.
        self._batches: deque[Sequence[Item]] = deque()
        self._rows = new_pipeline().run(iter(self._batches.popleft, None))

    def translate(self, items: Sequence[Item]) -> Iterator[Translation]:
        # In a first run, a text that comes again is searched again, as its sample must differ.
        is_resumed = self._journal is not None and self._journal.is_resumed
        saved = [self.saved(item) if is_resumed else None for item in items]
        wanted = [item for item, row in zip(items, saved, strict=True) if row is None]
        self._batches.extend([wanted] if wanted else [])
        try:
            rows = map(self._keep, wanted, itertools.islice(self._rows, len(wanted)))
            yield from (row or next(rows) for row in saved)
        except JobError:
            self._rescue(wanted)
            raise

    def saved(self, item: Item) -> Translation | None:
        return None if self._journal is None else self._journal.get(self._key(item))

    def _keep(self, item: Item, row: Translation) -> Translation:
        row = replace(row, origin=self._engine.name)
        if self._journal is not None:
            self._journal.add(self._key(item), row)
        return row

    def _rescue(self, items: Sequence[Item]) -> None:
        """An engine that takes small batches remembers its answers, and soon fails for the rest."""
        if self._journal is not None and self._engine.max_batch:
            for item in items:
                with suppress(JobError):
                    self._keep(item, next(self._new_pipeline().run([[item]])))

    def _key(self, item: Item) -> str:
        text, context = item
        content = [self._engine.name, text, context.notes, self._depends_on(text)]
        return hashlib.blake2b(json.dumps(content).encode(), digest_size=16).hexdigest()
