"""Finding the letter that a model meant where it wrote <unk>, as T5 does for the Ö of Öffnen."""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from manyways.text.languages import base_language
from manyways.text.typography import locale_of

GAP = "\ufffd"

_WORD_WITH_GAP = re.compile(rf"(?<![^\W\d_])[^\W\d_]*+(?:{GAP}[^\W\d_]*+)++")
_WORD = re.compile(r"[^\W\d_]+")
_CONTEXT = 6  # letters on each side of a gap
_UNJOINED = str.maketrans({"œ": "oe", "æ": "ae", "ß": "ss", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
# Letters that a language's names of places, months and so on happen to lack.
_RARE_LETTERS = {"fr": "œàâêëîôùû", "it": "àèìòù", "nl": "ïé", "pt": "à", "es": "ü", "ru": "ёъ"}


class LetterGuesser:
    """Chooses among the language's letters that the vocabulary lacks, by their context.

    The evidence is the vocabulary itself, which has `öffnen` or `coeur`, and CLDR's names.
    """

    def __init__(self, language: str, subwords: Iterable[str], writes: Callable[[str], bool]):
        names = _words_of(language)
        counts = Counter("".join(names))
        for letter in _RARE_LETTERS.get(base_language(language), ""):
            counts[letter] += counts.total() // 400
        total = counts.total()
        self._shares = {letter: count / total for letter, count in counts.items()}
        letters = {case for letter in counts for case in (letter, letter.upper()) if len(case) == 1}
        self._missing = sorted(letter for letter in letters if not writes(letter))
        self._writes = functools.cache(writes)
        self._names = " ".join(["", *names, ""])
        self._subwords = "\n".join(subwords).replace("▁", " ").lower().replace("\n", " \n")
        self._word = functools.lru_cache(maxsize=4096)(self._filled_word)

    def filled(self, text: str) -> str:
        """Fill each gap in a word. One that seems to be no letter stays."""

        def fill(word: re.Match[str]) -> str:
            before = text[: word.start()].rstrip(' "“„«\u00a0(')
            return self._word(word[0], not before or before[-1] in ".!?:")

        return _WORD_WITH_GAP.sub(fill, text)

    def _filled_word(self, word: str, opens_sentence: bool) -> str:
        while GAP in word:
            left, _, right = word.partition(GAP)
            letters = [one for one in self._missing if _fits(left, one, right, opens_sentence)]
            if not (left or right):  # a word of one letter, such as À, or else a sign
                letters = [one for one in letters if self._is_word(one.lower())]
            if not letters:
                break
            rest = right.partition(GAP)[0].lower() + " " * (GAP not in right)
            scores = {
                letter: self._score(f" {left.lower()}", letter.lower(), rest)
                # Where both cases are missing, the place decides.
                + 0.01 * (letter.isupper() == (opens_sentence and not left))
                for letter in letters
            }
            word = left + max(scores, key=scores.__getitem__) + right
        return word

    def _is_word(self, letter: str) -> bool:
        return f" {letter} " in self._names or f"\n {letter} \n" in self._subwords

    def _score(self, left: str, letter: str, right: str) -> float:
        plain = letter if self._writes(letter) else _without_accents(letter)
        # Nearly any context is found round a bare vowel, so that proves less.
        weight = 1 if plain == letter or len(plain) > 1 else 0.5
        return (
            _longest_context(left, letter, right, self._names)
            + weight * _longest_context(left, plain, right, self._subwords)
            + math.log(self._shares.get(letter, 1e-6))
        )


def _fits(left: str, letter: str, right: str, opens_sentence: bool) -> bool:
    """Tell whether the letter has the case that its place in the word allows."""
    if left[-1:].islower():
        return not letter.isupper()
    if right[:1].isupper():  # before a name or a noun, the gap is a quotation mark
        return letter.isupper() and right.isupper()
    if left:
        return letter.isupper() == (len(left) > 1 and not right[:1].islower())
    return bool(right) or opens_sentence


def _longest_context(left: str, letter: str, right: str, corpus: str) -> float:
    """Count the characters round the letter in the longest stretch that the corpus has too."""
    best = 0.0
    for before in range(min(len(left), _CONTEXT) + 1):
        for after in range(min(len(right), _CONTEXT) + 1):
            if not (count := corpus.count(left[len(left) - before :] + letter + right[:after])):
                break
            best = max(best, before + after + 0.1 * math.log(count))
    return best


def _without_accents(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].translate(_UNJOINED)


def _words_of(language: str) -> list[str]:
    if not (locale := locale_of(language)):
        return []
    tables = [locale.territories, locale.languages, locale.currencies, locale.scripts]
    tables += [locale.months["format"]["wide"], locale.days["format"]["wide"]]
    tables += [locale.datetime_formats, *locale.unit_display_names.values()]
    names = (name.lower() for table in tables for name in table.values() if isinstance(name, str))
    return sorted({word for name in names for word in _WORD.findall(name)})
