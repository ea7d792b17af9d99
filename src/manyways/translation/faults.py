"""What can be seen to be wrong with a candidate, and the choice of the least wrong."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from manyways.rules.numbers import odd_numbers
from manyways.rules.repetition import doubled_word, is_copied, without_loops
from manyways.text.identification import relatives
from manyways.text.languages import Languages
from manyways.text.numbers import DIGITS
from manyways.text.prose import find_placeholders
from manyways.text.quantities import find_quantities
from manyways.text.words import rough_word_count
from manyways.translation.candidates import Candidate, pick_alternatives
from manyways.translation.glossary import Term
from manyways.translation.masking import Masked
from manyways.translation.settings import TranslateSettings

_SHORT = 0.45  # of the source, in words and in bytes, since languages differ widely in either
_MIN_JUDGED_WORDS = 5
_OPENS_SYNTAX = re.compile("[%{}]")
_REORDERED = "Placeholders without a number were put back in their order; check the sentence."
_MADE_UP = "A placeholder or brace was added, which may break the text's formatting."
_TOO_SHORT = "The translation is much shorter than its source, and may leave something out."
_COPIED = "The text seems to be left in its own language."
_UNSPELT = "A character is missing, since the model's vocabulary lacks it."


class Faults(NamedTuple):
    """Each is a warning or empty. The gravest come first."""

    placeholders: str
    runaway: str
    terms: str
    made_up: str
    order: str
    numbers: str
    short: str
    copy: str
    doubling: str
    spelling: str

    @property
    def gravity(self) -> tuple[bool, ...]:
        return tuple(map(bool, self))


class Choice(NamedTuple):
    masked: Masked
    options: list[Candidate]  # the translation, then its alternatives
    faults: Faults  # of the translation

    @property
    def needs_another_form(self) -> bool:
        return bool(self.faults.placeholders or self.faults.terms or self.faults.made_up)

    @property
    def gravity(self) -> tuple[bool, int, bool]:
        """Compares the choices from different forms of one sentence."""
        missing = self.masked.missing_terms(self.options[0].text)
        return bool(self.faults.placeholders), len(missing), bool(self.faults.made_up)


def choose(
    candidates: Sequence[Candidate],
    masked: Masked,
    languages: Languages,
    settings: TranslateSettings,
) -> Choice:
    """Take the first candidate of those with the least faults, and alternatives no worse."""
    judged = []
    for candidate in candidates:
        judged.append(_judged(candidate, masked, languages))
        if not (any(judged[-1][1]) or settings.alternatives):
            break
    best, faults = min(judged, key=lambda pair: pair[1].gravity)
    others = [
        other
        for other, theirs in judged
        if not theirs.runaway
        and all(mine or not its for mine, its in zip(faults, theirs, strict=True))
    ]
    others = pick_alternatives(best, others, settings.alternatives, settings.margin)
    return Choice(masked, [best, *others], faults)


def _judged(candidate: Candidate, masked: Masked, languages: Languages) -> tuple[Candidate, Faults]:
    text, runaway = without_loops(candidate.text, masked.text), ""
    if text != candidate.text:
        runaway = "The model repeated itself, and the repetition was removed."
    elif candidate.cut_off:
        runaway = "The translation reached its length limit and may be incomplete."
    syntax = _syntax(text, masked)
    source, words = masked.blanked(masked.text), masked.blanked(text)
    may_copy = not relatives(languages.source).isdisjoint(relatives(languages.target))
    doubled = doubled_word(text, masked.text)
    return candidate._replace(text=text), Faults(
        placeholders="" if masked.is_intact(text) else "A placeholder was lost.",
        runaway=runaway,
        terms=unplaced_warning(masked.missing_terms(text)),
        made_up=_MADE_UP if syntax and syntax - _syntax(masked.text, masked) else "",
        order=_REORDERED if masked.is_reordered(text) else "",
        numbers=_number_fault(source, words, languages)
        or _quantity_fault(source, words, languages),
        short=_TOO_SHORT if _is_short(text, masked.text) else "",
        copy=_COPIED if not may_copy and is_copied(words, source) else "",
        doubling=f"{doubled!r} is said twice." if doubled else "",
        spelling=_UNSPELT if candidate.has_gap else "",
    )


def unplaced_warning(terms: Sequence[Term]) -> str:
    return f"The glossary's {listed(terms)} could not be placed." if terms else ""


def listed(terms: Sequence[Term]) -> str:
    return ", ".join(dict.fromkeys(f"{term.source!r} as {term.target!r}" for term in terms))


def _syntax(text: str, masked: Masked) -> Counter[str]:
    """Count what a formatting function would act on, other than the stand-ins."""
    if not _OPENS_SYNTAX.search(text):
        return Counter()
    text = masked.blanked(text)
    braces = Counter(char for char in text if char in "{}")
    return braces + Counter(found.name for found in find_placeholders(text))


def _number_fault(source: str, translation: str, languages: Languages) -> str:
    texts = source, translation
    if not (any(map(DIGITS.search, texts)) and (odd := odd_numbers(*texts, languages))):
        return ""
    lost, added = (
        ", ".join(text[start:end] for start, end in spans)
        for text, spans in zip(texts, odd, strict=True)
    )
    if lost and added:
        return f"A number changed: {lost} became {added}."
    return f"A number is missing: {lost}." if lost else f"A number was added: {added}."


def _quantity_fault(source: str, translation: str, languages: Languages) -> str:
    if not DIGITS.search(source):
        return ""
    lost = [
        source[slice(*quantity.span)]
        for quantity in find_quantities(source)
        if not quantity.is_kept(translation, languages.target)
    ]
    return f"The sign, currency or unit of {', '.join(lost)} is missing." if lost else ""


def _is_short(translation: str, source: str) -> bool:
    words = rough_word_count(source)
    return (
        words >= _MIN_JUDGED_WORDS
        and rough_word_count(translation) < _SHORT * words
        and len(translation.encode()) < _SHORT * len(" ".join(source.split()).encode())
    )
