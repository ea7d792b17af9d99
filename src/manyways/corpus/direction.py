"""A working file translates one way. Its pairs can be read the other way too."""

from dataclasses import replace
from enum import Enum, auto

from manyways.corpus.edits import Trim
from manyways.corpus.pair import Pair
from manyways.errors import InputError
from manyways.text.languages import Languages, matches
from manyways.text.spans import Span


class Direction(Enum):
    FORWARD = auto()
    BACKWARD = auto()

    @staticmethod
    def of(wanted: Languages | None, source: str | None, target: str | None) -> "Direction | None":
        """Say how to read a file that states these codes, or None if it is in other languages."""

        def fits(codes: tuple[str, ...]) -> bool:
            sides = zip(codes, (source, target), strict=True)
            return all(stated is None or matches(code, stated) for code, stated in sides)

        if wanted is None or fits(wanted):
            return Direction.FORWARD
        return Direction.BACKWARD if fits(wanted[::-1]) else None

    def orient(self, pair: Pair) -> Pair:
        if self is Direction.FORWARD:
            return pair
        return replace(
            pair,
            source=pair.target,
            target=pair.source,
            source_codes=pair.target_codes,
            target_codes=pair.source_codes,
            languages=pair.languages and Languages(*reversed(pair.languages)),
        )

    def translation_span(self, trim: Trim, pair: Pair, name: str) -> Span:
        """Return what stays of the file's translation. Its original is not ours to change."""
        original, kept, span = (
            (pair.source, trim.source, trim.target)
            if self is Direction.FORWARD
            else (pair.target, trim.target, trim.source)
        )
        if original[slice(*kept)] != original:
            raise InputError(
                f"{name}:{pair.line}: a repair would change the original text of a working file. "
                "Give --langs in the file's own direction."
            )
        return span
