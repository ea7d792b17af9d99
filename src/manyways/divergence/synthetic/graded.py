"""Divergences of graded size, with their words labelled.

The edits are those of Briakou and Carpuat (2020) and Pham et al. (2018). Theirs follow WordNet,
a tagger and a parser. These take any span, so that they work in any language.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, Self

from manyways.text.spans import Span, merge_spans
from manyways.text.words import word_spans


class Grade(IntEnum):
    EQUIVALENT = 0
    WORD = 1
    PHRASE = 2
    UNRELATED = 3


class Seed(NamedTuple):
    """An equivalent pair, and which of its words translate each other."""

    source: str
    target: str
    links: Sequence[tuple[Span, Span]] = ()

    def swapped(self) -> Self:
        return type(self)(self.target, self.source, [link[::-1] for link in self.links])


class Example(NamedTuple):
    source: str
    target: str
    grade: Grade = Grade.EQUIVALENT
    source_spans: tuple[Span, ...] = ()  # the divergent words
    target_spans: tuple[Span, ...] = ()

    def swapped(self) -> Self:
        source, target, grade, source_spans, target_spans = self
        return type(self)(target, source, grade, target_spans, source_spans)


Change = Callable[[Seed, str, random.Random], Example]  # edits the target, with a donor's words


def diverge(seed: Seed, donor: Seed, change: Change, generator: random.Random) -> Example:
    """Apply `change` to one side of `seed`. No text of either pair may be blank."""
    if generator.random() < 0.5:
        return change(seed, donor.target, generator)
    return change(seed.swapped(), donor.source, generator).swapped()


def substitute_word(seed: Seed, donor: str, generator: random.Random) -> Example:
    new = donor[slice(*_content_word(donor, generator))]
    return _spliced(seed, _content_word(seed.target, generator), new, Grade.WORD)


def replace_phrase(seed: Seed, donor: str, generator: random.Random) -> Example:
    new = donor[slice(*_phrase(donor, generator))]
    return _spliced(seed, _phrase(seed.target, generator), new, Grade.PHRASE)


def delete_phrase(seed: Seed, donor: str, generator: random.Random) -> Example:
    example = _spliced(seed, _phrase(seed.target, generator), "", Grade.PHRASE)
    return example if example.target.strip() else replace_phrase(seed, donor, generator)


def insert_phrase(seed: Seed, donor: str, generator: random.Random) -> Example:
    at, _ = generator.choice(word_spans(seed.target))
    gap = " " if seed.target[:at][-1:].strip() else ""  # a full stop clings to the word before it
    new = f"{gap}{donor[slice(*_phrase(donor, generator))]} "
    return _spliced(seed, (at, at), new, Grade.PHRASE)


def add_sentence(seed: Seed, donor: str, generator: random.Random) -> Example:
    at, new = generator.choice([(0, f"{donor} "), (len(seed.target), f" {donor}")])
    return _spliced(seed, (at, at), new, Grade.PHRASE)


def mismatch(seed: Seed, donor: str, generator: random.Random) -> Example:
    return Example(
        seed.source, donor, Grade.UNRELATED, ((0, len(seed.source)),), ((0, len(donor)),)
    )


CHANGES: tuple[Change, ...] = (
    substitute_word,
    replace_phrase,
    delete_phrase,
    insert_phrase,
    add_sentence,
    mismatch,
)


def _spliced(seed: Seed, span: Span, new: str, grade: Grade) -> Example:
    """Put `new` in place of a span of the target. It diverges, as do the span's counterparts."""
    start, end = span
    orphans = [source for source, target in seed.links if target[0] < end and start < target[1]]
    # Unlinked words between two orphans belong to the same phrase.
    anchored = sorted({source for source, _ in seed.links})
    between = [
        (one[0], other[1])
        for one, other in itertools.pairwise(anchored)
        if one in orphans and other in orphans
    ]
    return Example(
        seed.source,
        seed.target[:start] + new + seed.target[end:],
        grade,
        merge_spans(orphans + between),
        merge_spans([(start, start + len(new))]),
    )


def _content_word(text: str, generator: random.Random) -> Span:
    """Long words are seldom function words."""
    words = sorted(word_spans(text), key=lambda span: span[0] - span[1])
    return generator.choice(words[: 1 + len(words) // 3])


def _phrase(text: str, generator: random.Random) -> Span:
    """From two words to half of the text."""
    words = word_spans(text)
    length = min(generator.randint(2, max(len(words) // 2, 2)), len(words))
    first = generator.randint(0, len(words) - length)
    return words[first][0], words[first + length - 1][1]
