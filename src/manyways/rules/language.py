"""Sides that are in the wrong language, or garbled."""

import functools
import re
from typing import NamedTuple

from manyways.formats.units import Pair, Side
from manyways.rules.findings import Fault
from manyways.text.identification import guess_language, relatives
from manyways.text.languages import Languages, base_language, language_name
from manyways.text.prose import count_words, plain_words, visible_text
from manyways.text.words import word_frequencies

# UTF-8 that was read as Windows-1252: é as Ã©.
_GARBLED = re.compile(
    r"Ã(?:(?<=[a-z]Ã)[\x80-\xbf]|[\xa1-\xba][a-z])|â€[™œ]|Ð[^\0-\x7f](?:[ÐÑ].){2}"
)

_LETTERS = re.compile(r"[^\W\d_]+")
_TYPICAL_SHARE = 0.6  # of a text's letters; with so many in typical words, it needs no identifying
_DOUBT = 10.0  # the identifier's lead, in nats, that earns a text a second look
_SURE = ((3, 45.0), (4, 35.0))  # the fewest words, and the lead, for an alarm
_FEWEST_SWAPPED = 2  # words a side, where each side looks like the other's language
_FIRST_UNSPACED = "\u0e00"  # Thai; no script before it runs its words together


def find_wrong_language(pair: Pair, languages: Languages) -> Fault | None:
    """Find a side that is garbled, or surely in another language."""
    if _is_garbled(pair.target):
        return Fault("The target was read in the wrong encoding.")
    if _is_garbled(pair.source):
        return Fault("The source was read in the wrong encoding.", side="source")
    if not (wrong := _wrong_side(pair, languages)):
        return None
    side, found = wrong
    names = map(language_name, (found, base_language(getattr(languages, side))))
    return Fault("The {} seems to be in {}, not {}.".format(side, *names), side=side)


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
        return (
            self.words >= _FEWEST_SWAPPED
            and self.lead > _DOUBT
            and self.language in relatives(language)
        )


def _doubt(text: str, other: str, languages: Languages, fewest: int) -> _Doubt | None:
    """Identify a text as it is and, if that gives cause for doubt, again by its own words.

    The text should be in `languages.source`. One with under `fewest` such words is not asked about.
    """
    if len(text) < (14 if text.isascii() else 6):
        return None
    language, letters = languages.source, _LETTERS.findall(text)
    if _most_own_words(letters) < fewest or _is_typical(letters, languages):
        return None
    first = guess_language(text, language)
    if first is None or first.lead <= _DOUBT:
        return None
    words = _own_words(text, other)
    second = guess_language(f" {' '.join(words)} ", language)
    return _Doubt(*second, count_words(words)) if second else None


def _most_own_words(words: list[str]) -> int:
    """Give a quick upper bound on what `_own_words` would count."""
    if max(letters := "".join(words), default="") >= _FIRST_UNSPACED:
        return len(letters)
    return min(len(words), 2 * sum(word == word.lower() for word in words))


def _is_typical(words: list[str], languages: Languages) -> bool:
    """Tell by a list of words what the identifier would, in a fraction of its time."""
    folded, typical = list(map(str.casefold, words)), _typical_words(*languages)
    known = sum(map(len, filter(typical.__contains__, folded)))
    return known > 0 and known >= _TYPICAL_SHARE * sum(map(len, folded))


@functools.lru_cache(maxsize=16)
def _typical_words(language: str, other_language: str) -> frozenset[str]:
    """List a language's common words, but for those commoner in the other one or in English."""
    own, other, english = map(word_frequencies, (language, other_language, "en"))
    if not other:
        return frozenset()
    return frozenset(
        word
        for word, share in own.items()
        if share > other.get(word, 0) and share >= english.get(word, 0)
    )


def _wrong_side(pair: Pair, languages: Languages) -> tuple[Side, str] | None:
    """Return the side at fault, and the language that it seems to be in."""
    source = _doubt(pair.source, pair.target, languages, _FEWEST_SWAPPED)
    # Two doubts that agree make a certainty. Without that, a short target can raise no alarm.
    may_be_swapped = source and source.suggests(languages.target)
    fewest = _FEWEST_SWAPPED if may_be_swapped else _SURE[0][0]
    target = _doubt(pair.target, pair.source, Languages(*languages[::-1]), fewest)
    if target and (
        target.is_sure(languages.target) or (may_be_swapped and target.suggests(languages.source))
    ):
        return "target", target.language
    return ("source", source.language) if source and source.is_sure(languages.source) else None


def _own_words(text: str, other: str) -> list[str]:
    """Leave out what says nothing of a text's language: names, code, words of the other side."""
    shared = set(plain_words(visible_text(other).lower()))
    own = [word for word in plain_words(visible_text(text)) if word.lower() not in shared]
    plain = [word for word in own if word == word.lower()]
    # With few small letters it is a name or a title; with many, the capitals may be German nouns.
    return own if 2 * len(plain) >= len(own) else plain
