"""Narrowing word vectors to the directions in which paraphrases differ, which is mostly style."""

import itertools
import re
from pathlib import Path

import numpy as np

from manyways.errors import InputError
from manyways.files import describe, read_lines
from manyways.formality.lexical.vectors import WordVectors

_COMPONENTS = 20
_MAX_PAIRS = 100_000


def project_on_paraphrases(vectors: WordVectors, path: Path) -> WordVectors:
    """`path` has two words on each line, in either order, or is a file of PPDB."""
    rows = (vectors.vocabulary.rows(_pair(line)) for line in read_lines(path))
    known = (pair for pair in rows if len(pair) == 2 and pair[0] != pair[1])
    if not (pairs := list(itertools.islice(known, _MAX_PAIRS))):
        raise InputError(
            f"{describe(path)} has no pair of words with vectors. "
            "Put two words of the same meaning on each line, parted by a tab."
        )
    one, other = np.array(pairs).T
    differences = vectors.matrix[one] - vectors.matrix[other]  # (pairs, dimension)
    # A pair has no order, so the differences are centred on zero as they stand.
    axes = np.linalg.eigh(differences.T @ differences).eigenvectors  # the strongest last
    return WordVectors(vectors.words, vectors.matrix @ axes[:, -min(_COMPONENTS, len(pairs)) :])


def _pair(line: str) -> list[str]:
    fields = line.split("|||")[1:3] if "|||" in line else re.split("[\t,;]", line.strip())
    words = fields if len(fields) > 1 else line.split()
    return [word.strip(' "') for word in words[:2]]
