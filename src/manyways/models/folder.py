"""The model folder: a manifest, weights, a tokenizer and a card."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, PositiveInt, field_validator

from manyways.errors import InputError
from manyways.files import replace_bytes
from manyways.models.architectures import build_network
from manyways.models.network import Network
from manyways.models.settings import ModelSettings
from manyways.models.tags import Tagging
from manyways.models.tokenizer import Tokenizer
from manyways.models.weights import Storage, dequantise, quantise, read_tensors, write_tensors
from manyways.stored import opening_stored, read_versioned
from manyways.text.languages import Languages, base_language
from manyways.text.subwords import Subwords

FORMAT_VERSION = 1
MANIFEST = "manyways.json"
WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.model"
CARD = "MODEL_CARD.md"
STARTER = "starter"


class Manifest(BaseModel):
    format_version: Literal[1]
    kind: Literal["native"]
    languages: Languages
    capabilities: list[str]
    max_source_tokens: PositiveInt
    network: ModelSettings
    tagging: Tagging | None = None

    @field_validator("languages")
    @classmethod
    def _are_codes(cls, languages: Languages) -> Languages:
        return Languages.parse(":".join(languages))


@dataclass(frozen=True)
class TranslationModel:
    """Everything that a model folder holds, in memory."""

    network: Network
    tokenizer: Tokenizer
    languages: Languages
    max_source_tokens: int  # it has hardly seen a longer sentence, so those are split

    @property
    def capabilities(self) -> list[str]:
        tagging = self.tokenizer.tagging
        can = {
            "latent": self.network.latent_size,
            "formality": tagging,
            "restyle": tagging and tagging.rewrites,
        }
        return [name for name, able in can.items() if able]


def save_model(model: TranslationModel, folder: Path, card: str, storage: Storage = "fp32") -> None:
    manifest = Manifest(
        format_version=1,
        kind="native",
        languages=model.languages,
        capabilities=model.capabilities,
        max_source_tokens=model.max_source_tokens,
        network=model.network.settings,
        tagging=model.tokenizer.tagging,
    )
    weights = model.network.state_dict()
    folder.mkdir(parents=True, exist_ok=True)
    write_tensors(folder / WEIGHTS, quantise(weights) if storage == "int8" else weights)
    replace_bytes(folder / TOKENIZER, model.tokenizer.subwords.proto)
    replace_bytes(folder / CARD, card.encode())
    # Last, because a folder counts as a model once it has a manifest.
    replace_bytes(folder / MANIFEST, f"{manifest.model_dump_json(indent=2)}\n".encode())


def load_model(name: str | Path, wanted: Languages | None = None) -> TranslationModel:
    """Open a model folder, or the model inside the package if `name` is `starter`."""
    folder = Path(__file__).with_name(STARTER) if name == STARTER else Path(name)
    if not (folder / MANIFEST).is_file():
        problem = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise InputError(f"Model {name} {problem}. Give the --out of `manyways train`, or starter.")
    with opening_stored(folder / MANIFEST) as path:
        manifest = Manifest.model_validate(read_versioned(path, FORMAT_VERSION))
    languages = manifest.languages
    if wanted and list(map(base_language, wanted)) != list(map(base_language, languages)):
        raise InputError(
            f"Model {name} translates {languages}, not {wanted}. "
            "Name a model for that pair with --model; `manyways train` makes one."
        )
    with opening_stored(folder / TOKENIZER) as path:
        tokenizer = read_tokenizer(path, manifest.tagging)
        if len(tokenizer) != manifest.network.vocabulary:
            raise ValueError("its size is not the network's")
    with opening_stored(folder / WEIGHTS) as path:
        weights = dequantise(read_tensors(path))
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ValueError("some weights are not numbers")
        network = build_network(manifest.network)
        network.load_state_dict(weights)
    return TranslationModel(network.eval(), tokenizer, languages, manifest.max_source_tokens)


def read_tokenizer(path: Path, tagging: Tagging | None = None) -> Tokenizer:
    if not (proto := path.read_bytes()):
        raise ValueError("it is empty")
    return Tokenizer(Subwords(proto), tagging)
