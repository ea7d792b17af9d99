"""Translations that repeat their source or themselves, and when that is right."""

import re
import string
from collections import Counter
from difflib import SequenceMatcher

import regex

from manyways.formats.units import Pair
from manyways.rules.findings import Fault
from manyways.text.identification import are_close, guess_language, relatives
from manyways.text.languages import Languages, base_language
from manyways.text.prose import (
    count_words,
    is_prose,
    plain_words,
    visible_text,
    without_accelerator,
)
from manyways.text.words import word_frequencies

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_ASCII_NOT_LETTERS = bytes(code for code in range(128) if chr(code) not in string.ascii_letters)
_LONGEST_SHARED = 11  # words of a sentence that close relatives may well have in common

# Group 1 is the unit. The counts leave room for "die, die die", "eigenen" and "1000000".
_RUNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b([^\W\d].{0,60}?)(\W{1,3})\1(?:\2\1)+\b",  # words, three times and evenly spaced
        r"([^\W\d]{2,20}?)\1{3,}",  # letters, four times
        r"(\w)\1{15,}",
    )
]
# Grammar doubles short words, as in "Nous nous" and "sehr, sehr".
_DOUBLED = re.compile(r"\b([^\W\d_]{5,30}(?: [^\W\d_]{1,30}){0,3})[,:]? (?=(?i:\1)\b)(\w+)")
_ALL_DOUBLED = re.compile(r"(\W*+([^\W\d].{1,60}?))[,:.!?]? \2(\W*)", re.IGNORECASE)
_ECHO = re.compile(r"\b(\w{2,30})\W{1,3}(?:\w{1,4} )?\1", re.IGNORECASE)  # as in "more and more"
_WORD = re.compile(r"[^\W\d_]+")
_ASIDE = re.compile(r"\([^\W\d_]{2,}+(?: [^\W\d_]{2,}+)++\)")
_QUOTED = re.compile(r'"[^"]*+"')
_LONG_COPY = 6  # words in lower case
_CLEAR_LEAD = 5.0  # the identifier's, in nats
_LABEL_WORDS = 3
_SHORT_WORD = 2  # letters; `Oh, no.` and `a, b, c` are the same in many languages
_COMMON = 1e-5  # a word's share of running text
_FOREIGN = 10  # times as common in the source's language as in the target's

_COPYRIGHT = regex.compile(r"(?i)(?:(?:copyright|©|\(c\)) *){1,3}\d{4}")  # often left as it is
_TWICE = regex.compile(r"(?<![^\s(])([\p{L}\p{M}]++)[ \u00a0](?i:\1)(?=[\s.,:;!?)]|\Z)")
_ECHOED = re.compile(r"\b(\w{2,30}+)\W{1,3}\1\b", re.IGNORECASE)
# The words that each language's grammar may put twice in a row.
_MAY_DOUBLE = {
    "en": "had that is do very so no bye ha",
    "de": "der die das den dem des sie ihr es was wie als an auf aus ein zu um mit vor nach über"
    " sein haben werden sehr",
    "fr": "nous vous en si a faire très",
    "es": "que la lo no muy",
    "pt": "que se do da dos das para como",
    "it": "che via man piano poco così",
    "nl": "dat die het je ze zij zijn was wat aan in op uit voor van over mee er te is een",
    "da": "det der de den at er for i om på til med så var har",
    "nb": "det de den er for i om på til med så var har",
    "sv": "det de den är för i om på till med så var har",
    "ru": "что как",
    "uk": "що як",
    "pl": "to nie",
    "cs": "to se je",
    "fi": "",
    "el": "το του της τους με σε μας σας μου σου",
}


def find_copy(pair: Pair, languages: Languages) -> Fault | None:
    """Find a target that repeats a source that needed translating."""
    if not _is_copy(pair) or base_language(languages.source) == base_language(languages.target):
        return None
    text = visible_text(pair.source)
    may_be_shared = are_close(languages) and count_words(plain_words(text)) <= _LONGEST_SHARED
    if may_be_shared or not is_prose(text):
        return None
    guess = guess_language(text, languages.source)
    if guess and guess.lead > _CLEAR_LEAD and guess.language in relatives(languages.target):
        return Fault("The source is a copy of the target.", side="source")
    words = plain_words(text)
    is_label = count_words(words) <= _LABEL_WORDS and text[-1] not in ".!?。！？"
    is_doubtful = is_label or (text.isascii() and max(map(len, words)) <= _SHORT_WORD)
    is_doubtful = is_doubtful or bool(_COPYRIGHT.match(text))
    return Fault(
        "The target is a copy of the source.", severity="warning" if is_doubtful else "error"
    )


