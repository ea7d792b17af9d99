"""Translating a file: fill its units from the memory or else the model, and write the drafts."""

import contextlib
import itertools
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from manyways.engines.protocol import Context
from manyways.errors import InputError, JobError
from manyways.files import describe
from manyways.formats import po
from manyways.formats.protocol import Format, PairFormat, Reading, StatedLanguages
from manyways.formats.registry import is_string_file
from manyways.formats.units import (
    OBSOLETE,
    OTHER_LANGUAGES,
    UNTRANSLATED,
    Draft,
    DraftError,
    Pair,
    SourceText,
    Texts,
    Unit,
)
from manyways.text.languages import Languages, Register, base_language, opposite
from manyways.text.prose import blank_markup
from manyways.translation.glossary import Glossary
from manyways.translation.memory import Lookup, Matches, Memory, Query
from manyways.translation.register import register_of
from manyways.translation.result import MEMORY, Translation, tally
from manyways.translation.settings import TranslateSettings
from manyways.translation.stores import DraftStore, TranslationStore
from manyways.translation.translator import Translator, resuming

log = logging.getLogger(__name__)

FAILED = "whose codes could not be kept"  # follows a count, as the states of units do
_NOTE = "manyways: "
_REGISTER_SAMPLE = 10_000  # translations
_NEIGHBOUR_CHARACTERS = 300
_OF_OTHER_FILES = (OBSOLETE, OTHER_LANGUAGES)


@dataclass(frozen=True)
class TranslatedDocument:
    languages: str
    filled: int  # units: entries, segments, keys, paragraphs and the like
    left: Mapping[str, int]  # units, by the cause
    warnings: tuple[str, ...]  # each begins with its place in the input
    from_memory: int = 0  # of the filled units
    warned: int = 0  # of the filled units

    def summary(self) -> list[str]:
        counts = tally(self.filled, self.from_memory, self.warned)
        left = ", ".join(f"{count:,} {cause}" for cause, count in self.left.items())
        return [f"Units translated ({self.languages}): {counts}.", *[f"Left: {left}."] * bool(left)]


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
    memory: Memory,
) -> TranslatedDocument:
    """Write `path` to `out` with a draft for each untranslated unit, all in one register."""
    reading = Reading(path, languages, markup=settings)
    finished, unreviewed = _translations_in(kind.units(reading))
    if finished:
        memory = memory.after(_reviewed_pairs(kind, reading))
    register, chooses_register = None, settings.formality is None and settings.check_formality
    if chooses_register:
        register = register_of(finished, languages) or register_of(unreviewed, languages)
        if register:
            name = describe(out) if is_string_file(path) else reading.name
            log.info(f"{name} is translated in the {register} register; keeping it.")

    # A private file that is deleted on closing, so that memory stays bounded.
    with contextlib.closing(sqlite3.connect("")) as database, resuming(translator, out) as resumed:
        store = TranslationStore(database, resumed, settings, glossary)

        def collect(wanted: Register | None) -> None:
            lookup = Lookup(memory, languages, settings.min_match, wanted, glossary)
            units = _untranslated(kind.units(reading), reading, settings)
            store.collect(_with_matches(units, lookup, has_msgctxt=kind is po))

        collect(settings.formality or register)
        if chooses_register and not register:
            register = register_of(store.reused(), languages)
            if register and any(_is_not_in(register, one, languages) for one in store.reused()):
                collect(register)
        try:
            store.translate(register, f"Translating {languages}")
            if chooses_register and not register:
                _keep_to_one_register(store, languages)
        except JobError:
            # Half a page is of no use, and earlier work at `out` is worth more than half a file.
            if is_string_file(path) or (isinstance(kind, PairFormat) and not out.is_file()):
                _write(kind, reading, out, store, DraftStore(database), is_partial=True)
            raise
        return _write(kind, reading, out, store, DraftStore(database))


def _translations_in(units: Iterable[Unit]) -> tuple[list[Texts], list[Texts]]:
    """Return samples of a file's finished translations, and of its drafts."""
    finished: list[Texts] = []
    unreviewed: list[Texts] = []
    for unit in units:
        sample = unreviewed if unit.needs_review else finished
        is_relevant = unit.target and unit.state not in _OF_OTHER_FILES
        if is_relevant and len(sample) < _REGISTER_SAMPLE:
            sample.append((unit.source, unit.target))
    return finished, unreviewed


def _reviewed_pairs(kind: Format, reading: Reading) -> Iterator[Pair]:
    """A format's own pairs know their codes and plural forms, which its units do not."""
    languages = reading.required_languages()
    if isinstance(kind, PairFormat):
        for pair in kind.read(Reading(reading.path, Languages(*map(base_language, languages)))):
            stated = StatedLanguages(*pair.languages or languages)
            if not pair.check_only and stated.fit(languages):
                yield pair
        return
    for unit in kind.units(reading):
        if unit.target and not unit.needs_review and unit.state not in _OF_OTHER_FILES:
            yield Pair(unit.id, unit.source, unit.target, context=unit.context)


