"""Writing XML: new elements in a document that was read, or a new document."""

import re
from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import escape

from lxml import etree

from manyways.errors import InputError
from manyways.files import writing
from manyways.formats.units import Pair, supersedes
from manyways.formats.xml.pieces import Element
from manyways.text.languages import Languages

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _spell(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def tags_of(container: Element) -> tuple[str, str]:
    """Spell the start and the end tag."""
    shell = etree.Element(container.tag, container.attrib, container.nsmap)
    shell.text = ""
    start, _, end = _without_inherited_namespaces(_spell(shell), container).rpartition("</")
    return start, f"</{end}"


def _without_inherited_namespaces(markup: str, element: Element) -> str:
    """lxml declares every namespace in scope again on an element that is written alone."""
    if (parent := element.getparent()) is None or not isinstance(element.tag, str):
        return markup
    tag, bracket, rest = markup.partition(">")
    for prefix, uri in parent.nsmap.items():
        tag = tag.replace(f' xmlns:{prefix}="{uri}"' if prefix else f' xmlns="{uri}"', "")
    return tag + bracket + rest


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


def note_text(note: str) -> str:
    return _NOT_XML.sub("\ufffd", note)


def xml_text(text: str, pair: Pair) -> str:
    if found := _NOT_XML.search(text):
        raise InputError(
            f"Pair {pair.id} holds the character U+{ord(found[0]):04X}, which XML cannot. "
            "Remove it, or write .jsonl instead."
        )
    return text


def escaped(text: str, pair: Pair) -> str:
    """Spell text for use between tags. A parser would turn a bare CR into LF."""
    return escape(xml_text(text, pair), {"\r": "&#13;"})


def write_document(path: Path, head: str, units: Iterable[str], foot: str) -> None:
    with writing(path) as stream:
        stream.write(_DECLARATION + head)
        stream.writelines(units)
        stream.write(foot)


def required(languages: Languages | None, path: Path) -> Languages:
    if languages is None:
        raise InputError(f"{path} must state its languages. Name them with --langs, as en-de.")
    return languages
