"""The model folder: a manifest, weights, a tokenizer and a card."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from manyways.atomic import replace_bytes
from manyways.errors import InputError
from manyways.models.families import CONFIG, check_downloaded, check_family, missing_from
from manyways.models.hub import default_model, hub_name, local_folder
from manyways.models.manifest import (
    Architecture,
    ExportedManifest,
    Manifest,
    ModelSettings,
    NativeManifest,
    PretrainedManifest,
    forget_weights_digest,
    read_manifest,
    read_verified_manifest,
)
from manyways.models.native_tokenizer import NativeTokenizer, Subwords
from manyways.models.tokenizer import Tagging, Tokenizer
from manyways.networks.base import (
    Network,
    Storage,
    dequantise,
    quantise,
    read_tensors,
    write_tensors,
)
from manyways.networks.lstm import AttentionalLSTM
from manyways.networks.native import NativeNetwork
from manyways.networks.transformer import Transformer
from manyways.stored import opening_stored
from manyways.text.languages import Languages, base_language

# Building a network from its settings.

ARCHITECTURES: dict[Architecture, Callable[[ModelSettings], NativeNetwork]] = {
    "transformer": Transformer,
    "lstm": AttentionalLSTM,
}


def build_network(settings: ModelSettings) -> NativeNetwork:
    return ARCHITECTURES[settings.arch](settings)


# The model folder: a manifest, weights, a tokenizer and a card.

WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.model"
TOKENIZER_FOLDER = "tokenizer"  # of an exported Hugging Face model
CARD = "MODEL_CARD.md"

_PRETRAINED_SOURCE_TOKENS = 128  # these models learnt from sentences, and skip parts of more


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


@dataclass(frozen=True)
class ExportedModel:
    """A model whose weights stay in `folder`, for CTranslate2 to read. It can only translate."""

    folder: Path
    tokenizer: Tokenizer
    languages: Languages
    max_source_tokens: int
    is_pretrained: bool


AnyModel = TranslationModel | ExportedModel


def save_model(model: TranslationModel, folder: Path, card: str, storage: Storage = "fp32") -> None:
    network, tokenizer = model.network, model.tokenizer
    facts = {
        "languages": model.languages,
        "capabilities": model.capabilities,
        "max_source_tokens": model.max_source_tokens,
        "tagging": tokenizer.tagging,
    }
    folder.mkdir(parents=True, exist_ok=True)
    forget_weights_digest(folder)
    manifest: Manifest
    if isinstance(network, NativeNetwork) and isinstance(tokenizer, NativeTokenizer):
        manifest = NativeManifest.model_validate(facts | {"network": network.settings})
        weights = network.state_dict()
        write_tensors(folder / WEIGHTS, quantise(weights) if storage == "int8" else weights)
        replace_bytes(folder / TOKENIZER, tokenizer.subwords.proto)
        files = [WEIGHTS, TOKENIZER]
    else:
        from manyways.networks.pretrained import write_pretrained

        manifest = PretrainedManifest.model_validate(facts)
        files = write_pretrained(network, tokenizer, folder)
    replace_bytes(folder / CARD, card.encode())
    manifest.write(folder, files)


def load_model(name: str | Path | None, wanted: Languages | None = None) -> TranslationModel:
    """Open a model whose network is needed, as it is for training and scoring."""
    model = load_any_model(name, wanted)
    if isinstance(model, ExportedModel):
        raise InputError(
            f"Model {name} is exported, so it can only translate. Give the model it was made from."
        )
    return model


def load_any_model(name: str | Path | None, wanted: Languages | None = None) -> AnyModel:
    """Open `starter`, a folder of ours or of transformers, or a model on the Hugging Face hub.

    Without a name, open the default model for the languages `wanted`.
    """
    name = default_model(wanted) if name is None else name
    if (folder := local_folder(name)) is None:
        from manyways.models.hub import fetch  # the hub's client is slow to load

        folder = fetch(hub_name(name))
    manifest = read_verified_manifest(name, folder)
    if manifest is None:
        check_downloaded(folder)
        return _load_pretrained(str(name), folder, wanted, None)
    languages = manifest.languages
    if wanted and list(map(base_language, wanted)) != list(map(base_language, languages)):
        raise InputError(
            f"Model {name} translates {languages}, not {wanted}. "
            "Name a model for that pair with --model; `manyways train` makes one."
        )
    if isinstance(manifest, NativeManifest):
        return _load_native(folder, manifest)
    if isinstance(manifest, ExportedManifest):
        return _load_exported(str(name), folder, manifest)
    return _load_pretrained(str(name), folder, languages, manifest.tagging)


def is_pretrained(name: str | Path) -> bool:
    """Tell, without downloading it, whether a model is or comes from a Hugging Face one."""
    if folder := local_folder(name):
        return isinstance(read_manifest(name, folder), PretrainedManifest | None)
    return bool(hub_name(name))


def read_tokenizer(path: Path, tagging: Tagging | None = None) -> NativeTokenizer:
    if not (proto := path.read_bytes()):
        raise ValueError("it is empty")
    return NativeTokenizer(Subwords(proto), tagging)


def _load_tokenizer(folder: Path, tagging: Tagging | None, size: int) -> NativeTokenizer:
    with opening_stored(folder / TOKENIZER) as path:
        tokenizer = read_tokenizer(path, tagging)
        if len(tokenizer) != size:
            raise ValueError("its size is not the network's")
    return tokenizer


def _load_native(folder: Path, manifest: NativeManifest) -> TranslationModel:
    tokenizer = _load_tokenizer(folder, manifest.tagging, manifest.network.vocabulary)
    with opening_stored(folder / WEIGHTS) as path:
        weights = dequantise(read_tensors(path))
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ValueError("some weights are not numbers")
        network = build_network(manifest.network)
        network.load_state_dict(weights)
    limit = manifest.max_source_tokens
    return TranslationModel(network.eval(), tokenizer, manifest.languages, limit)


def _load_pretrained(
    name: str, folder: Path, wanted: Languages | None, tagging: Tagging | None
) -> TranslationModel:
    check_family(name, folder / CONFIG)
    if missing := missing_from(folder):
        raise InputError(f"Model {name} has no {missing}. Copy all of the model's files there.")
    from manyways.networks.pretrained import read_pretrained

    network, tokenizer = read_pretrained(name, folder, wanted, tagging)
    # Search lets an output grow to about three times its source.
    limit = min(_PRETRAINED_SOURCE_TOKENS, network.max_tokens // 4)
    return TranslationModel(network, tokenizer, tokenizer.frame.languages, limit)


def _load_exported(name: str, folder: Path, manifest: ExportedManifest) -> ExportedModel:
    languages, tagging, size = manifest.languages, manifest.tagging, manifest.vocabulary
    tokenizer: Tokenizer
    if pretrained := manifest.original == "pretrained":
        from manyways.networks.pretrained import read_pieces

        tokenizer = read_pieces(name, folder / TOKENIZER_FOLDER, languages, tagging, size)
    else:
        tokenizer = _load_tokenizer(folder, tagging, size)
    return ExportedModel(folder, tokenizer, languages, manifest.max_source_tokens, pretrained)
