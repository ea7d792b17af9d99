"""Which segments may be filled."""

from manyways.formats.job import COPIED, EMPTY, FINAL, LOCKED, TRANSLATED
from manyways.formats.units import FUZZY, PROTECTED
from manyways.formats.xliff.inline import text_of
from manyways.formats.xliff.protection import Protection
from manyways.formats.xliff.segment import XliffSegment
from manyways.formats.xml.pieces import Element, name_of

_FINAL_STATES = {"final", "signed-off", "reviewed"}
# In Studio, a translator confirms an empty target on purpose.
_CONFIRMED = {"Translated", "ApprovedTranslation", "ApprovedSignOff"}


def why_left(segment: XliffSegment, protection: Protection) -> str | None:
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
    if segment.target is None or _is_blank(segment.target) or (source and _is_wordless(segment)):
        return FINAL if any(holder.get("conf") in _CONFIRMED for holder in holders) else None
    if text_of(segment.target).split() != source:
        return FUZZY if segment.unfit else TRANSLATED
    if source and segment.is_new:
        return None
    return FUZZY if segment.unfit else COPIED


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


def _is_wordless(segment: XliffSegment) -> bool:
    return segment.target is None or not text_of(segment.target).strip()
