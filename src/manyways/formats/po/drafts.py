"""Filling a gettext catalogue or template. What is filled becomes fuzzy."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from manyways.files import BOM, writing
from manyways.formats.job import EMPTY, FAILED, LOCKED, TRANSLATED, Job, Stated
from manyways.formats.po.catalogue import Catalogue
from manyways.formats.po.directives import syntax_of
from manyways.formats.po.entries import Entry, read_entries, read_rows, spell
from manyways.formats.po.header import PluralRule, declared_charset, read_header
from manyways.formats.po.marking import mark_fuzzy, replace_field
from manyways.formats.po.message import Message
from manyways.formats.po.plurals import Form, plural_sources
from manyways.formats.splicer import Splicer
from manyways.formats.store import Text
from manyways.formats.units import FUZZY, OBSOLETE

log = logging.getLogger(__name__)

_LOST = "No translation kept the format directives, so the message is left untranslated."


class _Unit(NamedTuple):
    entry: Entry
    left: str | None  # why it is not to be filled
    gaps: dict[str, Message]  # by keyword


def stated(path: Path) -> list[Stated]:
    return [Catalogue.read(path).stated]


def texts(job: Job) -> Iterator[Text]:
    for unit in _units(job, Catalogue.read(job.path)):
        for message in unit.gaps.values():
            yield from message.texts


def translated(job: Job, is_fuzzy: bool) -> Iterator[tuple[str, str]]:
    """Yield the messages that have a translation, each with its first."""
    for entry in read_entries(job.path, read_header(job.path).encoding):
        text = next(iter(entry.translations.values())).text
        if text and entry.is_fuzzy == is_fuzzy and not (entry.is_header or entry.is_obsolete):
            yield entry.fields["msgid"].text, text


def write(job: Job, out: Path) -> None:
    catalogue = Catalogue.read(job.path)
    encoding = _encoding_for(job, catalogue)
    language, old_rows = job.languages.target, read_rows(job.path, catalogue.header.encoding)
    first = next(old_rows, "").removeprefix(BOM)  # gettext cannot read the mark
    with writing(out, encoding) as stream:
        rows = Splicer(itertools.chain([first], old_rows), stream)
        if catalogue.header.entry is None:
            entries = read_entries(job.path, catalogue.header.encoding)
            catalogue.add_header(next(entries, None), language, encoding, rows)
        for unit in _units(job, catalogue):
            if unit.entry.is_header:  # each domain may have one
                catalogue.complete_header(unit.entry, language, encoding, rows)
                continue
            filled = {} if unit.left else _fill(job, unit, encoding, rows)
            job.filled += bool(filled)
            job.left.update([] if filled else [unit.left or FAILED])
            _respell(unit.entry, filled, encoding != catalogue.header.encoding, rows)
        rows.finish()


def _units(job: Job, catalogue: Catalogue) -> Iterator[_Unit]:
    rule = catalogue.plural_rule(job.languages.target)
    for entry in read_entries(job.path, catalogue.header.encoding):
        left = _why_left(entry)
        yield _Unit(entry, left, {} if left else _gaps(entry, rule))


def _why_left(entry: Entry) -> str | None:
    causes = {
        OBSOLETE: entry.is_obsolete,
        LOCKED: "read-only" in entry.flags,  # Weblate's flag
        FUZZY: entry.is_fuzzy and any(field.text for field in entry.translations.values()),
        TRANSLATED: all(field.text for field in entry.translations.values()),
        EMPTY: not entry.fields["msgid"].text,
    }
    return next((cause for cause, holds in causes.items() if holds), None)


def _gaps(entry: Entry, rule: PluralRule) -> dict[str, Message]:
    singular, syntax = entry.fields["msgid"].text, syntax_of(entry.flags)
    forms = {"msgstr": Form(singular)}
    if plural := entry.fields.get("msgid_plural"):
        sources = plural_sources(singular, plural.text, rule, syntax)
        forms = {f"msgstr[{number}]": form for number, form in enumerate(sources)}
    done = {keyword for keyword, field in entry.translations.items() if field.text}
    return {key: Message(form, syntax) for key, form in forms.items() if key not in done}


def _encoding_for(job: Job, catalogue: Catalogue) -> str:
    """Keep the file's character set if it can hold the translations."""
    encoding = catalogue.header.encoding
    entry = catalogue.header.entry
    is_declared = entry and declared_charset(entry.fields["msgstr"].text)
    if not is_declared or encoding.startswith(("utf-16", "utf-32")):  # gettext reads neither
        return "utf-8"
    try:
        for text in texts(job):
            job.translations[text].text.encode(encoding)
    except UnicodeEncodeError as error:
        lacking = error.object[error.start]
        log.info(f"{job.path} is in {encoding}, which has no {lacking}, so the output is UTF-8.")
        return "utf-8"
    return encoding


def _fill(job: Job, unit: _Unit, encoding: str, rows: Splicer) -> dict[str, str]:
    """Mark the entry, and return its new translations by keyword: all of them, or none."""
    line = unit.entry.fields["msgid"].line
    wordings = {key: message.wording(job.translations) for key, message in unit.gaps.items()}
    found = {keyword: wording for keyword, wording in wordings.items() if wording}
    if not found or len(found) < len(wordings):
        job.report(line, [_LOST] * bool(wordings))
        return {}
    warnings = [warning for wording in found.values() for warning in wording.warnings]
    alternatives = [text for wording in found.values() for text in wording.alternatives]
    notes = job.report(line, warnings, alternatives)
    mark_fuzzy(unit.entry, [n.encode(encoding, "replace").decode(encoding) for n in notes], rows)
    return {keyword: wording.text for keyword, wording in found.items()}


def _respell(entry: Entry, filled: dict[str, str], is_recoded: bool, rows: Splicer) -> None:
    """Write the new translations, in as many plural forms as the language has."""
    pending, prefix = dict(filled), "#~ " * entry.is_obsolete
    last = next(reversed(entry.fields))
    for keyword, field in entry.fields.items():
        if keyword in pending:
            replace_field(field, spell(keyword, pending.pop(keyword)), rows)
        elif filled and keyword in entry.translations and not field.text:
            replace_field(field, [], rows)
        elif is_recoded and field.spells_bytes:
            replace_field(field, [prefix + line for line in spell(keyword, field.text)], rows)
    if added := [line for keyword, text in pending.items() for line in spell(keyword, text)]:
        rows.insert(entry.fields[last].last_row + 1, added)
