"""Reading the unit or currency beside a number, by its symbols and a language's names for it."""

import functools
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

import regex
from babel.units import UnknownUnitError, format_unit

from manyways.text.number_words import SCALES
from manyways.text.numbers import DIGITS, Numbers
from manyways.text.patterns import lazy_pattern
from manyways.text.typography import locale_of
from manyways.text.words import Span


class MeasurementUnit(NamedTuple):
    dimension: str
    size: float  # in metres, kilograms, litres, seconds and so on; a currency has none
    name: str = ""
    is_metric: bool = True


# By dimension: CLDR's name, the size, and the symbols that any language may use.
# A speed or an energy counts as its first unit, since `50 km/h` may be "50 kilometres an hour".
_UNITS = {
    "length": """nanometer 1e-9 nm нм, micrometer 1e-6 µm μm мкм, millimeter .001 mm мм,
        centimeter .01 cm см センチ, meter 1 m м, kilometer 1000 km kph kmh км 公里,
        inch .0254, foot .3048 ft, yard .9144 yd, mile 1609.344 mph""",
    "mass": """microgram 1e-9 µg μg mcg ug мкг, milligram 1e-6 mg мг, gram .001 g г,
        kilogram 1 kg кг kilo kilos 公斤, ounce .02835 oz, pound .4536 lb lbs""",
    "volume": "milliliter .001 ml mL мл, centiliter .01 cl, deciliter .1 dl, liter 1 l L л",
    "duration": """millisecond .001 ms мс, second 1 s sec secs, minute 60 min mins,
        hour 3600 h hr hrs, day 86400, week 604800, month 2629800, year 31557600""",
    "digital": """byte 1, kilobyte 1e3 kB KiB Kio КБ Кбайт,
        megabyte 1e6 MB MiB МБ Мбайт, gigabyte 1e9 GB GiB Gio ГБ Гбайт,
        terabyte 1e12 TB TiB Tio ТБ Тбайт""",
    "frequency": """hertz 1 Hz Гц, kilohertz 1e3 kHz кГц, megahertz 1e6 MHz МГц,
        gigahertz 1e9 GHz ГГц""",
    "power": """milliwatt .001 mW, watt 1 W Wh Вт, kilowatt 1e3 kW kWh кВт,
        megawatt 1e6 MW MWh МВт, gigawatt 1e9 GW GWh""",
    "electric": "milliampere .001 mA мА, ampere 1",
    "voltage": "millivolt .001 mV мВ, volt 1 V, kilovolt 1e3 kV кВ",
    "bits": "kilobit 1e3 kbit kbps Kbps, megabit 1e6 Mbit Mbps, gigabit 1e9 Gbit Gbps",
    "concentr": "percent .01 % ％, permille .001 ‰",
    "temperature": "celsius 1 °C ºC °С ℃, fahrenheit .5556 °F ºF ℉",
}
_AMOUNTS = {"mass", "volume"}
_IMPERIAL = {"inch", "foot", "yard", "mile", "ounce", "pound", "fahrenheit"}
_AMBIGUOUS = {"in", "mi", "mil", "a"}  # after a number, these are more often other words
_IN_WORD = r"[\p{LC}\p{Arabic}\p{Hebrew}\p{Devanagari}\d]"
# A long name may take the ending of a case. The `s` of `1980s` is no second.
_UNIT = (
    rf"[\s-]?(?!(?<=0)s\b)(?P<whole>(?P<name>(?i:\L<names>))(?:(?<=\p{{LC}}{{4}})\p{{Ll}}{{1,3}})?)"
    rf"(?!(?<={_IN_WORD}){_IN_WORD})"
)
_NUMBER_AND_NAME = regex.compile(r"[\d.,٫]++\s?(\D+?)\.?")
_ROUNDING = 0.09  # of a measure that is converted to or from imperial units

