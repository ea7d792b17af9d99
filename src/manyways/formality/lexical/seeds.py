"""The words known to be formal or informal, from which all others are scored."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from manyways.errors import InputError
from manyways.files import UTF8, describe, read_lines
from manyways.formality.lexical.vectors import words_of
from manyways.text.languages import base_language
from manyways.text.registers import REGISTERS
from manyways.text.wording import has_letters

Samples = tuple[Sequence[str], Sequence[str]]  # formal, informal
Seeds = tuple[list[str], list[str]]

_LISTS = Path(__file__).with_name("seed_lists")
_NEUTRAL_WORDS = {"en": "at", "de": "bei", "fr": "à"}
_DRAWN = 100  # for each register
_MIN_Z = 2.0


def read_seeds(path: Path, encoding: str | None = None) -> list[str]:
    """Read words, one on a line or parted by commas. A line that starts with # is a comment."""
    lines = (line for line in read_lines(path, encoding) if not line.lstrip().startswith("#"))
    fields = (field.strip().strip('"') for line in lines for field in re.split("[\t\r,;]", line))
    if not (words := [unicodedata.normalize("NFC", field) for field in fields if field]):
        raise InputError(f"{describe(path)} has no seed words. Put one word on each line.")
    return words


def own_seeds(language: str) -> Seeds | None:
    formal, informal = (_LISTS / f"{base_language(language)}.{each}.txt" for each in REGISTERS)
    return (read_seeds(formal, UTF8), read_seeds(informal, UTF8)) if formal.exists() else None


def own_neutral_word(language: str) -> str | None:
    return _NEUTRAL_WORDS.get(base_language(language))


def draw_seeds(samples: Samples) -> Seeds:
    """Take the words whose log-odds between the samples are furthest from chance."""
    one, other = (Counter(word for text in texts for word in words_of(text)) for texts in samples)
    odds = (one.total() + 1) / (other.total() + 1)

    def z_score(word: str) -> float:
        here, there = one[word] + 0.5, other[word] + 0.5
        # The pooled variance, or a word absent from one side would never count.
        return (here - odds * there) / math.sqrt(odds * (here + there))

    scores = {word: z_score(word) for word in one + other if has_letters(word)}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return (
        [word for word in ranked[:_DRAWN] if scores[word] >= _MIN_Z],
        [word for word in ranked[::-1][:_DRAWN] if scores[word] <= -_MIN_Z],
    )
