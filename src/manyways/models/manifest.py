"""manyways.json, which says what a model folder holds."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt, TypeAdapter, field_validator

from manyways.atomic import replace_bytes
from manyways.errors import InputError
from manyways.models.pretrained.files import CONFIG
from manyways.models.settings import ModelSettings
from manyways.models.tags import Tagging
from manyways.stored import opening_stored, read_versioned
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

    @field_validator("languages")
    @classmethod
    def _are_codes(cls, languages: Languages) -> Languages:
        return Languages.parse(":".join(languages))

    def write(self, folder: Path) -> None:
        """Do this last, because a folder counts as a model once it has a manifest."""
        replace_bytes(folder / MANIFEST, f"{self.model_dump_json(indent=2)}\n".encode())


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
