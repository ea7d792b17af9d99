"""SDLXLIFF. Trados Studio shows neither XLIFF's states nor its notes, but has its own."""

import uuid
from collections.abc import Iterable, Iterator
from datetime import datetime

from lxml import etree

from manyways.formats.units import supersedes
from manyways.formats.xliff.segment import XliffSegment
from manyways.formats.xml.output import new_child, note_text
from manyways.formats.xml.pieces import Element, XmlPiece

NAMESPACE = "http://sdl.com/FileTypes/SdlXliff/1.0"
_SDL = f"{{{NAMESPACE}}}"

Comments = dict[str, str]  # by id


def segment_definitions(unit: Element) -> dict[str, Element]:
    """Map each segment's `mid` to its definition. Halves of a split one are "1 a" and "1 b"."""
    elements = unit.iterfind(f"{_SDL}seg-defs/{_SDL}seg")
    return {element.get("id", "").replace(" ", "_x0020_"): element for element in elements}


def is_unconfirmed(definition: Element | None) -> bool:
    return definition is not None and definition.get("conf", "").startswith(("Draft", "Rejected"))


def own_comments(info: Element) -> Comments:
    """Return the comments that an earlier run defined in `<doc-info>`."""
    return {key: comment.text or "" for key, comment in _own_comments(info)}


def _own_comments(info: Element) -> Iterator[tuple[str, Element]]:
    for definition in info.iter(f"{_SDL}cmt-def"):
        if (comment := definition.find(f".//{_SDL}Comment[@user='manyways']")) is not None:
            yield definition.get("id", ""), comment


def mark(segment: XliffSegment, note: str, comments: Comments, earlier: Comments) -> bool:
    """Reject a segment and comment on it. Return False if it is not one of Studio's."""
    definition, target = segment.definition, segment.target
    if definition is None or target is None:
        return False
    definition.set("conf", "RejectedTranslation")
    keys = (marker.get(f"{_SDL}cid", "") for marker in target.iter("{*}mrk"))
    if outdated := next((key for key in keys if supersedes(note, earlier.get(key, ""))), None):
        comments[outdated] = note
    else:
        comment(segment, target, note, comments)
    return True


def comment(segment: XliffSegment, target: Element, note: str, comments: Comments) -> None:
    # The same note on the same segment gets the same id, by which a second run knows it.
    key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{segment.id} {note}"))
    if all(marker.get(f"{_SDL}cid") != key for marker in target.iter("{*}mrk")):
        content = list(target)
        marker = etree.SubElement(target, target.tag, {"mtype": "x-sdl-comment", f"{_SDL}cid": key})
        marker.text, target.text = target.text, None
        marker.extend(content)
        comments[key] = note_text(note)


def with_comments(pieces: Iterable[XmlPiece], comments: Comments) -> Iterator[XmlPiece]:
    """Define the comments in `<doc-info>`, which comes before the first `<file>`."""
    pending = bool(comments)
    for piece in pieces:
        if pending and piece.is_whole("doc-info"):
            _define(piece.element, comments)
            pending = False
        elif pending and piece.kind == "start" and piece.element.getparent() is not None:
            info = etree.Element(f"{_SDL}doc-info", nsmap={None: NAMESPACE})
            _define(info, comments)
            pending = False
            yield XmlPiece("whole", info)
        yield piece


def _define(info: Element, comments: Comments) -> None:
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
