"""The segments of an XLIFF unit in either version: their states, their targets and their notes."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass

from lxml import etree

from manyways.formats.protocol import StatedLanguages
from manyways.formats.units import (
    COPIED,
    EMPTY,
    FINAL,
    FUZZY,
    LOCKED,
    OUR_NOTE,
    PROTECTED,
    TRANSLATED,
    UNTRANSLATED,
    Draft,
)
from manyways.formats.xliff import trados
from manyways.formats.xliff.inline import Protection, text_of
from manyways.formats.xml.output import add_note, new_child, remove_child
from manyways.formats.xml.pieces import XML_LANG, XML_SPACE, Element, inherited, name_of
from manyways.text.languages import standard_code

UNITS = ("trans-unit", "unit")  # as versions 1 and 2 name them

_FINAL_STATES = {"final", "signed-off", "reviewed"}
# In Studio, a translator confirms an empty target on purpose.
_CONFIRMED = {"Translated", "ApprovedTranslation", "ApprovedSignOff"}
_HALVES = {"sm", "em", "sc", "ec"}


@dataclass(frozen=True)
class XliffSegment(ABC):
    unit: Element
    label: str | None  # tells it from the unit's other segments, if there are any
    source: Element
    target: Element | None
    check_only: str | None  # why its state rules it out as a pair to learn from
    definition: Element | None = None  # where Trados Studio keeps its state

    @property
    def id(self) -> str:
        unit = self.unit.get("id", "")
        return unit if self.label is None else f"{unit}/{self.label}"

    @property
    def shares_state(self) -> bool:
        """XLIFF 1.2 has one state for a whole unit, unless Studio adds its own."""
        return name_of(self.unit) == "trans-unit" and self.definition is None

    @property
    def holders(self) -> list[Element]:
        """The elements on which a version or a tool may keep this segment's state."""
        own = next(self.source.iterancestors("{*}segment"), None)
        own = self.unit.find("{*}target") if own is None else own
        return [each for each in (self.unit, own, self.definition) if each is not None]

    @property
    def is_new(self) -> bool:
        """Many tools start a target as a copy. Only the state tells that from a name kept."""
        holders = self.holders
        is_initial = any(holder.get("state") == "initial" for holder in holders)
        is_new_in_studio = self.definition is not None and "conf" not in self.definition.attrib
        is_fresh = self.check_only == UNTRANSLATED or is_initial or is_new_in_studio
        return is_fresh and not any(holder.get("subState") for holder in holders)

    def reject(self, note: str, comments: trados.Comments) -> None:
        if self.definition is not None and self.target is not None:
            self.definition.set("conf", "RejectedTranslation")
            comments.add_or_renew(self.id, self.target, note)
            return
        if not self.check_only:  # or its state asks for review already, and says what kind
            self._mark_for_review()
        self._add_note(note)

    def fill(
        self, content: Element, language: str, draft: Draft, comments: trados.Comments
    ) -> None:
        """Move `content` into the target, and mark that as a machine's or a memory's."""
        target = _target_of(self, language)
        target.text, target[:] = content.text, list(content)
        if self.definition is not None:
            origin = "mt" if draft.match is None else "tm"
            self.definition.attrib.update(
                {"conf": "Draft", "origin": origin, "origin-system": "manyways"}
            )
            if draft.match is not None:
                self.definition.set("percent", str(draft.match))
            if draft.notes:
                comments.add(self.id, target, "\n".join(draft.notes))
            return
        origins = {None: "mt-suggestion", 100: "exact-match"}
        self._mark_for_review(origins.get(draft.match, "leveraged-tm"))
        for note in draft.notes:
            self._add_note(note)

    def confirm(self) -> None:
        """Mark the segment as translated, and remove our notes on it."""
        if self.definition is not None:
            self.definition.set("conf", "Translated")
            return
        self._mark_reviewed()
        for note in list(self.unit.iter("{*}note")):
            if (note.text or "").startswith(self._labelled(OUR_NOTE)):
                holder = next(note.iterancestors())
                remove_child(holder, note)
                if name_of(holder) == "notes" and not len(holder):  # the schema allows no empty one
                    remove_child(self.unit, holder)

    def _labelled(self, note: str) -> str:
        """Notes belong to a unit, so one about a segment says which."""
        return note if self.label is None else f"Segment {self.label}: {note}"

    @abstractmethod
    def _mark_for_review(self, origin: str | None = None) -> None: ...

    @abstractmethod
    def _mark_reviewed(self) -> None: ...

    @abstractmethod
    def _add_note(self, note: str) -> None: ...


class _Version1Segment(XliffSegment):
    def _mark_for_review(self, origin: str | None = None) -> None:
        """Only a whole target has a state, so its other segments will need review too."""
        target = self.unit.findall("{*}target")[0]
        target.set("state", "needs-review-translation")
        if origin:
            target.set("state-qualifier", origin)
        if self.unit.get("approved") == "yes":
            self.unit.set("approved", "no")

    def _mark_reviewed(self) -> None:
        """The state is that of the unit's other segments too."""
        target = self.unit.findall("{*}target")[0]
        if target.get("state") not in _FINAL_STATES:
            target.set("state", "translated")
        target.attrib.pop("state-qualifier", "")

    def _add_note(self, note: str) -> None:
        unit = self.unit
        last = (unit.findall("{*}target") + unit.findall("{*}note"))[-1]
        add_note(unit, unit.index(last) + 1, self._labelled(note), **{"from": "manyways"})