def _untranslated(
    units: Iterable[Unit], reading: Reading, settings: TranslateSettings
) -> Iterator[tuple[Unit, Context]]:
    """Yield each unit to fill, with what the file says about it."""
    before = ""
    present = (unit for unit in units if unit.state not in _OF_OTHER_FILES)
    for unit, following in itertools.pairwise(itertools.chain(present, [None])):
        assert unit
        if settings.alternatives and not unit.takes_notes:
            raise InputError(
                f"{reading.name} has no place for alternatives. Leave out --alternatives."
            )
        if unit.state == UNTRANSLATED:
            notes = (note for note in (*unit.context, *unit.notes) if not note.startswith(_NOTE))
            after = following.source[:_NEIGHBOUR_CHARACTERS] if following else ""
            neighbours = (" ".join(blank_markup(text).split()) for text in (before, after))
            yield unit, Context(tuple(notes), next(neighbours), next(neighbours))
        before = unit.source[-_NEIGHBOUR_CHARACTERS:]


def _with_matches(
    units: Iterable[tuple[Unit, Context]], lookup: Lookup, *, has_msgctxt: bool
) -> Iterator[tuple[str, SourceText, Context, Matches]]:
    """Yield the texts that each unit needs, and what the memory has for them."""
    for unit, context in units:
        is_ambiguous = has_msgctxt and bool(unit.context)
        found = {
            text: lookup.find(
                Query(
                    text.text, text.markup, unit.context, is_ambiguous, text.quantity, unit.source
                )
            )
            for text in unit.texts()
        }
        if any(matches.reused for matches in found.values()):
            found = _usable(unit, found)
        for text, matches in found.items():
            yield unit.id, text, context._replace(examples=matches.examples), matches


def _usable(unit: Unit, found: dict[SourceText, Matches]) -> dict[SourceText, Matches]:
    """Try the unit with what is reused. Its format may refuse that, or need nothing more."""
    asked: dict[SourceText, Matches] = {}

    def reused_or_copied(text: SourceText) -> Draft:
        asked[text] = found[text]
        return Draft((found[text].reused or text).text)

    try:
        unit.draft(reused_or_copied)
    except DraftError:
        return {text: matches._replace(reused=None) for text, matches in found.items()}
    return asked if all(matches.reused for matches in asked.values()) else found


def _is_not_in(register: Register, pair: Texts, languages: Languages) -> bool:
    return register_of([pair], languages) == opposite(register)


def _keep_to_one_register(store: TranslationStore, languages: Languages) -> None:
    """Translate again the texts that are not in the register of most."""
    if register := register_of(store.translated(), languages):
        label = f"Keeping to the {register} register"
        store.translate(register, label, again=lambda pair: _is_not_in(register, pair, languages))


def _write(
    kind: Format,
    reading: Reading,
    out: Path,
    store: TranslationStore,
    drafts: DraftStore,
    *,
    is_partial: bool = False,
) -> TranslatedDocument:
    """Give a draft to each unit that can have one. Count the others, and list the warnings."""
    left, reported, from_memory, warned = Counter[str](), [], 0, 0
    for unit in kind.units(reading):
        if unit.state != UNTRANSLATED or (is_partial and not store.is_finished(unit.id)):
            left[unit.state] += 1
            continue
        try:
            draft, suggestions = _draft(unit, store)
        except DraftError as error:
            left[FAILED] += 1
            warnings = error.args
        else:
            drafts.add(unit.id, draft)
            warnings = draft.warnings
            from_memory += draft.match is not None
            warned += bool(warnings)
            if suggestions and not unit.takes_notes:
                log.info(f"{reading.name}:{unit.place}: {suggestions[0]}")
        for warning in dict.fromkeys(warnings):
            reported.append(f"{reading.name}:{unit.place}: {warning}")
            log.warning(reported[-1])
    if len(drafts) or not is_partial:
        kind.write_edits(reading, out, drafts)
    languages = str(reading.languages)
    return TranslatedDocument(
        languages, len(drafts), dict(left), tuple(reported), from_memory, warned
    )


def _draft(unit: Unit, store: TranslationStore) -> tuple[Draft, list[str]]:
    """Return a unit's draft with its notes, and the memory's suggestions."""
    rows: list[Translation] = []

    def look_up(text: SourceText) -> Draft:
        rows.append(row := store.look_up(unit.id, text))
        return Draft(row.text, row.warnings, tuple(other.text for other in row.alternatives))

    draft = unit.draft(look_up)
    # Of a plural's forms, only one has the unit's own source to match exactly.
    is_reused = rows and all(row.origin == MEMORY for row in rows)
    match = max(row.match or 0 for row in rows) if is_reused else None
    suggestions = [str(one) for row in rows for one in row.suggestions]
    notes = [f"From the memory ({match}%)."] if match else []
    notes += [*draft.warnings, *(f"Alternative: {text}" for text in draft.alternatives)]
    marked = tuple(_NOTE + note for note in dict.fromkeys([*notes, *suggestions]))
    return replace(draft, notes=marked, match=match), suggestions
