"""What a file format offers.

A format is a module with the three functions of `Format`, and a line in `registry.FORMATS`. That is
enough for `check`, `clean`, `convert` and `translate`. The other protocols here are optional.

A table or a translation memory has nothing to fill and may have millions of rows, so it offers
`PairFormat` instead, which streams. PO and XLIFF offer both.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from manyways.errors import InputError
from manyways.files import describe, spooled
from manyways.formats.table import Columns, Row
from manyways.formats.units import (
    FUZZY,
    OBSOLETE,
    OTHER_LANGUAGES,
    PROTECTED,
    UNTRANSLATED,
    Decide,
    Direction,
    Draft,
    Edits,
    Pair,
    Reject,
    Revision,
    Trim,
    Unit,
    WrongLanguagesError,
)
from manyways.text.languages import Languages, matches
from manyways.text.markup.marks import MarkupSettings

_NOT_PAIRS = (UNTRANSLATED, OBSOLETE, PROTECTED, OTHER_LANGUAGES)


@dataclass(frozen=True)
class Reading:
    """One pass over a file, with the user's options."""

    path: Path
    languages: Languages | None = None
    columns: Columns | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # counts of skipped units, by state
    markup: MarkupSettings = field(default_factory=MarkupSettings)

    @cached_property
    def name(self) -> str:
        return describe(self.path)

    def required_languages(self) -> Languages:
        if self.languages is None:
            raise InputError(f"Name the languages of {self.name} with --langs, as en-de.")
        return self.languages

    def direction(self, stated: "StatedLanguages") -> Direction:
        """Say which way to read a file in these languages. Refuse it if they are not wanted."""
        if direction := Direction.of(self.languages, *stated):
            return direction
        raise self.wrong_languages(list(filter(None, stated)))

    def wrong_languages(self, found: list[str]) -> InputError:
        return WrongLanguagesError(
            f"{self.name} has no pairs in {self.languages}; it holds {', '.join(found)}. "
            "Choose among these with --langs, as en-de or en-US:pt-BR."
        )


class StatedLanguages(NamedTuple):
    """The languages that a file names."""

    source: str | None
    target: str | None

    def fit(self, wanted: Languages) -> bool:
        """A region or script that only one side names is no conflict."""
        sides = zip(self, wanted, strict=True)
        return all(not one or matches(one, other) or matches(other, one) for one, other in sides)

    def __str__(self) -> str:
        named = zip(("from", "into"), self, strict=True)
        return " ".join(f"{word} {code}" for word, code in named if code)


@runtime_checkable
class Format(Protocol):
    """A file that translators work in. Each call reads it anew, so it need not be held whole."""

    def stated(self, path: Path, /) -> list[StatedLanguages]:
        """Return each pair of languages that the file names, if it names any."""

    def units(self, reading: Reading, /) -> Iterator[Unit]:
        """Yield every unit, translated or not, in the order of the file."""

    def write_edits(self, reading: Reading, out: Path, edits: Edits, /) -> None:
        """Copy the file with these units changed, and every other byte as it was.

        A rejected unit is marked as needing review or, if the format has no such mark, loses its
        translation.
        """


@runtime_checkable
class PairFormat(Protocol):
    """Streams its pairs and their edits itself. `UnitPairs` does it for any other format."""

    def named_languages(self, path: Path, /) -> Languages | None: ...

    def read(self, reading: Reading, /) -> Iterator[Pair]: ...

    def rewrite(self, reading: Reading, out: Path, decide: Decide, /) -> None:
        """Copy a file with the changes decided. The file may be read more than once."""


@runtime_checkable
class Writable(Protocol):
    """Can be made from pairs alone, as the output of `convert` is."""

    def write(self, pairs: Iterable[Pair], path: Path, languages: Languages | None, /) -> None: ...


@runtime_checkable
class Tabular(Protocol):
    """Has a row for each pair. One with a key or other languages is emptied, not deleted."""

    def sheets(self, reading: Reading, /) -> Iterator[tuple[str, Iterator[Row]]]:
        """Yield the rows of each table in the file, with a name for it in messages."""


@runtime_checkable
class HasColumns(Protocol):
    """Has numbered columns, among which a header or --columns chooses."""

    def header_row(self, reading: Reading, /) -> Row | None: ...


@runtime_checkable
class HasVariants(Protocol):
    """One unit may give several pairs, and `rewrite` removes only a rejected pair's variant."""

    def extract(self, reading: Reading, out: Path, wanted: Callable[[Pair], bool], /) -> None:
        """Copy the units that have a wanted pair, each with all its variants."""


@dataclass(frozen=True)
class UnitPairs:
    """The `PairFormat` of a format that has only units: each translated one is a pair."""

    format: Format

    def named_languages(self, path: Path) -> Languages | None:
        source, target = self._stated(path)
        return Languages(source, target) if source and target else None

    def read(self, reading: Reading) -> Iterator[Pair]:
        with spooled(reading.path) as path:
            direction = reading.direction(self._stated(path))
            yield from map(direction.orient, self._pairs(replace(reading, path=path)))

    def rewrite(self, reading: Reading, out: Path, decide: Decide) -> None:
        direction = reading.direction(self._stated(reading.path))
        edits: dict[str, Draft | Reject] = {}
        for stored in self._pairs(reading):
            match decide(pair := direction.orient(stored)):
                case Reject() as reject:
                    edits[pair.id] = reject
                case Trim() as trim:
                    span = direction.translation_span(trim, pair, reading.name)
                    edits[pair.id] = Draft(stored.target[slice(*span)], notes=(trim.note,))
                case Revision() as revision:
                    text = direction.orient(revision.apply(pair)).target
                    edits[pair.id] = Draft(text, is_reviewed=True)
        self.format.write_edits(reading, out, edits)

    def _stated(self, path: Path) -> StatedLanguages:
        return next(iter(self.format.stated(path)), StatedLanguages(None, None))

    def _pairs(self, reading: Reading) -> Iterator[Pair]:
        for unit in self.format.units(reading):
            if unit.state in _NOT_PAIRS or not unit.target:
                reading.skipped[unit.state] += 1
                continue
            check_only = FUZZY if unit.needs_review else None
            texts = unit.source, unit.target
            yield Pair(unit.id, *texts, line=unit.line, context=unit.context, check_only=check_only)
