"""Making room for a translation, and marking it as a machine's."""

import copy

from lxml import etree

from manyways.formats.xliff import trados, version1
from manyways.formats.xliff.protection import Protection
from manyways.formats.xliff.segment import XliffSegment
from manyways.formats.xliff.units import VERSIONS
from manyways.formats.xml.output import new_child
from manyways.formats.xml.pieces import XML_LANG, XML_SPACE, Element, name_of

_HALVES = {"sm", "em", "sc", "ec"}


def target_of(segment: XliffSegment, language: str) -> Element:
    """Return the element that takes the translation, adding it if need be."""
    if segment.target is not None:
        return segment.target
    if name_of(segment.source) != "mrk":
        return _whole_target(segment.source, language)
    side = next(segment.source.iterancestors("{*}seg-source"))
    target = _whole_target(side, language)
    if not version1.segment_markers(target):
        _copy_outline(side, target)
    return _marker(segment.source, side, target)


def _whole_target(source: Element, language: str) -> Element:
    parent = next(source.iterancestors())
    if (target := parent.find("{*}target")) is None:
        last = [*parent.iterchildren("{*}source", "{*}seg-source")][-1]
        target = new_child(parent, parent.index(last) + 1, "target")
        if XML_LANG in source.attrib:
            target.set(XML_LANG, language)
        if space := source.get(XML_SPACE):
            target.set(XML_SPACE, space)
    return target


def _copy_outline(side: Element, target: Element) -> None:
    """Give the target what lies between the source's segments, and those segments empty."""
    target.text, target[:] = side.text, [copy.deepcopy(child) for child in side]
    for marker in version1.segment_markers(target).values():
        marker.text, marker[:] = None, []


def _marker(source: Element, side: Element, target: Element) -> Element:
    sources, targets = version1.segment_markers(side), version1.segment_markers(target)
    mids = list(sources)
    at = list(sources.values()).index(source)
    if mids[at] in targets:
        return targets[mids[at]]
    marker = etree.SubElement(target, source.tag, source.attrib)
    if earlier := [targets[mid] for mid in mids[:at] if mid in targets]:
        marker.tail, earlier[-1].tail = earlier[-1].tail, sources[mids[at - 1]].tail
        earlier[-1].addnext(marker)
    else:
        marker.tail = source.tail
        target.insert(0, marker)
    return marker


def mark(
    segment: XliffSegment, target: Element, notes: list[str], comments: trados.Comments
) -> None:
    if segment.definition is not None:
        segment.definition.attrib.update(
            {"conf": "Draft", "origin": "mt", "origin-system": "manyways"}
        )
        if notes:
            trados.comment(segment, target, "\n".join(notes), comments)
        return
    version = VERSIONS[name_of(segment.unit)]
    version.mark(segment)
    version.add_notes(segment, *notes)
    if version is version1:
        segment.unit.findall("{*}target")[0].set("state-qualifier", "mt-suggestion")


def complete_spans(unit: Element, language: str, protection: Protection) -> None:
    """Copy the untranslatable parts that start or end a span, or the targets would hold half."""
    for part in unit.iterchildren("{*}segment", "{*}ignorable"):
        source = part.find("{*}source")
        if source is None or part.find("{*}target") is not None:
            continue
        is_fixed = name_of(part) == "ignorable" or protection.excludes(source)
        if is_fixed and any(name_of(code) in _HALVES for code in source.iter()):
            target = _whole_target(source, language)
            target.text, target[:] = source.text, [copy.deepcopy(child) for child in source]
