"""What a format reads, and what can happen to it when its file is written back."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Literal, NamedTuple

from manyways.errors import InputError, SidesError
from manyways.files import describe
from manyways.text.languages import Languages, matches
from manyways.text.words import Span

# The unit of every corpus.

Texts = tuple[str, str]  # a source and a target alone
Side = Literal["source", "target"]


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


# What every format's reader is given.

# Why text in a file is no pair, or one to check only. Each label follows a count: "3 fuzzy".
UNTRANSLATED = "untranslated"
FUZZY = "fuzzy"
OBSOLETE = "obsolete"
ALTERNATIVE = "alternative"
PROTECTED = "not for translation"
OTHER_LANGUAGES = "in other languages"


def listed(causes: Counter[str]) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in (+causes).most_common())


class NoPairsError(InputError):
    """A readable corpus that holds nothing to work on."""


class WrongLanguagesError(NoPairsError, SidesError):
    """A corpus that has pairs, but not in the languages asked for."""


@dataclass(frozen=True)
class Reading:
    """One pass over a corpus."""

    path: Path
    languages: Languages | None = None
    columns: tuple[int, int] | None = None
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        return describe(self.path)

    def wrong_languages(self, found: list[str]) -> InputError:
        return WrongLanguagesError(
            f"{self.name} has no pairs in {self.languages}; it holds {', '.join(found)}. "
            "Choose among these with --langs, as en-de or en-US:pt-BR."
        )


# What can happen to a pair when its file is written back.

_SCORED_NOTE = re.compile(r"(?P<place>(?:Segment .*?: )?)manyways: [a-z ,]+ \(score -?[\d.]+\)")


def supersedes(note: str, old: str) -> bool:
    """Tell whether both notes give a verdict on one segment, so that only the later holds."""
    new, earlier = _SCORED_NOTE.fullmatch(note), _SCORED_NOTE.fullmatch(old)
    return bool(new and earlier and new["place"] == earlier["place"])


@dataclass(frozen=True, slots=True)
class Reject:
    """Drop the pair or, in a working file, mark it as needing review."""

    note: str
    side: Side = "target"  # the language at fault, which alone leaves a multilingual unit

    def leaving(self, pair: Pair) -> Side:
        """A target is blamed for want of better knowledge, so one that is the original stays."""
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


Edit = Reject | Trim | None  # None keeps the pair as it is
Decide = Callable[[Pair], Edit]  # called once for each pair, in the order of reading


# A working file translates one way. Its pairs can be read the other way too.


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
