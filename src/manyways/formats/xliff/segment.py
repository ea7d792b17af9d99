"""What the versions of XLIFF have in common."""

from typing import NamedTuple

from manyways.formats.units import UNTRANSLATED
from manyways.formats.xml.pieces import Element, name_of


class XliffSegment(NamedTuple):
    unit: Element
    label: str | None  # tells it from the unit's other segments, if there are any
    source: Element
    target: Element | None
    unfit: str | None  # why its state rules it out as a pair to learn from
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
        is_fresh = self.unfit == UNTRANSLATED or is_initial or is_new_in_studio
        return is_fresh and not any(holder.get("subState") for holder in holders)

    def placed(self, note: str) -> str:
        """Notes belong to a unit, so one about a segment says which."""
        return note if self.label is None else f"Segment {self.label}: {note}"
