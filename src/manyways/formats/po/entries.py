"""The entries of a PO file: streaming them as msgfmt reads them, and editing them in place.

polib's parser would hold the whole file, and its writer reorders entries, rewraps them and drops
some comments. Knowing the places lets us change one entry and leave the rest to the byte.

The format gives line breaks no meaning outside comments, so a file is edited by rows. A row is a
line, except that a keyword or comment always starts one, and a final backslash joins two.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polib

from manyways.errors import InputError
from manyways.files import BOM, MAX_LINE, Splicer, describe, read_raw_lines, without_ending
from manyways.formats.units import OUR_NOTE, supersedes

_TOKEN = re.compile(
    r"""(?P<obsolete>\#~(?=\s*+(?:"|msg(?:ctxt|id|id_plural|str)\s*+(?:["\[]|\Z))))
    | (?P<comment>\#.*)
    | "(?P<string>(?:[^"\\]|\\.)*+)"
    | (?P<keyword>msgctxt|msgid_plural|msgid|msgstr|domain)\b
    | (?P<index>[\[\]0-9])
    | (?P<junk>\S.*)""",
    re.VERBOSE,
)
_KEYWORD = re.compile(r"[a-z_]+|msgstr\[0*(\d{1,2})\]")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]+)|(.))")
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_FLAGS = re.compile(r"\s*(?:#~\s*)?#[,!](.*)")
# The keywords that each may follow, without the index of a plural form.
_AFTER = {
    "msgctxt": {""},
    "msgid": {"", "msgctxt"},
    "msgid_plural": {"msgid"},
    "msgstr": {"msgid"},
    "msgstr[": {"msgid_plural", "msgstr["},
    "domain": {""},
}


@dataclass
class Field:
    line: int  # for messages
    row: int  # for edits
    last_row: int
    strings: list[str] = field(default_factory=list)
    characters: int = 0
    spells_bytes: bool = False  # as "\344" does, which ties it to the file's encoding

    @property
    def text(self) -> str:
        return "".join(self.strings)

    @property
    def row_count(self) -> int:
        return self.last_row - self.row + 1


@dataclass
class Entry:
    comments: dict[int, str] = field(default_factory=dict)  # by row
    fields: dict[str, Field] = field(default_factory=dict)  # by keyword
    is_obsolete: bool = False
    comment_characters: int = 0

    @property
    def id(self) -> str:
        return str(self.fields["msgid"].row)

    @property
    def notes(self) -> tuple[str, ...]:
        """The comments of translators and programmers."""
        comments = self.comments.values()
        return tuple(text[2:].strip() for text in comments if text.startswith(("# ", "#.")))

    @property
    def translations(self) -> dict[str, Field]:
        return {key: value for key, value in self.fields.items() if key.startswith("msgstr")}

    @property
    def is_header(self) -> bool:
        return not (self.fields["msgid"].text or "msgctxt" in self.fields or self.is_obsolete)

    @property
    def flags(self) -> list[str]:
        return [flag for comment in self.comments.values() for flag in flags_in(comment) or ()]

    @property
    def is_fuzzy(self) -> bool:
        return "fuzzy" in self.flags


def flags_in(comment: str) -> list[str] | None:
    """Return None for a comment of another kind."""
    found = _FLAGS.match(comment)
    return re.findall(r"[^\s,]+", found[1]) if found else None


class _Row(NamedTuple):
    line: int
    raw: str  # with its line ending, if it has one
    tokens: list[re.Match[str]]


def read_rows(path: Path, encoding: str) -> Iterator[str]:
    """Stream a file's rows as they are spelled, for a `Splicer`."""
    return (row.raw for row in _rows(path, encoding))


def _rows(path: Path, encoding: str) -> Iterator[_Row]:
    for line, raw in _join_continued_lines(read_raw_lines(path, encoding), path):
        joined = raw.replace("\\\n", "")
        start = len(BOM) if line == 1 and joined.startswith(BOM) else 0
        text = without_ending(joined)
        groups = _group_tokens(_TOKEN.finditer(text, start))
        if len(groups) == 1:
            yield _Row(line, raw, groups[0])
            continue
        cuts = [0, *(group[0].start() for group in groups[1:]), len(joined)]
        is_obsolete = False
        for at, group in enumerate(groups):
            part = joined[cuts[at] : cuts[at + 1]]
            if is_obsolete:  # an edit may put it on a line of its own
                part = f"#~ {part}"
            is_obsolete |= group[0].lastgroup == "obsolete"
            ending = joined[len(text) :] or "\n"
            yield _Row(line, without_ending(part) + ending if is_obsolete else part, group)


