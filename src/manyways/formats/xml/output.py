"""Writing XML: a new document, or a copy in which only the edited elements change.

A parser forgets quotes, spacing, entities, CDATA and line ends. So for a copy, the file's text is
scanned beside the parser's pieces, and a node is spelled anew only where it has changed.
"""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from manyways.errors import InputError
from manyways.files import describe, marked_encoding, read_chunks, spellable, writing
from manyways.formats.units import Pair, supersedes
from manyways.formats.xml.pieces import FALSE_UTF_16, Element, XmlPiece, name_of
from manyways.text.languages import Languages
from manyways.text.markup.lexer import xml_tokens

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)""")
_ATTRIBUTE = re.compile(r"""(?P<lead>\s++(?P<name>[^\s=]++)\s*+=\s*+)(?:"[^"]*+"|'[^']*+')""")
_NODE_BOUNDS = ("start", "end", "other", "entity")  # the tokens that end lxml's text or tail

Editor = Callable[[Iterator[XmlPiece]], Iterable[XmlPiece]]


def write_document(path: Path, head: str, units: Iterable[str], foot: str) -> None:
    with writing(path) as stream:
        stream.write(_DECLARATION + head)
        stream.writelines(units)
        stream.write(foot)


def required_languages(languages: Languages | None, path: Path) -> Languages:
    if languages is None:
        raise InputError(f"{path} must state its languages. Name them with --langs, as en-de.")
    return languages


def xml_text(text: str, pair: Pair) -> str:
    if found := _NOT_XML.search(text):
        raise InputError(
            f"Pair {pair.id} holds the character U+{ord(found[0]):04X}, which XML cannot. "
            "Remove it, or write .jsonl instead."
        )
    return text


def escape_text(text: str, pair: Pair) -> str:
    """Spell text for use between tags. A parser would turn a bare CR into LF."""
    return escape(xml_text(text, pair), {"\r": "&#13;"})


def note_text(note: str) -> str:
    return _NOT_XML.sub("\ufffd", note)


def new_child(parent: Element, at: int, name: str, **attributes: str) -> Element:
    """Insert an element in its parent's namespace, indented like the parent's first child."""
    child = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
    parent.insert(at, child)
    indent = parent.text if parent.text and parent.text.isspace() else None
    if (previous := child.getprevious()) is None:
        child.tail = indent
    else:
        child.tail, previous.tail = previous.tail, indent
    return child


def remove_child(parent: Element, child: Element) -> None:
    """Remove an element with the indentation before it, not that after it."""
    if (previous := child.getprevious()) is not None:
        previous.tail = child.tail
    parent.remove(child)


def add_note(parent: Element, at: int, note: str, **attributes: str) -> None:
    """Insert a `<note>`, or renew the one that an earlier run left."""
    note = note_text(note)
    for old in parent.iterchildren("{*}note"):
        if old.text == note or supersedes(note, old.text or ""):
            old.text = note
            return
    new_child(parent, at, "note", **attributes).text = note


def copy_edited(path: Path, pieces: Iterable[XmlPiece], edit: Editor, out: Path) -> None:
    """`edit` may change each piece before it takes the next, and add or drop whole ones."""
    original = _FileText(path)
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


class _FileText:
    """The text of a file, which is followed piece by piece."""

    def __init__(self, path: Path) -> None:
        self.encoding = _encoding_of(path)
        self._tokens = xml_tokens(codecs.iterdecode(read_chunks(path), self.encoding))
        self._spellings: dict[Element, _Spelling] = {}  # of the piece in hand
        self._lead = self._end = self._line_ending = ""
        self._kept_comments: list[str] = []

    def follow(self, piece: XmlPiece) -> XmlPiece:
        """Advance over the text of the next piece."""
        element, was_empty = piece.element, self._is_empty(piece.element)
        self._spellings = {}
        # A piece that was dropped takes its indentation along, but not the comments above it.
        if comments := self._lead.rstrip():
            self._kept_comments.append(comments)
        if piece.kind == "end":
            self._lead, self._end = ("", "") if was_empty else self._read_through("end")
            return piece
        self._lead, tag = self._read_through("start")
        if not self._line_ending and "\n" in self._lead:
            self._line_ending = "\r\n" if "\r\n" in self._lead else "\n"
        self._remember(element, tag, is_whole=piece.kind == "whole")
        return piece

    def spell(self, piece: XmlPiece) -> str:
        lead = "".join([*self._kept_comments, self._lead])
        self._lead, self._kept_comments = "", []
        if piece.kind == "whole":
            return lead + self._node(piece.element)
        return lead + (self._start_tag(piece.element) if piece.kind == "start" else self._end)

    def rest(self) -> Iterator[str]:
        return (text for _, text in self._tokens)

    def _is_empty(self, element: Element) -> bool:
        return element in self._spellings and self._spellings[element].raw_start.endswith("/>")

    def _read_through(self, *kinds: str) -> tuple[str, str]:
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
            spelling.raw_text, token = self._read_through(*_NODE_BOUNDS)
            for child in node:
                inner = self._remember(child, token)
                inner.raw_tail, token = self._read_through(*_NODE_BOUNDS)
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
        return "".join([opened.rstrip(), ">", *content, _tags_of(node)[1]])

    def _start_tag(self, element: Element) -> str:
        if (old := self._spellings.get(element)) is None:
            return spellable(_tags_of(element)[0], self.encoding)
        tag, removed = old.raw_start, old.attributes.keys() - element.keys()
        if removed:
            tag = _ATTRIBUTE.sub(lambda found: "" if found["name"] in removed else found[0], tag)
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


def _tags_of(container: Element) -> tuple[str, str]:
    """Spell the start and the end tag."""
    shell = etree.Element(container.tag, container.attrib, container.nsmap)
    shell.text = ""
    markup = etree.tostring(shell, encoding="unicode", with_tail=False)
    start, _, end = _without_inherited_namespaces(markup, container).rpartition("</")
    return start, f"</{end}"


def _without_inherited_namespaces(markup: str, element: Element) -> str:
    """lxml declares every namespace in scope again on an element that is written alone."""
    if (parent := element.getparent()) is None or not isinstance(element.tag, str):
        return markup
    tag, bracket, rest = markup.partition(">")
    for prefix, uri in parent.nsmap.items():
        tag = tag.replace(f' xmlns:{prefix}="{uri}"' if prefix else f' xmlns="{uri}"', "")
    return tag + bracket + rest


def _encoding_of(path: Path) -> str:
    start = next(read_chunks(path), b"")
    declared = None if FALSE_UTF_16.match(start) else _DECLARED.match(start)
    unmarked = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(start[:2])
    name = marked_encoding(start) or unmarked or (declared[1].decode() if declared else "utf-8")
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise InputError(f"{describe(path)}: cannot write {name}. Save it as UTF-8.") from None
