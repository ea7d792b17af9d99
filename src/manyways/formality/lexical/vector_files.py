"""Reading word vectors in the text format that word2vec, GloVe and fastText share."""

import itertools
from pathlib import Path

import numpy as np

from manyways.errors import InputError
from manyways.files import describe, read_lines, split_compression
from manyways.formality.lexical.vectors import Floats, WordVectors

_REMEDY = "Give a text file with a word and its numbers on each line, parted by spaces."


def read_vectors(path: Path, max_words: int) -> WordVectors:
    """Read the first `max_words`, which in these formats are the most frequent."""
    if split_compression(path)[0].suffix.lower() in (".bin", ".zip"):
        raise InputError(f"{path} is not text. Unpack it, or take the .vec or .txt version.")
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())
    opening = list(itertools.islice(lines, 1))
    first = opening[0][1].split() if opening else []
    if len(first) == 2 and all(map(str.isdecimal, first)):  # word2vec's count and dimension
        dimension, opening = int(first[1]), []
    else:
        dimension = len(first) - 1

    words, numbers = [], bytearray()  # grows in place, so the vectors are held only once
    for number, line in itertools.islice(itertools.chain(opening, lines), max_words):
        try:
            word, vector = _parse(line, dimension)
        except ValueError:
            count = f"{dimension} numbers" if _is_number(first[-1]) else "its numbers"
            raise InputError(
                f"{describe(path)}:{number}: expected a word and {count}. {_REMEDY}"
            ) from None
        words.append(word)
        numbers += vector.tobytes()
    if not words:
        raise InputError(f"{describe(path)} has no vectors. {_REMEDY}")
    return WordVectors(words, np.frombuffer(numbers, np.float32).reshape(len(words), dimension))


def _parse(line: str, dimension: int) -> tuple[str, Floats]:
    # Not str.split: a no-break space can be a word, and GloVe has words with spaces inside.
    fields = list(filter(None, line.replace("\t", " ").split(" ")))
    word, vector = fields[:-dimension], np.array(fields[-dimension:], dtype=np.float32)
    too_many = len(word) > 1 and "." in word[-1] and _is_number(word[-1])
    if dimension < 1 or not word or too_many or not np.isfinite(vector).all():
        raise ValueError(line)
    return " ".join(word), vector


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
