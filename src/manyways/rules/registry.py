"""Every rule, and the two ways to run them: on a corpus's pairs and on a model's candidates.

A new rule is a function from a pair and its languages to a `Fault`, and a line in `RULES`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from manyways.formats.po.messages import syntax_of
from manyways.formats.units import Pair
from manyways.rules import (
    format_strings,
    keys,
    language,
    length,
    literals,
    markup,
    measurements,
    numbers,
    placeholders,
    punctuation,
    repetition,
)
from manyways.rules.findings import Finding, Reason, Rule, Scope
from manyways.text.languages import Languages, base_language

# The most severe come first.
RULES = [
    Rule(keys.find_missing_key, Reason.MISSING_KEY, Scope.PAIRS, factor=0.0, is_final=True),
    Rule(keys.find_stale_key, Reason.STALE_KEY, Scope.PAIRS, factor=0.0, is_final=True),
    Rule(length.find_empty_side, Reason.EMPTY, Scope.PAIRS, factor=0.0, is_final=True),
    Rule(repetition.find_copy, Reason.UNTRANSLATED, Scope.PAIRS, factor=0.01, is_final=True),
    Rule(language.find_wrong_language, Reason.LANGUAGE, Scope.PAIRS, factor=0.01),
    Rule(placeholders.find_made_up_syntax, Reason.PLACEHOLDERS, Scope.CANDIDATES),
    Rule(numbers.find_odd_numbers, Reason.NUMBERS, Scope.BOTH),
    Rule(numbers.find_lost_number_words, Reason.NUMBERS, Scope.CANDIDATES),
    Rule(measurements.find_lost_quantities, Reason.NUMBERS, Scope.CANDIDATES),
    Rule(measurements.find_changed_unit, Reason.NUMBERS, Scope.BOTH),
    Rule(measurements.find_changed_sign, Reason.NUMBERS, Scope.BOTH),
    Rule(numbers.find_misread_separator, Reason.NUMBERS, Scope.BOTH),
    Rule(measurements.find_lost_unit, Reason.NUMBERS, Scope.PAIRS),
    Rule(markup.find_translated_keyword, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(markup.find_bad_branch, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(placeholders.compare_markup, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(placeholders.find_lost_protected, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(format_strings.find_bad_directive, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(format_strings.find_lone_apostrophe, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(format_strings.find_odd_line_break, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(markup.find_lost_count, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(markup.find_stray_brace, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(markup.find_bad_nesting, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(markup.find_changed_attribute, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(literals.find_changed_option, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(literals.find_changed_address, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(literals.find_changed_url, Reason.PLACEHOLDERS, Scope.PAIRS),
    Rule(length.find_short_target, Reason.SOURCE_ONLY, Scope.CANDIDATES, sees_stand_ins=True),
    Rule(repetition.find_partial_copy, Reason.UNTRANSLATED, Scope.CANDIDATES),
    Rule(repetition.find_doubling, Reason.TARGET_ONLY, Scope.CANDIDATES, sees_stand_ins=True),
    Rule(repetition.find_doubled_word, Reason.TARGET_ONLY, Scope.CANDIDATES, sees_stand_ins=True),
    Rule(repetition.find_doubled_word, Reason.DOUBLED, Scope.PAIRS),
    Rule(repetition.find_copied_label, Reason.UNTRANSLATED, Scope.PAIRS),
    Rule(literals.find_odd_accelerator, Reason.ACCELERATOR, Scope.PAIRS),
    Rule(punctuation.find_lone_bracket, Reason.PUNCTUATION, Scope.BOTH),
    # A translation's quotation marks are mended as tags, which does better than another candidate.
    Rule(punctuation.find_lone_quote, Reason.PUNCTUATION, Scope.PAIRS),
    Rule(punctuation.find_lost_question, Reason.PUNCTUATION, Scope.CANDIDATES),
    Rule(punctuation.find_changed_ending, Reason.PUNCTUATION, Scope.PAIRS),
    Rule(punctuation.find_foreign_mark, Reason.PUNCTUATION, Scope.PAIRS),
    Rule(punctuation.find_edge_space, Reason.SPACING, Scope.PAIRS),
    Rule(punctuation.find_doubled_space, Reason.SPACING, Scope.PAIRS),
]
# No rule can see this in one pair: the check gives it to a pair that it has met before.
DUPLICATE = Finding(Reason.DUPLICATE, message="The pair repeats an earlier one.")

# These judge a text as it was written, with nothing blanked out.
_OF_WRITING = {Reason.PUNCTUATION, Reason.SPACING, Reason.DOUBLED}
_LOOPED = "The model repeated itself, and the repetition was removed."
_CREDITS = {"translator-credits", "translator_credits"}  # gettext's slot for names and years
_PERCENTAGE = re.compile(r"\d\s?%|per ?cent", re.IGNORECASE)
_PERCENT_FIRST = re.compile(r"%(?=\d++(?![$a-z]))")
_PERCENT_FIRST_LANGUAGES = {"tr", "eu", "ku", "az"}


class Rules:
    """Runs the rules for pairs on a corpus in `languages`."""

    def __init__(self, languages: Languages, ignore: frozenset[Reason] = frozenset()) -> None:
        self.languages = languages
        self.ignore = ignore
        # An ignored final rule still runs, since what follows from its fault is ignored with it.
        self._rules = [
            rule
            for rule in RULES
            if Scope.PAIRS in rule.scope and (rule.is_final or rule.reason not in ignore)
        ]
        # Translators' names may be garbled, but there is nothing to compare them with.
        self._credit_rules = [
            rule for rule in self._rules if rule.is_final or rule.reason is Reason.LANGUAGE
        ]
        self._percent_first = not _PERCENT_FIRST_LANGUAGES.isdisjoint(map(base_language, languages))

    def find(self, pairs: Sequence[Pair]) -> list[tuple[Finding, ...]]:
        """Return each pair's findings, the most severe first."""
        return [tuple(self._find(pair)) for pair in pairs]

    def _find(self, written: Pair) -> list[Finding]:
        pair = placeholders.without_protected(written)
        if self._percent_first and not syntax_of(pair.formats or ()):
            pair = _without_leading_percent_signs(pair)
        findings: list[Finding] = []
        for rule in self._credit_rules if pair.source in _CREDITS else self._rules:
            if fault := rule.find(written if rule.reason in _OF_WRITING else pair, self.languages):
                if rule.reason not in self.ignore:
                    findings.append(rule.finding(fault))
                if rule.is_final and fault.severity == "error":
                    break
        findings.sort(key=lambda finding: finding.severity != "error")
        return [one for at, one in enumerate(findings) if not any(map(one.repeats, findings[:at]))]


