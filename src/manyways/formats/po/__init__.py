"""gettext catalogues and templates.

Each entry is a unit, and each translated message or plural form is a pair. An entry that is filled,
trimmed or rejected becomes fuzzy.
"""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from manyways.files import BOM, Splicer, spooled, writing
from manyways.formats.po.entries import (
    Entry,
    drop_outdated_notes,
    mark_fuzzy,
    mark_reviewed,
    read_entries,
    read_rows,
    replace_field,
    spell,
    write_translations,
)
from manyways.formats.po.header import (
    Catalogue,
    Header,
    PluralRule,
    declared_charset,
    new_header,
    read_header,
)
from manyways.formats.po.messages import Form, Message, plural_sources, syntax_of
from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.units import (
    EMPTY,
    FUZZY,
    LOCKED,
    OBSOLETE,
    TRANSLATED,
    UNTRANSLATED,
    Decide,
    Direction,
    Draft,
    DraftError,
    Edits,
    Pair,
    Reject,
    Revision,
    SourceText,
    Translations,
    Trim,
    Unit,
)
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

_LOST = "No translation kept the format directives, so the message is left untranslated."


@dataclass(frozen=True, kw_only=True)
class _EntryUnit(Unit):
    entry: Entry
    rule: PluralRule

    @property
    def needs_review(self) -> bool:
        return self.entry.is_fuzzy

    def texts(self) -> list[SourceText]:
        return [text for message in self._gaps.values() for text in message.texts]

    def draft(self, translations: Translations) -> Draft:
        """Fill every form that is missing, or none."""
        drafts = {key: message.draft(translations) for key, message in self._gaps.items()}
        found = {keyword: draft for keyword, draft in drafts.items() if draft}
        if len(found) < len(drafts):
            raise DraftError(_LOST)
        if not found:  # what is empty is a form that the language does not have
            raise DraftError
        return Draft(
            next(iter(found.values())).text,
            warnings=tuple(text for draft in found.values() for text in draft.warnings),
            alternatives=tuple(text for draft in found.values() for text in draft.alternatives),
            forms={keyword: draft.text for keyword, draft in found.items()},
        )

    @cached_property
    def _gaps(self) -> dict[str, Message]:
        """Map the keyword of each missing translation to its message."""
        syntax, forms = syntax_of(self.entry.flags), {"msgstr": Form(self.source)}
        if plural := self.entry.fields.get("msgid_plural"):
            sources = plural_sources(self.source, plural.text, self.rule, syntax)
            forms = {f"msgstr[{number}]": form for number, form in enumerate(sources)}
        done = {keyword for keyword, field in self.entry.translations.items() if field.text}
        return {key: Message(form, syntax) for key, form in forms.items() if key not in done}


def stated(path: Path) -> list[StatedLanguages]:
    return [Catalogue.read(path).stated]


def units(reading: Reading) -> Iterator[Unit]:
    catalogue = Catalogue.read(reading.path)
    rule = catalogue.plural_rule(reading.required_languages().target)
    for entry in read_entries(reading.path, catalogue.header.encoding):
        if entry.is_header:
            continue
        message, context = entry.fields["msgid"], entry.fields.get("msgctxt")
        yield _EntryUnit(
            entry.id,
            message.text,
            next(iter(entry.translations.values())).text,
            _state(entry),
            message.line,
            context=(context.text,) if context else (),
            notes=entry.notes,
            entry=entry,
            rule=rule,
        )


def _state(entry: Entry) -> str:
    states = {
        OBSOLETE: entry.is_obsolete,
        LOCKED: "read-only" in entry.flags,  # Weblate's flag
        FUZZY: entry.is_fuzzy and any(field.text for field in entry.translations.values()),
        TRANSLATED: all(field.text for field in entry.translations.values()),
        EMPTY: not entry.fields["msgid"].text,
    }
    return next((state for state, holds in states.items() if holds), UNTRANSLATED)


def write_edits(reading: Reading, out: Path, edits: Edits) -> None:
    """The header is completed too, so that msgfmt takes the file."""
    catalogue, language = Catalogue.read(reading.path), reading.required_languages().target
    old_encoding = catalogue.header.encoding
    encoding = _output_encoding(catalogue.header, edits, reading.path)
    old_rows = read_rows(reading.path, old_encoding)
    first = next(old_rows, "").removeprefix(BOM)  # gettext cannot read the mark
    with writing(out, encoding) as stream:
        rows = Splicer(itertools.chain([first], old_rows), stream)
        if catalogue.header.entry is None:
            entries = read_entries(reading.path, old_encoding)
            catalogue.add_header(next(entries, None), language, encoding, rows)
        for entry in read_entries(reading.path, old_encoding):
            if entry.is_header:  # each domain may have one
                catalogue.complete_header(entry, language, encoding, rows)
                continue
            filled = {}
            match edits.get(entry.id):
                case Draft() as draft:
                    mark_fuzzy(entry, _encodable(draft.notes, encoding), rows)
                    filled = dict(draft.forms) or {next(iter(entry.translations)): draft.text}
                case Reject(note):
                    _reject(entry, [note], encoding, rows)
            write_translations(entry, filled, encoding != old_encoding, rows)
        rows.finish()


