"""What the versions of XLIFF have in common."""

from typing import NamedTuple

from manyways.corpus.xml.pieces import Element


class Segment(NamedTuple):
    unit: Element
    label: str | None  # tells it from the unit's other segments, if there are any
    source: Element
    target: Element | None
    unfit: str | None  # why its state rules it out as a pair
    definition: Element | None = None  # where Trados Studio keeps its state

    @property
    def id(self) -> str:
        unit = self.unit.get("id", "")
        return unit if self.label is None else f"{unit}/{self.label}"

    def placed(self, note: str) -> str:
        """Notes belong to a unit, so one about a segment says which."""
        return note if self.label is None else f"Segment {self.label}: {note}"
