"""What a catalogue's header says, and what it must say once the catalogue is filled."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from manyways.corpus.po.entries import read_entries, spell
from manyways.corpus.po.header import Header, PluralRule, plural_rule, read_header
from manyways.corpus.splicing import Splicer
from manyways.documents.job import Stated
from manyways.documents.po.plurals import plural_forms_of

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

    def complete_header(self, language: str, encoding: str, lines: Splicer) -> None:
        """Change only what `msgfmt -c` would refuse, and a template's language."""
        entry, values = self.header.entry, {}
        old = entry.fields["msgstr"].text if entry else _NEW_HEADER
        if not _declares(old, encoding):
            values["Content-Type"] = f"text/plain; charset={encoding.upper()}"
        if self.is_template:
            values["Language"] = _locale(language)
        if self.is_template or (self.has_plurals and not self.header.plural_rule):
            values["Plural-Forms"] = plural_forms_of(language)
        new = spell("msgstr", _with_values(old, values))
        if entry is None:
            lines.insert(1, ['msgid ""', *new, ""])
            return
        for number, line in entry.comments.items():
            if self.is_template and line.split() == ["#,", "fuzzy"]:
                lines.replace(number, [])
        field = entry.fields["msgstr"]
        if values:
            lines.replace(field.line, new, field.last_line - field.line + 1)


def _declares(header: str, encoding: str) -> bool:
    found = re.search(r"charset=([\w.:-]+)", header)
    try:
        return found is not None and codecs.lookup(found[1]).name == codecs.lookup(encoding).name
    except LookupError:  # a template's "CHARSET"
        return False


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
