"""Translating a file: collect the texts of its units, translate each once, and write the drafts."""

import contextlib
import itertools
import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from manyways.errors import InputError
from manyways.files import describe
from manyways.formats.protocol import Format, Reading, StatedLanguages
from manyways.formats.units import (
    OBSOLETE,
    OTHER_LANGUAGES,
    UNTRANSLATED,
    Draft,
    DraftError,
    Markup,
    SourceText,
    Texts,
    Unit,
)
from manyways.progress import tracked
from manyways.text.languages import Languages, Register, opposite
from manyways.translation.glossary import Glossary
from manyways.translation.register import register_of
from manyways.translation.result import Translation
from manyways.translation.settings import TranslateSettings
from manyways.translation.streams import chunks
from manyways.translation.translator import Translator, pipeline_for

log = logging.getLogger(__name__)

FAILED = "whose codes could not be kept"  # follows a count, as the states of units do
_REGISTER_SAMPLE = 10_000  # translations


@dataclass(frozen=True)
class TranslatedDocument:
    languages: str
    filled: int  # units: PO entries, XLIFF segments, or passages and attributes of HTML
    left: Mapping[str, int]  # units, by the cause
    warnings: tuple[str, ...]  # each begins with its place in the input


def implied_languages(stated: list[StatedLanguages]) -> Languages | None:
    """Return the first pair that a file names. gettext's sources are English by convention."""
    return next((Languages(source or "en", target) for source, target in stated if target), None)


def check_languages(path: Path, stated: list[StatedLanguages], languages: Languages) -> None:
    if stated and not any(each.fit(languages) for each in stated):
        raise InputError(
            f"{describe(path)} is to be translated {' and '.join(map(str, stated))}, "
            f"not {languages}. Give its languages with --langs, and a --model for them."
        )


def fill(
    kind: Format,
    path: Path,
    out: Path,
    translator: Translator,
    languages: Languages,
    settings: TranslateSettings,
    glossary: Glossary | None,
) -> TranslatedDocument:
    """Write `path` to `out` with a draft for each untranslated unit, all in one register."""
    reading = Reading(path, languages, markup=settings)
    # A private file that is deleted on closing, so that memory stays bounded.
    with contextlib.closing(sqlite3.connect("")) as database:
        store = _TranslationStore(database, translator, settings, glossary)
        chooses_register = settings.formality is None and settings.check_formality
        register = _register_in_file(kind, reading, translator) if chooses_register else None
        texts = _texts_to_translate(kind.units(reading), reading, settings)
        store.translate(texts, register, f"Translating {languages}")
        if chooses_register and not register:
            _keep_to_one_register(store, translator)

        drafts = _DraftStore(database)
        left, warnings = _draft_units(kind.units(reading), reading, store, drafts)
        kind.write_edits(reading, out, drafts)
        return TranslatedDocument(str(languages), len(drafts), dict(left), tuple(warnings))


def _register_in_file(kind: Format, reading: Reading, translator: Translator) -> Register | None:
    """Return the register of a file's finished translations, or else that of its drafts."""
    finished: list[Texts] = []
    unreviewed: list[Texts] = []
    for unit in kind.units(reading):
        sample = unreviewed if unit.needs_review else finished
        is_relevant = unit.target and unit.state not in (OBSOLETE, OTHER_LANGUAGES)
        if is_relevant and len(sample) < _REGISTER_SAMPLE:
            sample.append((unit.source, unit.target))
    if register := register_of(finished, translator.languages) or register_of(
        unreviewed, translator.languages
    ):
        log.info(f"{reading.name} is translated in the {register} register; keeping it.")
    return register


def _texts_to_translate(
    units: Iterable[Unit], reading: Reading, settings: TranslateSettings
) -> Iterator[SourceText]:
    for unit in units:
        if settings.alternatives and not unit.takes_notes:
            raise InputError(
                f"{reading.name} has no place for alternatives. Leave out --alternatives."
            )
        if unit.state == UNTRANSLATED:
            yield from unit.texts()


def _keep_to_one_register(store: "_TranslationStore", translator: Translator) -> None:
    """Translate again the texts that are not in the register of most."""
    pairs = ((source.text, text) for source, text in store.items())
    register = register_of(pairs, translator.languages)
    if register:
        others = (
            source
            for source, text in store.items()
            if register_of([(source.text, text)], translator.languages) == opposite(register)
        )
        store.translate(others, register, f"Keeping to the {register} register")


