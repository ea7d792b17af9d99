"""The settings of detectors."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt

from manyways.settings import Settings, Verbatim


class DetectorSettings(Settings):
    seed: int = Field(1, ge=0, lt=2**32)
    sample: int = Field(50_000, ge=200)  # pairs that a detector learns from, at most
    epochs: PositiveInt = 2  # of `pairwise` and `tagger`
    width: PositiveInt | None = None  # of word vectors and LSTMs; None is each paper's own
    grid: Literal[32, 48] = 48  # the words of each side that `pairwise` compares at once
    device: str = "auto"
    precision: Literal["auto", "bf16", "int8", "fp32"] = "auto"  # int8 is for the encoder only
    plugin: Verbatim | None = None  # the code for a saved detector that a plug-in fitted


def encoder_location(encoder: str) -> str:
    """Name an encoder so that any process can find it: a folder by its full path."""
    return str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
