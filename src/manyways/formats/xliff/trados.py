"""SDLXLIFF. Trados Studio shows neither XLIFF's states nor its notes, but has its own."""

import uuid
from collections.abc import Iterable, Iterator
from datetime import datetime

from lxml import etree

from manyways.formats.units import supersedes
from manyways.formats.xml.output import new_child, note_text
from manyways.formats.xml.pieces import Element, XmlPiece

NAMESPACE = "http://sdl.com/FileTypes/SdlXliff/1.0"
_SDL = f"{{{NAMESPACE}}}"


def segment_definitions(unit: Element) -> dict[str, Element]:
    """Map each segment's `mid` to its definition. Halves of a split one are "1 a" and "1 b"."""
    elements = unit.iterfind(f"{_SDL}seg-defs/{_SDL}seg")
    return {element.get("id", "").replace(" ", "_x0020_"): element for element in elements}


def is_unconfirmed(definition: Element | None) -> bool:
    return definition is not None and definition.get("conf", "").startswith(("Draft", "Rejected"))


class Comments:
    """Our comments on segments. A target refers to one, and `<doc-info>` defines it."""

    def __init__(self) -> None:
        self._earlier: dict[str, str] = {}  # by id
        self._new: dict[str, str] = {}

    def read_earlier(self, pieces: Iterable[XmlPiece]) -> Iterator[XmlPiece]:
        """Pass on a file's pieces, and remember the comments that an earlier run defined."""
        for piece in pieces:
            if piece.is_whole("doc-info"):
                self._earlier = {key: old.text or "" for key, old in _own_comments(piece.element)}
            yield piece

    def add(self, segment_id: str, target: Element, note: str) -> None:
        # The same note on the same segment gets the same id, by which a second run knows it.
        key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{segment_id} {note}"))
        if key not in _comment_ids(target):
            content, attributes = list(target), {"mtype": "x-sdl-comment", f"{_SDL}cid": key}
            marker = etree.SubElement(target, target.tag, attributes)
            marker.text, target.text = target.text, None
            marker.extend(content)
            self._new[key] = note_text(note)

    def add_or_renew(self, segment_id: str, target: Element, note: str) -> None:
        """Replace the verdict of an earlier run, if the segment has one."""
        for key in _comment_ids(target):
            if supersedes(note, self._earlier.get(key, "")):
                self._new[key] = note
                return
        self.add(segment_id, target, note)

    def define(self, pieces: Iterable[XmlPiece]) -> Iterator[XmlPiece]:
        """Put the new comments in `<doc-info>`, which comes before the first `<file>`."""
        pending = bool(self._new)
        for piece in pieces:
            if pending and piece.is_whole("doc-info"):
                _define(piece.element, self._new)
                pending = False
            elif pending and piece.kind == "start" and piece.element.getparent() is not None:
                info = etree.Element(f"{_SDL}doc-info", nsmap={None: NAMESPACE})
                _define(info, self._new)
                pending = False
                yield XmlPiece("whole", info)
            yield piece


def _comment_ids(target: Element) -> list[str]:
    return [marker.get(f"{_SDL}cid", "") for marker in target.iter("{*}mrk")]


def _own_comments(info: Element) -> Iterator[tuple[str, Element]]:
    for definition in info.iter(f"{_SDL}cmt-def"):
        if (comment := definition.find(f".//{_SDL}Comment[@user='manyways']")) is not None:
            yield definition.get("id", ""), comment


def _define(info: Element, comments: dict[str, str]) -> None:
    if (definitions := info.find(f"{_SDL}cmt-defs")) is None:
        following = info.find(f"{_SDL}cmt-meta-defs")
        at = len(info) if following is None else info.index(following)
        definitions = new_child(info, at, "cmt-defs")
    for key, old in _own_comments(info):
        old.text = comments.get(key, old.text)
    known = {definition.get("id") for definition in definitions}
    date = datetime.now().astimezone().isoformat(timespec="seconds")
    about = {"severity": "Medium", "user": "manyways", "date": date, "version": "1.0"}
    for key, note in comments.items():
        if key not in known:
            definition = etree.SubElement(definitions, f"{_SDL}cmt-def", id=key)
            thread = etree.SubElement(definition, f"{_SDL}Comments")
            etree.SubElement(thread, f"{_SDL}Comment", about).text = note
