"""A transformers encoder-decoder behind the model protocol, and its folder."""

import copy
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM, DynamicCache, EncoderDecoderCache

from manyways.atomic import replacing
from manyways.models.families import CONFIG, STAGING
from manyways.models.pretrained_tokenizer import (
    SAFE_LOADING,
    PretrainedTokenizer,
    explain_load_errors,
    quiet_transformers,
    read_pieces_and_frame,
)
from manyways.models.protocol import Forced, Tokens
from manyways.models.tokenizer import Tagging, Tokenizer
from manyways.networks.base import Network
from manyways.text.languages import Languages

_DROPOUT_RATES = ("dropout", "activation_dropout")  # which some modules keep as plain numbers


class PretrainedState(NamedTuple):
    memory: Tensor  # (B, S, D)
    mask: Tensor  # (B, S)
    cache: EncoderDecoderCache | None  # None before the first token
    keep_attention: bool
    attention: Tensor | None = None  # (B, T, S), of the latest `decode`


class PretrainedNetwork(Network):
    def __init__(self, model: Any, lead: list[int]) -> None:
        """The decoder is fed `lead` before the start token, so that search need not force it."""
        super().__init__()
        self.model = model
        self.lead: Tensor
        self.register_buffer("lead", torch.tensor([lead], dtype=torch.long), persistent=False)
        config = model.config
        if config.model_type == "marian":
            self.max_tokens = config.max_position_embeddings
        is_scaled = getattr(config, "scale_decoder_outputs", False)  # T5, where it ties embeddings
        self._output_scale = config.d_model**-0.5 if is_scaled else 1.0
        is_t5 = config.model_type == "t5"
        lower = config.num_decoder_layers // 3 if is_t5 else config.decoder_layers // 2
        self.aligning_layers = max(lower, 1)
        self.size = sum(weight.numel() for weight in model.parameters())
        self.shares_vocabulary: bool = getattr(config, "share_encoder_decoder_embeddings", True)

    def encode(
        self,
        source: Tokens,
        *,
        noise: Tensor | None = None,
        reference: Tokens | None = None,
        attention: bool = False,
    ) -> PretrainedState:
        encoded = self.model.get_encoder()(input_ids=source.ids, attention_mask=source.mask)
        return PretrainedState(encoded.last_hidden_state, source.mask, None, attention)

    def embed(self, tokens: Tensor) -> Tensor:
        table = self.model.get_decoder().embed_tokens
        if tokens.is_floating_point():
            mixed = tokens @ table.weight
            if hasattr(table, "offsets"):  # while the rows of new letters train
                mixed = mixed + table.offsets.mix(tokens)
            return mixed * getattr(table, "embed_scale", 1.0)
        return table(tokens)

    def decode(self, embeddings: Tensor, state: PretrainedState) -> tuple[Tensor, PretrainedState]:
        rows, length, _ = embeddings.shape
        if state.cache is None:
            embeddings = torch.cat([self.embed(self.lead).expand(rows, -1, -1), embeddings], 1)
        cache = _fork(state.cache)
        output = self.model.get_decoder()(
            inputs_embeds=embeddings,
            encoder_hidden_states=state.memory,
            encoder_attention_mask=state.mask,
            cache=cache,
            use_cache=True,
            output_attentions=state.keep_attention,
        )
        weights = None
        if state.keep_attention:
            lower = output.cross_attentions[: self.aligning_layers]  # each (B, heads, T, S)
            weights = torch.stack(lower).float().mean((0, 2))[:, -length:]
        hidden = output.last_hidden_state[:, -length:] * self._output_scale
        return hidden, state._replace(cache=cache, attention=weights)

    def logits(self, hidden: Tensor) -> Tensor:
        logits = self.model.get_output_embeddings()(hidden)
        bias = getattr(self.model, "final_logits_bias", None)  # Marian's: (1, V)
        return logits if bias is None else logits + bias[0].to(logits.dtype)

    def step(self, previous: Tensor, state: PretrainedState) -> tuple[Tensor, PretrainedState]:
        hidden, state = self.decode(self.embed(previous.unsqueeze(1)), state)
        logits, config = self.logits(hidden.squeeze(1)), self.model.config
        if config.model_type == "marian" and config.pad_token_id != config.eos_token_id:
            # Marian never had this row. It is all zeros, and would take a share of each softmax.
            logits[:, config.pad_token_id] = -torch.inf
        return logits.log_softmax(-1, dtype=torch.float32), state

    def force(
        self,
        source: Tokens,
        inputs: Tensor,
        reference: Tokens | None = None,
        *,
        attention: bool = False,
    ) -> Forced:
        """A token's attention is that of the step which reads it, not of the one that writes it.

        Lower layers look up the token that they were just fed. In t5-small that finds the source
        of 99 common words in 100, where the best layer of the writing step finds 88.
        """
        if not attention:
            return super().force(source, inputs)
        whole = F.pad(inputs, (0, 1), value=self.model.config.eos_token_id)
        hidden, state = self.decode(self.embed(whole), self.encode(source, attention=True))
        assert state.attention is not None
        return Forced(hidden[:, :-1], state.attention[:, 1:], None)

    def reorder(self, state: PretrainedState, rows: Tensor) -> PretrainedState:
        cache, rows = None, rows.flatten()
        if state.cache is not None:
            cache = _fork(state.cache)
            cache.reorder_cache(rows)  # type: ignore[arg-type]
        return PretrainedState(state.memory[rows], state.mask[rows], cache, state.keep_attention)

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = rate
            for name in _DROPOUT_RATES:
                if isinstance(getattr(module, name, None), float):
                    setattr(module, name, rate)
            if hasattr(module, "layerdrop"):  # a skipped layer would leave a gap in the cache
                setattr(module, "layerdrop", 0.0)  # noqa: B010

    def grow_vocabulary(self, size: int) -> None:
        """Add rows for control tags, drawn like the rows of words.

        They need no training: it is enough that the layers above can tell them apart.
        """
        known = len(self.model.get_output_embeddings().weight)  # the source may have its own
        if size == known:
            return
        self.model.resize_token_embeddings(size, mean_resizing=False)
        for layer in (self.model.get_input_embeddings(), self.model.get_output_embeddings()):
            words, added = layer.weight.detach().split([known, size - known])
            draws = torch.randn(added.shape, generator=torch.Generator().manual_seed(0))
            added.copy_(words.mean(0) + words.std(0) * draws.to(words.device))


