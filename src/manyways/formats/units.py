"""What a format reads from a file, and the edits with which it writes the file back.

A `Unit` is anything that a file holds for translation, translated or not. A `Pair` is a text with
its translation, which is what `check`, `clean` and `train` work on.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Literal, NamedTuple

from manyways.errors import InputError, SidesError
from manyways.text.languages import Languages, matches
from manyways.text.words import Span

Texts = tuple[str, str]  # a source and a target alone
Side = Literal["source", "target"]
Markup = Literal["auto", "xml", "html"]

# The states of a unit. Each also follows a count in a message: "3 fuzzy".
UNTRANSLATED = "untranslated"
TRANSLATED = "already translated"
FUZZY = "fuzzy"
OBSOLETE = "obsolete"
ALTERNATIVE = "alternative"
PROTECTED = "not for translation"
OTHER_LANGUAGES = "in other languages"
COPIED = "with the source as their target"
LOCKED = "locked"
FINAL = "final"
EMPTY = "empty"
# Those of a string file's keys.
MISSING = "missing"
OUTDATED = "whose source has changed"

OUR_NOTE = "manyways: "  # starts each note that we put in a file
_SCORED_NOTE = re.compile(
    r"(?P<place>(?:Segment .*?: )?)manyways: [a-z ,]+ \(score -?[\d.]+\)(?:: .*)?"
)


class Code(NamedTuple):
    """A file's own inline element, such as XLIFF's `<g>` or TMX's `<ph>`, left out of the text."""

    offset: int  # in code points of the text
    name: str  # the same for a code and its counterpart on the other side
    markup: str = ""  # what it stands for in the original document, if the file says


@dataclass(frozen=True, slots=True)
class Pair:
    """A sentence and its translation."""

    id: str  # the file's own id for it, or else its line number
    source: str
    target: str
    other_targets: tuple[str, ...] = ()  # further right translations
    # The rest says how one file held the pair, so it plays no part in equality.
    line: int | None = field(default=None, compare=False, kw_only=True)
    source_codes: tuple[Code, ...] = field(default=(), compare=False, kw_only=True)
    target_codes: tuple[Code, ...] = field(default=(), compare=False, kw_only=True)
    cells: tuple[str, ...] = field(default=(), compare=False, kw_only=True)  # a table's whole row
    is_plural_form: bool = field(default=False, compare=False, kw_only=True)
    # The counts from 0 to 200 that a plural form serves, if the file states its plural rule.
    plural_counts: tuple[int, ...] = field(default=(), compare=False, kw_only=True)
    # A PO entry's flags that end in `-format`, such as `c-format`. None in other files.
    formats: tuple[str, ...] | None = field(default=None, compare=False, kw_only=True)
    # In a multilingual unit or row, the side that the other languages translate too.
    shared: Side | None = field(default=None, compare=False, kw_only=True)
    # What tells it from a pair with the same texts: a key, properties, other languages.
    context: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    # The codes that a TMX or XLIFF file gives these very texts, such as de-CH.
    languages: Languages | None = field(default=None, compare=False, kw_only=True)
    # Stretches that are marked as not for translation, and so belong on both sides.
    protected: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    # Why it is checked but not learnt from: it is fuzzy, say, or a unit's second variant.
    check_only: str | None = field(default=None, compare=False, kw_only=True)
    # Equal for the variants of a TMX unit, and for pairs that can only be marked fuzzy together.
    unit_number: int | None = field(default=None, compare=False, kw_only=True)

    @property
    def characters(self) -> int:
        return len(self.source) + len(self.target)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.other_targets)


class SourceText(NamedTuple):
    """A text as the translator gets it."""

    text: str
    markup: Markup = "auto"
    quantity: int | None = None  # for a plural form, a count that it serves


