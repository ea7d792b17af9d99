"""Words in any script, and the spans that mark them."""

import functools
import gzip
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import msgpack
import numpy as np
import regex
from numpy.typing import NDArray

from manyways.text.languages import Languages, base_language

Span = tuple[int, int]  # start and end, half-open, in code points

# Where a script has no spaces, each letter with its marks counts as a word.
_SYLLABIC = r"\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_UNSPACED = rf"[\p{{Han}}{_SYLLABIC}]"
_WORD = regex.compile(rf"(?V1)[\w--{_UNSPACED}]+|\S\p{{M}}*")
_HAS_SYLLABLES = regex.compile(f"[{_SYLLABIC}]")
_UNSPACED_LETTER = regex.compile(_UNSPACED)
_HAN_AND_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+")
_HIRAGANA = regex.compile(r"\p{Hiragana}+")
_KATAKANA = regex.compile(r"[\p{Katakana}ー]+")
_LONGEST_ENTRY, _LONGEST_ENDING, _LONGEST_INFLECTED = 6, 2, 8  # characters
_UNLISTED = 1e-8  # the frequency of a character that a word list lacks
_STEM_LENGTH = 6
_LETTERS_IN_A_WORD = 4
_LEAD_OF_A_NATIVE = 6  # times as frequent


def word_spans(text: str) -> list[Span]:
    """Find the words. Each punctuation mark is one too."""
    return [found.span() for found in _WORD.finditer(text)]


def whole_word_spans(text: str) -> list[Span]:
    """Like `word_spans`, but Chinese and Japanese are cut into words, not into characters."""
    if text.isascii() or not (runs := list(_HAN_AND_KANA.finditer(text))):
        return word_spans(text)
    language = "ja" if _HIRAGANA.search(text) or _KATAKANA.search(text) else "zh"
    spans = word_spans(_HAN_AND_KANA.sub(lambda run: " " * len(run[0]), text))
    for run in runs:
        words = _likeliest_words(run[0], word_frequencies(language))
        spans += [(run.start() + a, run.start() + b) for a, b in _with_endings(run[0], words)]
    return sorted(spans)


def _likeliest_words(run: str, frequencies: Mapping[str, float]) -> list[Span]:
    """Find the cuts that a unigram model likes best, by Viterbi's algorithm."""
    best = [(0.0, 0)]  # for each prefix: its log-probability, and where its last word starts
    for end in range(1, len(run) + 1):
        best.append(
            max(
                (best[start][0] + math.log(share), start)
                for start in range(max(end - _LONGEST_ENTRY, 0), end)
                if (share := frequencies.get(run[start:end], _UNLISTED * (end - start == 1)))
            )
        )
    words, end = [], len(run)
    while end:
        words.append((best[end][1], end))
        end = best[end][1]
    return words[::-1]


def _with_endings(run: str, words: list[Span]) -> list[Span]:
    """Join Japanese endings and particles to the word before, and the parts of a loanword."""
    joined = words[:1]
    for start, end in words[1:]:
        first = joined[-1][0]
        is_ending = end - start <= _LONGEST_ENDING and _HIRAGANA.fullmatch(run, start, end)
        is_loan = _KATAKANA.fullmatch(run, start - 1, end)
        if is_loan or (is_ending and end - first <= _LONGEST_INFLECTED):
            joined[-1] = first, end
        else:
            joined.append((start, end))
    return joined


def rough_word_count(text: str) -> int:
    """Count words as a reader would, also where no spaces part them."""
    unspaced = 0 if text.isascii() else len(_UNSPACED_LETTER.findall(text))
    return len(text.split()) + unspaced // _LETTERS_IN_A_WORD


def stems(text: str) -> list[str]:
    """Give each of `word_spans` a key that its inflections, and its other cases, mostly share."""
    words = [word[:_STEM_LENGTH].lower() for word in _WORD.findall(text)]
    if text.isascii() or not _HAS_SYLLABLES.search(text):
        return words
    # One Thai letter or kana means little, so it takes the next one along.
    return [
        word + following if _HAS_SYLLABLES.match(word) and _HAS_SYLLABLES.match(following) else word
        for word, following in zip(words, [*words[1:], ""], strict=True)
    ]


@functools.cache
def word_frequencies(language: str) -> Mapping[str, float]:
    """Return a language's common words, case-folded and the commonest first, if they are known."""
    # Importing wordfreq takes five times as long as reading a list, in the format that it
    # documents: after a header, the words of each centibel below a share of 1.
    package = find_spec("wordfreq")
    assert package and package.origin
    path = Path(package.origin).with_name("data") / f"small_{base_language(language)}.msgpack.gz"
    if not path.is_file():
        return {}
    _, *bands = msgpack.unpackb(gzip.decompress(path.read_bytes()))
    frequencies: dict[str, float] = {}
    for centibels, words in enumerate(bands):
        frequencies |= dict.fromkeys(words, 10 ** (-centibels / 100))
    return frequencies


def frequency(word: str, language: str) -> float:
    """Return a word's share of running text, or 0 if it is rare or the language has no list."""
    return word_frequencies(language).get(word.casefold(), 0)


def is_native(word: str, languages: Languages) -> bool:
    """Tell whether a word is the source language's own. Names and loans are common in both."""
    ours, theirs = (frequency(word, language) for language in languages)
    return bool(word_frequencies(languages.target)) and ours > _LEAD_OF_A_NATIVE * theirs


def wording(text: str) -> str:
    """Reduce a text to what is left without case, spacing and punctuation."""
    folded = unicodedata.normalize("NFC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "PZC")


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def merge_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sort spans, and join those that overlap or touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        elif start < end:
            merged.append((start, end))
    return tuple(merged)


def overlapping(units: Sequence[Span], spans: Iterable[Span]) -> NDArray[np.bool_]:
    """Tell which of the ordered `units` share a character with any of `spans`."""
    starts, ends = np.array(units, dtype=np.int64).reshape(-1, 2).T
    hit = np.zeros(len(units), dtype=np.bool_)
    for start, end in spans:
        hit[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)] = True
    return hit


def marked_spans(words: Sequence[Span], marked: Iterable[bool]) -> tuple[Span, ...]:
    """Join each run of marked words into one span. `marked` may go on past the last word."""
    spans: list[Span] = []
    in_run = False
    for word, is_marked in zip(words, marked, strict=False):
        if is_marked:
            spans.append((spans.pop()[0], word[1]) if in_run else word)
        in_run = is_marked
    return tuple(spans)
