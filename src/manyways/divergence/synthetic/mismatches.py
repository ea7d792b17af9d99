"""Mismatched pairs that look parallel, as Vyas, Niu and Carpuat (2018) make them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from manyways.alignment.bitext import Bitext, Sentences
from manyways.alignment.links import Mask
from manyways.grouping import Indices

NEGATIVES = 5  # for each positive
_BLOCK = 384  # sources, and targets, that one attempt crosses
_ATTEMPTS = 60


class Pairing(NamedTuple):
    """Pairs, as the rows of a corpus that their two sides come from."""

    sources: Indices
    targets: Indices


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


def _keys(sentences: Sentences) -> list[bytes]:
    return [ids.tobytes() for ids in np.split(sentences.ids, sentences.starts[1:-1])]
