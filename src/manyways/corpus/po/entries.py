"""Streaming the entries of a PO file, each with its lines.

polib's parser would hold the whole file, and its writer reorders entries, rewraps them and drops
some comments. Knowing the lines lets us change one entry and leave the rest to the byte.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polib

from manyways.errors import InputError
from manyways.files import MAX_LINE, describe, read_chunks, read_lines

_STRING = re.compile(
    r'(msgctxt|msgid|msgid_plural|msgstr|msgstr\[\d{1,2}\])?\s*"((?:[^"\\]|\\.)*+)"'
)
# The keywords that each may follow, without the index of a plural form.
_AFTER = {
    "msgctxt": {""},
    "msgid": {"", "msgctxt"},
    "msgid_plural": {"msgid"},
    "msgstr": {"msgid"},
    "msgstr[": {"msgid_plural", "msgstr["},
}


@dataclass
class Field:
    line: int
    last_line: int
    text: str = ""


@dataclass
class Entry:
    comments: dict[int, str] = field(default_factory=dict)  # by line number
    fields: dict[str, Field] = field(default_factory=dict)  # by keyword
    is_obsolete: bool = False

    @property
    def translations(self) -> dict[str, Field]:
        return {key: value for key, value in self.fields.items() if key.startswith("msgstr")}

    @property
    def is_header(self) -> bool:
        return not (self.fields["msgid"].text or "msgctxt" in self.fields or self.is_obsolete)

    @property
    def is_fuzzy(self) -> bool:
        flags = (line.strip() for line in self.comments.values())
        return any("fuzzy" in re.split(r"[\s,]+", line) for line in flags if line.startswith("#,"))


def encoding_of(path: Path) -> str:
    """Return the character set that the header declares, or else UTF-8."""
    return polib.detect_encoding(next(read_chunks(path), b"").decode("latin-1"))


def read_entries(path: Path, encoding: str) -> Iterator[Entry]:
    entry, number = Entry(), 0
    try:
        for number, line in enumerate(read_lines(path, encoding), 1):
            text = line.strip()
            is_obsolete = text.startswith("#~") and _STRING.fullmatch(text[2:].strip()) is not None
            text = text[2:].strip() if is_obsolete else text
            if text.startswith(("#", "msgctxt", "msgid")) and entry.translations:
                yield entry
                entry = Entry()
            entry.is_obsolete |= is_obsolete
            if text.startswith("#"):
                entry.comments[number] = line
            elif text:
                _add_string(entry, text, number)
        if entry.translations:
            yield entry
        elif entry.fields:
            raise SyntaxError("the last entry has no msgstr")
    except SyntaxError as error:
        raise InputError(
            f"{describe(path)}:{number}: {error}. Mend the entry; `msgfmt -c` lists such faults."
        ) from None


def _add_string(entry: Entry, text: str, number: int) -> None:
    if not (parsed := _STRING.fullmatch(text)):
        raise SyntaxError(f'expected a line like msgid "text", found {text[:40]!r}')
    keyword, string = parsed.groups()
    last = next(reversed(entry.fields), "")
    if keyword and keyword not in entry.fields and _kind(last) in _AFTER[_kind(keyword)]:
        entry.fields[keyword] = Field(number, number)
    elif keyword or not last:
        raise SyntaxError(f"{keyword or 'a string'} cannot follow {last or 'what is above'}")
    current = entry.fields[keyword or last]
    current.text += polib.unescape(string)
    current.last_line = number
    if len(current.text) > MAX_LINE:
        raise SyntaxError(f"a message has more than {MAX_LINE:,} characters")


def _kind(keyword: str) -> str:
    return keyword.rstrip("0123456789]")


def spell(keyword: str, text: str) -> list[str]:
    """Return the lines of a field, broken after each line break as gettext does."""
    strings = [f'"{polib.escape(line)}"' for line in re.findall(".*\n|.+", text)]
    return [f"{keyword} {strings[0]}"] if len(strings) == 1 else [f'{keyword} ""', *strings]
