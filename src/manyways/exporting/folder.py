"""Writing the folder of an exported model, which CTranslate2 can also open by itself."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import torch

from manyways.errors import InputError
from manyways.exporting.native import Spec, native_spec
from manyways.exporting.settings import ExportSettings
from manyways.models.folder import CARD, TOKENIZER, TOKENIZER_FOLDER, TranslationModel
from manyways.models.lstm import AttentionalLSTM
from manyways.models.manifest import ExportedManifest
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tokenizer import Tokenizer
from manyways.models.transformer import Transformer

_NEVER = -1e4  # a logit that fp16 can still hold


def check_exportable(name: str, model: TranslationModel) -> None:
    if isinstance(model.network, AttentionalLSTM):
        reason, remedy = "it is an LSTM", "--arch transformer"
    elif model.network.latent_size:
        reason, remedy = "it has latent variables", "--latent none"
    else:
        return
    raise InputError(
        f"Cannot export {name}: {reason}, which CTranslate2 cannot run. "
        f"Use it as it is, or train one with {remedy}."
    )


def write_exported(model: TranslationModel, out: Path, card: str, settings: ExportSettings) -> None:
    """`out` appears whole or not at all."""
    with TemporaryDirectory(prefix=".partial-", dir=out.parent) as staging:
        (folder := Path(staging, "model")).mkdir()
        spec, original = _convert(model, folder)
        _rule_out_banned(spec, model.tokenizer)
        spec.validate()
        spec.optimize(settings.quantization)
        spec.save(str(folder))
        files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
        (folder / CARD).write_bytes(card.encode())
        ExportedManifest(
            languages=model.languages,
            capabilities=model.capabilities,
            max_source_tokens=model.max_source_tokens,
            tagging=model.tokenizer.tagging,
            original=original,
            vocabulary=len(model.tokenizer),
        ).write(folder, map(Path.as_posix, files))
        if out.exists():
            out.rmdir()
        folder.rename(out)


def _convert(model: TranslationModel, folder: Path) -> tuple[Spec, Literal["native", "pretrained"]]:
    """Write the tokenizer into `folder`, and describe the network."""
    network, tokenizer = model.network, model.tokenizer
    if isinstance(network, Transformer) and isinstance(tokenizer, NativeTokenizer):
        (folder / TOKENIZER).write_bytes(tokenizer.subwords.proto)
        return native_spec(network, tokenizer), "native"
    from manyways.exporting.pretrained import pretrained_spec  # imports transformers
    from manyways.models.pretrained.network import PretrainedNetwork
    from manyways.models.pretrained.tokenizer import PretrainedTokenizer

    assert isinstance(network, PretrainedNetwork) and isinstance(tokenizer, PretrainedTokenizer)
    for part in (network.model.config, tokenizer.pieces):
        part.save_pretrained(folder / TOKENIZER_FOLDER)
    return pretrained_spec(network, tokenizer), "pretrained"


def _rule_out_banned(spec: Spec, tokenizer: Tokenizer) -> None:
    """A bias costs nothing at each step, and holds in any program that runs the model."""
    projection = spec.decoder.projection
    bias = torch.zeros(len(tokenizer)) + (projection.bias if projection.has_bias() else 0)
    bias[tokenizer.banned] = _NEVER
    projection.bias = bias
