"""Comparing the numbers of a text and its translation by value, in digits or in words."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

from babel.numbers import get_decimal_symbol

from manyways.formats.units import Pair
from manyways.rules.findings import Fault, Severity
from manyways.text.languages import Languages, base_language
from manyways.text.measurements import MeasurementUnit, NumberWithUnits, find_measures
from manyways.text.number_words import SCALES, NumberWords, spelling_engines
from manyways.text.numbers import DIGITS, Numbers, Value, ambiguous_numbers, read_numbers
from manyways.text.prose import blank_markup
from manyways.text.typography import locale_of
from manyways.text.words import Span, merge_spans

_AS_WRITTEN = re.compile(r"\d++(?:[.,' \u00a0\u202f]\d++)*+|[¹²³¼½¾]")
# What can give the same digits another value: a scale such as `million` or 万, or `pm`.
_QUALIFIER = re.compile(r"\d[\s-]?(?:[^\x00-\u024f]|[mbt]r?[iyahrl][luoods]|[ap]\.? ?m\b)", re.I)
_MAY_BE_AMBIGUOUS = re.compile(r"[.,]\d{3}")
_RANGE = re.compile(r" ?[-–—~～] ?| [^\W\d]{1,4} ")
# A conversion of these cannot be checked, as `80 degrees` may be Fahrenheit or Celsius.
_UNKNOWN_SCALE = re.compile(r"[ -]?(?:degree|°(?! ?[CF])|foot-\d)|(?<=\b\d0)s\b")
_SETTING = re.compile(r"[a-z_]++(?::[a-z_]++)++:\d++")  # as GTK's `calendar:week_start:0`
_SAMPLES = re.compile(r"\be\.g\.,? (?:[\d\s,:–-]|[ap]m\b|or\b)++(?=\.?\)|\.?\Z)")
_ORDINAL = re.compile(r"\d++(?:st|nd|rd|th)\b")
_OFTEN_WORDS = {"concentr", "duration", "money"}  # as in `100 percent sure`
_MOST_SOUGHT = 40  # each search is a pass over the other side, so this keeps time linear
_LARGEST_FORM = 10  # a plural form that names its count is the one for 0, 1, 2 or a few

OddNumbers = tuple[tuple[Span, ...], tuple[Span, ...]]  # in the source, and in the target


def find_odd_numbers(pair: Pair, languages: Languages) -> Fault | None:
    """Find the numbers that only one side has."""
    texts = pair.source, pair.target
    if not any(map(DIGITS.search, texts)):
        return None
    if not (odd := _odd_numbers(pair, languages)):
        return None
    lost, added = (
        ", ".join(text[start:end] for start, end in spans)
        for text, spans in zip(texts, odd, strict=True)
    )
    if lost and added:
        message = f"A number changed: {lost} became {added}."
    else:
        message = f"A number is missing: {lost}." if lost else f"A number was added: {added}."
    return Fault(message, *odd, severity=_severity(pair, odd, languages))


def find_misread_separator(pair: Pair, languages: Languages) -> Fault | None:
    """Find `3.142` as `3142`, which is the same number only by another language's separators."""
    if not _MAY_BE_AMBIGUOUS.search(pair.source) or not (locale := locale_of(languages.source)):
        return None
    readings = read_numbers(blank_markup(pair.target)).readings
    places = {reading.value: reading.span for reading in readings}
    for span, own, other in ambiguous_numbers(
        blank_markup(pair.source), get_decimal_symbol(locale)
    ):
        if own not in places and other in places:
            old, new = pair.source[slice(*span)], pair.target[slice(*places[other])]
            message = f"A number changed: {old} became {new}."
            return Fault(message, (span,), (places[other],), severity="warning")
    return None


