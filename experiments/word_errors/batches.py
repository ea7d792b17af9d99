"""Examples as the network's inputs. What needs no weights is computed once, for all epochs."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manyways.batches import group_by_length
from manyways.divergence.word_errors import Interactions, interact
from manyways.progress import tracked
from manyways.text.words import Span, overlapping, whole_word_spans

from .rated import Example
from .store import VectorStore

UNKNOWN = -1
_BATCH_SUBWORDS, _PREPARED_SUBWORDS = 900, 256  # of one side
_STEPS = 160  # of 8 bits, in a coordinate of 1


class Side(NamedTuple):
    """A row of `Interactions`, without its padding and in few bits."""

    vectors: NDArray[np.int8]  # shared by all the examples that have this text
    measures: NDArray[np.float16]
    alignment: NDArray[np.float16]
    shares: NDArray[np.float16]
    gist: NDArray[np.float16]
    labels: NDArray[
        np.float16
    ]  # (2, W): whether it is wrong, and the share of raters who marked it


class Prepared(NamedTuple):
    example: Example
    sides: list[Side]  # the longer first, which saves padding


def prepare(store: VectorStore, examples: Sequence[Example]) -> list[Prepared]:
    lengths = [max(len(store.spans(text)) for text in one[1:3]) for one in examples]
    groups, prepared, vectors = list(group_by_length(lengths, _PREPARED_SUBWORDS)), [], {}
    for group in tracked(groups, len(groups), "Comparing"):
        batch = [examples[at] for at in group]
        encoded = [store.encode(one[1:3]) for one in batch]
        words = [[whole_word_spans(text) for text in one[1:3]] for one in batch]
        both = interact(encoded, words)
        halves = [[array.half().numpy() for array in found[1:5]] for found in both]
        for row, one in enumerate(batch):
            sides, sizes = [], [len(text.spans) for text in encoded[row]]
            for own, (measures, alignment, shares, gist) in enumerate(halves):
                text, size, spans = one[1 + own], sizes[own], words[row][own]
                if text not in vectors:
                    scaled = both[own].vectors[row, :size] * _STEPS
                    vectors[text] = scaled.round_().clamp_(-127, 127).to(torch.int8).numpy()
                arrays = (
                    measures[row, :size],
                    alignment[row, :size, : sizes[1 - own]],
                    shares[row, : len(spans), :size],
                    gist[row],
                )
                sides.append(Side(vectors[text], *map(np.copy, arrays), _labels(one, own, spans)))
            prepared.append(Prepared(one, sorted(sides, key=lambda side: -len(side.vectors))))
    return prepared


def _labels(example: Example, side: int, words: list[Span]) -> NDArray[np.float16]:
    labels = np.full((2, len(words)), UNKNOWN, dtype=np.float16)
    if (spans := (example.source_spans, example.target_spans)[side]) is not None:
        labels[0] = overlapping(words, spans) if spans else 0
    if side and example.marks:
        labels[1] = np.mean([overlapping(words, marks) for marks in example.marks], 0)
    return labels


def batched(examples: Sequence[Prepared]) -> list[list[Prepared]]:
    examples = random.sample(examples, len(examples))
    groups = list(group_by_length([len(one.sides[0].vectors) for one in examples], _BATCH_SUBWORDS))
    return [[examples[at] for at in group] for group in random.sample(groups, len(groups))]


def collate(batch: Sequence[Prepared]) -> list[Interactions]:
    both = []
    for sides in zip(*(one.sides for one in batch), strict=True):
        vectors, *others = map(padded, list(zip(*sides, strict=True))[:-1])
        mask = torch.arange(vectors.size(1)) < torch.tensor([[len(one.vectors)] for one in sides])
        both.append(Interactions(vectors.div_(_STEPS), *others, mask))
    return both


def padded(arrays: Sequence[NDArray], value: int = 0) -> Tensor:
    shape = map(max, zip(*(array.shape for array in arrays), strict=True))
    joined = np.full((len(arrays), *shape), value, dtype=arrays[0].dtype)
    for row, array in zip(joined, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(joined).float()
