"""Building a network, saving it to a model folder, and loading it from one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from manyways.atomic import replace_bytes
from manyways.errors import InputError
from manyways.models.families import CONFIG, check_family, missing_from
from manyways.models.folder import (
    CARD,
    TOKENIZER,
    WEIGHTS,
    ExportedModel,
    find_model,
    load_exported,
    load_tokenizer,
)
from manyways.models.manifest import (
    Architecture,
    ExportedManifest,
    Manifest,
    ModelSettings,
    NativeManifest,
    PretrainedManifest,
    forget_weights_digest,
)
from manyways.models.native_tokenizer import NativeTokenizer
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
from manyways.stored import explain_damage
from manyways.text.languages import Languages

ARCHITECTURES: dict[Architecture, Callable[[ModelSettings], NativeNetwork]] = {
    "transformer": Transformer,
    "lstm": AttentionalLSTM,
}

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


AnyModel = TranslationModel | ExportedModel


def build_network(settings: ModelSettings) -> NativeNetwork:
    return ARCHITECTURES[settings.arch](settings)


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
    """Open the model that `find_model` finds."""
    name, folder, manifest = find_model(name, wanted)
    match manifest:
        case NativeManifest():
            return _load_native(folder, manifest)
        case ExportedManifest():
            return load_exported(name, folder, manifest)
        case PretrainedManifest():
            return _load_pretrained(name, folder, manifest.languages, manifest.tagging)
    return _load_pretrained(name, folder, wanted, None)


def _load_native(folder: Path, manifest: NativeManifest) -> TranslationModel:
    tokenizer = load_tokenizer(folder, manifest.tagging, manifest.network.vocabulary)
    with explain_damage(folder / WEIGHTS) as path:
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
    from manyways.networks.pretrained import read_pretrained  # transformers is slow to load

    network, tokenizer = read_pretrained(name, folder, wanted, tagging)
    # Search lets an output grow to about three times its source.
    limit = min(_PRETRAINED_SOURCE_TOKENS, network.max_tokens // 4)
    return TranslationModel(network, tokenizer, tokenizer.frame.languages, limit)
