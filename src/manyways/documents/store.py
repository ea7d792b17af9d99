"""A file's distinct texts and their translations, on disk so that memory stays bounded."""

import itertools
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple
from typing import Literal, NamedTuple

from manyways.progress import tracked
from manyways.translation.result import Alternative, Translation

Markup = Literal["auto", "xml", "html"]
Translate = Callable[[Iterable[str], Markup], Iterator[Translation]]


class Text(NamedTuple):
    text: str
    markup: Markup = "auto"


class Store:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # a private file, deleted on closing
        self._database.executescript(
            "CREATE TABLE wanted (text, markup, UNIQUE (text, markup));"
            "CREATE TABLE done (text, markup, translation, UNIQUE (text, markup));"
        )

    def fill(self, texts: Iterable[Text], translate: Translate, label: str) -> None:
        """Translate each distinct text once."""
        self._database.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?)", texts)
        (total,) = self._database.execute("SELECT count(*) FROM wanted").fetchone()
        for row in tracked(self._translated(translate), total, label):
            self._database.execute("INSERT INTO done VALUES (?, ?, ?)", row)

    def _translated(self, translate: Translate) -> Iterator[tuple[str, Markup, str]]:
        for (markup,) in self._database.execute("SELECT DISTINCT markup FROM wanted").fetchall():
            query = "SELECT text FROM wanted WHERE markup = ? ORDER BY rowid"
            keys, texts = itertools.tee(text for (text,) in self._database.execute(query, [markup]))
            for text, translation in zip(keys, translate(texts, markup), strict=True):
                yield text, markup, json.dumps(astuple(translation))

    def __getitem__(self, text: Text) -> Translation:
        query = "SELECT translation FROM done WHERE text = ? AND markup = ?"
        (stored,) = self._database.execute(query, text).fetchone()
        source, translated, score, alternatives, warnings = json.loads(stored)
        others = tuple(itertools.starmap(Alternative, alternatives))
        return Translation(source, translated, score, others, tuple(warnings))

    def close(self) -> None:
        self._database.close()