class _Version2Segment(XliffSegment):
    def _mark_for_review(self, origin: str | None = None) -> None:
        """Version 2 has no state for that, so the segment goes back to the first one."""
        element = next(self.source.iterancestors())
        element.set("state", "initial")
        element.set("subState", "manyways:needs-review")

    def _mark_reviewed(self) -> None:
        element = next(self.source.iterancestors())
        if element.get("state") not in _FINAL_STATES:
            element.set("state", "translated")
            element.attrib.pop("subState", "")

    def _add_note(self, note: str) -> None:
        if (holder := self.unit.find("{*}notes")) is None:
            # The schema puts notes after modules and before these.
            content = next(self.unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
            holder = new_child(self.unit, self.unit.index(content), "notes")
        add_note(holder, len(holder), self._labelled(note), category="manyways")


def segments_of(unit: Element) -> list[XliffSegment]:
    return _version1_segments(unit) if name_of(unit) == "trans-unit" else _version2_segments(unit)


def _version1_segments(unit: Element) -> list[XliffSegment]:
    source, target = unit.find("{*}source"), unit.find("{*}target")
    sources, targets = _segment_markers(unit.find("{*}seg-source")), _segment_markers(target)
    check_only = None if target is None else _check_only(target)
    # Some tools segment the source, and then write the translation in one piece.
    if not sources or (not targets and target is not None and "".join(target.itertext()).strip()):
        return [] if source is None else [_Version1Segment(unit, None, source, target, check_only)]
    definitions = trados.segment_definitions(unit)
    return [
        _Version1Segment(
            unit,
            mid if len(sources) > 1 else None,
            marker,
            targets.get(mid),
            check_only or (FUZZY if trados.is_unconfirmed(definitions.get(mid)) else None),
            definitions.get(mid),
        )
        for mid, marker in sources.items()
    ]


def _version2_segments(unit: Element) -> list[XliffSegment]:
    elements = unit.findall("{*}segment")
    return [
        _Version2Segment(
            unit,
            element.get("id", str(at)) if len(elements) > 1 else None,
            source,
            element.find("{*}target"),
            # It is also the default, but many tools write finished work with no state at all.
            FUZZY if element.get("state") == "initial" else None,
        )
        for at, element in enumerate(elements, 1)
        for source in element.iterchildren("{*}source")
    ]


def _segment_markers(side: Element | None) -> dict[str, Element]:
    markers = [] if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {marker.get("mid", str(at)): marker for at, marker in enumerate(markers, 1)}


def _check_only(target: Element) -> str | None:
    state = target.get("state", "")
    if state in ("new", "needs-translation"):  # the text is a copy of the source, or a guess
        return UNTRANSLATED
    is_fuzzy_match = not state and target.get("state-qualifier") == "fuzzy-match"
    return FUZZY if state.startswith("needs-") or is_fuzzy_match else None


def stated_languages(unit: Element) -> StatedLanguages:
    source = inherited(unit, "source-language", "srcLang")
    target = inherited(unit, "target-language", "trgLang")
    if target is None and (element := unit.find("{*}target")) is not None:
        target = element.get(XML_LANG)
    return StatedLanguages(standard_code(source or ""), standard_code(target or ""))


def state_of(segment: XliffSegment, protection: Protection) -> str:
    holders = segment.holders
    states = {holder.get("state") for holder in holders}
    if protection.excludes(segment.source):
        return PROTECTED
    if any(map(_is_locked, (*holders, *segment.unit.iterancestors()))) or _embeds_lock(segment):
        return LOCKED
    if states & _FINAL_STATES or segment.unit.get("approved") == "yes":
        return FINAL
    source = text_of(segment.source).split()
    if _is_blank(segment.source):
        return EMPTY
    target = [] if segment.target is None else text_of(segment.target).split()
    if segment.target is None or _is_blank(segment.target) or (source and not target):
        is_confirmed = any(holder.get("conf") in _CONFIRMED for holder in holders)
        return FINAL if is_confirmed else UNTRANSLATED
    if target != source:
        return FUZZY if segment.check_only else TRANSLATED
    if source and segment.is_new:
        return UNTRANSLATED
    return FUZZY if segment.check_only else COPIED


def _is_locked(element: Element) -> bool:
    """XLIFF has no lock, but Studio, memoQ and Phrase all call their attribute `locked`."""
    return any(
        (name.rpartition("}")[2] == "locked" and value.lower() not in ("false", "no", "0", ""))
        or (name in ("state", "subState") and value.lower().endswith(("-locked", ":locked")))
        for name, value in element.items()
    )


def _embeds_lock(segment: XliffSegment) -> bool:
    """Studio needs a hidden unit of the target's own for locked words within a segment."""
    return any(code.get("xid", "").startswith("lockTU") for code in segment.source.iter("{*}x"))


def _is_blank(side: Element) -> bool:
    return not text_of(side).strip() and not any(map(name_of, side))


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


def _target_of(segment: XliffSegment, language: str) -> Element:
    """Return the element that takes the translation, adding it if need be."""
    if segment.target is not None:
        return segment.target
    if name_of(segment.source) != "mrk":
        return _whole_target(segment.source, language)
    side = next(segment.source.iterancestors("{*}seg-source"))
    target = _whole_target(side, language)
    if not _segment_markers(target):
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
    for marker in _segment_markers(target).values():
        marker.text, marker[:] = None, []


def _marker(source: Element, side: Element, target: Element) -> Element:
    sources, targets = _segment_markers(side), _segment_markers(target)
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
