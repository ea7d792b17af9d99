"""The shape of a network. These settings are stored in every model folder."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from manyways.settings import Settings

Architecture = Literal["transformer", "lstm"]
Latent = Literal["none", "sentence", "word"]


class ModelSettings(Settings):
    arch: Architecture = "transformer"
    vocabulary: int = Field(8000, gt=0, le=1_000_000)
    width: int = Field(256, gt=0, le=16384)  # of embeddings, and of a Transformer's layers
    tie_embeddings: bool = True
    dropout: float = Field(0.1, ge=0, lt=1)

    # Transformer
    encoder_layers: int = Field(3, gt=0, le=128)
    decoder_layers: int = Field(3, gt=0, le=128)
    heads: PositiveInt = 4
    feed_forward: int = Field(768, gt=0, le=65536)

    # LSTM
    hidden: int = Field(256, gt=0, le=16384, multiple_of=2)  # half for each encoder direction
    attention: int = Field(256, gt=0, le=16384)

    # Latent variables
    latent: Latent = "none"
    latent_size: int = Field(64, gt=0, le=4096)
    # Two departures of the authors' code from their paper:
    latent_entry: Literal["input", "output"] = "input"  # where z_i enters the LSTM decoder
    residual_posterior: bool = False  # the posterior mean is an offset from the prior mean

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        both_given = {"width", "heads"} <= self.model_fields_set  # else one is yet to be picked
        if both_given and self.arch == "transformer" and self.width % (2 * self.heads):
            raise ValueError(
                f"width ({self.width}) must be a multiple of twice the heads ({self.heads})"
            )
        return self
