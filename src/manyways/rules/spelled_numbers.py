"""Numbers that a source spells out, and whether its translation has them."""

import functools
import re
from decimal import Decimal

from unicode_rbnf import RbnfEngine

from manyways.formats.units import Pair
from manyways.rules.findings import Fault
from manyways.text.languages import Languages, base_language
from manyways.text.number_words import SCALES, NumberWords

# The smallest numbers are other words too (`one`, `elf`, `neuf`), and hours: 3:30 is `halb vier`.
_SOUGHT = range(13, 1000)
_SCALE = re.compile("|".join(SCALES), re.IGNORECASE)
_WORD = re.compile(r"\w+")


def find_lost_number_words(pair: Pair, languages: Languages) -> Fault | None:
    """Find a `forty-five` that the target has neither in words nor in digits."""
    values = _values(base_language(languages.source))
    found = [word for word in _WORD.finditer(pair.source) if word[0] != "and"]
    words = [word[0].lower() for word in found]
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
def _values(language: str) -> dict[str, int]:
    if language not in RbnfEngine.get_supported_languages():
        return {}
    engine = RbnfEngine.for_language(language)
    spellings = (engine.format_number(value).text.lower() for value in range(_SOUGHT.stop))
    return {" ".join(_WORD.findall(text)): value for value, text in enumerate(spellings)}
