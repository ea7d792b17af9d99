"""Targets that repeat their source."""

import string
from collections.abc import Sequence

import regex

from manyways.corpus.pair import Pair
from manyways.divergence.reasons import Finding, Reason
from manyways.text.identification import guess_languages, relatives
from manyways.text.languages import Languages, base_language
from manyways.text.placeholders import without_accelerator
from manyways.text.prose import count_words, is_prose, plain_words, visible_text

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
