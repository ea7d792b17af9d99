"""Reading the numbers in a text in every way that some locale would."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from manyways.text.number_words import CLOCK_WORDS, SCALES
from manyways.text.words import Span

Value = Decimal | tuple[str | int, ...]  # a quantity, or a kind and its fields: ("time", 19, 30)

_SPACE = "[ \u00a0\u202f\u2009]"
_FRACTIONS = {"½": "0.5", "¼": "0.25", "¾": "0.75"}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉"
DIGITS = re.compile(rf"[\d{_RAISED}{''.join(_FRACTIONS)}]+")
_NOT_ASCII_DIGIT = re.compile(rf"[^\D0-9]|[{_RAISED}]")
_SEPARATORS = str.maketrans("٫٬．：∶／’", ".,.::/'")
_GROUP = re.compile(r"\d+")
_LONGEST = 26  # characters of a number; more is a serial number, which has no value
_GROUPED = (
    rf"[1-9]\d{{0,2}}(?P<mark>[,.']|{_SPACE}| [,.] |[,.] (?=000))(?:\d\d(?P=mark)){{0,3}}\d{{3}}"
    r"(?:(?P=mark)\d{3}){0,8}(?!\d)"
)
_QUANTITY = re.compile(rf"{_GROUPED}(?:(?:[.,]| [.,] )\d++)?(?![.,]\d)|\d++(?:[.,]\d++)*+")
_WHOLE_AND_FRACTION = re.compile(rf"(?P<whole>{_GROUPED})(?: ?[.,] ?(?P<fraction>\d+))?")
_DECIMAL = re.compile(r"(\d+)(?: ?[.,] ?(\d+))?")
_AMBIGUOUS = re.compile(r"(?<![\d.,])([1-9]\d{0,2})([.,])(\d{3})(?![.,]?\d)")
_POINTED = re.compile(r"\+?\d++\.\d++")
_SPACED_DECIMAL = re.compile(r"(?<!\d)(\d{1,9}) [.,] (\d{1,9})(?!\d)")
_FRACTION = re.compile(r"(?<![\d/])(?:(\d{1,6})[ -]??)??(?:([½¼¾])|(?<!\d)([13])/([24])(?![\d/]))")
# Chinese puts `more than` before the scale, as in 550多万.
_SCALE = re.compile(
    rf"[\s-]?(?:de |[多余餘])?(?:{'|'.join(f'({words})' for words in SCALES)})", re.I
)
_AFTER_MYRIADS = re.compile(r"(?<=[万萬만亿億억兆조]) ")  # as in 1억 4천만
_SCALE_LETTER = re.compile(r"\s?([kKmMB])(?![A-Za-z])")
_TIME = re.compile(
    rf"""(?<![\d:])(?P<hour>[01]?\d|2[0-4])(?!\d)
    (?:(?:(?P<mark>\ ?:\ ?|\.)|\s?(?P<word>{CLOCK_WORDS})\s?)(?P<minute>[0-5]\d)(?!\d))?
    (?:\s?(?:(?P<half>[ap])\ ?\.?\ ?m\b|(?P<suffix>{CLOCK_WORDS})(?![a-z])))?""",
    re.VERBOSE | re.IGNORECASE,
)
_DATE = re.compile(r"(?<![\d.])(\d{4}|\d\d?)([./-]) ?(\d\d?)(?:\2 ?(\d{4}|\d\d?))?(?!\.?\d)")
_MONTH = re.compile(r"(?<!\d)(\d\d?) ?[月월]|(?<=tháng )(\d\d?)|(?<!\d)(\d\d?)(?=/\d{4}\b)", re.I)
_DECADE = re.compile(
    r"(?:(?<=années )|(?<=anni )|(?<=años )|(?<=anos )|(?<=jaren ))(?:19|20)\d0"
    r"|(?<!\d)(?:19|20)\d0(?= ?['-]?(?:s\b|er|tal|年代|년대|[хе]\b))",
    re.IGNORECASE,
)
_YEARS = re.compile(r"(?<!\d)(1\d|20)\d\d ?[-–/] ?(\d\d)(?![\d/-])")
_TELEPHONE = re.compile(r"\+?\d++(?:(?:[\s./-]|\s?[()–-]\s?)\(?\d++)*+")
_IDIOM = re.compile(
    r"(?<!\d)(?:(?:24|7) ?(?:h|heures|j|jours)? ?(?:/|x|sur) ?(?:24|7)|4x4)(?!\d)"
    r"|[$€£]'?000\b|&#\w++;"
    r"|(?:[Tt]hứ|cấp) \d\b"  # Vietnamese weekdays and schools
)


class NumberReading(NamedTuple):
    """One thing that a stretch of digits may mean."""

    span: Span
    value: Value
    # Two loose readings never match: `7 pm` may be a plain 7, but that does not make it `7 am`.
    is_loose: bool = False


class Numbers(NamedTuple):
    text: str  # with ASCII digits, and of the same length as the original
    written: list[Span]  # each number as a reader sees it
    readings: list[NumberReading]
    lists: list[list[NumberReading]]  # readings that hold only all together, as `3,4` for `3 or 4`
    optional: list[Span]  # digits that a translation may do without, as in CO2 or 24/7

    def firm_values(self) -> set[Value]:
        return {reading.value for reading in self.readings if not reading.is_loose}


def read_numbers(text: str) -> Numbers:
    """Find the numbers of a text that has no markup."""
    optional = [found.span() for found in DIGITS.finditer(text) if _is_in_name(found)]
    optional += [found.span() for found in _IDIOM.finditer(text)]
    if not text.isascii():
        text = _NOT_ASCII_DIGIT.sub(lambda found: str(unicodedata.digit(found[0])), text)
        text = text.translate(_SEPARATORS)
    quantities = list(_QUANTITY.finditer(text))
    clocks = [found for found in _TIME.finditer(text) if found[0] != found["hour"]]
    # Otherwise the 7 of `7 pm` would match that of `7 am`.
    exact_times = {at for found in clocks if found["half"] for at in range(*found.span())}
    readings = [
        reading._replace(is_loose=True) if reading.span[0] in exact_times else reading
        for reading in _quantities(quantities)
    ]
    for clock in clocks:
        readings += _times(clock)
    readings += [*_dates(text), *_fractions(text), *_telephones(text)]
    lists = list(filter(None, map(_items, quantities)))
    return Numbers(text, [found.span() for found in quantities], readings, lists, optional)


def ambiguous_numbers(text: str, decimal_mark: str) -> Iterator[tuple[Span, Decimal, Decimal]]:
    """Find the likes of `3.142`, each with its value by `decimal_mark` and its value elsewhere."""
    for found in _AMBIGUOUS.finditer(text):
        whole = Decimal(found[1] + found[3])
        own, other = (whole / 1000, whole) if found[2] == decimal_mark else (whole, whole / 1000)
        yield found.span(), own, other


def _is_in_name(digits: re.Match[str]) -> bool:
    """Tell whether the digits are raised or follow a Latin letter, as in `m²` and `B2B`."""
    before = digits.string[max(digits.start() - 2, 0) : digits.start()]
    is_hour = before[:1].isdigit() and before[1:] in ("h", "x")  # 14h30, 1024x768
    is_latin = before[-1:].isascii() and before[-1:].isalpha()
    return digits[0][0] in _RAISED or (is_latin and not is_hour)


def _quantities(quantities: list[re.Match[str]]) -> Iterator[NumberReading]:
    # A multiple of 万 or the like, which the next number continues.
    previous: NumberReading | None = None
    for found in quantities:
        span, text = found.span(), found.string
        values = _values(found[0])
        if not values:
            yield NumberReading(span, ("digits", *_GROUP.findall(found[0])))
        for value in values:
            if value % 1 * 4 in (1, 2, 3):  # for the 2 of `2 and a half`
                yield NumberReading((span[0], span[0]), value // 1, is_loose=True)

        end, scales = _scales(text, span[1])
        yield from (NumberReading(span, value, is_loose=end > span[1]) for value in values)
        scaled = [
            NumberReading((span[0], end), value * scale) for value in values for scale in scales
        ]
        yield from scaled
        last = scaled[0] if scaled else NumberReading(span, values[0]) if values else None
        gap = 1 if _AFTER_MYRIADS.match(text, max(span[0] - 1, 0)) else 0
        if previous and last and previous.span[1] + gap == span[0]:
            assert isinstance(previous.value, Decimal) and isinstance(last.value, Decimal)
            last = NumberReading((previous.span[0], last.span[1]), previous.value + last.value)
            yield last
        previous = last


def _values(number: str) -> list[Decimal]:
    """Read `1,500` as both 1500 and 1.5, and a version such as `1.2.3` as nothing."""
    if len(number) > _LONGEST:
        return []
    values = []
    if grouped := _WHOLE_AND_FRACTION.fullmatch(number):
        whole = "".join(_GROUP.findall(grouped["whole"]))
        values.append(Decimal(f"{whole}.{grouped['fraction'] or 0}"))
    # Nobody writes one as `1,000`.
    if (plain := _DECIMAL.fullmatch(number)) and not (grouped and plain[2] == "000"):
        values.append(Decimal(f"{plain[1]}.{plain[2] or 0}"))
    return values


def _items(quantity: re.Match[str]) -> list[NumberReading]:
    """Read `3,4` or `100 200` as a list."""
    groups = list(_GROUP.finditer(quantity.string, *quantity.span()))
    if len(groups) == 1 or any(len(group[0]) > 2 and group[0][0] == "0" for group in groups):
        return []
    return [
        NumberReading(group.span(), Decimal(group[0][:_LONGEST]), is_loose=True) for group in groups
    ]


def _scales(text: str, at: int) -> tuple[int, list[int]]:
    """Read `million`, `mil millones` or `千万`: where it ends, and what it may multiply by."""
    if letter := _SCALE_LETTER.match(text, at):  # which may as well be a unit
        return at, [1000 ** ("kmb".index(letter[1].lower()) + 1)]
    scales: list[int] = []
    for _ in range(2):
        if word := _SCALE.match(text, at):
            powers = list(SCALES.values())[(word.lastindex or 1) - 1]
            at, scales = word.end(), [scale * 10**n for scale in scales or [1] for n in powers]
    return at, scales


def _times(clock: re.Match[str]) -> Iterator[NumberReading]:
    span, hour, minute = clock.span(), int(clock["hour"]), int(clock["minute"] or 0)
    if clock["half"] and hour <= 12:
        hours = {hour % 12 + 12 * (clock["half"].lower() == "p")}
    else:
        hours = {hour % 24, (hour + 12) % 24} if 0 < hour <= 12 else {hour % 24}
    may_be_decimal = clock["mark"] == "." and not (clock["half"] or clock["suffix"])
    yield from (NumberReading(span, ("time", each, minute), may_be_decimal) for each in hours)
    if not may_be_decimal:
        # A bare hour stands for all of `7:00`. For `2:30` it needs words too, as in `halb 3`.
        covered = (span[0], span[0]) if minute else span
        bare = {*hours, hour % 12 or 12, *([hour % 12 + 1] if minute else [])}
        yield from (NumberReading(covered, Decimal(each), is_loose=True) for each in bare)
        if clock["minute"]:
            yield NumberReading(span, Decimal(100 * hour + minute), is_loose=True)  # at 1017 hours


def _dates(text: str) -> Iterator[NumberReading]:
    for date in _DATE.finditer(text):
        if not (date[4] or date[2] == "/" or _is_ordinal(date)):
            continue
        fields = [field for field in (1, 3, 4) if date[field]]
        # Fields that surely make a date, and not a version, may come in any order.
        is_sure = len(fields) == 3 and sum(len(date[field]) for field in fields) >= 6
        for field in fields:
            span, value = date.span(field), int(date[field])
            yield NumberReading(span, Decimal(value), is_loose=not is_sure)
            if field != 4 and 1 <= value <= 12:
                yield NumberReading(span, ("month", value), is_loose=True)
            if field == 4 and len(date[field]) == 2:
                yield from (
                    NumberReading(span, Decimal(value + n), is_loose=True) for n in (1900, 2000)
                )
    for month in _MONTH.finditer(text):
        field = month.lastindex or 0
        if 1 <= int(month[field]) <= 12:
            yield NumberReading(month.span(field), ("month", int(month[field])), is_loose=True)
    for decade in _DECADE.finditer(text):
        yield NumberReading(decade.span(), Decimal(decade[0][2:]), is_loose=True)
    for years in _YEARS.finditer(text):
        yield NumberReading(years.span(2), Decimal(years[1] + years[2]), is_loose=True)


def _is_ordinal(date: re.Match[str]) -> bool:
    return date[2] == "." and date[1] != "0" and date.string.startswith(".", date.end())  # am 5.3.


def _fractions(text: str) -> Iterator[NumberReading]:
    for found in _SPACED_DECIMAL.finditer(text):
        yield NumberReading(found.span(), Decimal(f"{found[1]}.{found[2]}"))
    for found in _FRACTION.finditer(text):
        whole, sign, above, below = found.groups()
        part = Decimal(_FRACTIONS[sign]) if sign else Decimal(above) / Decimal(below)
        yield NumberReading(found.span(), int(whole or 0) + part)
        yield NumberReading((found.start(2 if sign else 3), found.end()), part)


def _telephones(text: str) -> Iterator[NumberReading]:
    for found in _TELEPHONE.finditer(text):
        digits = "".join(_GROUP.findall(found[0]))
        is_postcode = len(digits) == 5 and found[0].replace(" ", "") == digits
        if (len(digits) >= 7 or is_postcode) and not _POINTED.fullmatch(found[0]):
            yield NumberReading(found.span(), ("telephone", digits))
            if found[0][0] in "+0" and len(digits) > 9:  # with a country's code or a trunk prefix
                yield NumberReading(found.span(), ("subscriber", digits[-9:]))
