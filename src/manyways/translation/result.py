"""What translating a line gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Alternative:
    text: str
    score: float


@dataclass(frozen=True)
class Translation:
    source: str
    text: str
    score: float  # the mean log-probability of a token; 0 for a line that was copied
    alternatives: tuple[Alternative, ...] = ()  # best first
    warnings: tuple[str, ...] = ()