# Currencies that share a sign are one, since a translator may write `$` for any dollar or peso.
_CURRENCIES = {
    "$": r"\p{Lu}{0,2}\$|＄|USD|CAD|AUD|MXN|BRL|(?i:(?:US-)?d[oó]ll?[aá]r|дол+ар|pesos?\b)"
    r"|ドル|美元|달러|دولار|डॉलर",
    "€": r"€|EUR|(?i:euro(?!p)|[еє]вро\b|ευρώ)|ユーロ|[欧歐]元|유로|يورو|यूरो",
    "£": r"[£￡]|GBP|(?i:pound|pfund|livre|libra|sterlin|pond|funt|фунт)"
    r"|ポンド|英[镑鎊]|파운드|جنيه",
    "¥": r"[¥￥]|JPY|CNY|RMB|(?i:yens?\b|yuan|иен|юан)|円|日元|엔",
    "₹": r"₹|INR|(?i:ro?upee|ro?upie|рупи)|रुप",
    "₽": r"₽|RUB|(?i:ro?ubles?\b|rubel|руб(?:л|\b))",
    "₩": "₩|KRW",
    "₺": "₺|TRY",
    "₴": "₴|UAH|грн",
    "CHF": r"CHF|(?i:francs?\b|franken)",
    "zł": "PLN|(?i:zł)",
    "Kč": "CZK|Kč",
    "kr": r"SEK|NOK|DKK|kr\b",
}
_CURRENCY = "|".join(f"({names})" for names in _CURRENCIES.values())
# This matches backwards from a number. In `5 € 10 €`, the first sign is not the second number's.
_CURRENCY_BEFORE = lazy_pattern(
    regex.compile,
    rf"(?r)(?<![\d\p{{LC}}])(?!(?<=\d\s)\S+\s)(?:{_CURRENCY})(?<=\p{{Sc}}|\p{{Lu}})\s?[-−]?",
)
_CURRENCY_AFTER = lazy_pattern(
    regex.compile,
    rf"(?:\s?|\s(?:de |di |d['’]))(?P<name>(?:{_CURRENCY})\p{{Ll}}{{0,3}}+)(?![\d\p{{LC}}])",
)
_MAY_BE_AMOUNT = lazy_pattern(
    regex.compile, rf"\p{{Sc}}|\p{{Lu}}{{3}}\s?-?\d|\d[\s-]?(?i:{'|'.join(SCALES)})"
)


class NumberWithUnits(NamedTuple):
    """A number, with the units that what stands beside it may mean. Most have none."""

    span: Span  # of the number
    value: Decimal
    units: frozenset[MeasurementUnit] = frozenset()
    unit_span: Span = (0, 0)

    def converts_to(self, other: "NumberWithUnits") -> bool:
        return any(
            _is_conversion(float(self.value), ours, float(other.value), theirs)
            for ours in self.units
            for theirs in other.units
            if ours.dimension == theirs.dimension != "money" and ours != theirs
        )


def find_measures(numbers: Numbers, language: str) -> Iterator[NumberWithUnits]:
    """Give a measure for each way to read each number."""
    text = numbers.text
    for span, value, is_loose in numbers.readings:
        if is_loose or not isinstance(value, Decimal):
            continue
        if found := _CURRENCY_BEFORE.match(text, max(span[0] - 12, 0), span[0]):
            at = next(at for at, group in enumerate(found.groups(), 1) if group)
            yield NumberWithUnits(span, value, frozenset({_currency(at - 1)}), found.span(at))
            continue
        units, place = _unit_at(text, span[1], language)
        if place[1] - place[0] > len("lbs") and any(unit.name == "pound" for unit in units):
            units.add(MeasurementUnit("money", 0, "£"))  # most languages have one word for both
        if units and text.startswith("/", place[1]):
            units, place = _with_divisor(units, place, text, language)
        if found := _CURRENCY_AFTER.match(text, span[1]):
            units.add(_currency(next(at for at, group in enumerate(found.groups()[1:]) if group)))
            place = found.span("name")
        yield NumberWithUnits(span, value, frozenset(units), place)


