"""The `<unit>` of XLIFF 2."""

from manyways.formats.units import FUZZY
from manyways.formats.xliff.segment import XliffSegment
from manyways.formats.xml.output import add_note, new_child
from manyways.formats.xml.pieces import Element


def segments(unit: Element) -> list[XliffSegment]:
    elements = unit.findall("{*}segment")
    return [
        XliffSegment(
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


def original_data(unit: Element) -> dict[str, str]:
    elements = unit.iterfind("{*}originalData/{*}data")
    return {element.get("id", ""): "".join(element.itertext()) for element in elements}


def mark(segment: XliffSegment) -> None:
    """No state means "needs review", so the segment goes back to the start."""
    element = next(segment.source.iterancestors())
    element.set("state", "initial")
    element.set("subState", "manyways:needs-review")


def add_notes(segment: XliffSegment, *notes: str) -> None:
    unit = segment.unit
    for note in notes:
        if (holder := unit.find("{*}notes")) is None:
            # The schema puts notes after modules and before these.
            content = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
            holder = new_child(unit, unit.index(content), "notes")
        add_note(holder, len(holder), segment.placed(note), category="manyways")
