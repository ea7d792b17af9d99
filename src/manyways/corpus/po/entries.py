"""Streaming the entries of a PO file, each with its lines.

polib's parser would hold the whole file, and its writer reorders entries, rewraps them and drops
some comments. Knowing the lines lets us change one entry and leave the rest to the byte.
"""

import codecs
import contextlib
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
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{2}|\\a)+)|\\.")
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
    strings: list[str] = field(default_factory=list)
    characters: int = 0
    spells_bytes: bool = False  # as "\344" does, which ties it to the file's encoding

    @property
    def text(self) -> str:
        return "".join(self.strings)


@dataclass
class Entry:
    comments: dict[int, str] = field(default_factory=dict)  # by line number
    fields: dict[str, Field] = field(default_factory=dict)  # by keyword
    is_obsolete: bool = False
    comment_characters: int = 0

    @property
    def translations(self) -> dict[str, Field]:
        return {key: value for key, value in self.fields.items() if key.startswith("msgstr")}

    @property
    def is_header(self) -> bool:
        return not (self.fields["msgid"].text or "msgctxt" in self.fields or self.is_obsolete)

    @property
    def flags(self) -> list[str]:
        lines = (line.strip() for line in self.comments.values())
        return re.findall(r"[^\s,]+", ",".join(line[2:] for line in lines if line.startswith("#,")))

    @property
    def is_fuzzy(self) -> bool:
        return "fuzzy" in self.flags


def encoding_of(path: Path) -> str:
    """Return the character set that the header declares, unless an editor saved it as UTF-8."""
    start = next(read_chunks(path), b"")
    is_marked = start.startswith(codecs.BOM_UTF8)
    return "utf-8" if is_marked else polib.detect_encoding(start.decode("latin-1"))


def read_entries(path: Path, encoding: str) -> Iterator[Entry]:
    entry, number = Entry(), 0
    try:
        for number, line in enumerate(read_lines(path, encoding), 1):
            if "\rmsgid" in line:
                raise InputError(
                    f"{describe(path)}:{number}: a line ends in CR alone. "
                    "Save the file with LF or CRLF line ends."
                )
            text = line.strip()
            is_obsolete = text.startswith("#~") and _STRING.fullmatch(text[2:].strip()) is not None
            text = text[2:].strip() if is_obsolete else text
            if text.startswith(("#", "msgctxt", "msgid")) and entry.translations:
                yield entry
                entry = Entry()
            entry.is_obsolete |= is_obsolete
            if text.startswith("#"):
                _add_comment(entry, line, number)
            elif text:
                _add_string(entry, text, number, encoding)
        if entry.translations:
            yield entry
        elif entry.fields:
            raise SyntaxError("the last entry has no msgstr")
    except SyntaxError as error:
        raise InputError(
            f"{describe(path)}:{number}: {error}. Mend the entry; `msgfmt -c` lists such faults."
        ) from None


def _add_comment(entry: Entry, line: str, number: int) -> None:
    entry.comments[number] = line
    entry.comment_characters += len(line)
    if entry.comment_characters > MAX_LINE:
        raise SyntaxError(f"an entry's comments have more than {MAX_LINE:,} characters")


def _add_string(entry: Entry, text: str, number: int, encoding: str) -> None:
    if not (parsed := _STRING.fullmatch(text)):
        raise SyntaxError(f'expected a line like msgid "text", found {text[:40]!r}')
    keyword, string = parsed.groups()
    last = next(reversed(entry.fields), "")
    if keyword and keyword not in entry.fields and _kind(last) in _AFTER[_kind(keyword)]:
        entry.fields[keyword] = Field(number, number)
    elif keyword or not last:
        raise SyntaxError(f"{keyword or 'a string'} cannot follow {last or 'what is above'}")
    current = entry.fields[keyword or last]
    if unescaped := _ESCAPE.sub(lambda escape: _unescaped(escape, encoding), string):
        current.strings.append(unescaped)
        current.characters += len(unescaped)
    current.last_line = number
    current.spells_bytes |= any(escape[1] for escape in _ESCAPE.finditer(string))
    if current.characters > MAX_LINE:
        raise SyntaxError(f"a message has more than {MAX_LINE:,} characters")


def _unescaped(escape: re.Match[str], encoding: str) -> str:
    """polib lacks C's `\\a` and numeric escapes, which spell bytes in the file's encoding."""
    if not escape[1]:
        return polib.unescape(escape[0])
    codes = escape[1].replace("\\a", "\\7").split("\\")[1:]
    with contextlib.suppress(ValueError):
        spelled = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in codes)
        if 0 not in spelled:
            return spelled.decode(encoding)
    raise SyntaxError(f"{escape[1][:40]} does not spell {encoding.upper()} text")


def _kind(keyword: str) -> str:
    return keyword.rstrip("0123456789]")


def spell(keyword: str, text: str) -> list[str]:
    """Return the lines of a field, broken after each line break as gettext does."""
    strings = [f'"{polib.escape(line)}"' for line in re.findall(".*\n|.+", text)]
    return [f"{keyword} {strings[0]}"] if len(strings) == 1 else [f'{keyword} ""', *strings]
