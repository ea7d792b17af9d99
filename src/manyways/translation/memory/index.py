"""A memory's pairs in SQLite, found by their words. A large memory's index is kept between runs.

Texts that differ only in what is not words share a key, which finds exact matches and those that
need a substitution. For near matches, each stem has the sorted numbers of the units that hold it.
"""

import hashlib
import html
import json
import logging
import os
import sqlite3
import threading
import time
import unicodedata
import weakref
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import regex

from manyways.atomic import remove_partial_files, replace_bytes, replacing
from manyways.files import describe, encoding_of
from manyways.formats.units import Code, Pair
from manyways.stored import digest_of
from manyways.text.languages import Languages
from manyways.text.prose import without_accelerator
from manyways.text.syntax import find_markup
from manyways.text.words import stems
from manyways.translation.memory.substitution import parts_of, wording

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_CHARACTERS = 10_000  # of a text that is stored or looked up

_WORTH_KEEPING = 200_000  # bytes of a memory's files
_UNUSED_DAYS = 30  # after which an index is deleted, since it holds the user's text
_ROWS = 20  # of one key, the latest
_POSTINGS = 400_000  # read for one text, those of its rarest stems first
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
# The fields of a pair that a lookup or the rules need, beside its texts.
_DETAILS = {
    "source_codes": (),
    "target_codes": (),
    "context": (),
    "is_plural_form": False,
    "plural_counts": (),
    "formats": None,
    "protected": (),
}
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE units (id INTEGER PRIMARY KEY, key, wording, context, source, target, details);
CREATE TABLE postings (stem TEXT PRIMARY KEY, units);
CREATE TABLE lengths (stems);
"""


class Index:
    """Any number of threads may look texts up."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._lock = database, threading.Lock()
        weakref.finalize(self, database.close)
        (lengths,) = database.execute("SELECT stems FROM lengths").fetchone()
        self._lengths = np.frombuffer(lengths, np.uint16)  # the distinct stems of each unit

    @classmethod
    def temporary(cls, pairs: Iterable[Pair]) -> "Index":
        database = sqlite3.connect("", check_same_thread=False)  # a private file, gone on closing
        _build(database, pairs)
        return cls(database)

    def same_words(self, text: str, context: Sequence[str]) -> list[Pair]:
        """Return pairs whose source has the words of `text`, which is without its markup."""
        keys = [_hash(" ".join(_words(text))), _hash(" ".join(text.split())), _hash(*context)]
        rows: dict[int, Any] = {}
        # One key may have any number of units, among which the closest must not be missed.
        for count in (3, 2, 1):
            columns = ("key", "wording", "context")
            test = " AND ".join(f"{column} = ?" for column in columns[:count])
            order = ", ".join(f"{column} DESC" for column in (*columns[count:], "id"))
            query = f"SELECT id, source, target, details FROM units WHERE {test} ORDER BY {order}"
            rows |= {row[0]: row for row in self._fetch(f"{query} LIMIT {_ROWS}", keys[:count])}
        return [_pair(*rows[number]) for number in sorted(rows, reverse=True)]

    def similar(self, text: str, count: int) -> list[Pair]:
        """Return up to `count` pairs that share the most stems with `text`, one for each key."""
        wanted = _stems(_words(text))
        query = "SELECT length(units), stem FROM postings WHERE stem = ?"
        sizes = sorted(row for stem in wanted for row in self._fetch(query, [stem]))
        shared, total, read = np.zeros(len(self._lengths), np.uint16), 0, 0
        for size, stem in sizes:
            if (total := total + size // 4) > _POSTINGS and read:
                break
            ((units,),) = self._fetch("SELECT units FROM postings WHERE stem = ?", [stem])
            shared[np.frombuffer(units, np.uint32)] += 1
            read += 1
        # The stems that were not read are common, so a unit gets the benefit of the doubt.
        unread = len(sizes) - read
        found = np.flatnonzero(shared >= max(len(wanted) // 2 - unread, read // 2, 1))
        lengths = self._lengths[found]
        likeness = np.minimum(shared[found] + unread, lengths) / np.maximum(lengths, len(wanted))
        if len(found) > count:
            found = found[np.argpartition(-likeness, count)[:count]]
        query = "SELECT id, source, target, details FROM units WHERE id = ?"
        return [_pair(*row) for number in found.tolist() for row in self._fetch(query, [number])]

    def _fetch(self, query: str, values: Sequence[object]) -> list[tuple[Any, ...]]:
        with self._lock:
            return self._database.execute(query, values).fetchall()


def source_wording(pair: Pair) -> str:
    if pair.source_codes or find_markup(pair.source):
        return wording(parts_of(pair.source, codes=pair.source_codes))
    return pair.source


def _words(text: str) -> list[str]:
    plain = without_accelerator(html.unescape(text))
    return _LETTERS.findall(unicodedata.normalize("NFC", plain).casefold())


def _stems(words: list[str]) -> set[str]:
    return set(stems(" ".join(words)))


def _hash(*texts: str) -> int:
    digest = hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=6).digest()
    return int.from_bytes(digest, signed=True)


def _build(database: sqlite3.Connection, pairs: Iterable[Pair]) -> None:
    postings: dict[str, array[int]] = defaultdict(lambda: array("I"))
    lengths, keys = array("H"), set[int]()

    def rows() -> Iterable[tuple[object, ...]]:
        for pair in pairs:
            if len(pair.source) > MAX_CHARACTERS or not pair.target.strip():
                continue
            if not (words := _words(text := source_wording(pair))):
                continue
            key, number = _hash(" ".join(words)), len(lengths)
            held = () if key in keys else _stems(words)
            keys.add(key)
            lengths.append(len(held))
            for stem in held:
                postings[stem].append(number)
            hashes = key, _hash(" ".join(text.split())), _hash(*pair.context)
            yield number, *hashes, pair.source, pair.target, _details(pair)

    database.executescript(_SCHEMA)
    database.executemany("INSERT INTO units VALUES (?, ?, ?, ?, ?, ?, ?)", rows())
    database.execute("CREATE INDEX by_key ON units (key, wording, context)")
    packed = ((stem, postings[stem].tobytes()) for stem in sorted(postings))
    database.executemany("INSERT INTO postings VALUES (?, ?)", packed)
    database.execute("INSERT INTO lengths VALUES (?)", [lengths.tobytes()])
    database.commit()


def _details(pair: Pair) -> str | None:
    found = {name: one for name, usual in _DETAILS.items() if (one := getattr(pair, name)) != usual}
    return json.dumps(found) if found else None


def _pair(number: int, source: str, target: str, details: str | None) -> Pair:
    fields = json.loads(details) if details else {}
    for name, value in fields.items():
        if isinstance(value, list):
            fields[name] = tuple(Code(*one) if isinstance(one, list) else one for one in value)
    return Pair(str(number), source, target, **fields)


def cached_index(
    name: Path, files: Sequence[Path], languages: Languages, read: Callable[[], Iterable[Pair]]
) -> Index:
    """Open the index of the memory in `files`, and build it unless a sound one is kept."""
    if not all(map(Path.is_file, files)) or sum(f.stat().st_size for f in files) < _WORTH_KEEPING:
        return Index.temporary(read())
    from filelock import FileLock  # slow to load

    cache = os.environ.get("MANYWAYS_CACHE") or platformdirs.user_cache_dir("manyways")
    place = Path(cache, "memories", f"{_hash(os.path.realpath(name), *languages) % 2**48:012x}")
    recipe = {
        "format_version": FORMAT_VERSION,
        "manyways": version("manyways"),
        "files": [[digest_of(file), encoding_of(file)] for file in files],
    }
    try:
        for folder in (Path(cache), place.parent, place):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(place / "lock"):
            if not _is_sound(place, recipe):
                log.info(f"Indexing {describe(name)}, which is done once.")
                _store(place, recipe, read())
            (place / "index.json").touch()
            _delete_unused(place.parent)
            address = f"{(place / 'index.sqlite').absolute().as_uri()}?immutable=1"
            return Index(sqlite3.connect(address, uri=True, check_same_thread=False))
    except (OSError, sqlite3.Error) as error:
        log.warning(
            f"The index of {describe(name)} cannot be kept in {place.parent}: {error}. "
            "Name another folder in MANYWAYS_CACHE."
        )
        return Index.temporary(read())


def _is_sound(place: Path, recipe: dict[str, object]) -> bool:
    with suppress(OSError, ValueError):
        stored = json.loads((place / "index.json").read_bytes())
        return bool(stored == recipe | {"digest": digest_of(place / "index.sqlite")})
    return False


def _store(place: Path, recipe: dict[str, object], pairs: Iterable[Pair]) -> None:
    remove_partial_files(place)
    with replacing(place / "index.sqlite") as path, closing(sqlite3.connect(path)) as database:
        path.chmod(0o600)
        _build(database, pairs)
    manifest = recipe | {"digest": digest_of(place / "index.sqlite")}
    replace_bytes(place / "index.json", json.dumps(manifest).encode())


def _delete_unused(folder: Path) -> None:
    for manifest in folder.glob("*/index.json"):
        with suppress(OSError):
            if time.time() - manifest.stat().st_mtime > _UNUSED_DAYS * 24 * 3600:
                manifest.with_suffix(".sqlite").unlink(missing_ok=True)
                manifest.unlink()
