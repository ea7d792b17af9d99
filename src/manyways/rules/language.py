"""Sides that are in the wrong language, or garbled."""

import functools
import itertools
import re
from typing import NamedTuple

from manyways.formats.units import Pair, Side
from manyways.rules.findings import Fault
from manyways.text.identification import guess_language, relatives
from manyways.text.languages import Languages, base_language
from manyways.text.prose import count_words, plain_words, visible_text
from manyways.text.words import word_frequencies

# UTF-8 that was read as Windows-1252: é as Ã©.
_GARBLED = re.compile(
    r"Ã(?:(?<=[a-z]Ã)[\x80-\xbf]|[\xa1-\xba][a-z])|â€[™œ]|Ð[^\0-\x7f](?:[ÐÑ].){2}"
)

_LETTERS = re.compile(r"[^\W\d_]+")
_COMMON_WORDS = 20_000
_TYPICAL_SHARE = 0.7  # of a text's letters; with so many in typical words, it needs no identifying
_DOUBT = 10.0  # the identifier's lead, in nats, that earns a text a second look
_SURE = ((3, 45.0), (4, 35.0))  # the fewest words, and the lead, for an alarm


def find_wrong_language(pair: Pair, languages: Languages) -> Fault | None:
    """Find a side that is garbled, or surely in another language."""
    if _is_garbled(pair.target):
        return Fault("The target was read in the wrong encoding.")
    if _is_garbled(pair.source):
        return Fault("The source was read in the wrong encoding.", side="source")
    source = _doubt(pair.source, pair.target, languages.source, languages.target)
    target = _doubt(pair.target, pair.source, languages.target, languages.source)
    side = _wrong_side(source, target, languages)
    return Fault(f"The {side} is in another language.", side=side) if side else None


def _is_garbled(text: str) -> bool:
    return not text.isascii() and bool(_GARBLED.search(text))


class _Doubt(NamedTuple):
    """The other language that a text seems to be in."""

    language: str
    lead: float
    words: int  # that the guess rests on

    def is_sure(self, expected: str) -> bool:
        if base_language(expected) == "ja" and self.language in relatives("zh"):
            return self.words >= 7  # long Japanese names and headings have no kana
        return any(self.words >= words and self.lead > lead for words, lead in _SURE)

    def suggests(self, language: str) -> bool:
        return self.words >= 2 and self.lead > _DOUBT and self.language in relatives(language)


def _doubt(text: str, other: str, language: str, other_language: str) -> _Doubt | None:
    """Identify a text as it is and, if that gives cause for doubt, again by its own words."""
    if len(text) < (14 if text.isascii() else 6) or _is_typical(text, language, other_language):
        return None
    first = guess_language(text, language)
    if first is None or first.lead <= _DOUBT:
        return None
    words = _own_words(text, other)
    second = guess_language(f" {' '.join(words)} ", language)
    return _Doubt(*second, count_words(words)) if second else None


def _is_typical(text: str, language: str, other_language: str) -> bool:
    """Tell by a list of words what the identifier would, in a fraction of its time."""
    words, typical = _LETTERS.findall(text.casefold()), _typical_words(language, other_language)
    known = sum(len(word) for word in words if word in typical)
    return known > 0 and known >= _TYPICAL_SHARE * sum(map(len, words))


@functools.lru_cache(maxsize=16)
def _typical_words(language: str, other_language: str) -> frozenset[str]:
    """List a language's common words, but for those commoner in the other one or in English."""
    own, other, english = map(word_frequencies, (language, other_language, "en"))
    if not other:
        return frozenset()
    return frozenset(
        word
        for word, share in itertools.islice(own.items(), _COMMON_WORDS)
        if share > other.get(word, 0) and share >= english.get(word, 0)
    )


def _wrong_side(source: _Doubt | None, target: _Doubt | None, languages: Languages) -> Side | None:
    if target and target.is_sure(languages.target):
        return "target"
    if (
        source
        and target
        and source.suggests(languages.target)
        and target.suggests(languages.source)
    ):
        return "target"  # swapped: two doubts that agree make a certainty
    return "source" if source and source.is_sure(languages.source) else None


def _own_words(text: str, other: str) -> list[str]:
    """Leave out what says nothing of a text's language: names, code, words of the other side."""
    shared = set(plain_words(visible_text(other).lower()))
    own = [word for word in plain_words(visible_text(text)) if word.lower() not in shared]
    plain = [word for word in own if word == word.lower()]
    # With few small letters it is a name or a title; with many, the capitals may be German nouns.
    return own if 2 * len(plain) >= len(own) else plain
