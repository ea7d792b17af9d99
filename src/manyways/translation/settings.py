"""Settings for searching and for choosing alternatives."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from manyways.settings import Settings

Sampling = Literal["latent", "words"]


class TranslateSettings(Settings):
    beam: int = Field(5, ge=1, le=200)
    alternatives: int = Field(0, ge=0, le=100)
    sample: Sampling | None = None
    seed: int | None = Field(None, ge=0)
    temperature: float = Field(1.0, ge=0.01, le=100)  # of word sampling
    latent_temperature: float = Field(0.6, ge=0, le=10)  # scales the priors' deviations
    min_p: float = Field(0.02, ge=0, le=1)  # word sampling skips words this far below the best
    margin: PositiveFloat = 5.0  # nats by which an alternative may be less likely than the text
    batch_tokens: PositiveInt = 4096  # source tokens in a batch, times the beam