def _fork(cache: EncoderDecoderCache | None) -> EncoderDecoderCache:
    """Return a cache that shares its tensors, and can advance while `cache` stays as it is.

    An objective may decode twice from one state. transformers replaces a layer's tensors rather
    than writing into them, so nothing large is copied and gradients pass.
    """
    if cache is None:
        return EncoderDecoderCache(DynamicCache(), DynamicCache())
    halves = copy.copy(cache.self_attention_cache), copy.copy(cache.cross_attention_cache)
    for half in halves:
        half.layers = [copy.copy(layer) for layer in half.layers]
    return EncoderDecoderCache(*halves)


def read_pretrained(
    name: str, folder: Path, wanted: Languages | None, tagging: Tagging | None
) -> tuple[PretrainedNetwork, PretrainedTokenizer]:
    """No code in the folder is run, and a .bin file may hold nothing but tensors."""
    pieces, frame = read_pieces_and_frame(name, folder, wanted)
    with quiet_transformers(), explain_load_errors(name):
        model, loading = AutoModelForSeq2SeqLM.from_pretrained(
            folder,
            dtype=torch.float32,
            weights_only=True,
            attn_implementation="eager",  # the fused kernels give no attention weights
            output_loading_info=True,
            **SAFE_LOADING,
        )
        if missing := loading["missing_keys"]:  # transformers would leave them random
            raise ValueError(f"its weights lack {min(missing)}")
    if model.config.model_type == "marian" and model.config.tie_word_embeddings:
        # Some published checkpoints hold a stale copy, which transformers would leave untied.
        model.lm_head.weight = model.get_decoder().embed_tokens.weight
    size = len(model.get_output_embeddings().weight)
    tokenizer = PretrainedTokenizer.of_size(pieces, frame, size, tagging)
    return PretrainedNetwork(model, frame.lead).eval(), tokenizer


def write_pretrained(network: Network, tokenizer: Tokenizer, folder: Path) -> list[str]:
    """Return the names of the files that we will read back."""
    assert isinstance(network, PretrainedNetwork) and isinstance(tokenizer, PretrainedTokenizer)
    with quiet_transformers(), TemporaryDirectory(prefix=STAGING, dir=folder) as staging:
        network.model.save_pretrained(staging)
        tokenizer.pieces.save_pretrained(staging)
        # A folder counts as a model once it has a configuration.
        files = sorted(Path(staging).iterdir(), key=lambda file: file.name == CONFIG)
        for file in files:
            with replacing(folder / file.name) as temporary:
                shutil.copyfile(file, temporary)  # moved, the weights would stay private
    return [file.name for file in files if file.name != "generation_config.json"]
