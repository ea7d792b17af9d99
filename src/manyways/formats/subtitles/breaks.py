"""Where to cut a sentence between cues, and a cue between lines."""

import bisect
import itertools
import unicodedata
from collections.abc import Iterator, Sequence

import regex

from manyways.text.words import frequency

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# No line starts with a closing sign, a small kana or a vowel that follows its consonant, and none
# ends with a vowel that precedes it.
_GAP = regex.compile(
    rf"""(?<=[^\ ]\ +)(?=[^\s!?:;»%])(?<!«\ )
    | (?<=[、。，！？；：」』）]|{_UNSPACED})(?<![เ-ไເ-ໄ្္])
      (?={_UNSPACED}|[「『（A-Za-z\d])(?![\p{{M}}ーぁぃぅぇぉっゃゅょァィゥェォッャュョ々ะาำๆະາຳ])""",
    regex.VERBOSE,
)
_AFTER_PARTICLE = regex.compile(r"\p{Hiragana}[\p{Han}\p{Katakana}]|[的了][^的了]")
_INSIDE_WORD = regex.compile(
    r".[\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]|[\p{Katakana}ー]{2}"
)
_COMMON = 0.002  # of running text: articles, prepositions and conjunctions


def width(text: str) -> int:
    """Count columns, of which a Chinese character takes two."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def cuts(text: str, shares: Sequence[float], language: str, slack: float) -> list[int]:
    """Return where each part but the first starts, for parts of about these sizes.

    A good place is worth up to `slack` times the mean part in distance. A text with too few places
    gets fewer cuts.
    """
    gaps = [found.start() for found in _GAP.finditer(text)]
    places = list(itertools.accumulate(map(_columns, text), initial=0))
    at_gaps, reach = [places[gap] for gap in gaps], slack * places[-1] / len(shares)
    chosen: list[int] = []
    first = 0
    for number, passed in enumerate(itertools.accumulate(shares[:-1]), 1):
        if first == len(gaps):
            break
        ideal = places[-1] * passed / sum(shares)
        end = max(len(gaps) - (len(shares) - 1 - number), first + 1)  # later cuts need gaps too
        middle = bisect.bisect(at_gaps, ideal, first, end)
        near = range(max(first, middle - 20), min(end, middle + 20))
        costs = (abs(at_gaps[at] - ideal) + reach * _harm(text, gaps[at], language) for at in near)
        first = min(zip(costs, near, strict=True))[1] + 1
        chosen.append(gaps[first - 1])
    return chosen


def _harm(text: str, cut: int, language: str) -> float:
    """Rate a cut from 0, after punctuation, to over 1, inside a phrase or a word."""
    before, after = text[max(cut - 30, 0) : cut].split(), text[cut : cut + 30].split()
    last, following = "".join(before[-1:]), "".join(after[:1])
    if last[-1:] in ",.;:!?…—–、。，！？；：،؟।" and not last[-2:-1].isdigit():
        return 0
    if text[cut - 1] != " ":
        pair = text[cut - 1 : cut + 1]
        if _AFTER_PARTICLE.match(pair):
            return 0.5
        return 1.5 if _INSIDE_WORD.match(pair) or _is_in_word(text, cut, language) else 0.9
    if frequency(last, language) > _COMMON or last.rstrip(".").isdigit():
        return 1.1
    return 0.5 if frequency(following, language) > _COMMON else 0.8


def _is_in_word(text: str, cut: int, language: str) -> bool:
    def across() -> Iterator[str]:
        for start, end in ((1, 1), (1, 2), (2, 1), (2, 2)):
            yield text[max(cut - start, 0) : cut + end]

    return any(frequency(word, language) for word in across())
