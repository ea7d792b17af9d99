"""A string file as a tree of positions in its text, so that what is not changed keeps its bytes."""

import bisect
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Self

from manyways.errors import InputError
from manyways.files import (
    BOM,
    MAX_LINE,
    UTF8,
    decode,
    describe,
    encoding_of,
    is_text,
    read_chunks,
    undecodable,
)
from manyways.text.prose import find_placeholders
from manyways.text.syntax.gettext_flags import FormatFlag
from manyways.text.words import Span

MAX_BYTES = 50_000_000
MAX_NODES = 1_000_000
MAX_DEPTH = 100
CATEGORIES = ("zero", "one", "two", "few", "many", "other")  # of CLDR's plural rules

Kind = Literal[
    "text",
    "group",  # of keys
    "list",
    "null",  # a key without a value
    "constant",  # a number or an alias, say: a translation has it as it is
    "metadata",  # goes into a translation only together with its group
    "source only",  # such as a string that is marked as not for translation
]
# A rare plural form, such as French's for millions, is made only together with the others.
Need = Literal["always", "rare", "never"]
LINE_END = re.compile(r"\r\n?|\n")


class PluralKey(NamedTuple):
    """A key that names a plural form: the stem, the joint and the category."""

    stem: str
    category: str
    joint: str = ""
    is_ordinal: bool = False
    is_numbered: bool = False  # i18next's older keys: `x` and `x_plural`, or `x_0`, `x_1`, ...


class WantedForm(NamedTuple):
    """A plural form of the target language."""

    key: PluralKey
    sources: Mapping[str, str]  # the source's forms, by category
    need: Need


@dataclass(eq=False, slots=True)
class Node:
    """A key with its value. `start` and `end` take in the comments that belong to it."""

    key: str
    kind: Kind
    head: int  # where the key's own syntax starts
    value: Span
    text: str = ""  # as the app gets it
    start: int = -1
    end: int = -1
    label: str | None = None  # its part of a unit's id, if that is not the key
    line: int | None = None  # if that is not where it stands in this text
    notes: tuple[str, ...] = ()
    children: list["Node"] = field(default_factory=list)
    separator: str = ""  # between children, beside white space
    body: Span = (0, 0)  # from the first child to the last
    gap: str | None = None  # the text since the sibling before it
    # What differs from one language to the next: a plural's category, or a locale's code.
    variable: Span = (0, 0)
    respelled: str | None = None
    plural: PluralKey | None = None
    wanted: WantedForm | None = None
    state: "Node | None" = None  # where the file itself says whether the text is reviewed
    conventional: str | None = None  # the translation, where CLDR has it
    protected: tuple[str, ...] = ()  # stretches of the text that are not for translation
    anchor: str | None = None  # this and the next two are YAML's
    alias: str | None = None
    inherited: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.start = self.head if self.start < 0 else self.start
        self.end = self.value[1] if self.end < 0 else self.end

    @property
    def is_text(self) -> bool:
        return self.kind == "text" and bool(self.text)

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)


