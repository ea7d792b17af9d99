"""The states and scores of slow detectors, kept between runs. Pairs are stored as hashes."""

import functools
import hashlib
import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import platformdirs
import safetensors.numpy

from manyways.divergence.detectors.protocol import Assessment
from manyways.divergence.detectors.state import State
from manyways.divergence.settings import encoder_location
from manyways.formats.units import Texts
from manyways.text import words
from manyways.text.words import Span

log = logging.getLogger(__name__)

_KEPT = {"states": 4, "assessments": 20_000_000}  # rows; the oldest make room
_WORTH_KEEPING = 1.0  # seconds of fitting


class Cache:
    """A cache that cannot be used gives one warning, and the run goes on without it."""

    def __init__(self, enabled: bool, encoder: str | None = None) -> None:
        folder = os.environ.get("MANYWAYS_CACHE") or platformdirs.user_cache_dir("manyways")
        self._path = Path(folder, "detectors.sqlite") if enabled else None
        self._encoder = encoder and encoder_location(encoder)
        # An encoder in a folder may be retrained under the same name.
        files = sorted(Path(encoder).rglob("*.safetensors")) if encoder else []
        self._version = [version("manyways"), *(file.stat().st_mtime_ns for file in files)]

    def __reduce__(self) -> tuple[type["Cache"], tuple[bool, str | None]]:
        """A worker opens its own machine's cache."""
        return Cache, (self._path is not None, self._encoder)

    def state(self, recipe: object, fit: Callable[[], State]) -> State:
        key = self._key(recipe)
        if stored := self._get("states", [key]):
            return safetensors.numpy.load(stored[key])
        started, state = time.monotonic(), fit()
        if time.monotonic() - started > _WORTH_KEEPING:
            self._put("states", [(key, safetensors.numpy.save(state))])
        return state

    def assessments(
        self,
        detector: str,
        pairs: Sequence[Texts],
        assess: Callable[[Sequence[Texts]], list[Assessment]],
    ) -> list[Assessment]:
        keys = [self._key([detector, *pair]) for pair in pairs]
        known = self._get("assessments", keys)
        if new := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}:
            assessed = (json.dumps(one).encode() for one in assess(list(new.values())))
            fresh = dict(zip(new, assessed, strict=True))
            self._put("assessments", fresh.items())
            known |= fresh
        rows = (json.loads(known[key]) for key in keys)
        return [Assessment(*row).moved(_to_spans, _to_spans) for row in rows]

    def _key(self, content: object) -> bytes:
        spelt = json.dumps([_own_digest(), self._version, content]).encode()
        return hashlib.blake2b(spelt, digest_size=16).digest()

    def _get(self, table: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        query, found = f"select key, value from {table} where key = ?", dict[bytes, bytes]()
        self._use(table, lambda db: found.update(r for k in keys for r in db.execute(query, [k])))
        return found

    def _put(self, table: str, rows: Iterable[tuple[bytes, bytes]]) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.executemany(f"insert or replace into {table} values (?, ?)", rows)
            newest = f"(select max(rowid) from {table})"
            database.execute(f"delete from {table} where rowid <= {newest} - ?", [_KEPT[table]])

        self._use(table, write)

    def _use(self, table: str, action: Callable[[sqlite3.Connection], None]) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A fitted detector knows its corpus's words. SQLite gives its journal the same mode.
            self._path.touch(0o600)
            if self._path.stat().st_mode & 0o077:
                self._path.chmod(0o600)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute(f"create table if not exists {table} (key unique, value)")
                action(database)
        except (OSError, sqlite3.Error) as error:
            log.warning(
                f"Going on without the cache {self._path}: {error}. Delete it, or name another "
                "folder in MANYWAYS_CACHE."
            )
            self._path = None


@functools.cache
def _own_digest() -> str:
    """Tell one build's detectors from another's, by their code and weights."""
    hasher = hashlib.blake2b(Path(words.__file__).read_bytes(), digest_size=16)
    for path in sorted(Path(__file__).parent.rglob("*")):
        if path.suffix in (".py", ".json", ".tsv", ".safetensors"):
            hasher.update(path.read_bytes())
    return hasher.hexdigest()


def _to_spans(lists: Iterable[Sequence[int]]) -> tuple[Span, ...]:
    return tuple((start, end) for start, end in lists)
