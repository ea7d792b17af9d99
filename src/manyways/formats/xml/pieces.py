"""Streaming XML, one unit at a time. Entities and DTDs are never loaded."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from lxml import etree

from manyways.errors import InputError
from manyways.files import describe, read_chunks

Element: TypeAlias = etree._Element

MAX_DEPTH = 100
_TOO_DEEP = f"elements are nested over {MAX_DEPTH} deep. Flatten them."
# For what is held whole: a unit, or a header with the original document embedded in it.
MAX_PIECE_BYTES = 100_000_000
MAX_PIECE_NODES = 500_000

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

# .NET declares UTF-16 for any document built in a string, however that is then saved.
FALSE_UTF_16 = re.compile(rb"(\xef\xbb\xbf)?<\?xml[^>]*utf-16", re.IGNORECASE)


class XmlPiece(NamedTuple):
    """The start or end of a container, or anything else inside one, complete."""

    kind: Literal["start", "whole", "end"]
    element: Element
    lead: str = ""  # the text before it

    def is_whole(self, *names: str) -> bool:
        return self.kind == "whole" and name_of(self.element) in names


def name_of(element: Element) -> str:
    """Return the name without its namespace; a comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def inherited(element: Element, *attributes: str) -> str | None:
    elements = (element, *element.iterancestors())
    return next(filter(None, (each.get(name) for each in elements for name in attributes)), None)


def line_of(element: Element) -> int:
    line = element.sourceline or 0
    # Past this line libxml2 knows only where the element's first text ends.
    return line - (element.text or "").count("\n") if line > 65_535 else line


def read_pieces(path: Path, root: str, containers: Collection[str]) -> Iterator[XmlPiece]:
    """Stream a document. A piece is forgotten after the next, but its containers stay."""
    name, cutter = describe(path), _Cutter(root, containers)
    chunks = read_chunks(path)
    first = next(chunks, b"")
    # libxml2's own limits would refuse an embedded document, so the cutter sets ours.
    parser: Any = etree.XMLPullParser(
        events=("start", "end", "comment", "pi"),
        encoding="utf-8" if FALSE_UTF_16.match(first) else None,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        strip_cdata=False,
        huge_tree=True,
    )
    try:
        for chunk in itertools.chain([first], chunks, [b""]):
            _feed(parser, chunk)
            yield from cutter.cut(parser.read_events(), len(chunk))
    except MarkupError as error:
        raise error.placed(name) from None


class MarkupError(Exception):
    """A fault at a line, found by code that does not know the file's name."""

    def placed(self, name: str) -> InputError:
        line, problem = self.args
        return InputError(f"{name}:{line or 1}: {problem}")


def _feed(parser: Any, chunk: bytes) -> None:
    try:
        parser.feed(chunk) if chunk else parser.close()
        faults = [
            (fault.line, fault.message) for fault in parser.feed_error_log.filter_from_fatals()
        ]
    except etree.XMLSyntaxError as error:
        faults = [(error.lineno, re.sub(r",? line \d+, column \d+$", "", error.msg))]
    for line, message in faults:  # lxml does not raise for an undefined entity
        if "Excessive depth" in message:  # the parser's own limit, reached within one chunk
            raise MarkupError(line, _TOO_DEEP)
        raise MarkupError(
            line, f"malformed XML ({message.strip()}). Mend that line, or export the file again."
        )


class _Cutter:
    """Turns the parser's events into pieces."""

    def __init__(self, root: str, containers: Collection[str]) -> None:
        self._root, self._containers = root, {root, *containers}
        self._started = False
        self._depth = self._opened = 0  # of elements, and of the containers among them
        self._bytes = self._nodes = self._line = 0  # since the last piece, and where that was

    def cut(self, events: Iterable[tuple[str, Element]], size: int) -> Iterator[XmlPiece]:
        self._bytes += size
        for event, element in events:
            if piece := self._piece(event, element):
                self._bytes, self._nodes, self._line = 0, 0, element.sourceline or 0
                yield piece
        if self._bytes > MAX_PIECE_BYTES or self._nodes > MAX_PIECE_NODES:
            raise MarkupError(
                self._line,
                f"what follows has over {MAX_PIECE_BYTES // 10**6} MB or {MAX_PIECE_NODES:,} "
                "elements in one unit or header. Split it.",
            )

    def _piece(self, event: str, element: Element) -> XmlPiece | None:
        if event == "end":
            self._depth -= 1
            if self._depth < self._opened:
                self._opened -= 1
                last = element[-1].tail if len(element) else element.text
                return XmlPiece("end", element, last or "")
        else:
            self._nodes += 1
        if event == "start":
            return self._start(element)
        if self._started and self._depth == self._opened:
            return XmlPiece("whole", element, _forget_before(element))
        return None

    def _start(self, element: Element) -> XmlPiece | None:
        if not self._started:
            _check_root(element, self._root)
            self._started = True
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise MarkupError(line_of(element), _TOO_DEEP)
        if self._depth == self._opened + 1 and name_of(element) in self._containers:
            self._opened += 1
            return XmlPiece("start", element, _forget_before(element))
        return None


def _check_root(root: Element, expected: str) -> None:
    if name_of(root) != expected:
        raise MarkupError(
            line_of(root),
            f"expected <{expected}>, found <{name_of(root)}>. Correct the file's extension.",
        )
    subset = root.getroottree().docinfo.internalDTD
    if subset is not None and (entities := subset.entities()):
        raise MarkupError(
            line_of(root),
            f"the DTD above declares the entity {entities[0].name}, and entities are never "
            "loaded. Write out their text, and remove the declarations.",
        )


def _forget_before(element: Element) -> str:
    """Free the earlier siblings, and return the text between them and `element`."""
    if (parent := element.getparent()) is None:
        return ""
    previous = element.getprevious()
    lead = parent.text if previous is None else previous.tail
    while (previous := element.getprevious()) is not None:
        parent.remove(previous)
    return lead or ""
