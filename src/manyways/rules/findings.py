"""The plain causes that are given beside a score."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from manyways.errors import InputError
from manyways.formats.units import Side
from manyways.text.words import Span


class Reason(StrEnum):
    SOURCE_ONLY = "content-only-in-source"
    TARGET_ONLY = "content-only-in-target"
    UNRELATED = "unrelated"
    MEANING = "meaning-differs"  # a low score that no marked words explain
    NUMBERS = "numbers-differ"
    PLACEHOLDERS = "placeholders-or-tags-differ"
    LANGUAGE = "wrong-language"
    UNTRANSLATED = "untranslated-copy"
    EMPTY = "empty-side"
    DUPLICATE = "duplicate"

    @property
    def label(self) -> str:
        return self.replace("-", " ")


# Those that a detector gives. The rules give the rest.
OF_MEANING = frozenset({Reason.SOURCE_ONLY, Reason.TARGET_ONLY, Reason.UNRELATED, Reason.MEANING})


class Finding(NamedTuple):
    """One reason, and the text that shows it."""

    reason: Reason
    source_spans: tuple[Span, ...] = ()
    target_spans: tuple[Span, ...] = ()
    side: Side = "target"  # at fault, where that can be told


def parse_reasons(names: Iterable[str]) -> frozenset[Reason]:
    """Read names between commas. Any part of a name will do, if no other name has it."""
    reasons: set[Reason] = set()
    text = ",".join(names)
    for name in filter(None, map(str.strip, text.lower().replace(";", ",").split(","))):
        parts = name.replace("_", " ").replace("-", " ").split()
        found = [reason for reason in Reason if all(part in reason for part in parts)]
        if name not in ("any", "all", "divergent") and len(found) != 1:
            raise InputError(
                f"{name!r} does not name one reason. Choose from: any, {', '.join(Reason)}."
            )
        reasons.update(found if len(found) == 1 else Reason)
    return frozenset(reasons)