def _severity(pair: Pair, odd: OddNumbers, languages: Languages) -> Severity:
    """Translators convert prices, and put a lone number in other words, as `Notruf` for `911`."""
    if any(_UNKNOWN_SCALE.match(pair.source, end) for _, end in odd[0]):
        return "warning"
    is_number = pair.source.strip().isdecimal() and pair.target.strip().isdecimal()
    if (pair.context and is_number) or _SETTING.fullmatch(pair.source):
        return "warning"  # under a key, it may be a locale's setting, such as the week's first day
    samples = _SAMPLES.search(pair.source)
    if odd[0] and samples and samples.start() < odd[0][0][0] and odd[0][-1][1] <= samples.end():
        return "warning"  # examples of what to type
    if not odd[1] and all(_ORDINAL.match(pair.source, start) for start, _ in odd[0]):
        return "warning"  # CLDR lacks the ordinals of many languages
    lost, added = map(_units_at, (pair.source, pair.target), odd, languages)
    if lost and added:
        currencies = [
            {unit.name for unit in units if unit.dimension == "money"} for units in lost + added
        ]
        is_converted = all(currencies) and not set.intersection(*currencies)
        return "warning" if is_converted else "error"
    if len(lost + added) == 1:
        is_measure = (
            any(unit.is_metric and unit.dimension not in _OFTEN_WORDS for unit in lost[0])
            if lost
            else False
        )
        return "error" if is_measure else "warning"
    return "warning" if added and all(added) else "error"  # a conversion beside the original


def _units_at(text: str, spans: Sequence[Span], language: str) -> list[set[MeasurementUnit]]:
    """Give the units or currencies of each of these numbers."""
    units: dict[int, set[MeasurementUnit]] = {start: set() for start, _ in spans}
    for measure in find_measures(read_numbers(blank_markup(text)), language) if spans else ():
        if measure.span[0] in units:
            units[measure.span[0]] |= measure.units
    return list(units.values())


def _odd_numbers(pair: Pair, languages: Languages) -> OddNumbers | None:
    texts = blank_markup(pair.source), blank_markup(pair.target)
    written = [sorted(_AS_WRITTEN.findall(text)) for text in texts]
    if written[0] == written[1] and not all(map(_QUALIFIER.search, texts)):
        return None
    source, target = map(read_numbers, texts)
    source, target = _with_lists(source, target), _with_lists(target, source)
    source_odd, target_odd = _unmatched(source, target), _unmatched(target, source)
    if not (source_odd or target_odd):
        return _miscounted(texts)

    # A number that has only gone gets the benefit of any doubt; one that has changed does not.
    has_changed = bool(source_odd and target_odd)
    source_odd = _unexplained(source_odd, source, target, languages, has_changed)
    target_odd = _unexplained(target_odd, target, source, Languages(*languages[::-1]), has_changed)
    odd = [source.text[a:b] for a, b in source_odd] + [target.text[a:b] for a, b in target_odd]
    if not odd or (pair.is_plural_form and _is_count(odd)):
        return None
    return _widen(source_odd, source), _widen(target_odd, target)


def _with_lists(ours: Numbers, theirs: Numbers) -> Numbers:
    """Read `1.5` as 1 and 5 only if the other side has both."""
    values = theirs.firm_values()
    lists = (items for items in ours.lists if all(item.value in values for item in items))
    return ours._replace(readings=ours.readings + [item for items in lists for item in items])


def _unmatched(ours: Numbers, theirs: Numbers) -> list[Span]:
    """Find the groups of digits that no reading ties to a number on the other side."""
    values = {reading.value for reading in theirs.readings}
    firm_values = theirs.firm_values()
    matched = (
        reading.span
        for reading in ours.readings
        if reading.value in (firm_values if reading.is_loose else values)
    )
    return _outside([found.span() for found in DIGITS.finditer(ours.text)], matched)


def _unexplained(
    odd: list[Span], ours: Numbers, theirs: Numbers, languages: Languages, has_changed: bool
) -> list[Span]:
    """Keep the `odd` digits that the other side has neither in words nor in other units."""
    if not odd:
        return []
    places = _places(odd)
    readings = [reading for reading in ours.readings if not places.isdisjoint(range(*reading.span))]
    values = list(dict.fromkeys(reading.value for reading in readings))[:_MOST_SOUGHT]
    words = NumberWords(theirs.text, languages.target)
    accepted = (True,) if has_changed else (True, None)
    spelled = {value for value in values if _is_spelled(value, words, theirs) in accepted}
    excused = [reading.span for reading in readings if reading.value in spelled]

    measures = _measures(theirs, languages.target)[:_MOST_SOUGHT]
    own = _measures(ours, languages.source)
    excused += [one.span for one in own if any(map(one.converts_to, measures))]
    return _outside(odd, excused if has_changed else excused + ours.optional)


def _measures(numbers: Numbers, language: str) -> list[NumberWithUnits]:
    """Find the numbers that have a unit, which both ends of `2 to 4 inches` do."""
    found = list(find_measures(numbers, language))
    units = {one.span[0]: one.units for one in found if one.units}
    for at, one in enumerate(found):
        if not one.units and (link := _RANGE.match(numbers.text, one.span[1])):
            found[at] = one._replace(units=units.get(link.end(), frozenset()))
    return [one for one in found if one.units]


