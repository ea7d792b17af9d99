"""Comparing the placeholders, tags and inline codes of a pair's sides."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence

from manyways.corpus.pair import Code, Pair
from manyways.divergence.reasons import Finding, Reason
from manyways.text.placeholders import Markup, find_placeholders, find_tags
from manyways.text.spans import Span, merge_spans
from manyways.text.words import word_spans

_DATE_FORMAT = re.compile(r"%[-_0^EO]?[YyHIMbBk](?![A-Za-z0-9])|%[-_]?[ml]\W{1,2}%")
_COUNT = re.compile(r"%(?:\(.*\))?(?:[hljzt]*[dun]|<PRI.*)|.*(?:count|num|\bn\b).*", re.IGNORECASE)
_CHOICE = re.compile(r",\s*+(?:plural|select)")
_QT = re.compile(r"%[1-9](?![\d$])")

Leftovers = tuple[list[Markup], list[Markup]]  # of the source, and of the target


def compare_markup(pair: Pair) -> Finding | None:
    placeholders, tags = _odd_placeholders(pair), _odd_tags(pair)
    source, target = placeholders[0] + tags[0], placeholders[1] + tags[1]
    source_codes = sorted(code.name for code in pair.source_codes)
    if not (source or target) and source_codes == sorted(code.name for code in pair.target_codes):
        return None
    source_words = _beside_odd_codes(pair.source, pair.source_codes, pair.target_codes)
    target_words = _beside_odd_codes(pair.target, pair.target_codes, pair.source_codes)
    return Finding(
        Reason.PLACEHOLDERS,
        merge_spans([*(found.span for found in source), *source_words]),
        merge_spans([*(found.span for found in target), *target_words]),
    )


def _beside_odd_codes(text: str, ours: Sequence[Code], theirs: Sequence[Code]) -> list[Span]:
    """An inline code is not in the text, so the word after it, or the last, shows its place."""
    odd = Counter(code.name for code in ours) - Counter(code.name for code in theirs)
    if not (words := word_spans(text) if odd else []):
        return []
    ends = [end for _, end in words[:-1]]
    return [words[bisect(ends, code.offset)] for code in ours if code.name in odd]


def _odd_tags(pair: Pair) -> Leftovers:
    if "<" not in pair.source and "<" not in pair.target:
        return [], []
    source, target = find_tags(pair.source), find_tags(pair.target)
    # An ICU message has as many branches as its language has plural forms.
    odd = _absent if _CHOICE.search(pair.source) else _surplus
    return odd(source, target), odd(target, source)


def _odd_placeholders(pair: Pair) -> Leftovers:
    source, target = find_placeholders(pair.source), find_placeholders(pair.target)
    if [found[1:] for found in source] == [found[1:] for found in target]:
        return [], []
    if _DATE_FORMAT.search(pair.source) or _DATE_FORMAT.search(pair.target):
        # Each locale picks its own fields for a date.
        source, target = ([p for p in side if p.name[0] != "%"] for side in (source, target))
    if any(found.name[1:].isdigit() for found in source + target):
        # Beside Qt's `%1`, the `%2s` of "2s" is no printf conversion.
        source, target = _as_qt(source, pair.source), _as_qt(target, pair.target)
    source, target = _once_each(source), _once_each(target)

    missing, added = _surplus(source, target), _surplus(target, source)
    if not (missing or added):  # the same kinds, so each must take the same argument
        return _misplaced(source, target), _misplaced(target, source)
    if pair.is_plural_form and _is_count(missing + added, source + target):
        return [], []
    return missing, added


def _as_qt(placeholders: Sequence[Markup], text: str) -> list[Markup]:
    return [
        Markup(qt.span(), qt[0])
        if found.position and (qt := _QT.match(text, found.span[0]))
        else found
        for found in placeholders
    ]


def _once_each(placeholders: Sequence[Markup]) -> list[Markup]:
    """Drop repeats: a translation may use a named or numbered argument as often as it likes."""
    first: dict[object, Markup] = {}
    for found in placeholders:
        first.setdefault(found.span if found.name == "{}" else found[1:], found)
    return list(first.values())


def _is_count(odd: Sequence[Markup], everything: Sequence[Markup]) -> bool:
    """Tell whether the only odd placeholder is a count, or at least no other is likelier to be."""
    counts = {found.name for found in everything if _COUNT.fullmatch(found.name)}
    return len(odd) == 1 and (not counts or odd[0].name in counts)


def _surplus(ours: Sequence[Markup], theirs: Sequence[Markup]) -> list[Markup]:
    unused = Counter(found.name for found in theirs)
    surplus = []
    for found in ours:
        unused[found.name] -= 1
        if unused[found.name] < 0:
            surplus.append(found)
    return surplus


def _absent(ours: Sequence[Markup], theirs: Sequence[Markup]) -> list[Markup]:
    names = {found.name for found in theirs}
    return [found for found in ours if found.name not in names]


def _misplaced(ours: Sequence[Markup], theirs: Sequence[Markup]) -> list[Markup]:
    arguments = {(found.name, found.position) for found in theirs}
    return [found for found in ours if (found.name, found.position) not in arguments]
