"""Writing a model for CTranslate2, in a folder that it can also open by itself."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import torch
from ctranslate2 import specs
from torch import nn

from manyways.errors import InputError
from manyways.models.folder import CARD, TOKENIZER, TOKENIZER_FOLDER
from manyways.models.manifest import ExportedManifest
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.pretrained_tokenizer import PretrainedTokenizer
from manyways.models.tokenizer import CONTROL_TAGS, Tokenizer
from manyways.networks.attention import ROTARY_BASE, CrossAttention, SelfAttention
from manyways.networks.folder import TranslationModel
from manyways.networks.lstm import AttentionalLSTM
from manyways.networks.transformer import DecoderLayer, EncoderLayer, FeedForward, Transformer
from manyways.settings import Settings

if TYPE_CHECKING:  # transformers is slow to load, and our own models do without it
    from manyways.networks.pretrained import PretrainedNetwork

Spec = Any  # CTranslate2's specifications are untyped

_NEVER = -1e4  # a logit that fp16 can still hold
_WORTH_SMOOTHING = 3  # times less noise; the output layer can then no longer share the embeddings
# Marian is a BART. Its own loader drops the table's last row, which here may be a control tag.
_LOADERS = {"marian": "BartLoader", "t5": "T5Loader", "m2m_100": "M2M100Loader"}


class ExportSettings(Settings):
    quantization: Literal["int8", "float16", "bfloat16", "float32"] = "int8"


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
        original = _write_tokenizer(model, folder)
        write_network(model, folder, settings.quantization)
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


def write_network(model: TranslationModel, folder: Path, quantization: str) -> None:
    """Write CTranslate2's own files. Quantising may overwrite the weights of `model`."""
    network, tokenizer = model.network, model.tokenizer
    if isinstance(network, Transformer) and isinstance(tokenizer, NativeTokenizer):
        spec = _native_spec(network, tokenizer)
    else:
        assert isinstance(tokenizer, PretrainedTokenizer)
        spec = _pretrained_spec(cast("PretrainedNetwork", network), tokenizer)
    _rule_out_banned(spec, tokenizer)
    if quantization == "int8":
        _smooth_projection(spec.decoder)
    spec.validate()
    spec.optimize(quantization)
    if quantization == "int8":
        _avoid_saturation(spec)
    spec.save(str(folder))


def _write_tokenizer(model: TranslationModel, folder: Path) -> Literal["native", "pretrained"]:
    network, tokenizer = model.network, model.tokenizer
    if isinstance(tokenizer, NativeTokenizer):
        (folder / TOKENIZER).write_bytes(tokenizer.subwords.proto)
        return "native"
    assert isinstance(tokenizer, PretrainedTokenizer)
    for part in (cast("PretrainedNetwork", network).model.config, tokenizer.pieces):
        part.save_pretrained(folder / TOKENIZER_FOLDER)
    return "pretrained"


@torch.no_grad()
def _smooth_projection(decoder: Spec) -> None:
    """Move outliers from the last norm's gains into the output layer (Xiao et al. 2023).

    A state is rounded to 8 bits in steps that its largest channel sets. In T5 that is a hundred
    times the others, and this one rounding did three quarters of the harm of int8. Dividing a
    channel by what its weights are multiplied by changes no probability, and nor does taking the
    mean of the words' weights from each.
    """
    if not (norm := getattr(decoder, "layer_norm", None)):  # Marian has none
        return
    weight = decoder.projection.weight  # (V, D)
    gains, spreads = norm.gamma.abs().clamp(min=1e-6), weight.std(0).clamp(min=1e-6)
    scales = (gains / spreads).sqrt()
    # The noise in a logit is the rounding's step times the norm of the weights.
    before, after = gains.max() * spreads.norm(), (gains / scales).max() * (spreads * scales).norm()
    if before < _WORTH_SMOOTHING * after:
        return
    decoder.projection.weight = (weight - weight.mean(0)).mul_(scales)
    norm.gamma = norm.gamma / scales
    if getattr(norm, "beta", None) is not None:
        norm.beta = norm.beta / scales


def _avoid_saturation(spec: Spec) -> None:
    """Shrink each row of int8 weights until no two neighbours add up to more than 128.

    Without VNNI, a CPU multiplies pairs of weights by bytes of up to 255, and sums each pair in 16
    bits. The sums that overflow did several times the harm of all rounding.
    """

    def shrink(layer: Spec, name: str, weight: Spec) -> None:
        if name.rpartition("/")[2] != "weight" or isinstance(weight, str) or weight.shape[1] % 2:
            return
        values, scales = weight.numpy(), layer.weight_scale.numpy()
        peaks = np.abs(values[:, ::2].astype(np.int16) + values[:, 1::2]).max(1)
        factors = np.where(peaks > 128, 127 / np.maximum(peaks, 1), 1).astype(np.float32)
        values[:] = np.rint(values * factors[:, None])
        scales *= factors

    spec._visit(shrink)