@dataclass(frozen=True)
class Unit:
    """A message, segment or paragraph of a file.

    A format that must hide syntax of its own from the translator, or needs several translations
    for one unit, overrides `texts` and `draft`.
    """

    id: str  # no other unit of the file has it
    source: str
    target: str  # empty if there is none
    state: str  # `translate` fills those that are UNTRANSLATED
    line: int | None = None
    context: tuple[str, ...] = ()  # what tells it from a unit with the same texts, such as a key
    notes: tuple[str, ...] = ()  # comments for translators
    markup: Markup = "auto"
    takes_notes: bool = True  # whether the file has a place for a draft's notes

    @property
    def place(self) -> str:
        """What follows the file's name in a message."""
        return str(self.line or self.id)

    @property
    def needs_review(self) -> bool:
        return self.state == FUZZY

    def texts(self) -> list[SourceText]:
        """Return what must be translated to fill the unit."""
        return [SourceText(self.source, self.markup)]

    def draft(self, translations: "Translations") -> "Draft":
        """Build the unit's translation from those of its `texts`, or raise `DraftError`."""
        return translations(SourceText(self.source, self.markup))


@dataclass(frozen=True, slots=True)
class Draft:
    """Put this translation in the unit, and mark it as needing review if the format can.

    In a format that has no `rewrite` of its own, a person's edit comes as one that `is_reviewed`.
    """

    text: str
    warnings: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()
    forms: Mapping[str, str] = field(default_factory=dict)  # plural ones, by the format's names
    notes: tuple[str, ...] = ()  # to keep beside it in the file
    match: int | None = None  # from 0 to 100, if it comes from a memory
    is_reviewed: bool = False


@dataclass(frozen=True, slots=True)
class Reject:
    """Drop the pair or, in a working file, mark it as needing review."""

    note: str
    side: Side = "target"  # only this side is removed from a multilingual unit

    def leaving(self, pair: Pair) -> Side:
        """Return the side that a multilingual unit loses. It never loses its original."""
        return "source" if pair.shared == "target" else self.side


@dataclass(frozen=True, slots=True)
class Trim:
    """Keep only these stretches of the pair's texts."""

    source: Span
    target: Span
    note: str

    def apply(self, pair: Pair) -> Pair:
        source, target = pair.source[slice(*self.source)], pair.target[slice(*self.target)]
        return replace(pair, source=source, target=target, source_codes=(), target_codes=())


@dataclass(frozen=True, slots=True)
class Revision:
    """Give the pair a person's texts and, in a working file, mark it as done.

    Each code is one that either side had, and those that go round text nest.
    """

    source: str
    target: str
    source_codes: tuple[Code, ...] = ()
    target_codes: tuple[Code, ...] = ()

    @classmethod
    def of(cls, pair: Pair) -> "Revision":
        return cls(pair.source, pair.target, pair.source_codes, pair.target_codes)

    def apply(self, pair: Pair) -> Pair:
        is_done = pair.check_only in (FUZZY, UNTRANSLATED, MISSING, OUTDATED)
        return replace(
            pair,
            source=self.source,
            target=self.target,
            source_codes=self.source_codes,
            target_codes=self.target_codes,
            check_only=None if is_done else pair.check_only,
        )


Edit = Reject | Trim | Revision | None  # None keeps the pair as it is
Decide = Callable[[Pair], Edit]  # called once for each pair, in the order of reading
Edits = Mapping[str, Draft | Reject]  # by the id of a unit
Translations = Callable[[SourceText], Draft]


class DraftError(Exception):
    """No translation fits the unit, which is left as it is. The arguments are warnings."""


class NoPairsError(InputError):
    """A readable corpus that holds nothing to work on."""


class WrongLanguagesError(NoPairsError, SidesError):
    """A corpus that has pairs, but not in the languages asked for."""


class Direction(Enum):
    """A working file translates one way, but its pairs can be read the other way too."""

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


def listed(causes: Counter[str]) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in (+causes).most_common())


def supersedes(note: str, old: str) -> bool:
    """Tell whether both notes give a verdict on one segment, so that only the later holds."""
    new, earlier = _SCORED_NOTE.fullmatch(note), _SCORED_NOTE.fullmatch(old)
    return bool(new and earlier and new["place"] == earlier["place"])
