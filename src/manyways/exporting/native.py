"""Our Transformer as a CTranslate2 model, part for part."""

from typing import Any

from ctranslate2 import specs
from torch import nn

from manyways.models.attention import ROTARY_BASE, CrossAttention, SelfAttention
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.transformer import DecoderLayer, EncoderLayer, FeedForward, Transformer

Spec = Any  # CTranslate2's specifications are untyped


def native_spec(network: Transformer, tokenizer: NativeTokenizer) -> Spec:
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