def _is_spelled(value: Value, words: NumberWords, numbers: Numbers) -> bool | None:
    match value:
        case Decimal():
            return words.has_number(value)
        case ("month", int(month)):
            return words.has_month(month)
        case ("time", int(hour), int(minutes)):
            hours = {hour, hour % 12 or 12, *([hour % 12 + 1] if minutes else [])}
            in_digits = any(reading.value in hours for reading in numbers.readings)
            if minutes and (in_digits or any(words.has_number(Decimal(n)) for n in hours)):
                return words.has_minutes(minutes)
    return False


def _miscounted(texts: Sequence[str]) -> OddNumbers | None:
    """Catch `10, 10 and 100` against `10, 100 and 100`, where each value is on both sides."""
    source, target = (list(_AS_WRITTEN.finditer(text)) for text in texts)
    ours, theirs = Counter(found[0] for found in source), Counter(found[0] for found in target)
    if ours == theirs or ours.keys() != theirs.keys() or len(source) != len(target):
        return None
    return (
        tuple(found.span() for found in source if ours[found[0]] > theirs[found[0]]),
        tuple(found.span() for found in target if ours[found[0]] < theirs[found[0]]),
    )


def _is_count(odd: Sequence[str]) -> bool:
    return len(odd) == 1 and odd[0].isdecimal() and float(odd[0]) <= _LARGEST_FORM


def _widen(odd: Sequence[Span], numbers: Numbers) -> tuple[Span, ...]:
    """Mark all of `1,000.5` for a fault in any of its groups."""
    places = _places(odd)
    whole = [span for span in numbers.written if not places.isdisjoint(range(*span))]
    return merge_spans([*odd, *whole])


def _outside(groups: Iterable[Span], spans: Iterable[Span]) -> list[Span]:
    places = _places(spans)
    return [group for group in groups if not places.issuperset(range(*group))]


def _places(spans: Iterable[Span]) -> set[int]:
    return {at for span in merge_spans(spans) for at in range(*span)}


# The smallest numbers are other words too (`one`, `elf`, `neuf`), and hours: 3:30 is `halb vier`.
_SOUGHT = range(13, 1000)
_SCALE = re.compile("|".join(SCALES), re.IGNORECASE)
_WORD = re.compile(r"\w+")


def find_lost_number_words(pair: Pair, languages: Languages) -> Fault | None:
    """Find a `forty-five` that the target has neither in words nor in digits."""
    found = [word for word in _WORD.finditer(pair.source) if word[0] != "and"]
    words = [word[0].lower() for word in found]
    # Spelling is slow, so the hundreds wait for a text that may have one.
    language, text = base_language(languages.source), " ".join(words)
    has_hundreds = any(start in text for start in _starts_of_hundreds(language))
    values = _values(language, _SOUGHT.stop if has_hundreds else 100)
    start = 0
    while start < len(words):
        end = start  # of a run of number words
        while end < len(words) and (words[end] in values or _SCALE.fullmatch(words[end])):
            end += 1
        # A run that is no single number, such as `nineteen forty-five`, is let be.
        if (value := values.get(" ".join(words[start:end]), 0)) in _SOUGHT:
            spelled = NumberWords(pair.target, languages.target).has_number(Decimal(value))
            if spelled is False and str(value) not in pair.target:
                first, last = found[start].start(), found[end - 1].end()
                message = f"A number changed or is missing: {pair.source[first:last]}."
                return Fault(message, ((first, last),))
        start = end + 1
    return None


@functools.cache
def _values(language: str, stop: int) -> dict[str, int]:
    return {text: value for value, text in enumerate(_spell(language, range(stop)))}


@functools.cache
def _starts_of_hundreds(language: str) -> set[str]:
    """Return, for each hundred, what the spellings of its numbers all start with."""
    samples = (_spell(language, (at, at + 1, at + 80, at + 99)) for at in range(100, 1000, 100))
    return {os.path.commonprefix(spellings) for spellings in samples}  # noqa: RUF071


def _spell(language: str, values: Iterable[int]) -> list[str]:
    return [
        " ".join(_WORD.findall(engine.format_number(value).text.lower()))
        for engine in spelling_engines(language)[:1]
        for value in values
    ]
