"""The settings of `check` and `clean`."""

from typing import Literal

from pydantic import Field, PositiveInt

from manyways.cluster.settings import ClusterSettings
from manyways.settings import Settings, Verbatim

Cuts = Literal["punctuation", "words"]


class DetectorSettings(Settings):
    seed: int = Field(1, ge=0, lt=2**32)
    sample: int = Field(50_000, ge=200)  # pairs that a detector learns from, at most
    epochs: PositiveInt = 2  # of `pairwise` and `tagger`
    width: PositiveInt | None = None  # of word vectors and LSTMs; None is each paper's own
    grid: Literal[32, 48] = 48  # the words of each side that `pairwise` compares at once
    device: str = "auto"
    precision: Literal["auto", "bf16", "int8", "fp32"] = "auto"  # int8 is for the encoder only
    plugin: Verbatim | None = None  # the code for a saved detector that a plug-in fitted


class CheckSettings(Settings):
    detector: DetectorSettings = DetectorSettings()
    cluster: ClusterSettings = ClusterSettings()
    threshold: float = Field(0.5, ge=0, le=1)
    ignore: tuple[str, ...] = ()  # rules to switch off
    cache: bool = True
    cuts: Cuts = "punctuation"  # where a repair may trim
