"""The attentional LSTM of Schulz, Aziz and Cohn (2018).

s_i = LSTM([E y_{i-1}; t_{i-1}; z_i], s_{i-1})
c_i = sum_j softmax_j(v . tanh(W_a [s_i; h_j] + b_a)) h_j
t_i = tanh(W_t [s_i; c_i] + b_t)
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from manyways.models.manifest import ModelSettings
from manyways.models.protocol import Tokens
from manyways.networks.latent import ChainState
from manyways.networks.layers import BiLSTM
from manyways.networks.native import NativeNetwork


class LSTMState(NamedTuple):
    memory: Tensor  # (B, S, hidden): h_j
    keys: Tensor  # (B, S, attention): the part of W_a [s_i; h_j] + b_a that is the same for all i
    padding: Tensor  # (B, S): -inf on padding, else 0
    hidden: Tensor  # (B, hidden): s_i
    cell: Tensor  # (B, hidden)
    output: Tensor  # (B, H): t_i
    chain: ChainState | None
    keep_attention: bool
    attention: Tensor | None = None  # (B, T, S), of the latest `decode`


class AttentionalLSTM(NativeNetwork):
    def __init__(self, settings: ModelSettings) -> None:
        hidden = settings.hidden
        output = settings.width if settings.tie_embeddings else hidden
        super().__init__(settings, summary_size=hidden, output_size=output)
        self.encoder = BiLSTM(settings.width, hidden)
        self.first_hidden = nn.Linear(hidden, hidden)
        self.first_cell = nn.Linear(hidden, hidden)
        # The gates have two matrices, so that the words' share is one product for all positions.
        into_gates = self.latent_size if settings.latent_entry == "input" else 0
        self.word_gates = nn.Linear(settings.width, 4 * hidden)
        self.state_gates = nn.Linear(hidden + output + into_gates, 4 * hidden, bias=False)
        self.key = nn.Linear(hidden, settings.attention)
        self.query = nn.Linear(hidden, settings.attention, bias=False)
        self.energy = nn.Parameter(torch.randn(settings.attention) * settings.attention**-0.5)
        self.combine = nn.Linear(2 * hidden + self.latent_size - into_gates, output)

    def encode(
        self,
        source: Tokens,
        *,
        noise: Tensor | None = None,
        reference: Tokens | None = None,
        attention: bool = False,
    ) -> LSTMState:
        memory, summary = self.encoder(self.dropout(self.embed(source.ids)), source.mask)
        keys = self.key(memory)
        return LSTMState(
            memory=memory,
            keys=keys,
            padding=keys.new_zeros(source.mask.shape).masked_fill(~source.mask, -torch.inf),
            hidden=self.first_hidden(summary).tanh(),
            cell=self.first_cell(summary).tanh(),
            output=memory.new_zeros(len(memory), self.combine.out_features),
            chain=self.start_chain(summary, noise, reference),
            keep_attention=attention,
        )

    def decode(self, embeddings: Tensor, state: LSTMState) -> tuple[Tensor, LSTMState]:
        outputs, weights = [], []
        for word_gates in self.word_gates(self.dropout(embeddings)).unbind(1):
            state, attention = self._advance(word_gates, state)
            outputs.append(state.output)
            weights.append(attention)
        if state.keep_attention:
            state = state._replace(attention=torch.stack(weights, 1))
        return torch.stack(outputs, 1), state

    def _advance(self, word_gates: Tensor, state: LSTMState) -> tuple[LSTMState, Tensor]:
        into_gates: list[Tensor] = []
        into_output: list[Tensor] = []
        chain = state.chain
        if self.chain and chain:
            z, chain = self.chain.advance(state.output, chain)
            entry = into_gates if self.settings.latent_entry == "input" else into_output
            entry.append(z.to(word_gates.dtype))

        recurrent = torch.cat([self.dropout(state.hidden), state.output, *into_gates], dim=-1)
        write, forget, candidate, read = (word_gates + self.state_gates(recurrent)).chunk(4, -1)
        cell = forget.sigmoid() * state.cell + write.sigmoid() * candidate.tanh()
        hidden = read.sigmoid() * cell.tanh()

        energies = (state.keys + self.query(hidden).unsqueeze(1)).tanh() @ self.energy  # (B, S)
        attention = (energies + state.padding).softmax(-1)
        context = (attention.unsqueeze(-1) * state.memory).sum(1).to(hidden.dtype)
        output = self.dropout(self.combine(torch.cat([hidden, context, *into_output], -1)).tanh())
        return state._replace(hidden=hidden, cell=cell, output=output, chain=chain), attention
