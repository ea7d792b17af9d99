"""Sides that are in the wrong language, and targets that repeat their source."""

import re
import string
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from manyways.formats.units import Pair, Side
from manyways.rules.findings import Finding, Reason
from manyways.text.identification import guess_languages, relatives
from manyways.text.languages import Languages, base_language
from manyways.text.prose import (
    count_words,
    is_prose,
    plain_words,
    visible_text,
    without_accelerator,
)

# Targets that repeat their source.

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ASCII_NOT_LETTERS = bytes(code for code in range(128) if chr(code) not in string.ascii_letters)
_LONGEST_SHARED = 11  # words of a sentence that close relatives may well have in common


def find_copies(pairs: Sequence[Pair], languages: Languages) -> dict[int, Finding]:
    """Find, by index, the targets that repeat a source that needed translating."""
    if base_language(languages.source) == base_language(languages.target):
        return {}
    texts = {i: visible_text(pair.source) for i, pair in enumerate(pairs) if _is_copy(pair)}
    are_close = not relatives(languages.source).isdisjoint(relatives(languages.target))
    prose = {
        i: text
        for i, text in texts.items()
        if is_prose(text) and not (are_close and count_words(plain_words(text)) <= _LONGEST_SHARED)
    }
    findings = {}
    for i, guess in zip(
        prose, guess_languages(list(prose.values()), languages.source), strict=True
    ):
        is_target = guess is not None and guess.language in relatives(languages.target)
        findings[i] = Finding(Reason.UNTRANSLATED, side="source" if is_target else "target")
    return findings


def _is_copy(pair: Pair) -> bool:
    source, target = pair.source, pair.target
    return _ascii_letters(source) == _ascii_letters(target) and _words(source) == _words(target)


def _ascii_letters(text: str) -> bytes:
    """A quick stand-in for `_words`, which tells nearly all pairs' sides apart."""
    return text.encode("ascii", "ignore").translate(None, _ASCII_NOT_LETTERS).lower()


def _words(text: str) -> list[str]:
    """Keep the words apart, since `Shellscript` is a translation of `shell script`."""
    return _WORD.findall(without_accelerator(text).lower())


# Sides that are in the wrong language.

# UTF-8 that was read as Windows-1252: é as Ã©.
_GARBLED = re.compile(
    r"Ã(?:(?<=[a-z]Ã)[\x80-\xbf]|[\xa1-\xba][a-z])|â€[™œ]|Ð[^\0-\x7f](?:[ÐÑ].){2}"
)

_DOUBT = 10.0  # the identifier's lead, in nats, that earns a text a second look
_SURE = ((3, 45.0), (4, 35.0))  # the fewest words, and the lead, for an alarm


def find_wrong_languages(pairs: Sequence[Pair], languages: Languages) -> dict[int, Finding]:
    """Find, by index, the pairs with a side that is surely in another language, or garbled."""
    sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
    odd_sources = _doubts(sources, targets, languages.source)
    odd_targets = _doubts(targets, sources, languages.target)
    sides = {
        index: _wrong_side(odd_sources.get(index), odd_targets.get(index), languages)
        for index in odd_sources.keys() | odd_targets.keys()
    }
    sides.update((index, "source") for index in _garbled(sources))
    sides.update((index, "target") for index in _garbled(targets))
    return {index: Finding(Reason.LANGUAGE, side=side) for index, side in sides.items() if side}


def _garbled(texts: Sequence[str]) -> Iterator[int]:
    return (i for i, text in enumerate(texts) if not text.isascii() and _GARBLED.search(text))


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


def _doubts(texts: Sequence[str], others: Sequence[str], language: str) -> dict[int, _Doubt]:
    """Identify all but the shortest texts as they are, then the doubtful by their own words."""
    long = [i for i, text in enumerate(texts) if len(text) >= (14 if text.isascii() else 6)]
    first = zip(long, guess_languages([texts[i] for i in long], language), strict=True)
    doubtful = {
        i: _own_words(texts[i], others[i]) for i, guess in first if guess and guess.lead > _DOUBT
    }
    second = guess_languages([f" {' '.join(words)} " for words in doubtful.values()], language)
    return {
        i: _Doubt(*guess, count_words(words))
        for (i, words), guess in zip(doubtful.items(), second, strict=True)
        if guess
    }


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
