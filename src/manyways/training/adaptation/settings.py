"""How a pretrained model is fine-tuned."""

from typing import Literal

from pydantic import Field

from manyways.settings import Settings


class AdaptationSettings(Settings):
    method: Literal["lora", "full"] = "lora"
    rank: int = Field(16, gt=0, le=1024)
    alpha: int = Field(32, gt=0)  # LoRA's update is scaled by alpha / rank
    guard: bool = True  # hand back the starting point unless the result validates better
