"""What a curriculum is: a sequence of stages, each naming the examples that may be drawn."""

from dataclasses import dataclass
from typing import Protocol

from manyways.grouping import Indices


@dataclass(frozen=True)
class Ranking:
    """The examples of the corpora, as their scores order them. Rewrites are not among them."""

    order: Indices  # best first
    unscored: int  # how many lead `order` because their corpus has no scores
    domain: Indices  # for a cascade, the rank by domain of each of the rest of `order`


class Curriculum(Protocol):
    @property
    def last_stage(self) -> int: ...

    @property
    def length(self) -> float | None:
        """The updates before the last stage, if the settings say."""

    def groups(self, stage: int) -> list[Indices]:
        """Return the examples that may be drawn. A batch comes from one group; none is empty."""

    def describe(self) -> str: ...

    def lengths_for(self, updates: float) -> dict[str, float]:
        """Return the settings under which `length` would be `updates`."""