class StringFile(ABC):
    """A parsed file. A subclass knows one syntax."""

    is_indented: ClassVar[bool] = False  # whether all of a node's lines move with its first
    sorts_keys: ClassVar[bool] = False
    has_states: ClassVar[bool] = False  # whether it marks drafts itself, and so needs no record

    def __init__(self, name: str, text: str, encoding: str = UTF8) -> None:
        self.name, self.encoding = name, encoding
        self.bom, self.text = BOM * text.startswith(BOM), text.removeprefix(BOM)
        self.language: str | None = None  # if the text names it
        self.locale: Node | None = None  # where it does so
        self.duplicates: list[str] = []  # a warning for each
        self._nodes = 0
        self.root = self.parse()
        for node in self.root.walk():
            self._complete(node)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(describe(path), *cls.read_text(path))

    @classmethod
    def read_text(cls, path: Path) -> tuple[str, str]:
        """Return a file's text and its encoding."""
        content = bytearray()
        for chunk in read_chunks(path):
            content += chunk
            if len(content) > MAX_BYTES:
                raise InputError(f"{describe(path)} has over {MAX_BYTES // 10**6} MB. Split it.")
        declared = cls.declared_encoding(path, bytes(content))
        text = "".join(decode([bytes(content)], describe(path), declared))
        encoding = encoding_of(path, declared)
        if not is_text(text):
            line = next(n for n, one in enumerate(LINE_END.split(text), 1) if not is_text(one))
            raise undecodable(path, line, encoding, is_declared=bool(declared))
        return text, encoding

    @classmethod
    def read_unless_blank(cls, path: Path) -> Self | None:
        text, encoding = cls.read_text(path)
        return cls(describe(path), text, encoding) if text.removeprefix(BOM).strip() else None

    @classmethod
    def declared_encoding(cls, path: Path, content: bytes) -> str | None:
        return None

    @abstractmethod
    def parse(self) -> Node: ...

    @abstractmethod
    def spell(self, text: str, node: Node, is_ascii: bool, markup: str) -> str:
        """Return what takes the place of a node's value. `markup` is the source's value."""

    def spell_locale(self, language: str) -> str:
        return language

    def reread(self, text: str) -> "StringFile":
        return type(self)(self.name, text)

    def finish(self, text: str, source: "StringFile") -> str:
        """Add to a changed text what the keys that came from `source` need."""
        return text

    def format_of(self, text: str) -> tuple[str, FormatFlag] | None:
        """Return gettext's flag for a text's directives, if it has one, and their syntax."""
        return None

    def wants_ascii(self, *, is_new: bool) -> bool:
        """Tell whether to escape other characters. `is_new` asks it for a copy of this file."""
        is_escaped = self.text.isascii() and bool(re.search(r"\\[uU][\da-fA-F]{4}", self.text))
        return not self.encoding.startswith("utf") or (is_escaped and not is_new)

    @property
    def has_keys(self) -> bool:
        return any(child.kind != "source only" for child in self.root.children)

    @property
    def is_under_locale(self) -> bool:
        """Tell whether a locale's code is the key of all else, as it is for Rails."""
        return self.locale is not None and not self.locale.key

    @cached_property
    def newline(self) -> str:
        return found[0] if (found := LINE_END.search(self.text)) else "\n"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in LINE_END.finditer(self.text))]

    def line_of(self, offset: int) -> int:
        return bisect.bisect_right(self._line_starts, offset)

    def start_of_line(self, number: int) -> int:
        return self._line_starts[min(number, len(self._line_starts)) - 1]

    def indent_at(self, offset: int) -> str | None:
        """Return the indentation, if nothing else is before `offset` but the dashes of lists."""
        start = self.start_of_line(self.line_of(offset))
        if offset - start > 10 * MAX_DEPTH or self.text[start:offset].strip(" \t-"):
            return None
        return self.text[start:offset].replace("-", " ")

    def error(self, offset: int, problem: str) -> InputError:
        return InputError(f"{self.name}:{self.line_of(offset)}: {problem}")

    def malformed(self, offset: int, syntax: str, cause: str) -> InputError:
        return self.error(offset, f"malformed {syntax} ({cause}). Mend that line.")

    def count_node(self, offset: int, depth: int = 0) -> None:
        """Refuse a file as soon as it passes a limit."""
        self._nodes += 1
        if depth > MAX_DEPTH:
            raise self.error(offset, f"keys are nested over {MAX_DEPTH} deep. Flatten them.")
        if self._nodes > MAX_NODES:
            raise self.error(offset, f"the file has over {MAX_NODES:,} keys. Split it.")

    def attach(self, node: Node, comments: list[Span]) -> None:
        """Give a node those of the comments before it that stand directly above, and clear them.

        A file's header stays where it is.
        """
        indent, notes = self.indent_at(node.head), []
        for start, end in reversed(comments):
            is_above = len(LINE_END.findall(self.text, end, node.start)) <= 1
            if not is_above or indent is None or self.indent_at(start) != indent:
                break
            node.start = start
            notes.append(self.text[start:end])
        is_note = len(notes) == 1 and notes[0].startswith("/*") and "\n" not in notes[0]
        if node.start == 0 and not is_note:
            node.start, notes = node.head, []
        node.notes = tuple(filter(None, (note.strip("#!/*<>- \t\r\n") for note in notes[::-1])))
        comments.clear()

    def whole(self, children: list[Node]) -> Node:
        """Return the root of a file that is just a row of keys."""
        if not children and (comments := self.text.strip()):
            start = self.text.index(comments)
            children = [Node("", "source only", start, (start, start + len(comments)))]
        return Node("", "group", 0, (0, len(self.text)), children=children)

    def _complete(self, node: Node) -> None:
        if len(node.text) > MAX_LINE:
            raise self.error(node.head, f"a text has over {MAX_LINE:,} characters. Shorten it.")
        if node.kind == "text" and not is_text(node.text):
            node.kind = "constant"
        if node.children:
            node.body = node.children[0].start, node.children[-1].end
        seen: dict[str, Node] = {}
        for at, child in enumerate(node.children):
            child.gap = self.text[node.children[at - 1].end : child.start] if at else None
            if child.kind == "source only" or child.key == "<<":
                continue
            if earlier := seen.get(child.key):
                earlier.kind, earlier.children, earlier.plural = "source only", [], None
                self.duplicates.append(
                    f"{self.name}:{self.line_of(child.head)}: duplicate key "
                    f"{(child.label or child.key)[:80]!r}, which hides the one on line "
                    f"{self.line_of(earlier.head)}. Remove one of them."
                )
            seen[child.key] = child


def escape_non_ascii(text: str, letter: str = "u") -> str:
    r"""Write each other character as `\uXXXX`, or as two where UTF-16 does."""

    def escape(found: re.Match[str]) -> str:
        digits = found[0].encode("utf-16-be").hex().upper()
        return "".join(f"\\{letter}{digits[at : at + 4]}" for at in range(0, len(digits), 4))

    return re.sub(r"[^\0-\x7f]", escape, text)


def join_surrogates(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def whole_words(text: str) -> str:
    """Return a pattern that finds a text, but not inside a longer word."""
    before = "(?<![A-Za-z0-9])" * text[0].isalnum()
    return before + re.escape(text) + "(?![A-Za-z0-9])" * (text[-1].isalnum() and "%" not in text)


def has_conversion(text: str) -> bool:
    """Tell a format string, in which a percent sign is doubled, from `100% sure`."""
    found = find_placeholders(text) if "%" in text else []
    return any(token.name.startswith("%") and not token.is_doubtful for token in found)
