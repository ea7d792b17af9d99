"""manyways.json, which says what a model folder holds."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt, TypeAdapter, field_validator

from manyways.atomic import replace_bytes
from manyways.errors import InputError
from manyways.models.pretrained.files import CONFIG
from manyways.models.settings import ModelSettings
from manyways.models.tags import Tagging
from manyways.stored import check_digests, digests_of, opening_stored, read_versioned
from manyways.text.languages import Languages

FORMAT_VERSION = 1
MANIFEST = "manyways.json"


class Manifest(BaseModel):
    format_version: Literal[1] = 1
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


_AnyManifest = NativeManifest | PretrainedManifest | ExportedManifest
_READER: TypeAdapter[_AnyManifest] = TypeAdapter(
    Annotated[_AnyManifest, Field(discriminator="kind")]
)


def read_manifest(name: str | Path, folder: Path) -> _AnyManifest | None:
    """Return None for a folder of transformers."""
    if (folder / MANIFEST).is_file():
        with opening_stored(folder / MANIFEST) as path:
            return _READER.validate_python(read_versioned(path, FORMAT_VERSION))
    if (folder / CONFIG).is_file():
        return None
    raise InputError(
        f"Model {name} has no {MANIFEST}, nor the {CONFIG} of a Hugging Face model. "
        "Give the --out of a finished `manyways train`, or starter."
    )


def read_verified_manifest(name: str | Path, folder: Path) -> _AnyManifest | None:
    """Read the manifest, and refuse a folder whose files do not match it."""
    while manifest := read_manifest(name, folder):
        try:
            check_digests(folder, manifest.sha256)
        except InputError:
            if read_manifest(name, folder) == manifest:  # else a run has just saved its model
                raise
        else:
            break
    return manifest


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