def _rule_out_banned(spec: Spec, tokenizer: Tokenizer) -> None:
    """A bias costs nothing at each step, and holds in any program that runs the model."""
    projection = spec.decoder.projection
    bias = torch.zeros(len(tokenizer)) + (projection.bias if projection.has_bias() else 0)
    bias[tokenizer.banned] = _NEVER
    projection.bias = bias


def _native_spec(network: Transformer, tokenizer: NativeTokenizer) -> Spec:
    """Map our Transformer to CTranslate2's, part for part."""
    spec = specs.TransformerSpec(_encoder(network), _decoder(network))
    spec.config.layer_norm_epsilon = network.encoder_norm.eps
    pieces = tokenizer.subwords.pieces()
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    return spec


def _shared_options(network: Transformer) -> dict[str, Any]:
    return {
        "num_heads": network.settings.heads,
        "activation": specs.Activation.SWISH,
        "ffn_glu": True,
        "rotary_dim": 0,  # the whole head
        "rotary_interleave": True,
        "rotary_base": ROTARY_BASE,
    }


def _encoder(network: Transformer) -> Spec:
    spec = specs.TransformerEncoderSpec(len(network.encoder), **_shared_options(network))
    spec.embeddings[0].weight = network.embedding.weight.detach()
    _set_norm(spec.layer_norm, network.encoder_norm)
    for layer_spec, layer in zip(spec.layer, network.encoder, strict=True):
        assert isinstance(layer, EncoderLayer)
        _set_self_attention(layer_spec.self_attention, layer.attention)
        _set_feed_forward(layer_spec.ffn, layer.feed_forward)
    return spec


def _decoder(network: Transformer) -> Spec:
    spec = specs.TransformerDecoderSpec(
        len(network.decoder),
        alignment_layer=network.alignment_layer,
        alignment_heads=network.settings.heads,
        **_shared_options(network),
    )
    spec.embeddings.weight = network.embedding.weight.detach()
    spec.projection.weight = (network.output or network.embedding).weight.detach()
    if network.output:
        spec.projection.bias = network.output.bias.detach()
    _set_norm(spec.layer_norm, network.decoder_norm)
    for layer_spec, layer in zip(spec.layer, network.decoder, strict=True):
        assert isinstance(layer, DecoderLayer)
        _set_self_attention(layer_spec.self_attention, layer.attention)
        _set_cross_attention(layer_spec.attention, layer.cross_attention)
        _set_feed_forward(layer_spec.ffn, layer.feed_forward)
    return spec


def _set_norm(spec: Spec, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = norm.weight.detach(), norm.bias.detach()


def _set_linears(linear_specs: list[Spec], linears: list[nn.Linear]) -> None:
    for spec, linear in zip(linear_specs, linears, strict=True):
        spec.weight = linear.weight.detach()


def _set_self_attention(spec: Spec, block: SelfAttention) -> None:
    _set_norm(spec.layer_norm, block.norm)
    _set_linears(spec.linear, [block.query_key_value, block.out])


def _set_cross_attention(spec: Spec, block: CrossAttention) -> None:
    _set_norm(spec.layer_norm, block.norm)
    _set_linears(spec.linear, [block.query, block.key_value, block.out])


def _set_feed_forward(spec: Spec, block: FeedForward) -> None:
    _set_norm(spec.layer_norm, block.norm)
    _set_linears(
        [spec.linear_0, spec.linear_0_noact, spec.linear_1], [block.gate, block.up, block.down]
    )


def _pretrained_spec(network: "PretrainedNetwork", tokenizer: PretrainedTokenizer) -> Spec:
    """CTranslate2's converter maps the layers of a Hugging Face model, and this the rest."""
    from ctranslate2.converters import transformers as converter

    model, pieces, frame = network.model, tokenizer.pieces, tokenizer.frame
    if model.config.model_type == "marian":
        model.config.normalize_before = model.config.normalize_embedding = False
    with torch.no_grad():
        spec = getattr(converter, _LOADERS[model.config.model_type])().get_model_spec(model)
    spec.decoder.alignment_layer = np.int16(network.aligning_layers - 1)
    spec.decoder.alignment_heads = np.int16(0)  # all of them

    known = {pieces.convert_ids_to_tokens(code): code for code in frame.codes} | pieces.get_vocab()
    if tokenizer.tagging:
        known |= {tag: len(tokenizer) - back for back, tag in enumerate(CONTROL_TAGS[::-1], 1)}
    sources = _name_rows(known, len(model.get_input_embeddings().weight))
    targets = _name_rows(
        known if network.shares_vocabulary else pieces.target_encoder, len(tokenizer)
    )
    spec.register_source_vocabulary(sources)
    spec.register_target_vocabulary(targets)
    first = targets[[*frame.lead, frame.start][0]]
    spec.config.bos_token = spec.config.decoder_start_token = first
    spec.config.eos_token, spec.config.unk_token = pieces.eos_token, pieces.unk_token
    return spec


def _name_rows(ids: Mapping[str, int], size: int) -> list[str]:
    """CTranslate2 needs a name for each row of a table, and tables often have spare rows."""
    names = {index: piece for piece, index in ids.items()}
    return [names.get(index, f"<unused{index}>") for index in range(size)]
