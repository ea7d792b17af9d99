"""What a detector is shown of a pair: its words, in pieces that it can take."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from manyways.formats.units import Texts
from manyways.text.prose import accelerator_offsets, blank_markup
from manyways.text.words import Span, word_spans

_LONGEST_WORD = 40  # characters; a longer one counts as several
_SENTENCE_END = re.compile("[.!?…。！？؟।]")


class Prose(NamedTuple):
    """A text without placeholders, tags and accelerators."""

    text: str
    removed: Sequence[int] = ()  # the offsets in `text` where a character was taken out

    @classmethod
    def of(cls, text: str) -> Self:
        text = blank_markup(text)
        if not (offsets := accelerator_offsets(text)):
            return cls(text)
        kept = (text[a + 1 : b] for a, b in itertools.pairwise([-1, *offsets, len(text)]))
        return cls("".join(kept), [offset - count for count, offset in enumerate(offsets)])

    def locate(self, spans: tuple[Span, ...]) -> tuple[Span, ...]:
        """Find spans of this text in the original."""
        if not (removed := self.removed):
            return spans
        return tuple(
            (start + bisect.bisect_right(removed, start), end + bisect.bisect_left(removed, end))
            for start, end in spans
        )


def prose_of(pair: Texts) -> Texts:
    return Prose.of(pair[0]).text, Prose.of(pair[1]).text


def pieces(pair: Texts, max_words: int) -> list[tuple[Span, Span]]:
    """Cut both sides at the same shares of their length, into pieces of at most `max_words`.

    A side with too few words to share out stays whole, beside each piece of the other.
    """
    sides = [list(_split_long_words(word_spans(text))) for text in pair]
    longest = max(map(len, sides))
    if longest <= max_words:
        return [((0, len(pair[0])), (0, len(pair[1])))]
    count = -(-longest // (max_words * 3 // 4))  # which leaves room to move each cut
    source, target = (_cut(text, words, count) for text, words in zip(pair, sides, strict=True))
    return list(zip(source, target, strict=True))


def _split_long_words(words: Iterable[Span]) -> Iterator[Span]:
    for start, end in words:
        for at in range(start, end, _LONGEST_WORD):
            yield at, min(at + _LONGEST_WORD, end)


def _cut(text: str, words: list[Span], count: int) -> list[Span]:
    if len(words) < count:
        shares = [words[len(words) * piece // count] for piece in range(count)]
        return [(0, len(text))] * count if len(words) <= 8 else shares
    reach = len(words) // count // 7

    def cut_near(even: int) -> int:
        near = sorted(range(even - reach, even + reach + 1), key=lambda at: abs(at - even))
        return next((at for at in near if _SENTENCE_END.match(text, words[at - 1][0])), even)

    cuts = [0, *(cut_near(len(words) * n // count) for n in range(1, count)), len(words)]
    return [(words[first][0], words[after - 1][1]) for first, after in itertools.pairwise(cuts)]
