"""Measures that a translator may convert, such as miles to kilometres."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from manyways.text.numbers import Numbers
from manyways.text.spans import Span

# Doses are left out: there a changed number is never to be excused by a near miss.
_UNITS = {
    r"miles?|mi|milles|meilen?|millas?|milhas?|miglia|mph": ("length", 1609.344),
    r"f[eo]{2}t|ft|pieds?|fuß|pies": ("length", 0.3048),
    r"inch(?:es)?|pouces?|zoll|pulgadas?": ("length", 0.0254),
    r"km|kil[oó]m\w+|км": ("length", 1000.0),
    r"m|m[eè]t(?:er|re|ro)[sn]?|м": ("length", 1.0),
    r"cm|[cz]ent[ií]m\w+|см": ("length", 0.01),
    r"mm|millim\w+|мм": ("length", 0.001),
    r"pounds?|lbs?|livres?|pfund": ("weight", 0.4536),
    r"kg|kilos?|kilogram\w*|кг": ("weight", 1.0),
    r"[°º] ?f": ("temperature", 5 / 9),
    r"[°º] ?c": ("temperature", 1.0),
}
_UNIT = re.compile(rf"[\s-]?(?:{'|'.join(f'({names})' for names in _UNITS)})\b", re.IGNORECASE)
_ROUNDING = 0.08


class Measure(NamedTuple):
    span: Span
    kind: str
    unit: float  # in metres, kilograms or degrees Celsius, as is the size
    size: float

    def converts_to(self, other: "Measure") -> bool:
        is_close = abs(self.size - other.size) <= _ROUNDING * max(abs(self.size), abs(other.size))
        return self.kind == other.kind and self.unit != other.unit and is_close


def find_measures(numbers: Numbers) -> Iterator[Measure]:
    text = numbers.text
    for span, value, is_loose in numbers.readings:
        if isinstance(value, Decimal) and not is_loose and (found := _UNIT.match(text, span[1])):
            kind, unit = list(_UNITS.values())[(found.lastindex or 1) - 1]
            zero = 32 if kind == "temperature" and unit != 1 else 0
            yield Measure(span, kind, unit, (float(value) - zero) * unit)