class CandidateCheck(NamedTuple):
    """What the rules make of a candidate translation."""

    text: str  # with its loops removed
    loop: str  # a warning if it had any, or else empty
    # Every reason that a candidate can have, the most severe first, with a warning or else empty.
    warnings: dict[Reason, str]


def check_candidate(
    source: str, text: str, languages: Languages, blank: Callable[[str], str] = str
) -> CandidateCheck:
    """Run the rules for candidates on `text`. `blank` overwrites a text's stand-ins with spaces.

    Of the rules that share a reason, the first to find a fault gives the warning.
    """
    unlooped = repetition.without_loops(text, source)
    whole, blanked = Pair("", source, unlooped), Pair("", blank(source), blank(unlooped))
    warnings: dict[Reason, str] = {}
    for rule in RULES:
        if Scope.CANDIDATES in rule.scope and not warnings.get(rule.reason):
            fault = rule.find(whole if rule.sees_stand_ins else blanked, languages)
            warnings[rule.reason] = fault.message if fault else ""
    return CandidateCheck(unlooped, _LOOPED if unlooped != text else "", warnings)


def _without_leading_percent_signs(pair: Pair) -> Pair:
    """In a pair about percentages, the Turkish `%50` is no placeholder."""
    if not _PERCENTAGE.search(f"{pair.source}\n{pair.target}"):
        return pair
    source, target = (_PERCENT_FIRST.sub(" ", text) for text in (pair.source, pair.target))
    return replace(pair, source=source, target=target)
