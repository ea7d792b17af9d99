from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from manyways.selection.kneser_ney import ORDER
from manyways.settings import Settings


class SelectSettings(Settings):
    side: Literal["auto", "source", "target", "both"] = "auto"  # to compare with the text
    order: int = Field(ORDER, ge=1, le=9)
    seed: NonNegativeInt = 0
    max_characters: PositiveInt = 5_000_000  # of the text on each side; more is sampled
