"""Finding the letter that a model meant where it wrote <unk>, as T5 does for the Ö of Öffnen."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable

from manyways.text.typography import locale_of
from manyways.text.words import word_frequencies

GAP = "\ufffd"

_WORD_WITH_GAP = re.compile(rf"(?<![^\W\d_])[^\W\d_]*+(?:{GAP}[^\W\d_]*+)++")
_WORD = re.compile(r"[^\W\d_]+")
_CONTEXT = 8  # letters on each side of a gap
_MIN_WORDS = 8  # a letter in fewer of a language's common words is a foreign one
_MIN_EVIDENCE = 3  # letters of context
_COMMONEST = 200  # words; a letter alone is taken for a word only if it is among them


class LetterGuesser:
    """Chooses among the letters that a vocabulary lacks, by the words of the language."""

    def __init__(self, language: str, writes: Callable[[str], bool]) -> None:
        words = _words_of(language)
        holding = defaultdict(list)
        for rank, word in enumerate(words):
            for letter in filter(str.isalpha, set(word)):
                holding[letter].append((rank, f" {word} "))
        self._commonest = set(words[:_COMMONEST])
        self._words = {  # for each missing letter, those that have it, with their ranks
            letter: ranked
            for small, ranked in holding.items()
            for letter in (small, small.upper())
            if len(ranked) >= _MIN_WORDS and len(letter) == 1 and not writes(letter)
        }
        self._filled_word = functools.lru_cache(maxsize=4096)(self._fill)

    def filled(self, text: str) -> str:
        """Fill each gap in a word. One that seems to be no letter stays."""

        def fill(word: re.Match[str]) -> str:
            before = text[: word.start()].rstrip(' "“„«\u00a0(')
            return self._filled_word(word[0], not before or before[-1] in ".!?:")

        return _WORD_WITH_GAP.sub(fill, text)

    def _fill(self, word: str, opens_sentence: bool) -> str:
        while GAP in word:
            left, _, right = word.partition(GAP)
            letters = [letter for letter in self._words if _has_right_case(left, letter, right)]
            if not (left or right):  # a word such as À, or else a sign
                letters = [
                    one for one in letters if opens_sentence and one.lower() in self._commonest
                ]
            # The word list is folded, as from ß to ss.
            before, after = f" {left.casefold()}", f"{right.casefold()} ".partition(GAP)[0]
            scores = {
                # Where both cases are missing, the place decides.
                one: (*self._evidence(before, one, after), one.isupper() == opens_sentence)
                for one in letters
            }
            if not scores or max(scores.values())[0] < _MIN_EVIDENCE:
                break
            word = left + max(scores, key=scores.__getitem__) + right
        return word

    def _evidence(self, before: str, letter: str, after: str) -> tuple[int, int]:
        """Find the longest context that a word shares, and the commonest word that does."""
        best, small = (0, 0), letter.lower()
        before, after = before[-_CONTEXT:][::-1], after[:_CONTEXT]
        for rank, word in self._words[letter]:
            left, _, right = word.partition(small)
            shared = _shared(before, left[::-1]), _shared(after, right)
            starts_alike = shared[0] == len(left)
            is_first_part = starts_alike and shared[1] >= len(right) - 1  # as Öl is of Öltanker
            best = max(best, (sum(shared) + 3 * starts_alike + 2 * is_first_part, -rank))
        return best


def _shared(one: str, other: str) -> int:
    """Count the characters that two texts start with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def _has_right_case(left: str, letter: str, right: str) -> bool:
    if left[-1:].islower():
        return not letter.isupper()
    if right[:1].isupper():  # before a name or a noun, the gap is a quotation mark
        return letter.isupper() and right.isupper()
    return not left or letter.isupper() == (len(left) > 1 and not right[:1].islower())


def _words_of(language: str) -> list[str]:
    """List words, the commonest first. Without a list, CLDR's names show the spelling."""
    if words := word_frequencies(language):
        return list(words)
    if not (locale := locale_of(language)):
        return []
    tables = (
        locale.territories,
        locale.languages,
        locale.currencies,
        locale.months["format"]["wide"],
    )
    names = (name.lower() for table in tables for name in table.values())
    return sorted({word for name in names for word in _WORD.findall(name) if len(word) > 1})
