"""Numbers that are on both sides, but with another sign, currency or unit."""

import re
from decimal import Decimal

import regex

from manyways.formats.units import Pair
from manyways.rules.findings import Fault, difference
from manyways.text.languages import Languages
from manyways.text.measurements import NumberWithUnits, find_measures, may_have_unit
from manyways.text.number_words import NumberWords
from manyways.text.numbers import DIGITS, read_numbers
from manyways.text.prose import blank_markup, count_words, plain_words
from manyways.text.quantities import find_quantities
from manyways.text.words import Span

_MAY_HAVE_MINUS = re.compile(r"[-−](?<!\w.)\W?\d")
# These match backwards from a number. The first is surely its sign, and the second may be.
_MINUS = regex.compile(r"(?r)(?:(?<!\d\S{0,3}\s++|[^\s(\[:=])-|(?<!\d\s?)−)\p{Sc}?|\p{Sc}[-−]")
_DASH = regex.compile(r"(?r)[\p{Pd}−ー▲△][\s\p{Cf}]{0,2}(?:\p{Sc}\s?)?|\(\p{Sc}?")
_TRAILING_MINUS = re.compile(r"%?-(?!\w)")
_BELOW_ZERO = re.compile(
    r"m[ií]+nus|m[ií]n[ui]sz|\bmin\b|moins|\bmenos?\b|n[eé]gat|ujemn|záporn|eksi|sıfır|\bâm\b"
    r"|fr[oi]st|freez|gefrier|froid|kält|vorst|mr[oóaá]z|pakka|fagy|м[иі]нус|мороз|отрицат|μείον"
    r"|[负負]|零下|マイナス|氷点下|영하|마이너스|음수|سالب|ناقص|منفی|מינוס|शून्य|माइनस|ऋण|ลบ",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(
    r"e[xj]e?[ae]mpl|esempi|beispiel|voorbeeld|przykład|příklad|пример|例|예[:시를]|مثال|उदाहरण"
    r"|\b(?:e\.g|z\. ?B|p\. ?e[xj])\.|such as|suppose",
    re.IGNORECASE,
)
_BIT_RATE = re.compile(r"([kKMG])b(?:ps|/s)")  # elsewhere, `Mb` is more often megabytes
_LARGEST_EXAMPLE = 1_000_000
_AMOUNTS = {"money", "concentr"}
_MOST_SOUGHT = 40  # each search is a pass over the other side, so this keeps time linear


def find_changed_unit(pair: Pair, languages: Languages) -> Fault | None:
    """Find a number that has a known unit or currency on each side, and not the same one."""
    if not all(map(may_have_unit, (pair.source, pair.target), languages)):
        return None
    for source, target in _shared_numbers(pair, languages):
        lost, added = _unmatched(source, target), _unmatched(target, source)
        if not (lost and added and _are_comparable(pair, lost[0], added[0])):
            continue
        # Where a number comes twice, its unit may be beside the other one, in words not known.
        is_same_place = (source.index(lost[0]), len(source)) == (
            target.index(added[0]),
            len(target),
        )
        if is_same_place or all(one.units for one in source + target):
            message = difference(pair, [lost[0].unit_span], [added[0].unit_span]).message
            is_example = _may_be_example(pair, lost[0], added[0])
            spans = (_whole(lost[0]),), (_whole(added[0]),)
            return Fault(message, *spans, severity="warning" if is_example else "error")
    return None


def _may_be_example(pair: Pair, old: NumberWithUnits, new: NumberWithUnits) -> bool:
    """Tell whether an amount may have been given the reader's currency on purpose."""
    if not all(any(unit.dimension == "money" for unit in one.units) for one in (old, new)):
        return False
    # Manuals and price lists are written in dollars, where millions of them are news.
    is_usual = {unit.name for unit in old.units} == {"$"} and old.value < _LARGEST_EXAMPLE
    return is_usual or any(map(_EXAMPLE.search, (pair.source, pair.target)))


def find_changed_sign(pair: Pair, languages: Languages) -> Fault | None:
    """Find a number that is negative on one side, and nowhere on the other."""
    if not (_MAY_HAVE_MINUS.search(pair.source) or _MAY_HAVE_MINUS.search(pair.target)):
        return None
    for source, target in _shared_numbers(pair, languages):
        lost, added = _negative(pair.source, source), _negative(pair.target, target)
        if lost and not _may_be_negative(pair.target, target, languages.target, pair.source):
            return difference(pair, [lost], [target[0].span])
        if added and not _may_be_negative(pair.source, source, languages.source, pair.target):
            return difference(pair, [source[0].span], [added])
    return None


def find_lost_quantities(pair: Pair, languages: Languages) -> Fault | None:
    """Find the source's numbers whose sign, currency or unit the target lacks."""
    if not DIGITS.search(pair.source):
        return None
    spans = tuple(
        quantity.span
        for quantity in find_quantities(pair.source)
        if not quantity.is_kept(pair.target, languages.target)
    )
    lost = ", ".join(pair.source[start:end] for start, end in spans)
    return Fault(f"The sign, currency or unit of {lost} is missing.", spans) if lost else None


def find_lost_unit(pair: Pair, languages: Languages) -> Fault | None:
    """Find a number that has lost its unit or currency, unless the target has it in other words."""
    if not may_have_unit(pair.source, languages.source):
        return None
    lost = [
        quantity.span
        for quantity in list(find_quantities(blank_markup(pair.source)))[:_MOST_SOUGHT]
        if quantity.unit not in ("%", "m")  # which have many spellings, and other meanings
        and not quantity._replace(sign=None).is_kept(pair.target, languages.target)
    ]
    for source, target in _shared_numbers(pair, languages) if lost else ():
        span = _whole(source[0])
        if span in lost and source[0].units and not any(one.units for one in target):
            message = f"The unit or currency of {pair.source[slice(*span)]} is missing."
            return Fault(message, (span,), (target[0].span,), severity="warning")
    return None


def _shared_numbers(
    pair: Pair, languages: Languages
) -> list[tuple[list[NumberWithUnits], list[NumberWithUnits]]]:
    """For each value that both sides have, give its places in the source and in the target."""
    source, target = map(_by_value, (pair.source, pair.target), languages)
    shared = [value for value in source if value in target][:_MOST_SOUGHT]
    return [(source[value], target[value]) for value in shared]


def _by_value(text: str, language: str) -> dict[Decimal, list[NumberWithUnits]]:
    measures: dict[Decimal, list[NumberWithUnits]] = {}
    for measure in dict.fromkeys(find_measures(read_numbers(blank_markup(text)), language)):
        measures.setdefault(measure.value, []).append(measure)
    return measures


def _unmatched(ours: list[NumberWithUnits], theirs: list[NumberWithUnits]) -> list[NumberWithUnits]:
    units = {unit for one in theirs for unit in one.units}
    return [one for one in ours if one.units and units.isdisjoint(one.units)]


def _are_comparable(pair: Pair, old: NumberWithUnits, new: NumberWithUnits) -> bool:
    old_rate, new_rate = (
        _BIT_RATE.match(pair.source, old.unit_span[0]),
        _BIT_RATE.match(pair.target, new.unit_span[0]),
    )
    if old_rate and new_rate:
        return old_rate[1].lower() != new_rate[1].lower()
    ours, theirs = ({unit.dimension for unit in one.units} for one in (old, new))
    if ours & theirs:
        return not old.converts_to(new)  # 30 yards are about 30 metres
    # Units of different kinds say little if one is a time, a ratio, or a lone letter as in `5m`.
    names = pair.source[slice(*old.unit_span)], pair.target[slice(*new.unit_span)]
    is_vague = any("/" in name or (len(name) == 1 and name.isalpha()) for name in names)
    return not is_vague and "duration" not in ours | theirs


def _whole(measure: NumberWithUnits) -> Span:
    edges = *measure.span, *measure.unit_span
    return min(edges), max(edges)


def _negative(text: str, measures: list[NumberWithUnits]) -> Span | None:
    """Find the first of these numbers that has a minus sign."""
    for one in measures:
        if one.value and (sign := _MINUS.match(text, max(one.span[0] - 10, 0), one.span[0])):
            return sign.start(), one.span[1]
    return None


def _may_be_negative(text: str, measures: list[NumberWithUnits], language: str, other: str) -> bool:
    for one in measures:
        if _DASH.match(text, 0, one.span[0]) or _TRAILING_MINUS.match(text, one.span[1]):
            return True
    # Many words make an amount negative: `-20%` may be a fall, a loss or a discount.
    is_amount = any(unit.dimension in _AMOUNTS for one in measures for unit in one.units)
    if is_amount and count_words(plain_words(text)) > count_words(plain_words(other)):
        return True
    is_below_zero = NumberWords(text, language).has_whole(0)
    return is_below_zero or bool(_BELOW_ZERO.search(text))
