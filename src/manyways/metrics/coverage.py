"""How many of a sentence's known translations a system's outputs include."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from manyways.text.wording import wording


@dataclass(frozen=True)
class Coverage:
    """Means over sentences. Texts match if they differ only in case, spacing or punctuation."""

    share: float  # of the known translations that were produced
    found: float
    known: float
    outputs: float  # distinct ones


def measure_coverage(
    outputs: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> Coverage:
    rows = []
    for texts, translations in zip(outputs, references, strict=True):
        produced, known = set(map(wording, texts)), set(map(wording, translations))
        found = len(produced & known)
        rows.append((found / len(known), found, len(known), len(produced)))
    return Coverage(*map(fmean, zip(*rows, strict=True)))
