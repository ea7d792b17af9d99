"""Which of a unit's text is not for translation.

A unit inherits `translate` from its groups and file, and the innermost annotation overrides that.
An `<mrk>` holds for its content. An `<sm>` holds until its `<em>`, which may be in a later segment
or ignorable.
"""

from collections.abc import Iterator

from manyways.formats.units import Side
from manyways.formats.xml.inline import TextRun, runs_of
from manyways.formats.xml.pieces import Element, inherited, name_of

# XLIFF 1.2 says it with a type. The second is how the W3C's ITS maps to that version.
_TYPES = {"protected": True, "x-its-translate-yes": False}


class Protection:
    def __init__(self, unit: Element, side: Side = "source") -> None:
        self.is_default = inherited(unit, "translate") == "no"
        self._exceptions: set[TextRun] = set()
        markers = unit.iter("{*}mrk", "{*}sm")
        if any(_protects(marker) is not None for marker in markers):
            annotations: dict[object, bool] = {None: self.is_default}
            for content in _contents(unit, side):
                self._follow(content, annotations)

    @property
    def is_annotated(self) -> bool:
        return bool(self._exceptions)

    def covers(self, run: TextRun) -> bool:
        return self.is_default != (run in self._exceptions)

    def excludes(self, source: Element) -> bool:
        """Tell whether a segment is in a protected unit, and no annotation frees any of it."""
        return self.is_default and all(
            self.covers(run) for run in runs_of(source) if run.text.strip()
        )

    def texts(self, segment: Element) -> list[str]:
        """Return the stretches of one side that the other must have as they are."""
        runs = runs_of(segment) if self.is_default or self.is_annotated else []
        return [text for run in runs if self.covers(run) and (text := run.text.strip())]

    def _follow(self, element: Element, annotations: dict[object, bool]) -> None:
        """`annotations` are those that are open, the innermost last."""
        self._note(TextRun(element, "text"), annotations)
        for child in element:
            name = name_of(child)
            if name in ("mrk", "sm") and (protects := _protects(child)) is not None:
                annotations[child.get("id", "") if name == "sm" else child] = protects
            if name:
                self._follow(child, annotations)
            annotations.pop(child.get("startRef", "") if name == "em" else child, None)
            self._note(TextRun(child, "tail"), annotations)

    def _note(self, run: TextRun, annotations: dict[object, bool]) -> None:
        if next(reversed(annotations.values())) != self.is_default:
            self._exceptions.add(run)


def _protects(marker: Element) -> bool | None:
    """Return None for a comment, a term or another annotation that leaves the matter open."""
    stated = marker.get("translate")
    return stated == "no" if stated else _TYPES.get(marker.get("mtype", "").lower())


def _contents(unit: Element, side: Side) -> Iterator[Element]:
    """A part without a target stands in the translation as its source does."""
    for holder in (unit, *unit.iterchildren("{*}segment", "{*}ignorable")):
        targets = holder.findall("{*}target") if side == "target" else []
        yield from targets or holder.iterchildren("{*}source", "{*}seg-source")