def _output_encoding(header: Header, edits: Edits, path: Path) -> str:
    """Keep the file's character set if it can hold the translations."""
    encoding = header.encoding
    is_declared = header.entry and declared_charset(header.entry.fields["msgstr"].text)
    if not is_declared or encoding.startswith(("utf-16", "utf-32")):  # gettext reads neither
        return "utf-8"
    try:
        for edit in edits.values():
            if isinstance(edit, Draft):
                "".join([edit.text, *edit.forms.values()]).encode(encoding)
    except UnicodeEncodeError as error:
        lacking = error.object[error.start]
        log.info(f"{path} is in {encoding}, which has no {lacking}, so the output is UTF-8.")
        return "utf-8"
    return encoding


def _reject(entry: Entry, notes: list[str], encoding: str, rows: Splicer) -> None:
    notes = _encodable(notes, encoding)
    drop_outdated_notes(entry, notes, rows)
    mark_fuzzy(entry, notes, rows)


def _encodable(notes: Iterable[str], encoding: str) -> list[str]:
    return [note.encode(encoding, "replace").decode(encoding) for note in notes]


def named_languages(path: Path) -> Languages | None:
    header = read_header(path)
    return Languages(header.source or "en", header.target) if header.target else None


def read(reading: Reading) -> Iterator[Pair]:
    with spooled(reading.path) as path:  # the header says how to decode itself
        header = read_header(path)
        direction = reading.direction(header.stated)
        # A project's English catalogue is mostly empty, and then nothing is read backwards.
        must_warn = direction is Direction.BACKWARD and header.source is None
        for number, entry in enumerate(read_entries(path, header.encoding)):
            for _, pair in _pairs(entry, number, header, reading):
                if must_warn:
                    must_warn = False
                    log.warning(
                        f"{reading.name} says Language: {header.target}, so msgstr is read as the "
                        "source. If that is wrong, correct its header."
                    )
                yield direction.orient(pair)


def _pairs(
    entry: Entry, number: int, header: Header, reading: Reading
) -> Iterator[tuple[str, Pair]]:
    """Yield each pair with the keyword of its translation."""
    if entry.is_header:
        return
    message, plural = entry.fields["msgid"], entry.fields.get("msgid_plural")
    translations, context = entry.translations, entry.fields.get("msgctxt")
    for keyword, translation in translations.items():
        if entry.is_obsolete:
            reading.skipped[OBSOLETE] += 1
        elif not translation.text:
            reading.skipped[UNTRANSLATED] += 1
        else:
            # A language's only form serves every count, so it is worded like the plural.
            is_singular = keyword == header.singular and len(translations) > 1
            source = message if plural is None or is_singular else plural
            name = f"{entry.id}{keyword.removeprefix('msgstr')}"
            pair = Pair(
                name,
                source.text,
                translation.text,
                line=message.line,
                context=(context.text,) if context else (),
                is_plural_form=bool(plural),
                plural_counts=_counts_by_form(header.plural_rule).get(keyword, ()),
                formats=tuple(sorted(flag for flag in entry.flags if flag.endswith("-format"))),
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
    direction = reading.direction(header.stated)
    with writing(out, header.encoding) as stream:
        rows = Splicer(read_rows(reading.path, header.encoding), stream)
        for number, entry in enumerate(read_entries(reading.path, header.encoding)):
            notes, texts, revised = [], {}, set()
            for keyword, stored in _pairs(entry, number, header, reading):
                edit = decide(pair := direction.orient(stored))
                if isinstance(edit, Revision):
                    revised.add(keyword)
                    if (text := direction.orient(edit.apply(pair)).target) != stored.target:
                        texts[keyword] = text
                elif edit:
                    notes.append(edit.note)
                if isinstance(edit, Trim):
                    span = direction.translation_span(edit, pair, reading.name)
                    texts[keyword] = stored.target[slice(*span)]
            if notes:
                _reject(entry, notes, header.encoding, rows)
            elif revised and revised == entry.translations.keys():
                # One flag covers all plural forms, and those that nobody read must not ship.
                mark_reviewed(entry, rows)
            for keyword, text in texts.items():
                replace_field(entry.fields[keyword], spell(keyword, text), rows)
        rows.finish()


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    taken = {hash("")}  # the header's msgid
    rows = ((pair.source, target) for pair in pairs for target in pair.targets)
    with writing(path) as stream:
        for number, (source, target) in enumerate(
            itertools.chain([("", new_header(languages))], rows)
        ):
            # gettext refuses a message that comes twice, unless a context tells them apart.
            context = spell("msgctxt", str(number)) if number and hash(source) in taken else []
            taken.add(hash(source))
            entry = [*context, *spell("msgid", source), *spell("msgstr", target)]
            stream.write("\n".join(entry) + "\n\n")
