"""The faults that need no model. Each one drops a pair, so a rule in doubt stays silent."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from manyways.formats.units import Pair
from manyways.rules.findings import Finding, Reason
from manyways.rules.language import find_copies, find_wrong_languages
from manyways.rules.numbers import odd_numbers
from manyways.rules.placeholders import compare_markup
from manyways.text.languages import Languages, base_language
from manyways.text.numbers import DIGITS

_VISIBLE = re.compile(r"[^\s\u200b-\u200f\u2060\ufeff]")
_CREDITS = {"translator-credits", "translator_credits"}  # gettext's slot for names and years
_PERCENTAGE = re.compile(r"\d\s?%|per ?cent", re.IGNORECASE)
_PERCENT_FIRST = re.compile(r"%(?=\d++(?![$a-z]))")
_PERCENT_FIRST_LANGUAGES = {"tr", "eu", "ku", "az"}


class Rules:
    """Finds empty sides, copies, wrong languages, and numbers or placeholders that differ."""

    def __init__(self, languages: Languages, ignore: frozenset[Reason] = frozenset()) -> None:
        self.languages = languages
        self.ignore = ignore
        self._percent_first = not _PERCENT_FIRST_LANGUAGES.isdisjoint(map(base_language, languages))

    def find(self, pairs: Sequence[Pair]) -> list[tuple[Finding, ...]]:
        """Return each pair's findings. Batches of a thousand pairs or more are quickest."""
        findings: list[tuple[Finding, ...]] = []
        translated: list[int] = []
        copies = find_copies(pairs, self.languages)
        for index, pair in enumerate(pairs):
            # What else is wrong with these follows from that, even if they are ignored.
            if fault := _find_empty(pair) or copies.get(index):
                findings.append(() if fault.reason in self.ignore else (fault,))
            else:
                findings.append(tuple(filter(None, self._compare(pair))))
                translated.append(index)
        if Reason.LANGUAGE not in self.ignore:
            wrong = find_wrong_languages([pairs[i] for i in translated], self.languages)
            for at, finding in wrong.items():
                findings[translated[at]] = (finding, *findings[translated[at]])
        return findings

    def _compare(self, pair: Pair) -> Iterator[Finding | None]:
        if pair.source in _CREDITS:
            return
        both = f"{pair.source}\n{pair.target}"
        if self._percent_first and _PERCENTAGE.search(both):  # then `%50` is no placeholder
            source, target = (_PERCENT_FIRST.sub(" ", text) for text in (pair.source, pair.target))
            pair = replace(pair, source=source, target=target)
        if Reason.NUMBERS not in self.ignore and DIGITS.search(both):
            plural = pair.is_plural_form
            odd = odd_numbers(pair.source, pair.target, self.languages, is_plural_form=plural)
            yield Finding(Reason.NUMBERS, *odd) if odd else None
        if Reason.PLACEHOLDERS not in self.ignore:
            yield compare_markup(pair)


def _find_empty(pair: Pair) -> Finding | None:
    has_source, has_target = _VISIBLE.search(pair.source), _VISIBLE.search(pair.target)
    if has_source and has_target:
        return None
    has_other = (pair.source or pair.source_codes) and (pair.target or pair.target_codes)
    if has_other and not (has_source or has_target):
        return None  # spacing or an image on both sides, with nothing to translate
    return Finding(Reason.EMPTY, side="source" if has_target else "target")