def _join_continued_lines(lines: Iterable[str], path: Path) -> Iterator[tuple[int, str]]:
    """Join each line that ends in a backslash to the next, and give the first one's number."""
    held: list[str] = []
    number = size = 0
    for number, line in enumerate(lines, 1):
        if line.endswith("\\\n"):
            held.append(line)
            if (size := size + len(line)) > MAX_LINE:
                raise _fault(path, number, f"a line has more than {MAX_LINE:,} characters")
        else:
            yield number - len(held), "".join([*held, line])
            held, size = [], 0
    if held:
        yield number - len(held) + 1, "".join(held)


def _group_tokens(tokens: Iterable[re.Match[str]]) -> list[list[re.Match[str]]]:
    groups: list[list[re.Match[str]]] = [[]]
    for token in tokens:
        starts_a_row = token.lastgroup in ("keyword", "comment", "obsolete")
        if starts_a_row and groups[-1] and groups[-1][-1].lastgroup != "obsolete":
            groups.append([])
        groups[-1].append(token)
    return groups


def read_entries(path: Path, encoding: str) -> Iterator[Entry]:
    """Yield the messages of every domain, with any headers and obsolete entries."""
    parser = _Parser(path, encoding)
    for number, row in enumerate(_rows(path, encoding), 1):
        parser.line, parser.row = row.line, number
        for token in row.tokens:
            if parser.ends_entry(token):
                yield parser.take_entry()
            parser.add(token)
    if parser.entry.fields or parser.keyword:
        yield parser.take_entry()


class _Parser:
    def __init__(self, path: Path, encoding: str) -> None:
        self.entry, self.line, self.row = Entry(), 0, 0
        self.keyword = ""  # that still waits for its first string
        self._path = path
        self._encoding = "utf-8" if encoding.lower().startswith("utf") else encoding
        self._keyword_place = (0, 0)
        self._bytes_line = 0

    def ends_entry(self, token: re.Match[str]) -> bool:
        kind = token.lastgroup
        if kind == "obsolete":
            opens = token.string[token.end() :].lstrip().startswith(("msgctxt", "msgid"))
        else:
            opens = kind == "comment" or token[0] in ("msgctxt", "msgid", "domain")
        return opens and not self.keyword and bool(self.entry.translations)

    def take_entry(self) -> Entry:
        if self.keyword or not self.entry.translations:
            raise self._fault("the last entry has no msgstr")
        entry, self.entry = self.entry, Entry()
        for each in entry.fields.values():
            if each.spells_bytes:
                self._decode(each)
        return entry

    def add(self, token: re.Match[str]) -> None:
        match token.lastgroup:
            case "string":
                self._add_string(token["string"])
            case "keyword" if not self.keyword:
                self.keyword, self._keyword_place = token[0], (self.line, self.row)
            case "index" if self.keyword.startswith("msgstr") and len(self.keyword) < 20:
                self.keyword += token[0]
            case "comment":
                self._add_comment(token[0])
            case "obsolete":
                self.entry.is_obsolete = True
            case _:
                found = token.string.strip()[:40]
                raise self._fault(f'expected a line like msgid "text", found {found!r}')

    def _add_comment(self, comment: str) -> None:
        if "\rmsgid" in comment:
            raise InputError(
                f"{describe(self._path)}:{self.line}: a line ends in CR alone. "
                "Save the file with LF or CRLF line ends."
            )
        self.entry.comments[self.row] = comment
        self.entry.comment_characters += len(comment)
        if self.entry.comment_characters > MAX_LINE:
            raise self._fault(f"an entry's comments have more than {MAX_LINE:,} characters")

    def _add_string(self, string: str) -> None:
        if self.keyword:
            self._open_field()
        if not self.entry.fields:
            raise self._fault("a string cannot follow what is above")
        keyword, current = next(reversed(self.entry.fields.items()))
        if keyword == "domain":
            self.entry = Entry()
            return
        text = _ESCAPE.sub(_unescape, string).partition("\0")[0]  # a NUL ends a C string
        if text:
            current.strings.append(text)
            current.characters += len(text)
        if "\\" in string and re.search("[\udc80-\udcff]", text):
            current.spells_bytes, self._bytes_line = True, self.line
        current.last_row = self.row
        if current.characters > MAX_LINE:
            raise self._fault(f"a message has more than {MAX_LINE:,} characters")

    def _open_field(self) -> None:
        if not (spelled := _KEYWORD.fullmatch(self.keyword)):
            raise self._fault(f"expected msgstr[0] or the like, found {self.keyword!r}")
        keyword, self.keyword = f"msgstr[{spelled[1]}]" if spelled[1] else self.keyword, ""
        last = next(reversed(self.entry.fields), "")
        if keyword in self.entry.fields or _kind(last) not in _AFTER[_kind(keyword)]:
            raise self._fault(f"{keyword} cannot follow {last or 'what is above'}")
        self.entry.fields[keyword] = Field(*self._keyword_place, self.row)

    def _decode(self, spelled: Field) -> None:
        """The bytes of one character may be spread over several strings."""
        with contextlib.suppress(UnicodeError):
            content = spelled.text.encode(self._encoding, "surrogateescape")
            spelled.strings = [content.decode(self._encoding)]
            return
        codes = "".join(
            f"\\{ord(char) - 0xDC00:o}" for char in re.findall("[\udc80-\udcff]", spelled.text)
        )
        problem = f"{codes[:40]} does not spell {self._encoding.upper()} text"
        raise _fault(self._path, self._bytes_line, problem)

    def _fault(self, problem: str) -> InputError:
        return _fault(self._path, self.line, problem)