def _draft_units(
    units: Iterable[Unit], reading: Reading, store: "_TranslationStore", drafts: "_DraftStore"
) -> tuple[Counter[str], list[str]]:
    """Add a draft for each unit that can have one. Count the others, and list the warnings."""
    left, reported = Counter[str](), []
    for unit in units:
        if unit.state != UNTRANSLATED:
            left[unit.state] += 1
            continue
        try:
            draft = unit.draft(store.look_up)
        except DraftError as error:
            left[FAILED] += 1
            warnings = error.args
        else:
            drafts.add(unit.id, replace(draft, notes=_notes(draft)))
            warnings = draft.warnings
        for warning in dict.fromkeys(warnings):
            reported.append(f"{reading.name}:{unit.place}: {warning}")
            log.warning(reported[-1])
    return left, reported


def _notes(draft: Draft) -> tuple[str, ...]:
    notes = [*draft.warnings, *(f"Alternative: {text}" for text in draft.alternatives)]
    return tuple(f"manyways: {note}" for note in dict.fromkeys(notes))


class _TranslationStore:
    """A file's distinct texts and their translations."""

    def __init__(
        self,
        database: sqlite3.Connection,
        translator: Translator,
        settings: TranslateSettings,
        glossary: Glossary | None,
    ) -> None:
        self._database, self._translator = database, translator
        self._settings, self._glossary = settings, glossary
        self._translate_all([], "auto", None)  # refuses what the model cannot do, even with no text
        database.executescript(
            "CREATE TABLE wanted (text, markup, UNIQUE (text, markup));"
            "CREATE TABLE done (text, markup, translation, UNIQUE (text, markup));"
        )

    def translate(self, texts: Iterable[SourceText], prefer: Register | None, label: str) -> None:
        """Translate each distinct text once, in place of any translation that it has."""
        self._database.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?)", (t[:2] for t in texts))
        (total,) = self._database.execute("SELECT count(*) FROM wanted").fetchone()
        for row in tracked(self._translate_wanted(prefer), total, label):
            self._database.execute("INSERT OR REPLACE INTO done VALUES (?, ?, ?)", row)
        self._database.execute("DELETE FROM wanted")

    def look_up(self, text: SourceText) -> Draft:
        query = "SELECT translation FROM done WHERE text = ? AND markup = ?"
        return _from_json(*self._database.execute(query, text[:2]).fetchone())

    def items(self) -> Iterator[tuple[SourceText, str]]:
        for text, markup, stored in self._database.execute("SELECT * FROM done"):
            yield SourceText(text, markup), _from_json(stored).text

    def _translate_wanted(self, prefer: Register | None) -> Iterator[tuple[str, Markup, str]]:
        for (markup,) in self._database.execute("SELECT DISTINCT markup FROM wanted").fetchall():
            query = "SELECT text FROM wanted WHERE markup = ? ORDER BY rowid"
            keys, texts = itertools.tee(text for (text,) in self._database.execute(query, [markup]))
            for text, row in zip(keys, self._translate_all(texts, markup, prefer), strict=True):
                alternatives = tuple(other.text for other in row.alternatives)
                yield text, markup, _to_json(Draft(row.text, row.warnings, alternatives))

    def _translate_all(
        self, texts: Iterable[str], markup: Markup, prefer: Register | None
    ) -> Iterator[Translation]:
        settings = self._settings.flat() | {"markup": markup}
        if markup == "xml":  # adjacent <g> tags do not split a sentence
            settings["non_splitting_tags"] = ("g",)
        chosen = TranslateSettings.parse(settings)
        pipeline = pipeline_for(self._translator, chosen, self._glossary, prefer)
        return pipeline.run(chunks(texts, live=False))


class _DraftStore(Mapping[str, Draft]):
    """The draft of each unit, by its id."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE drafts (id PRIMARY KEY, draft)")

    def add(self, unit_id: str, draft: Draft) -> None:
        self._database.execute("INSERT INTO drafts VALUES (?, ?)", (unit_id, _to_json(draft)))

    def __getitem__(self, unit_id: str) -> Draft:
        row = self._database.execute("SELECT draft FROM drafts WHERE id = ?", [unit_id]).fetchone()
        if row is None:
            raise KeyError(unit_id)
        return _from_json(*row)

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._database.execute("SELECT id FROM drafts ORDER BY rowid"))

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM drafts").fetchone()[0])


def _to_json(draft: Draft) -> str:
    return json.dumps(astuple(draft))


def _from_json(stored: str) -> Draft:
    text, warnings, alternatives, forms, notes, *_ = json.loads(stored)
    return Draft(text, tuple(warnings), tuple(alternatives), forms, tuple(notes))