def find_copied_label(pair: Pair, languages: Languages) -> Fault | None:
    """Find a label such as `Save As`, left in words that the target's language has not borrowed."""
    if pair.source.count(" ") >= _LABEL_WORDS or not _is_copy(pair) or are_close(languages):
        return None
    text = visible_text(pair.source)
    words = plain_words(text)
    if not words or len(words) < len(text.split()) or not text[0].isupper() or text.isupper():
        return None
    ours, theirs = map(word_frequencies, languages)
    if not theirs or is_prose(text):
        return None
    rarest = min(ours.get(word, 0) for word in map(str.casefold, words))
    if rarest < _COMMON or any(
        ours[word] < _FOREIGN * theirs.get(word, 0) for word in map(str.casefold, words)
    ):
        return None
    return Fault("The label is left as it is in the source.", severity="warning")


def find_doubled_word(pair: Pair, languages: Languages) -> Fault | None:
    """Find a word that comes twice in a row. Most of the world's languages do that on purpose."""
    allowed = _MAY_DOUBLE.get(base_language(languages.target))
    words = pair.target.lower().split()
    if allowed is None or not any(map(str.startswith, words[1:], words)):
        return None
    for found in _TWICE.finditer(pair.target):
        first, second = found[0].split()
        # Capitals mark a name, a noun beside its verb, or the label that a sentence refers to.
        is_same = second.islower() and (first == second or found.start() == 0)
        if is_same and len(second) > 1 and second not in allowed.split():
            if _ECHOED.search(pair.source):
                return None
            return Fault(f"“{second}” is doubled.", (), (found.span(),), severity="warning")
    return None


def find_partial_copy(pair: Pair, languages: Languages) -> Fault | None:
    if are_close(languages) or not _is_partial_copy(pair.target, pair.source):
        return None
    return Fault("The text seems to be left in its own language.")


def find_doubling(pair: Pair, languages: Languages) -> Fault | None:
    """Find what the target says twice in a row, unless its source does so too."""
    for found in _DOUBLED.finditer(pair.target):
        # `die Fragen fragen` has a noun and a verb.
        if found.start() == 0 or found[1][0] == found[2][0]:
            return None if _ECHO.search(pair.source) else Fault(f"{found[1]!r} is said twice.")
    return None


def without_loops(text: str, source: str) -> str:
    """Reduce to one copy whatever repeats more often than anything in `source` does."""
    in_source = [_repeats(run) for pattern in _RUNS for run in pattern.finditer(source)]
    in_source += Counter(re.findall(r"\w+", source.lower())).values()
    allowed = max(in_source, default=0)
    for pattern in _RUNS:
        text = pattern.sub(lambda run: run[0] if _repeats(run) <= allowed else run[1], text)
    if allowed < 2 and (doubled := _ALL_DOUBLED.fullmatch(text)) and len(source.split()) == 1:
        return doubled[1] + doubled[3]
    return text


def _is_partial_copy(text: str, source: str) -> bool:
    """Tell whether much of `source` is left as it was. Names and short quotations may be."""
    ours, theirs = (_WORD.findall(_QUOTED.sub(_if_speech, side)) for side in (source, text))
    if any(aside in text and aside.islower() for aside in _ASIDE.findall(source)):
        return True
    old, new = ([word.lower() for word in side] for side in (ours, theirs))
    start, _, size = SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
    small = sum(word.islower() and len(word) > 1 for word in ours[start : start + size])
    if size == len(ours) == len(theirs):
        return size > 1 and small > 0
    return small >= _LONG_COPY or (small >= 3 and 2 * size >= len(ours))


def _if_speech(quoted: re.Match[str]) -> str:
    """Keep what someone said, and drop a title or a command."""
    return quoted[0] if sum(map(str.islower, quoted[0].split())) >= _LONG_COPY else " "


def _is_copy(pair: Pair) -> bool:
    source, target = pair.source, pair.target
    return _ascii_letters(source) == _ascii_letters(target) and _words(source) == _words(target)


def _ascii_letters(text: str) -> bytes:
    """Tell nearly all pairs' sides apart, at a fraction of the cost of `_words`."""
    return text.encode("ascii", "ignore").translate(None, _ASCII_NOT_LETTERS).lower()


def _words(text: str) -> list[str]:
    """Keep the words apart, since `Shellscript` is a translation of `shell script`."""
    return _LETTERS.findall(without_accelerator(text).lower())


def _repeats(run: re.Match[str]) -> int:
    return run[0].lower().count(run[1].lower())
