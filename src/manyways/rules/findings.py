"""What a rule is, what it finds, and the reasons that are given beside a score."""

from collections.abc import Callable, Iterable
from enum import Flag, StrEnum, auto
from typing import Literal, NamedTuple

from manyways.errors import InputError
from manyways.formats.units import Pair, Side
from manyways.text.languages import Languages
from manyways.text.words import Span, merge_spans

# A reviser would surely change an error. A warning is worth a look, and never rejects a pair.
Severity = Literal["error", "warning"]

_USUAL_FACTOR = 0.09
_LISTED = 120  # characters of each side in a message
_EVERY_REASON = ("any", "all", "divergent")


class Reason(StrEnum):
    SOURCE_ONLY = "content-only-in-source"
    TARGET_ONLY = "content-only-in-target"
    UNRELATED = "unrelated"
    MEANING = "meaning-differs"  # words that say something else, or a low score that none explain
    NUMBERS = "numbers-differ"
    PLACEHOLDERS = "placeholders-or-tags-differ"
    LANGUAGE = "wrong-language"
    UNTRANSLATED = "untranslated-copy"
    EMPTY = "empty-side"
    DUPLICATE = "duplicate"
    PUNCTUATION = "punctuation"
    SPACING = "spacing"
    DOUBLED = "doubled-word"
    ACCELERATOR = "accelerator"
    TERM = "glossary-term"
    FORBIDDEN = "forbidden-term"
    INCONSISTENT_TRANSLATION = "inconsistent-translation"
    INCONSISTENT_REGISTER = "inconsistent-register"
    MISSING_KEY = "missing-key"
    STALE_KEY = "stale-key"

    @property
    def label(self) -> str:
        return self.replace("-", " ")

    @property
    def description(self) -> str:
        """A sentence that fits every finding with this reason."""
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    Reason.SOURCE_ONLY: "Words of the source have no counterpart in the target.",
    Reason.TARGET_ONLY: "Words of the target have no counterpart in the source.",
    Reason.UNRELATED: "The two sides have little in common.",
    Reason.MEANING: "The two sides seem to differ in meaning.",
    Reason.NUMBERS: "A number, or its sign, currency or unit, differs.",
    Reason.PLACEHOLDERS: "A placeholder or tag differs, or the target is not a valid message.",
    Reason.LANGUAGE: "A side is in another language, or garbled.",
    Reason.UNTRANSLATED: "The target repeats the source.",
    Reason.EMPTY: "A side is empty.",
    Reason.DUPLICATE: "The pair repeats an earlier one.",
    Reason.PUNCTUATION: "A mark is missing, added or without its partner.",
    Reason.SPACING: "A space is missing, added or doubled.",
    Reason.DOUBLED: "A word is written twice.",
    Reason.ACCELERATOR: "A keyboard accelerator is missing or added.",
    Reason.TERM: "A term is not translated as the glossary says.",
    Reason.FORBIDDEN: "The target has a term that the glossary forbids.",
    Reason.INCONSISTENT_TRANSLATION: "The file translates the same source in another way too.",
    Reason.INCONSISTENT_REGISTER: "The form of address is not that of the rest of the file.",
    Reason.MISSING_KEY: "A key of the source file has no translation.",
    Reason.STALE_KEY: "The source file has dropped the key, or changed its text.",
}

# Those that a detector gives. The rules give the rest.
OF_MEANING = frozenset({Reason.SOURCE_ONLY, Reason.TARGET_ONLY, Reason.UNRELATED, Reason.MEANING})


class Fault(NamedTuple):
    """What a rule's function sees in a pair."""

    message: str  # a plain sentence
    source_spans: tuple[Span, ...] = ()
    target_spans: tuple[Span, ...] = ()
    side: Side = "target"  # at fault, where that can be told
    severity: Severity = "error"


def difference(pair: Pair, lost: Iterable[Span], added: Iterable[Span]) -> Fault:
    """Say what only the source has, and what only the target has: "mg became g"."""
    source, target = merge_spans(lost), merge_spans(added)
    old, new = _listed(pair.source, source), _listed(pair.target, target)
    if old and new:
        return Fault(f"{old} became {new}.", source, target)
    return Fault(f"The target lacks {old}." if old else f"The target adds {new}.", source, target)


def _listed(text: str, spans: Iterable[Span]) -> str:
    """Keep a message to one line that can be read. Its spans mark the whole."""
    listed = " ".join(map(str.strip, ", ".join(text[slice(*span)] for span in spans).split("\n")))
    return listed if len(listed) <= _LISTED else f"{listed[:_LISTED]}…"


class Finding(NamedTuple):
    """One thing that is wrong with a pair, or worth a look, with the words that it concerns."""

    reason: Reason
    source_spans: tuple[Span, ...] = ()
    target_spans: tuple[Span, ...] = ()
    side: Side = "target"
    message: str = ""
    factor: float = _USUAL_FACTOR  # by which an error multiplies the pair's score
    severity: Severity = "error"

    def repeats(self, other: "Finding") -> bool:
        """Tell whether both give one reason for the same text, as two rules may for one fault."""
        sides = (self.source_spans, other.source_spans), (self.target_spans, other.target_spans)
        return self.reason is other.reason and any(
            _length(merge_spans(ours + theirs)) < _length(ours + theirs) for ours, theirs in sides
        )


class Scope(Flag):
    """What a rule judges."""

    PAIRS = auto()  # of a corpus, where a finding drops the pair, so a rule in doubt stays silent
    CANDIDATES = auto()  # of a model, where a fault only prefers another candidate, or warns
    BOTH = PAIRS | CANDIDATES


class Rule(NamedTuple):
    """A function that looks for one kind of fault, and what follows if it finds one."""

    find: Callable[[Pair, Languages], Fault | None]
    reason: Reason
    scope: Scope
    factor: float = _USUAL_FACTOR  # multiplies the score, which stays the one thing to rank by
    # Whatever else is wrong with the pair follows from this fault, so later rules are not asked.
    is_final: bool = False
    # A candidate's stand-ins for placeholders and terms are blanked out, unless this is set.
    sees_stand_ins: bool = False

    def finding(self, fault: Fault) -> Finding:
        return Finding(self.reason, factor=self.factor, **fault._asdict())


def parse_reasons(names: Iterable[str], *, named_only: bool = False) -> frozenset[Reason]:
    """Read names between commas. Any part of a name will do, if no other name has it.

    `any` stands for every reason, or with `named_only` for none.
    """
    reasons: set[Reason] = set()
    text = ",".join(names)
    for name in filter(None, map(str.strip, text.lower().replace(";", ",").split(","))):
        if name in _EVERY_REASON:
            reasons.update(() if named_only else Reason)
            continue
        parts = name.replace("_", " ").replace("-", " ").split()
        found = [reason for reason in Reason if all(part in reason for part in parts)]
        if len(found) != 1:
            raise InputError(
                f"{name!r} does not name one reason. Choose from: any, {', '.join(Reason)}."
            )
        reasons.update(found)
    return frozenset(reasons)


def _length(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)
