"""Numbers with a currency, sign or unit, and whether a translation keeps those."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import regex
from babel.numbers import get_currency_name, get_decimal_symbol, get_group_symbol
from babel.units import format_unit

from manyways.text.languages import Languages
from manyways.text.typography import locale_of
from manyways.text.words import Span

CURRENCIES = {"$": "USD", "£": "GBP", "€": "EUR", "¥": "JPY", "₹": "INR", "₩": "KRW", "₽": "RUB"}
CURRENCIES |= {"₺": "TRY", "₪": "ILS", "₴": "UAH", "₫": "VND", "฿": "THB"}
CURRENCIES |= {code: code for code in (*CURRENCIES.values(), "CHF", "CNY", "CAD", "AUD")}
_UNITS = dict(  # with CLDR's names for them
    pair.split("=")
    for pair in regex.findall(
        r"\S+",
        """%=percent ‰=permille °C=celsius °F=fahrenheit °=degree km/h=kilometer-per-hour
        mph=mile-per-hour m/s=meter-per-second km²=square-kilometer m²=square-meter m³=cubic-meter
        km=kilometer cm=centimeter mm=millimeter µm=micrometer nm=nanometer m=length-meter
        ft=length-foot kg=kilogram mg=milligram µg=microgram μg=microgram mcg=microgram g=mass-gram
        lb=mass-pound lbs=mass-pound oz=mass-ounce ml=milliliter mL=milliliter l=volume-liter
        L=volume-liter ms=millisecond kB=kilobyte KB=kilobyte MB=megabyte GB=gigabyte TB=terabyte
        Hz=frequency-hertz kHz=kilohertz MHz=megahertz GHz=gigahertz kWh=energy-kilowatt-hour
        kW=kilowatt MW=megawatt mW=milliwatt W=power-watt V=electric-volt mA=milliampere
        kcal=kilocalorie px=graphics-pixel pt=length-point dpi=dot-per-inch""",
    )
)
_CURRENCY = r"\p{Sc}|\b(?:" + "|".join(filter(str.isalpha, CURRENCIES)) + r")(?!\p{L})"
_SIGN = r"(?:(?<![^\s(\[:=\"])[-−+]|±)"
_QUANTITY = regex.compile(
    rf"""(?P<sign>{_SIGN})?
    (?:(?:\b[A-Z]{{1,2}}(?=\$))?(?P<currency>{_CURRENCY})\s?(?P<sign>[-−])?|(?<![\w{{.,]))
    (?P<number>\d++(?:[.,:]\d++)*+[¼-¾]?|[¼-¾⅐-⅞])
    (?(currency)(?:bn|[kKmMB])?|(?:\s?(?:(?P<currency>{_CURRENCY})(?!\d)
        |(?P<unit>{"|".join(sorted(map(regex.escape, _UNITS), key=len, reverse=True))})))?)
    (?![\w}}])""",
    regex.VERBOSE,
)
_BELOW_ZERO = r"(?<!\d)[-−–]\s?\p{Sc}?\d|(?i:minus|moins|menos|meno\b|минус|零下|负|マイナス)"
_SEPARATED = regex.compile(r"(?<!\d)\d++(?:[.,]\d++)++")
_BEFORE_SERIAL = regex.compile(  # `section 2.101`, or a name, as in `with Jenkins 2.346`
    r"(?:(?i:\b(?:version|release|build|section|chapter|clause|rule|article|figure|table|no\.))"
    r"|§|\w (?P<name>\p{Lu}\w+)) ?\Z"
)
SIGNS = regex.compile(r"[\p{Sc}°±‰µ¼-¾⅐-⅞]")  # that belong to a quantity, where there is one


class Quantity(NamedTuple):
    span: Span
    number: str
    sign: str | None
    currency: str | None
    unit: str | None

    def is_kept(self, translation: str, language: str) -> bool:
        """Tell whether all but the number is there, as a symbol or in the language's words."""
        if self.sign in ("-", "−"):
            if not regex.search(_BELOW_ZERO, translation):
                return False
        elif self.sign and self.sign not in translation and "plus" not in translation.lower():
            return False
        symbol = self.currency or self.unit
        return not symbol or bool(_spellings(symbol, language).search(translation))


def find_quantities(text: str) -> Iterator[Quantity]:
    for found in _QUANTITY.finditer(text):
        yield Quantity(found.span(), *map(found.group, ("number", "sign", "currency", "unit")))


def with_local_separators(translation: str, source: str, languages: Languages) -> str:
    """Respell the numbers that were copied: in German, `1,250` is one and a quarter.

    A bare `3.2` stays, as it may be a version or a time, and nobody takes it for another amount.
    """
    locales = [locale for locale in map(locale_of, languages) if locale]
    if len(locales) < 2 or not _SEPARATED.search(translation):
        return translation
    ours, theirs = ((get_group_symbol(one), get_decimal_symbol(one)) for one in locales)
    group, point = map(regex.escape, ours)
    in_threes = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})++(?:{point}\d++)?|\d++{point}\d{{3}}"
    table, local = dict(zip(map(ord, ours), theirs, strict=True)), {}
    for (start, _), number, _, currency, unit in find_quantities(source):
        before = _BEFORE_SERIAL.search(source[max(start - 20, 0) : start])
        is_serial = before and (not before["name"] or ours[1] in number)
        amounts = rf"{in_threes}|\d++{point}\d++" if currency or unit else in_threes
        if (currency or unit or not is_serial) and regex.fullmatch(amounts, number):
            local[number] = number.translate(table)
    # If the source has both `1,125` and `1.125`, the model may have respelt them itself.
    copied = local.keys() - local.values()
    return _SEPARATED.sub(lambda one: local[one[0]] if one[0] in copied else one[0], translation)


@functools.lru_cache(maxsize=1024)
def _spellings(symbol: str, language: str) -> regex.Pattern[str]:
    symbols, names, locale = {symbol}, set(), locale_of(language)
    if code := CURRENCIES.get(symbol):
        symbols |= {other for other, its in CURRENCIES.items() if its == code}
        if locale:
            names = {get_currency_name(code, count, locale) for count in (1, 5)}
            # In Chinese and Japanese, the last characters of a name are the currency's.
            names |= {name[-2:] for name in names if regex.search(r"[\p{Han}\p{Katakana}]", name)}
            # The currency's own word opens or ends its name, as in `dollar des États-Unis`.
            words = (regex.split(r"[\s-]", name) for name in names)
            names = {word for parts in words for word in (parts[0], parts[-1])}
    elif symbol in _UNITS and locale:
        short, long = (
            regex.sub(r"^\d\s?", "", format_unit(1, _UNITS[symbol], length, locale=locale))
            for length in ("short", "long")
        )
        symbols.add(short)
        names = {long.split()[-1]}
    exact = (rf"(?<!\p{{LC}}){regex.escape(one)}(?!\p{{LC}})" for one in symbols if one.isalpha())
    signs = (regex.escape(one).replace("°", r"°\s?") for one in symbols if not one.isalpha())
    stems = (regex.escape(name[: max(len(name) - 1, 4)]) for name in names)
    stems = (rf"(?<!\p{{LC}})(?i:{stem})" for stem in stems)
    return regex.compile("|".join([*exact, *signs, *stems]))
