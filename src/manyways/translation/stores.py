"""A file's texts, translations and drafts, kept in SQLite while it is filled."""

import itertools
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from pydantic import TypeAdapter

from manyways.engines.protocol import Context
from manyways.errors import JobError
from manyways.formats.units import Draft, Markup, SourceText, Texts
from manyways.progress import tracked
from manyways.text.languages import Register
from manyways.translation.glossary import Glossary
from manyways.translation.memory import Matches
from manyways.translation.result import Translation
from manyways.translation.resume import ROW, ResumablePipeline
from manyways.translation.settings import TranslateSettings
from manyways.translation.streams import chunks
from manyways.translation.translator import Translator, resumable_pipeline

_CONTEXT, _MATCHES, _DRAFT = TypeAdapter(Context), TypeAdapter(Matches), TypeAdapter(Draft)
# `uses` has each unit's texts. `texts` has those for the model, each once.
_SCHEMA = """
CREATE TABLE uses (unit, source, matches, text_id, PRIMARY KEY (unit, source));
CREATE TABLE texts (
    id INTEGER PRIMARY KEY, text, markup, notes, context, translation, is_wanted DEFAULT 1,
    UNIQUE (text, markup, notes)
);
"""


class TranslationStore:
    """Translates each distinct text once, or once for each key or note if the model reads those."""

    def __init__(
        self,
        database: sqlite3.Connection,
        translator: Translator,
        settings: TranslateSettings,
        glossary: Glossary | None,
    ) -> None:
        self._run, self._translator, self._engine = database.execute, translator, translator._engine
        self._settings, self._glossary = settings, glossary
        self._pipeline("auto", None)  # refuses what the model cannot do, even with no text
        database.executescript(_SCHEMA)

    def collect(self, uses: Iterable[tuple[str, SourceText, Context, Matches]]) -> None:
        """Take the texts of all the units, in place of any earlier ones."""
        self._run("DELETE FROM uses")
        self._run("DELETE FROM texts")
        for unit, source, known, matches in uses:
            text_id = None if matches.reused else self._add(source, known)
            row = unit, json.dumps(source), _MATCHES.dump_json(matches), text_id
            self._run("INSERT INTO uses VALUES (?, ?, ?, ?)", row)

    def _add(self, source: SourceText, known: Context) -> int:
        context = known if self._engine.capabilities.context else Context()
        key = source.text, source.markup, json.dumps(context.notes)
        query = "INSERT OR IGNORE INTO texts (text, markup, notes, context) VALUES (?, ?, ?, ?)"
        self._run(query, (*key, _CONTEXT.dump_json(context)))
        query = "SELECT id FROM texts WHERE text = ? AND markup = ? AND notes = ?"
        return int(self._run(query, key).fetchone()[0])

    def translate(
        self, prefer: Register | None, label: str, again: Callable[[Texts], bool] | None = None
    ) -> None:
        """Translate the texts that are new, and those that are wanted `again`."""
        if again:
            for number in [number for number, pair in self._pairs() if again(pair)]:
                self._run("UPDATE texts SET is_wanted = 1 WHERE id = ?", [number])
        (total,) = self._run("SELECT count(*) FROM texts WHERE is_wanted").fetchone()
        for number, row in tracked(self._translate_wanted(prefer), total, label):
            query = "UPDATE texts SET translation = ?, is_wanted = 0 WHERE id = ?"
            self._run(query, (ROW.dump_json(row), number))

    def _translate_wanted(self, prefer: Register | None) -> Iterator[tuple[int, Translation]]:
        for (markup,) in self._run("SELECT DISTINCT markup FROM texts").fetchall():
            pipeline = self._pipeline(markup, prefer)
            query = "SELECT id, text, context FROM texts WHERE is_wanted AND markup = ? ORDER BY id"
            rows, ahead = itertools.tee(self._run(query, [markup]))
            texts = (text for _, text, _ in ahead)
            for batch in chunks(texts, live=False, most=self._engine.max_batch):
                items = {
                    number: (text, _CONTEXT.validate_json(context))
                    for number, text, context in itertools.islice(rows, len(batch))
                }
                try:
                    yield from zip(items, pipeline.translate(list(items.values())), strict=True)
                except JobError:
                    saved = ((number, pipeline.saved(item)) for number, item in items.items())
                    yield from ((number, row) for number, row in saved if row)
                    raise

    def _pipeline(self, markup: Markup, prefer: Register | None) -> ResumablePipeline:
        changes: dict[str, object] = {"markup": markup}
        if markup == "xml":  # adjacent <g> tags do not split a sentence
            changes["non_splitting_tags"] = ("g",)
        settings = self._settings.model_copy(update=changes)
        return resumable_pipeline(self._translator, settings, self._glossary, prefer)

    def look_up(self, unit: str, source: SourceText) -> Translation:
        query = (
            "SELECT matches, translation FROM uses LEFT JOIN texts ON text_id = id "
            "WHERE unit = ? AND source = ?"
        )
        matches, translation = self._run(query, (unit, json.dumps(source))).fetchone()
        reused, suggestions, _ = _MATCHES.validate_json(matches)
        return replace(reused or ROW.validate_json(translation), suggestions=suggestions)

    def is_finished(self, unit: str) -> bool:
        query = (
            "SELECT 1 FROM uses JOIN texts ON text_id = id WHERE unit = ? AND translation IS NULL"
        )
        return self._run(query, [unit]).fetchone() is None

    def reused(self) -> Iterator[Texts]:
        for (stored,) in self._run("SELECT matches FROM uses WHERE text_id IS NULL"):
            if row := _MATCHES.validate_json(stored).reused:
                yield row.source, row.text

    def translated(self) -> Iterator[Texts]:
        return (pair for _, pair in self._pairs())

    def _pairs(self) -> Iterator[tuple[int, Texts]]:
        for number, text, stored in self._run("SELECT id, text, translation FROM texts"):
            yield number, (text, ROW.validate_json(stored).text)


class DraftStore(Mapping[str, Draft]):
    """The draft of each unit, by its id."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run("CREATE TABLE drafts (id PRIMARY KEY, draft)")

    def add(self, unit_id: str, draft: Draft) -> None:
        self._run("INSERT INTO drafts VALUES (?, ?)", (unit_id, _DRAFT.dump_json(draft)))

    def __getitem__(self, unit_id: str) -> Draft:
        row = self._run("SELECT draft FROM drafts WHERE id = ?", [unit_id]).fetchone()
        if row is None:
            raise KeyError(unit_id)
        return _DRAFT.validate_json(row[0])

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._run("SELECT id FROM drafts ORDER BY rowid"))

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM drafts").fetchone()[0])