def _fault(path: Path, line: int, problem: str) -> InputError:
    return InputError(
        f"{describe(path)}:{line}: {problem}. Mend the entry; `msgfmt -c` lists such faults."
    )


def _unescape(escape: re.Match[str]) -> str:
    """A byte beyond ASCII becomes a lone surrogate, until its field is decoded."""
    octal, hexadecimal, letter = escape.groups()
    if letter:
        return _ESCAPED.get(letter, escape[0])
    code = (int(octal, 8) if octal else int(hexadecimal[-2:], 16)) % 256
    return bytes([code]).decode("ascii", "surrogateescape")


def _kind(keyword: str) -> str:
    return keyword.rstrip("0123456789]")


def spell(keyword: str, text: str) -> list[str]:
    """Return the lines of a field, broken after each line break as gettext does."""
    strings = [f'"{polib.escape(line)}"' for line in re.findall(".*\n|.+", text)]
    return [f"{keyword} {strings[0]}"] if len(strings) == 1 else [f'{keyword} ""', *strings]


def replace_field(field: Field, new: Sequence[str], rows: Splicer) -> None:
    rows.replace(field.row, new, field.row_count)


def write_translations(
    entry: Entry, filled: dict[str, str], is_recoded: bool, rows: Splicer
) -> None:
    """Write the new translations, in as many plural forms as the language has."""
    pending, prefix = dict(filled), "#~ " * entry.is_obsolete
    last = next(reversed(entry.fields))
    for keyword, old in entry.fields.items():
        if keyword in pending:
            replace_field(old, spell(keyword, pending.pop(keyword)), rows)
        elif filled and keyword in entry.translations and not old.text:
            replace_field(old, [], rows)
        elif is_recoded and old.spells_bytes:
            replace_field(old, [prefix + line for line in spell(keyword, old.text)], rows)
    if added := [line for keyword, text in pending.items() for line in spell(keyword, text)]:
        rows.insert(entry.fields[last].last_row + 1, added)


def mark_fuzzy(entry: Entry, notes: list[str], rows: Splicer) -> None:
    """Add the notes and the fuzzy flag, each where gettext's order of comments puts it."""
    start = min(field.row for field in entry.fields.values())
    above = {row: comment for row, comment in entry.comments.items() if row < start}

    def first(*prefixes: str) -> int:
        return next((row for row, text in above.items() if text.startswith(prefixes)), start)

    flags = [row for row, comment in above.items() if flags_in(comment) is not None]
    comments = [one for one in dict.fromkeys(map(_comment, notes)) if one not in above.values()]
    rows.insert(min([first("#.", "#:", "#|"), *flags]), comments)
    if not flags:
        rows.insert(first("#|"), ["#, fuzzy"])
    # msgfmt heeds only an entry's last line of flags.
    elif "fuzzy" not in (last := flags_in(above[flags[-1]]) or []):
        rest = above[flags[-1]].removeprefix("#~").lstrip()[2:]
        rows.replace(flags[-1], [f"#, fuzzy,{rest}" if last else "#, fuzzy"])


def mark_reviewed(entry: Entry, rows: Splicer) -> None:
    """Remove the fuzzy flag, the earlier source that goes with it, and our notes."""
    start = min(field.row for field in entry.fields.values())
    for row, comment in entry.comments.items():
        if row >= start:
            return
        flags = flags_in(comment) or []
        if "fuzzy" in flags:
            rest = ", ".join(flag for flag in flags if flag != "fuzzy")
            rows.replace(row, [f"#, {rest}"] if rest else [])
        elif comment.startswith(("#|", f"# {OUR_NOTE}")):
            rows.replace(row, [])


def drop_outdated_notes(entry: Entry, notes: list[str], rows: Splicer) -> None:
    """Remove an earlier run's verdicts from the translator's comments, which come first."""
    start = min(field.row for field in entry.fields.values())
    for row, comment in entry.comments.items():
        if row >= start or comment[1:2].strip():
            return
        old = comment[1:].strip()
        if old not in notes and any(supersedes(note, old) for note in notes):
            rows.replace(row, [])


def _comment(note: str) -> str:
    """A final backslash would join the next line to the comment."""
    text = " ".join(note.split())
    return f"# {text}." if text.endswith("\\") else f"# {text}"
