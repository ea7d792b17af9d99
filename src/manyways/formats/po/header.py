"""A catalogue's header: what it says, and what it must say once the catalogue is filled.

The header is the entry with an empty msgid. It is usually the first.
"""

import codecs
import contextlib
import functools
import gettext
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from manyways.files import Splicer, encoding_of, marked_encoding, read_chunks
from manyways.formats.po.entries import Entry, flags_in, read_entries, replace_field, spell
from manyways.formats.protocol import StatedLanguages
from manyways.text.languages import Languages, standard_code

_NEW_HEADER = "MIME-Version: 1.0\nContent-Transfer-Encoding: 8bit\n"
_COUNTS = [*range(1, 1001), 0]  # in the order in which they make natural examples
_SIMPLE_RULES = ("nplurals=2; plural=(n != 1);", "nplurals=2; plural=(n > 1);")


class PluralRule(NamedTuple):
    forms: int
    form_of: Callable[[int], int]  # a count


class Header(NamedTuple):
    entry: Entry | None
    encoding: str
    source: str | None
    target: str | None
    plural_rule: PluralRule | None
    singular: str  # the keyword of the plural form that translates msgid: in Arabic, the second

    @property
    def stated(self) -> StatedLanguages:
        return StatedLanguages(self.source, self.target)


def read_header(path: Path) -> Header:
    encoding = _encoding_of(path)
    entry = _header_entry(path, encoding)
    text = entry.fields["msgstr"].text if entry else ""
    values = {key.lower(): value for key, value in re.findall(r"(?m)^([\w-]+):(.*)", text)}
    source, target = (
        standard_code(values.get(key, "")) for key in ("x-source-language", "language")
    )
    rule = plural_rule(values.get("plural-forms", ""))
    singular = f"msgstr[{rule.form_of(1) if rule else 0}]"
    return Header(entry, encoding, source, target, rule, singular)


def _header_entry(path: Path, encoding: str) -> Entry | None:
    return next((entry for entry in read_entries(path, encoding) if entry.is_header), None)


def _encoding_of(path: Path) -> str:
    """An editor that saves a byte-order mark does not update the header."""
    if marked := marked_encoding(next(read_chunks(path), b"")):
        return marked
    entry = _header_entry(path, "latin-1")  # which reads any bytes
    return encoding_of(path, declared_charset(entry.fields["msgstr"].text) if entry else None)


def declared_charset(header: str) -> str | None:
    """Return None for what names no character set, such as a template's `CHARSET`."""
    found = re.search(r"charset=([\w.:-]+)", header)
    with contextlib.suppress(LookupError, ValueError):
        if found and "msgid".encode(found[1]) == b"msgid":
            return found[1]
    return None


def plural_rule(plural_forms: str) -> PluralRule | None:
    """Return None for what is no rule, such as a template's `plural=EXPRESSION`."""
    forms = re.search(r"\bnplurals\s*=\s*(\d{1,2})\b", plural_forms)
    formula = re.search(r"\bplural\s*=([^;]+)", plural_forms)
    with contextlib.suppress(ValueError, ArithmeticError):
        if forms and formula:
            form_of = gettext.c2py(formula[1].strip())
            if all(0 <= form_of(count) < int(forms[1]) for count in range(1001)):  # as msgfmt does
                return PluralRule(int(forms[1]), form_of)
    return None


def plural_forms_of(language: str) -> str:
    """Return a header's Plural-Forms, without the form that CLDR has just for French millions."""
    forms = _SIMPLE_RULES[0]
    with contextlib.suppress(UnknownLocaleError, ValueError):
        forms = get_plural(language.replace("-", "_")).plural_forms
    same = (rule for rule in _SIMPLE_RULES if _count_classes(rule) == _count_classes(forms))
    return next(same, forms)


def _count_classes(plural_forms: str) -> set[tuple[int, ...]]:
    rule = plural_rule(plural_forms)
    return set(filter(None, example_counts(rule))) if rule else set()


@functools.lru_cache(maxsize=8)
def example_counts(rule: PluralRule) -> list[tuple[int, ...]]:
    return [tuple(n for n in _COUNTS if rule.form_of(n) == form) for form in range(rule.forms)]


def new_header(languages: Languages | None) -> str:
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


@dataclass(frozen=True)
class Catalogue:
    """A header, and what the entries add to it. Reading it takes a pass over the file."""

    header: Header
    has_plurals: bool
    is_template: bool  # it has no translations, and no language but its source's

    @classmethod
    def read(cls, path: Path) -> "Catalogue":
        header, has_plurals, has_translations = read_header(path), False, False
        for entry in read_entries(path, header.encoding):
            if not (entry.is_header or entry.is_obsolete):
                has_plurals |= "msgid_plural" in entry.fields
                has_translations |= any(field.text for field in entry.translations.values())
        source = header.source or "en"
        is_source = header.target in (None, source) or (
            # Poedit labels a template with the user's own locale.
            header.source is None and header.target == "en-US"
        )
        return cls(header, has_plurals, is_source and not has_translations)

    @property
    def stated(self) -> StatedLanguages:
        return StatedLanguages(self.header.source, None if self.is_template else self.header.target)

    def plural_rule(self, language: str) -> PluralRule:
        own = None if self.is_template else self.header.plural_rule
        rule = own or plural_rule(plural_forms_of(language))
        assert rule is not None
        return rule

    def add_header(self, first: Entry | None, language: str, encoding: str, rows: Splicer) -> None:
        """Put a header before the first entry, and so into its domain."""
        row = min([*first.comments, *(one.row for one in first.fields.values())]) if first else 1
        text = self._complete(_NEW_HEADER, language, encoding)
        rows.insert(row, ['msgid ""', *spell("msgstr", text), ""])

    def complete_header(self, entry: Entry, language: str, encoding: str, rows: Splicer) -> None:
        for row, comment in entry.comments.items():
            if self.is_template and flags_in(comment) == ["fuzzy"]:
                rows.replace(row, [])
        field = entry.fields["msgstr"]
        if (text := self._complete(field.text, language, encoding)) != field.text:
            replace_field(field, spell("msgstr", text), rows)

    def _complete(self, old: str, language: str, encoding: str) -> str:
        """Change only what `msgfmt -c` would refuse, and a template's language."""
        values = {}
        if not _declares(old, encoding):
            values["Content-Type"] = f"text/plain; charset={encoding.upper()}"
        if self.is_template:
            values["Language"] = _locale(language)
        if self.is_template or (self.has_plurals and not plural_rule(old)):
            values["Plural-Forms"] = plural_forms_of(language)
        return _with_values(old, values) if values else old


def _declares(header: str, encoding: str) -> bool:
    charset = declared_charset(header)
    return charset is not None and codecs.lookup(charset).name == codecs.lookup(encoding).name


def _locale(language: str) -> str:
    """gettext names Chinese by region, not by script."""
    return {"zh-Hans": "zh_CN", "zh-Hant": "zh_TW"}.get(language, language.replace("-", "_"))


def _with_values(header: str, values: dict[str, str]) -> str:
    lines = header.removesuffix("\n").split("\n") if header else []
    for name, value in values.items():
        same = (at for at, line in enumerate(lines) if line.lower().startswith(f"{name.lower()}:"))
        at = next(same, len(lines))
        lines[at : at + 1] = [f"{name}: {value}"]
    return "".join(f"{line}\n" for line in lines)
