"""What a catalogue's header says, and what it must say once the catalogue is filled."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from manyways.formats.job import Stated
from manyways.formats.po.entries import Entry, flags_in, read_entries, spell
from manyways.formats.po.header import (
    Header,
    PluralRule,
    declared_charset,
    plural_rule,
    read_header,
)
from manyways.formats.po.marking import replace_field
from manyways.formats.po.plurals import plural_forms_of
from manyways.formats.splicer import Splicer

_NEW_HEADER = "MIME-Version: 1.0\nContent-Transfer-Encoding: 8bit\n"


@dataclass(frozen=True)
class Catalogue:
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
    def stated(self) -> Stated:
        return Stated(self.header.source, None if self.is_template else self.header.target)

    def plural_rule(self, language: str) -> PluralRule:
        own = None if self.is_template else self.header.plural_rule
        rule = own or plural_rule(plural_forms_of(language))
        assert rule is not None
        return rule

    def add_header(self, first: Entry | None, language: str, encoding: str, rows: Splicer) -> None:
        """Put a header before the first entry, and so into its domain."""
        row = min([*first.comments, *(one.row for one in first.fields.values())]) if first else 1
        text = self._completed(_NEW_HEADER, language, encoding)
        rows.insert(row, ['msgid ""', *spell("msgstr", text), ""])

    def complete_header(self, entry: Entry, language: str, encoding: str, rows: Splicer) -> None:
        for row, comment in entry.comments.items():
            if self.is_template and flags_in(comment) == ["fuzzy"]:
                rows.replace(row, [])
        field = entry.fields["msgstr"]
        if (text := self._completed(field.text, language, encoding)) != field.text:
            replace_field(field, spell("msgstr", text), rows)

    def _completed(self, old: str, language: str, encoding: str) -> str:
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
