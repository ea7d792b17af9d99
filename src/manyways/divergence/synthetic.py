"""Synthetic divergences: mismatched pairs, and edits of graded size with their words labelled.

The mismatches look parallel, as Vyas, Niu and Carpuat (2018) make them. The edits are those of
Briakou and Carpuat (2020) and Pham et al. (2018). Theirs follow WordNet, a tagger and a parser.
These take any span, so that they work in any language.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from manyways.batches import Indices
from manyways.corpus.aligner import Mask
from manyways.corpus.bitext import Bitext, Sentences
from manyways.text.words import Span, merge_spans, word_spans

NEGATIVES = 5  # for each positive
_BLOCK = 384  # sources, and targets, that one attempt crosses
_ATTEMPTS = 60


class Pairing(NamedTuple):
    """Pairs, as the rows of a corpus that their two sides come from."""

    sources: Indices
    targets: Indices


def mismatches(
    bitext: Bitext, dictionary: csr_array | None, count: int, generator: np.random.Generator
) -> Pairing:
    """Draw up to `count` different false pairs: with a dictionary, ones that look parallel."""
    source_keys, target_keys = _keys(bitext.source), _keys(bitext.target)
    taken = set(zip(source_keys, target_keys, strict=True))
    found: list[tuple[int, int]] = []
    for _ in range(_ATTEMPTS):
        sources, targets = (generator.permutation(len(bitext))[:_BLOCK] for _ in range(2))
        if dictionary is None:
            passed = np.eye(len(sources), dtype=np.bool_)
        else:
            passed = looks_parallel(bitext.take(sources, targets), dictionary)
        # A few from each block, or else all would share a few hundred sentences.
        for i, j in generator.permutation(np.argwhere(passed))[: count // 15 + 1]:
            if (key := (source_keys[sources[i]], target_keys[targets[j]])) not in taken:
                taken.add(key)
                found.append((sources[i], targets[j]))
        if len(found) >= count:
            break
    return Pairing(*np.array(found[:count], dtype=np.int64).reshape(-1, 2).T)


def looks_parallel(bitext: Bitext, dictionary: csr_array) -> Mask:
    """(sources, targets): neither is over twice as long as the other, and at least half of
    the words of each have a translation in the other."""
    sides = (bitext.source, bitext.target)
    source, target = (side.counts(dictionary.shape[0]) for side in sides)
    source_words, target_words = np.unique(source.indices), np.unique(target.indices)
    source, target = source[:, source_words], target[:, target_words]
    dictionary = dictionary[source_words][:, target_words]
    source_covered = source @ (dictionary @ target.T).sign().toarray()
    target_covered = (source @ dictionary).sign().toarray() @ target.T
    m, n = bitext.source.lengths[:, None], bitext.target.lengths[None, :]
    return (m <= 2 * n) & (n <= 2 * m) & (2 * source_covered >= m) & (2 * target_covered >= n)


def _keys(sentences: Sentences) -> list[bytes]:
    return [ids.tobytes() for ids in np.split(sentences.ids, sentences.starts[1:-1])]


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


class GradedExample(NamedTuple):
    source: str
    target: str
    grade: Grade = Grade.EQUIVALENT
    source_spans: tuple[Span, ...] = ()  # the divergent words
    target_spans: tuple[Span, ...] = ()

    def swapped(self) -> Self:
        source, target, grade, source_spans, target_spans = self
        return type(self)(target, source, grade, target_spans, source_spans)


# Edits the target, with a donor's words.
Change = Callable[[Seed, str, random.Random], GradedExample]


def diverge(seed: Seed, donor: Seed, change: Change, generator: random.Random) -> GradedExample:
    """Apply `change` to one side of `seed`. No text of either pair may be blank."""
    if generator.random() < 0.5:
        return change(seed, donor.target, generator)
    return change(seed.swapped(), donor.source, generator).swapped()


def substitute_word(seed: Seed, donor: str, generator: random.Random) -> GradedExample:
    new = donor[slice(*_content_word(donor, generator))]
    return _splice(seed, _content_word(seed.target, generator), new, Grade.WORD)


def replace_phrase(seed: Seed, donor: str, generator: random.Random) -> GradedExample:
    new = donor[slice(*_phrase(donor, generator))]
    return _splice(seed, _phrase(seed.target, generator), new, Grade.PHRASE)


def delete_phrase(seed: Seed, donor: str, generator: random.Random) -> GradedExample:
    example = _splice(seed, _phrase(seed.target, generator), "", Grade.PHRASE)
    return example if example.target.strip() else replace_phrase(seed, donor, generator)


def insert_phrase(seed: Seed, donor: str, generator: random.Random) -> GradedExample:
    at, _ = generator.choice(word_spans(seed.target))
    gap = " " if seed.target[:at][-1:].strip() else ""  # a full stop clings to the word before it
    new = f"{gap}{donor[slice(*_phrase(donor, generator))]} "
    return _splice(seed, (at, at), new, Grade.PHRASE)


def add_sentence(seed: Seed, donor: str, generator: random.Random) -> GradedExample:
    at, new = generator.choice([(0, f"{donor} "), (len(seed.target), f" {donor}")])
    return _splice(seed, (at, at), new, Grade.PHRASE)


def mismatch(seed: Seed, donor: str, generator: random.Random) -> GradedExample:
    return GradedExample(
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


def _splice(seed: Seed, span: Span, new: str, grade: Grade) -> GradedExample:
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
    return GradedExample(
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
