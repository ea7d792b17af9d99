"""The `<trans-unit>` of XLIFF 1.0 to 1.2."""

from manyways.formats.units import FUZZY, UNTRANSLATED
from manyways.formats.xliff import trados
from manyways.formats.xliff.segment import XliffSegment
from manyways.formats.xml.output import add_note
from manyways.formats.xml.pieces import Element


def segments(unit: Element) -> list[XliffSegment]:
    source, target = unit.find("{*}source"), unit.find("{*}target")
    sources, targets = segment_markers(unit.find("{*}seg-source")), segment_markers(target)
    unfit = None if target is None else _unfit(target)
    # Some tools segment the source, and then write the translation in one piece.
    if not sources or (not targets and target is not None and "".join(target.itertext()).strip()):
        return [] if source is None else [XliffSegment(unit, None, source, target, unfit)]
    definitions = trados.segment_definitions(unit)
    return [
        XliffSegment(
            unit,
            mid if len(sources) > 1 else None,
            marker,
            targets.get(mid),
            unfit or (FUZZY if trados.is_unconfirmed(definitions.get(mid)) else None),
            definitions.get(mid),
        )
        for mid, marker in sources.items()
    ]


def segment_markers(side: Element | None) -> dict[str, Element]:
    markers = [] if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {marker.get("mid", str(at)): marker for at, marker in enumerate(markers, 1)}


def _unfit(target: Element) -> str | None:
    state = target.get("state", "")
    if state in ("new", "needs-translation"):  # the text is a copy of the source, or a guess
        return UNTRANSLATED
    is_fuzzy_match = not state and target.get("state-qualifier") == "fuzzy-match"
    return FUZZY if state.startswith("needs-") or is_fuzzy_match else None


def mark(segment: XliffSegment) -> None:
    """Only a whole target has a state, so its other segments will need review too."""
    unit = segment.unit
    unit.findall("{*}target")[0].set("state", "needs-review-translation")
    if unit.get("approved") == "yes":
        unit.set("approved", "no")


def add_notes(segment: XliffSegment, *notes: str) -> None:
    unit = segment.unit
    for note in notes:
        last = (unit.findall("{*}target") + unit.findall("{*}note"))[-1]
        add_note(unit, unit.index(last) + 1, segment.placed(note), **{"from": "manyways"})