def may_have_unit(text: str, language: str) -> bool:
    """Rule out most texts, at a fraction of the cost of reading their numbers."""
    if not (ends := [found.end() for found in DIGITS.finditer(text)]):
        return False
    patterns = _unit_pattern(language), _CURRENCY_AFTER
    return bool(_MAY_BE_AMOUNT.search(text)) or any(
        pattern.match(text, end) for end in ends for pattern in patterns
    )


def _unit_at(text: str, at: int, language: str) -> tuple[set[MeasurementUnit], Span]:
    if not (found := _unit_pattern(language).match(text, at)):
        return set(), (0, 0)
    name, spellings = found["name"], _spellings(language)
    if name not in spellings and len(name) > 1:  # `5 Kg` is sloppy, but `5G` is something else
        name = name.lower()
    return set(spellings.get(name, ())), found.span("whole")


def _with_divisor(
    units: set[MeasurementUnit], span: Span, text: str, language: str
) -> tuple[set[MeasurementUnit], Span]:
    """Read the rest of a dose or a concentration, such as `mg/kg` or `g/l`."""
    divisors, (_, end) = _unit_at(text, span[1] + 1, language)
    ratios = {
        MeasurementUnit(f"{one.dimension}/{per.dimension}", one.size / per.size, "", one.is_metric)
        for one in units
        for per in divisors
        if one.dimension in _AMOUNTS and per.dimension in _AMOUNTS and per.is_metric
    }
    return (ratios, (span[0], end)) if ratios else (units, span)


def _currency(index: int) -> MeasurementUnit:
    return MeasurementUnit("money", 0, list(_CURRENCIES)[index])


def _is_conversion(
    value: float, unit: MeasurementUnit, other_value: float, other: MeasurementUnit
) -> bool:
    """Within the metric system a conversion is exact, so no near miss excuses a changed dose."""
    ours, theirs = (
        (number - 32 * (its.name == "fahrenheit")) * its.size
        for number, its in ((value, unit), (other_value, other))
    )
    if not (unit.is_metric and other.is_metric):
        return math.isclose(ours, theirs, rel_tol=_ROUNDING)
    if unit.dimension == "digital":
        binary = 1.024 ** math.log(unit.size / other.size, 1000)
        return math.isclose(ours, theirs) or math.isclose(ours * binary, theirs)
    return math.isclose(ours, theirs)


@functools.lru_cache(maxsize=64)
def _unit_pattern(language: str) -> regex.Pattern[str]:
    return regex.compile(_UNIT, names=list(_spellings(language)))


@functools.lru_cache(maxsize=64)
def _spellings(language: str) -> dict[str, set[MeasurementUnit]]:
    """Map a language's symbols and names to their units. Names are in lower case."""
    spellings: dict[str, set[MeasurementUnit]] = {}
    for dimension, rows in _UNITS.items():
        for name, size, *symbols in map(str.split, rows.split(",")):
            unit = MeasurementUnit(dimension, float(size), name, name not in _IMPERIAL)
            if dimension in ("digital", "mass", "length", "volume"):
                symbols += [symbol.lower() for symbol in symbols]
            symbols += [f"° {symbol[1]}" for symbol in symbols if symbol[0] == "°"]
            names = _local_names(unit, language, "long") | _local_names(unit, "en", "long")
            own = {*symbols, *_local_names(unit, language, "short"), *map(str.lower, names)}
            for spelling in own - _AMBIGUOUS:
                spellings.setdefault(spelling, set()).add(unit)
    return spellings


@functools.cache  # every language asks for the English ones
def _local_names(
    unit: MeasurementUnit, language: str, length: Literal["short", "long"]
) -> set[str]:
    """List CLDR's forms of a unit's name that follow the number."""
    if not (locale := locale_of(language)):
        return set()
    name = f"{unit.dimension}-{unit.name}"
    try:
        texts = [format_unit(count, name, length, locale=locale) for count in (1, 2, 5, 11, 1.5)]
    except UnknownUnitError:
        return set()
    found = map(_NUMBER_AND_NAME.fullmatch, texts)
    return {" ".join(one[1].split()) for one in found if one}
