"""Copying an XML file with some elements changed, so that every other byte survives.

A parser forgets quotes, spacing, entities, CDATA and line ends. So the file's text is scanned
beside the parser's pieces, and a node is spelled anew only where it no longer is what was read.
"""

import codecs
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from manyways.errors import InputError
from manyways.files import describe, marked_encoding, read_chunks, spellable, writing
from manyways.formats.xml.output import tags_of
from manyways.formats.xml.pieces import FALSE_UTF_16, Element, XmlPiece, name_of

_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)""")
_QUOTED = r"""(?:"[^"]*+"|'[^']*+')"""
_REMARK = r"<!--.*?-->|<\?.*?\?>"
# The parser has already found the file well formed.
_TOKEN = re.compile(
    rf"""
      (?P<text>[^<&]++ | &(?:\#\w++|lt|gt|amp|quot|apos); | <!\[CDATA\[.*?\]\]>)
    | (?P<other>{_REMARK} | &[^;]++;
        | <!DOCTYPE(?:[^>\["']++|{_QUOTED})*+
          (?:\[(?:[^\]"'<]++|{_QUOTED}|{_REMARK}|<(?!!--|\?))*+\]\s*+)?>)
    | (?P<end></[^>]++>)
    | (?P<start><[^!?/](?:[^>"']++|{_QUOTED})*+>)
    """,
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"(?P<lead>\s++(?P<name>[^\s=]++)\s*+=\s*+){_QUOTED}")

Editor = Callable[[Iterator[XmlPiece]], Iterable[XmlPiece]]


def copy_edited(path: Path, pieces: Iterable[XmlPiece], edit: Editor, out: Path) -> None:
    """`edit` may change each piece before it takes the next, and add or drop whole ones."""
    original = _Original(path)
    elements = (original.follow(piece) for piece in pieces if name_of(piece.element))
    with writing(out, original.encoding) as stream:
        stream.writelines(map(original.spell, edit(elements)))
        stream.writelines(original.rest())


@dataclass
class _Spelling:
    """A node as it was parsed, and as the file has it."""

    attributes: dict[str, str]
    text: str | None
    tail: str | None
    raw_start: str
    raw_text: str = ""
    raw_end: str = ""  # empty for <a/>
    raw_tail: str = ""


class _Original:
    def __init__(self, path: Path) -> None:
        self.encoding = _encoding_of(path)
        self._tokens = _tokens(codecs.iterdecode(read_chunks(path), self.encoding))
        self._spellings: dict[Element, _Spelling] = {}  # of the piece in hand
        self._lead = self._end = self._line_ending = ""
        self._stranded: list[str] = []

    def follow(self, piece: XmlPiece) -> XmlPiece:
        """Advance over the text of the next piece."""
        element, was_empty = piece.element, self._is_empty(piece.element)
        self._spellings = {}
        # A piece that was dropped takes its indentation along, but not the comments above it.
        if comments := self._lead.rstrip():
            self._stranded.append(comments)
        if piece.kind == "end":
            self._lead, self._end = ("", "") if was_empty else self._through("end")
            return piece
        self._lead, tag = self._through("start")
        if not self._line_ending and "\n" in self._lead:
            self._line_ending = "\r\n" if "\r\n" in self._lead else "\n"
        self._remember(element, tag, is_whole=piece.kind == "whole")
        return piece

    def spell(self, piece: XmlPiece) -> str:
        lead = "".join([*self._stranded, self._lead])
        self._lead, self._stranded = "", []
        if piece.kind == "whole":
            return lead + self._node(piece.element)
        return lead + (self._start_tag(piece.element) if piece.kind == "start" else self._end)

    def rest(self) -> Iterator[str]:
        return (text for _, text in self._tokens)

    def _is_empty(self, element: Element) -> bool:
        return element in self._spellings and self._spellings[element].raw_start.endswith("/>")

    def _through(self, *kinds: str) -> tuple[str, str]:
        """Return the next token of one of these kinds, after what comes before it."""
        passed: list[str] = []
        for kind, text in self._tokens:
            if kind in kinds:
                return "".join(passed), text
            passed.append(text)
        raise InputError("The file changed while it was read. Try again.")

    def _remember(self, node: Element, tag: str, is_whole: bool = True) -> _Spelling:
        attributes = dict(node.items()) if name_of(node) else {}
        self._spellings[node] = spelling = _Spelling(attributes, node.text, node.tail, tag)
        if is_whole and name_of(node) and not tag.endswith("/>"):
            spelling.raw_text, token = self._through("start", "end", "other")
            for child in node:
                inner = self._remember(child, token)
                inner.raw_tail, token = self._through("start", "end", "other")
            spelling.raw_end = token
        return spelling

    def _node(self, node: Element) -> str:
        old = self._spellings.get(node)
        if not name_of(node):
            return old.raw_start if old else etree.tostring(node, encoding=str, with_tail=False)
        content = [old.raw_text if old and old.text == node.text else self._text(node.text)]
        for child in node:
            was = self._spellings.get(child)
            tail = was.raw_tail if was and was.tail == child.tail else self._text(child.tail)
            content += [self._node(child), tail]
        start = self._start_tag(node)
        if old and old.raw_end:
            return "".join([start, *content, old.raw_end])
        opened = start.removesuffix(">").removesuffix("/")
        if not any(content):
            return f"{opened}/>"
        return "".join([opened.rstrip(), ">", *content, tags_of(node)[1]])

    def _start_tag(self, element: Element) -> str:
        if (old := self._spellings.get(element)) is None:
            return spellable(tags_of(element)[0], self.encoding)
        tag = old.raw_start
        for name, value in element.items():
            if old.attributes.get(name) != value:
                tag = _with_attribute(tag, name, spellable(quoteattr(value), self.encoding))
        return tag

    def _text(self, text: str | None) -> str:
        escaped = escape(text or "", {"\r": "&#13;", "\n": self._line_ending or "\n"})
        return spellable(escaped, self.encoding)


def _with_attribute(tag: str, name: str, quoted: str) -> str:
    for found in _ATTRIBUTE.finditer(tag):
        if found["name"] == name:
            return tag[: found.end("lead")] + quoted + tag[found.end() :]
    end = len(tag.rstrip(">/ \t\r\n"))
    return f"{tag[:end]} {name}={quoted}{tag[end:]}"


def _encoding_of(path: Path) -> str:
    start = next(read_chunks(path), b"")
    declared = None if FALSE_UTF_16.match(start) else _DECLARED.match(start)
    unmarked = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(start[:2])
    name = marked_encoding(start) or unmarked or (declared[1].decode() if declared else "utf-8")
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise InputError(f"{describe(path)}: cannot write {name}. Save it as UTF-8.") from None


def _tokens(chunks: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each token."""
    buffer, at = "", 0
    while True:
        if found := _TOKEN.match(buffer, at):
            at = found.end()
            yield str(found.lastgroup), found[0]
        # A token that spans many chunks doubles the buffer, so that time stays linear.
        elif more := "".join(itertools.islice(chunks, 1 + (len(buffer) - at) // (1 << 16))):
            buffer, at = buffer[at:] + more, 0
        else:
            return
