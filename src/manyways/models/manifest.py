"""manyways.json, which says what a model folder holds, and the shape of its network."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, TypeAdapter, field_validator, model_validator

from manyways.atomic import replace_bytes
from manyways.errors import InputError
from manyways.models.families import CONFIG
from manyways.models.tokenizer import Tagging
from manyways.settings import Settings
from manyways.stored import check_digests, digests_of, explain_damage, read_versioned
from manyways.text.languages import Languages

Architecture = Literal["transformer", "lstm"]
Latent = Literal["none", "sentence", "word"]
FlowPlace = Literal["none", "posterior", "prior"]

_FLOW_DEPTH = 2  # the least that moves both halves of z
_UNUSED_BY = {
    "transformer": ("hidden", "attention", "latent_entry"),
    "lstm": ("encoder_layers", "decoder_layers", "heads", "feed_forward"),
}
_LATENT_SETTINGS = (
    "latent_size",
    "latent_entry",
    "residual_posterior",
    "relative_posterior",
    "latent_dropout",
)

FORMAT_VERSION = 2
MANIFEST = "manyways.json"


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
    # Two of ours, which `plan` picks for SDEC. Format 1 lacks both.
    relative_posterior: bool = False  # its mean and deviation are in units of the prior's
    latent_dropout: float = Field(0, ge=0, lt=1)  # the share of sentences trained at prior means

    @property
    def factor_sizes(self) -> list[int]:
        """As equal as `latent_size` allows."""
        size, larger = divmod(self.latent_size, self.latent_factors)
        return [size + (factor < larger) for factor in range(self.latent_factors)]

    @property
    def unused(self) -> set[str]:
        """The names of the settings that do not shape this kind of network."""
        return {*_UNUSED_BY[self.arch], *(_LATENT_SETTINGS if self.latent == "none" else ())}

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        both_given = {"width", "heads"} <= self.model_fields_set  # else one is yet to be picked
        if both_given and self.arch == "transformer" and self.width % (2 * self.heads):
            raise ValueError(
                f"width ({self.width}) must be a multiple of twice the heads ({self.heads})"
            )
        return self

    @model_validator(mode="after")
    def _no_setting_is_unused(self) -> Self:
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
        if self.relative_posterior and (self.flow != "none" or self.residual_posterior):
            raise ValueError("relative_posterior goes with neither a flow nor residual_posterior")
        is_absolute = "relative_posterior" in self.model_fields_set and not self.relative_posterior
        if self.latent_dropout and is_absolute:
            raise ValueError("latent_dropout needs relative_posterior")
        return self


class Manifest(BaseModel):
    format_version: Literal[1, 2] = 1
    kind: str
    languages: Languages
    capabilities: list[str]
    max_source_tokens: PositiveInt
    tagging: Tagging | None = None
    sha256: dict[str, str] = {}  # by file name; a file without one is taken on trust

    @field_validator("languages")
    @classmethod
    def _are_codes(cls, languages: Languages) -> Languages:
        return Languages.parse(":".join(languages))

    def write(self, folder: Path, files: Iterable[str]) -> None:
        """Record the digests of `files`. Do this last: a folder with a manifest is a model."""
        _store(self, folder, digests_of(folder, files))


class NativeManifest(Manifest):
    format_version: Literal[1, 2] = 2
    kind: Literal["native"] = "native"
    network: ModelSettings


class PretrainedManifest(Manifest):
    """Beside it lie the files of transformers, with any adapter merged into the weights."""

    kind: Literal["pretrained"] = "pretrained"


class ExportedManifest(Manifest):
    """Beside it lie the files of CTranslate2, and the tokenizer of the original."""

    kind: Literal["ctranslate2"] = "ctranslate2"
    original: Literal["native", "pretrained"]
    vocabulary: PositiveInt  # of the output, control tags included


AnyManifest = NativeManifest | PretrainedManifest | ExportedManifest
_READER: TypeAdapter[AnyManifest] = TypeAdapter(Annotated[AnyManifest, Field(discriminator="kind")])


def read_manifest(name: str | Path, folder: Path) -> AnyManifest | None:
    """Return None for a folder of transformers."""
    if (folder / MANIFEST).is_file():
        with explain_damage(folder / MANIFEST) as path:
            return _READER.validate_python(read_versioned(path, FORMAT_VERSION))
    if (folder / CONFIG).is_file():
        return None
    raise InputError(
        f"Model {name} has no {MANIFEST}, nor the {CONFIG} of a Hugging Face model. "
        "Give the --out of a finished `manyways train`, or starter."
    )


def read_verified_manifest(name: str | Path, folder: Path) -> AnyManifest | None:
    """Read the manifest, and refuse a folder whose files do not match it."""
    while manifest := read_manifest(name, folder):
        try:
            check_digests(folder, manifest.sha256)
            return manifest
        except InputError:
            if read_manifest(name, folder) == manifest:  # else a run has just saved its model
                raise
    return None


def forget_weights_digest(folder: Path) -> None:
    """Do this before replacing weights, since they and their digest cannot change in one step.

    Whenever the writer is then killed, the folder opens with either the old weights or the new.
    """
    with suppress(InputError):  # there is no model yet, or none that opens
        if manifest := read_manifest(folder, folder):
            digests = manifest.sha256.items()
            _store(manifest, folder, {k: v for k, v in digests if not k.endswith(".safetensors")})


def _store(manifest: Manifest, folder: Path, digests: dict[str, str]) -> None:
    text = manifest.model_copy(update={"sha256": digests}).model_dump_json(indent=2)
    replace_bytes(folder / MANIFEST, f"{text}\n".encode())
