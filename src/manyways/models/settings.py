"""The shape of a network. These settings are stored in every model folder."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from manyways.settings import Settings

Architecture = Literal["transformer", "lstm"]
Latent = Literal["none", "sentence", "word"]
FlowPlace = Literal["none", "posterior", "prior"]

_FLOW_DEPTH = 2  # the least that moves both halves of z
_UNUSED_BY = {
    "transformer": ("hidden", "attention", "latent_entry"),
    "lstm": ("encoder_layers", "decoder_layers", "heads", "feed_forward"),
}
_OF_LATENTS = ("latent_size", "latent_entry", "residual_posterior")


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
    latent_factors: int = Field(1, gt=0, le=64)  # blocks of z, each given the earlier ones
    flow: FlowPlace = "none"
    flow_depth: int = Field(_FLOW_DEPTH, gt=0, le=32)  # coupling layers
    # Two departures of the authors' code from their paper:
    latent_entry: Literal["input", "output"] = "input"  # where z_i enters the LSTM decoder
    residual_posterior: bool = False  # the posterior mean is an offset from the prior mean

    @property
    def factor_sizes(self) -> list[int]:
        """As equal as `latent_size` allows."""
        size, larger = divmod(self.latent_size, self.latent_factors)
        return [size + (factor < larger) for factor in range(self.latent_factors)]

    @property
    def unused(self) -> set[str]:
        """The names of those that do not shape this kind of network."""
        return {*_UNUSED_BY[self.arch], *(_OF_LATENTS if self.latent == "none" else ())}

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        both_given = {"width", "heads"} <= self.model_fields_set  # else one is yet to be picked
        if both_given and self.arch == "transformer" and self.width % (2 * self.heads):
            raise ValueError(
                f"width ({self.width}) must be a multiple of twice the heads ({self.heads})"
            )
        return self

    @model_validator(mode="after")
    def _nothing_is_idle(self) -> Self:
        given = self.model_fields_set  # what is left out may yet come from a stored model or run
        if "latent" in given and self.latent == "none":
            if self.latent_factors > 1:
                raise ValueError("latent_factors needs latent variables; add --latent word")
            if self.flow != "none":
                raise ValueError("a flow needs latent variables; add --latent word")
        if "flow" in given and self.flow == "none" and self.flow_depth != _FLOW_DEPTH:
            raise ValueError("flow_depth needs a flow; set model.flow to posterior or prior")
        return self

    @model_validator(mode="after")
    def _latent_parts_fit(self) -> Self:
        if self.latent_factors > self.latent_size:
            raise ValueError(
                f"latent_factors ({self.latent_factors}) cannot exceed "
                f"latent_size ({self.latent_size})"
            )
        if self.flow != "none" and self.latent_size < 2:
            raise ValueError("a flow moves half of z at a time, so latent_size must be at least 2")
        if self.flow == "prior" and self.latent_factors > 1:
            raise ValueError(
                "a flow on the prior would mix the latent factors, so that none could be "
                "resampled alone; use flow=posterior, or one factor"
            )
        if self.flow == "prior" and self.residual_posterior:
            raise ValueError(
                "residual_posterior starts from the prior's mean, which a flow on the prior "
                "leaves unknown; use flow=posterior, or leave out residual_posterior"
            )
        return self
