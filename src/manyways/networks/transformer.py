"""A pre-norm Transformer with rotary positions, SwiGLU and no biases in its projections.

Every part has a counterpart in CTranslate2 (see `manyways.engines.export`), and must keep one.
"""

from collections.abc import Iterable
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from manyways.models.manifest import ModelSettings
from manyways.models.protocol import Tokens
from manyways.networks.attention import CrossAttention, KeysValues, SelfAttention, rope_factors
from manyways.networks.latent import ChainState
from manyways.networks.layers import Dropout, select_rows
from manyways.networks.native import NativeNetwork


class TransformerState(NamedTuple):
    source: list[KeysValues]  # for each layer, of N sentences
    mask: Tensor  # (N, 1, 1, S)
    past: list[KeysValues | None]  # for each layer
    position: int
    chain: ChainState | None
    keep_attention: bool
    attention: Tensor | None = None  # (B, T, S), of the latest `decode`
    rows_each: int = 1  # B / N: the neighbouring rows that share one sentence


class FeedForward(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.gate = nn.Linear(width, inner, bias=False)
        self.up = nn.Linear(width, inner, bias=False)
        self.down = nn.Linear(inner, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        return self.down(F.silu(self.gate(x)) * self.up(x))


class EncoderLayer(nn.Module):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.attention = SelfAttention(settings.width, settings.heads)
        self.feed_forward = FeedForward(settings.width, settings.feed_forward)
        self.dropout = Dropout(settings.dropout)

    def forward(self, x: Tensor, rope: Tensor, mask: Tensor) -> Tensor:
        x = x + self.dropout(self.attention(x, rope, mask)[0])
        return x + self.dropout(self.feed_forward(x))


class DecoderLayer(nn.Module):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.attention = SelfAttention(settings.width, settings.heads)
        self.cross_attention = CrossAttention(settings.width, settings.heads)
        self.feed_forward = FeedForward(settings.width, settings.feed_forward)
        self.dropout = Dropout(settings.dropout)

    def forward(
        self, x: Tensor, rope: Tensor, state: TransformerState, depth: int, keep_weights: bool
    ) -> tuple[Tensor, KeysValues, Tensor | None]:
        length, start = x.size(1), state.position
        causal = None  # one new position may see all the others
        if length > 1:
            causal = x.new_ones(length, start + length, dtype=torch.bool).tril(start)
        attended, past = self.attention(x, rope, causal, state.past[depth])
        x = x + self.dropout(attended)
        weights = None
        if keep_weights:
            weights = self.cross_attention.weights(x, state.source[depth], state.mask)
        x = x + self.dropout(self.cross_attention(x, state.source[depth], state.mask))
        return x + self.dropout(self.feed_forward(x)), past, weights


class Transformer(NativeNetwork):
    def __init__(self, settings: ModelSettings) -> None:
        width = settings.width
        super().__init__(settings, summary_size=width, output_size=width)
        self.encoder = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(settings) for _ in range(settings.decoder_layers))
        self.encoder_norm = nn.LayerNorm(width)
        self.decoder_norm = nn.LayerNorm(width)
        self.alignment_layer = settings.decoder_layers - 1  # in so few layers, the last aligns best
        if self.chain:
            self.merge = nn.Sequential(
                nn.Linear(width + self.latent_size, width), nn.SiLU(), nn.Linear(width, width)
            )

    def encode(
        self,
        source: Tokens,
        *,
        noise: Tensor | None = None,
        reference: Tokens | None = None,
        attention: bool = False,
    ) -> TransformerState:
        mask = source.mask[:, None, None, :]
        x = self.dropout(self.embed(source.ids))
        rope = self._rope(x, start=0)
        for layer in self.encoder:
            x = layer(x, rope, mask)
        memory = self.encoder_norm(x)
        chain = None
        if self.chain:
            mean = (memory * source.mask.unsqueeze(-1)).sum(1) / source.mask.sum(1, keepdim=True)
            chain = self.start_chain(mean, noise, reference)
        layers = cast(Iterable[DecoderLayer], self.decoder)
        projected = [layer.cross_attention.project(memory) for layer in layers]
        return TransformerState(projected, mask, [None] * len(projected), 0, chain, attention)

    def decode(
        self, embeddings: Tensor, state: TransformerState
    ) -> tuple[Tensor, TransformerState]:
        x = self.dropout(embeddings)
        rope = self._rope(x, start=state.position)
        pasts: list[KeysValues | None] = []
        for depth, layer in enumerate(self.decoder):
            keep_weights = state.keep_attention and depth == self.alignment_layer
            x, past, weights = layer(x, rope, state, depth, keep_weights)
            pasts.append(past)
            if keep_weights:
                state = state._replace(attention=weights)
        hidden, chain = self._add_latents(self.decoder_norm(x), state.chain)
        return hidden, state._replace(past=pasts, position=state.position + x.size(1), chain=chain)

    def reorder(self, state: TransformerState, rows: Tensor) -> TransformerState:
        rows = rows.reshape(len(rows), -1)
        source, mask = select_rows([state.source, state.mask], rows[:, 0] // state.rows_each)
        past, chain = select_rows([state.past, state.chain], rows.flatten())
        return TransformerState(
            source, mask, past, state.position, chain, state.keep_attention, None, rows.size(1)
        )

    def _add_latents(
        self, hidden: Tensor, chain: ChainState | None
    ) -> tuple[Tensor, ChainState | None]:
        """Run the chain over the finished causal states, which keeps the layers parallel."""
        if self.chain is None or chain is None:
            return hidden, None
        latents = []
        for feature in hidden.unbind(1):
            z, chain = self.chain.advance(feature, chain)
            latents.append(z)
        return hidden + self.merge(torch.cat([hidden, torch.stack(latents, 1)], dim=-1)), chain

    def _rope(self, x: Tensor, start: int) -> Tensor:
        head_size = self.settings.width // self.settings.heads
        return rope_factors(start, start + x.size(1), head_size, x.device)
