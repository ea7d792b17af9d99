"""gettext catalogues. Each translated message, or plural form of one, is a pair."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from manyways.files import spooled, writing
from manyways.formats.po.entries import Entry, read_entries, spell
from manyways.formats.po.header import Header, PluralRule, read_header
from manyways.formats.po.marking import editing, mark_fuzzy, replace_field
from manyways.formats.splicer import Splicer
from manyways.formats.units import (
    FUZZY,
    OBSOLETE,
    UNTRANSLATED,
    Decide,
    Direction,
    Pair,
    Reading,
    Trim,
    supersedes,
)
from manyways.text.languages import Languages

log = logging.getLogger(__name__)


def named_languages(path: Path) -> Languages | None:
    header = read_header(path)
    return Languages(header.source or "en", header.target) if header.target else None


def _direction(header: Header, reading: Reading) -> Direction:
    if direction := Direction.of(reading.languages, header.source, header.target):
        return direction
    raise reading.wrong_languages(list(filter(None, (header.source, header.target))))


def read(reading: Reading) -> Iterator[Pair]:
    with spooled(reading.path) as path:  # the header says how to decode itself
        header = read_header(path)
        direction = _direction(header, reading)
        if direction is Direction.BACKWARD and header.source is None:
            log.warning(
                f"{reading.name} says Language: {header.target}, so msgstr is read as the source. "
                "If that is wrong, correct its header."
            )
        for number, entry in enumerate(read_entries(path, header.encoding)):
            for _, pair in _pairs(entry, number, header, reading):
                yield direction.orient(pair)


def _pairs(
    entry: Entry, number: int, header: Header, reading: Reading
) -> Iterator[tuple[str, Pair]]:
    """Yield each pair with the keyword of its translation."""
    if entry.is_header:
        return
    message, plural = entry.fields["msgid"], entry.fields.get("msgid_plural")
    translations = entry.translations
    for keyword, translation in translations.items():
        if entry.is_obsolete:
            reading.skipped[OBSOLETE] += 1
        elif not translation.text:
            reading.skipped[UNTRANSLATED] += 1
        else:
            # A language's only form serves every count, so it is worded like the plural.
            is_singular = keyword == header.singular and len(translations) > 1
            source = message if plural is None or is_singular else plural
            name = f"{message.row}{keyword.removeprefix('msgstr')}"
            pair = Pair(
                name,
                source.text,
                translation.text,
                line=message.line,
                is_plural_form=bool(plural),
                plural_counts=_counts_by_form(header.plural_rule).get(keyword, ()),
                check_only=FUZZY if entry.is_fuzzy else None,
                unit_number=number,
            )
            yield keyword, pair


@lru_cache(maxsize=1)
def _counts_by_form(rule: PluralRule | None) -> dict[str, tuple[int, ...]]:
    """Map the keyword of each plural form to the counts that it serves."""
    if rule is None:
        return {}
    return {
        f"msgstr[{form}]": tuple(count for count in range(201) if rule.form_of(count) == form)
        for form in range(rule.forms)
    }


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    header = read_header(reading.path)
    direction = _direction(header, reading)
    with editing(reading.path, out, header.encoding) as rows:
        for number, entry in enumerate(read_entries(reading.path, header.encoding)):
            notes, trimmed = [], {}
            for keyword, stored in _pairs(entry, number, header, reading):
                if edit := decide(pair := direction.orient(stored)):
                    notes.append(
                        edit.note.encode(header.encoding, "replace").decode(header.encoding)
                    )
                if isinstance(edit, Trim):
                    span = direction.translation_span(edit, pair, reading.name)
                    trimmed[keyword] = stored.target[slice(*span)]
            if notes:
                _drop_outdated(entry, notes, rows)
                mark_fuzzy(entry, notes, rows)
            for keyword, text in trimmed.items():
                replace_field(entry.fields[keyword], spell(keyword, text), rows)


def _drop_outdated(entry: Entry, notes: list[str], rows: Splicer) -> None:
    """Remove an earlier run's verdicts from the translator's comments, which come first."""
    start = min(field.row for field in entry.fields.values())
    for row, comment in entry.comments.items():
        if row >= start or comment[1:2].strip():
            return
        old = comment[1:].strip()
        if old not in notes and any(supersedes(note, old) for note in notes):
            rows.replace(row, [])


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    taken = {hash("")}  # the header's msgid
    rows = ((pair.source, target) for pair in pairs for target in pair.targets)
    with writing(path) as stream:
        for number, (source, target) in enumerate(
            itertools.chain([("", _new_header(languages))], rows)
        ):
            # gettext refuses a message that comes twice, unless a context tells them apart.
            context = spell("msgctxt", str(number)) if number and hash(source) in taken else []
            taken.add(hash(source))
            entry = [*context, *spell("msgid", source), *spell("msgstr", target)]
            stream.write("\n".join(entry) + "\n\n")


def _new_header(languages: Languages | None) -> str:
    source, target = (code.replace("-", "_") for code in languages or ("", ""))
    return (
        "Project-Id-Version: corpus\n"
        f"PO-Revision-Date: {datetime.now(UTC):%Y-%m-%d %H:%M%z}\n"
        "Last-Translator: unknown\n"
        "Language-Team: none\n"
        f"Language: {target}\n"
        "MIME-Version: 1.0\n"
        "Content-Type: text/plain; charset=UTF-8\n"
        "Content-Transfer-Encoding: 8bit\n"
        f"X-Source-Language: {source}\n"
    )
