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
        self._translate_wanted(translate, label)

    def revise(
        self, is_wrong: Callable[[Translation], bool], translate: Translate, label: str
    ) -> None:
        """Translate again the texts whose translation `is_wrong`."""
        wrong = (text for text, translation in self._items() if is_wrong(translation))
        self._database.executemany("INSERT INTO wanted VALUES (?, ?)", wrong)
        self._translate_wanted(translate, label)

    def _translate_wanted(self, translate: Translate, label: str) -> None:
        (total,) = self._database.execute("SELECT count(*) FROM wanted").fetchone()
        for row in tracked(self._translated(translate), total, label):
            self._database.execute("INSERT OR REPLACE INTO done VALUES (?, ?, ?)", row)
        self._database.execute("DELETE FROM wanted")

    def _translated(self, translate: Translate) -> Iterator[tuple[str, Markup, str]]:
        for (markup,) in self._database.execute("SELECT DISTINCT markup FROM wanted").fetchall():
            query = "SELECT text FROM wanted WHERE markup = ? ORDER BY rowid"
            keys, texts = itertools.tee(text for (text,) in self._database.execute(query, [markup]))
            for text, translation in zip(keys, translate(texts, markup), strict=True):
                yield text, markup, json.dumps(astuple(translation))

    def __getitem__(self, text: Text) -> Translation:
        query = "SELECT translation FROM done WHERE text = ? AND markup = ?"
        (stored,) = self._database.execute(query, text).fetchone()
        return _loaded(stored)

    def __iter__(self) -> Iterator[Translation]:
        return (translation for _, translation in self._items())

    def _items(self) -> Iterator[tuple[Text, Translation]]:
        for text, markup, stored in self._database.execute("SELECT * FROM done"):
            yield Text(text, markup), _loaded(stored)

    def close(self) -> None:
        self._database.close()


def _loaded(stored: str) -> Translation:
    source, translated, score, alternatives, warnings = json.loads(stored)
    others = tuple(itertools.starmap(Alternative, alternatives))
    return Translation(source, translated, score, others, tuple(warnings))
