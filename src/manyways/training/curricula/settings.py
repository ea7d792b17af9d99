from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from manyways.settings import Settings

CurriculumName = Literal["none", "shards", "mixed", "cascaded"]
Order = Literal["descending", "ascending", "random"]  # random is the control
Floor = Annotated[float, Field(gt=0, le=1)]


class CurriculumSettings(Settings):
    """Lengths are in updates. Those left out are scaled to `course`."""

    name: CurriculumName = "none"
    scores: tuple[Path, ...] = ()
    order: Order = "descending"
    course: float = Field(0.5, gt=0, lt=1)  # the share of the run until the last stage begins

    shards: PositiveInt = 10
    phase: PositiveFloat | None = None  # between one shard's opening and the next
    timing: Literal["exact", "pass"] = "exact"  # whether a shard waits for the end of a pass

    half_life: PositiveFloat | None = None  # of the pool; in a cascade, of the first cut
    floor: Floor | None = None  # the share that is left at the end; None is the paper's
    mix: Literal["ranks", "scores"] = "ranks"  # what `mixed` adds up
    domain_order: Order = "descending"
    domain_half_life: PositiveFloat | None = None
    domain_floor: Floor = 0.5
