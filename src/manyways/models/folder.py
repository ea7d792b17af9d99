"""The model folder: finding it, checking it, and reading all that needs no tensor."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError
from manyways.models.families import check_downloaded
from manyways.models.hub import STARTER, fetch, hub_name, local_folder
from manyways.models.manifest import (
    AnyManifest,
    ExportedManifest,
    PretrainedManifest,
    read_manifest,
    read_verified_manifest,
)
from manyways.models.native_tokenizer import NativeTokenizer, Subwords
from manyways.models.pretrained_tokenizer import read_pretrained_tokenizer
from manyways.models.tokenizer import Tagging, Tokenizer
from manyways.stored import explain_damage
from manyways.text.languages import Languages, base_language

WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.model"
TOKENIZER_FOLDER = "tokenizer"  # of an exported Hugging Face model
CARD = "MODEL_CARD.md"


@dataclass(frozen=True)
class ExportedModel:
    """A model whose weights stay in `folder`, for CTranslate2 to read. It can only translate."""

    folder: Path
    tokenizer: Tokenizer
    languages: Languages
    max_source_tokens: int
    is_pretrained: bool


class ModelFolder(NamedTuple):
    name: str  # as the user gave it, for messages
    path: Path
    manifest: AnyManifest | None  # None for a plain folder of transformers


def find_model(
    name: str | Path | None, wanted: Languages | None = None, *, verify: bool = True
) -> ModelFolder:
    """Find `starter`, a folder of ours or of transformers, or a model on the Hugging Face hub.

    Refuse a model of ours for other languages, and if asked to `verify` them, damaged files.
    """
    name = STARTER if name is None else name
    path = local_folder(name) or fetch(hub_name(name))
    manifest = (read_verified_manifest if verify else read_manifest)(name, path)
    if manifest is None and verify:
        check_downloaded(path)
    pair = wanted and [*map(base_language, wanted)]
    if manifest and pair and pair != [*map(base_language, manifest.languages)]:
        raise InputError(
            f"Model {name} translates {manifest.languages}, not {wanted}. "
            "Name a model for that pair with --model; `manyways train` makes one."
        )
    return ModelFolder(str(name), path, manifest)


def load_exported(name: str, folder: Path, manifest: ExportedManifest) -> ExportedModel:
    languages, tagging, size = manifest.languages, manifest.tagging, manifest.vocabulary
    tokenizer: Tokenizer
    if pretrained := manifest.original == "pretrained":
        tokenizer = read_pretrained_tokenizer(
            name, folder / TOKENIZER_FOLDER, languages, tagging, size
        )
    else:
        tokenizer = load_tokenizer(folder, tagging, size)
    return ExportedModel(folder, tokenizer, languages, manifest.max_source_tokens, pretrained)


def is_pretrained(name: str | Path) -> bool:
    """Tell, without downloading it, whether a model is or comes from a Hugging Face one."""
    if folder := local_folder(name):
        return isinstance(read_manifest(name, folder), PretrainedManifest | None)
    return bool(hub_name(name))


def read_tokenizer(path: Path, tagging: Tagging | None = None) -> NativeTokenizer:
    if not (proto := path.read_bytes()):
        raise ValueError("it is empty")
    return NativeTokenizer(Subwords(proto), tagging)


def load_tokenizer(folder: Path, tagging: Tagging | None, size: int) -> NativeTokenizer:
    with explain_damage(folder / TOKENIZER) as path:
        tokenizer = read_tokenizer(path, tagging)
        if len(tokenizer) != size:
            raise ValueError("its size is not the network's")
    return tokenizer
