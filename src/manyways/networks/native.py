"""The part of the model protocol that our two architectures share."""

import torch.nn.functional as F
from torch import Tensor, nn

from manyways.models.manifest import ModelSettings
from manyways.models.protocol import LatentTerms, State, Tokens
from manyways.networks.base import Network
from manyways.networks.latent import ChainState, LatentChain
from manyways.networks.layers import Dropout, in_autocast_precision, select_rows


class NativeNetwork(Network):
    """Embeddings, the output layer and the latent chain, round an encoder and a decoder.

    A subclass's state is a named tuple of batch-first tensors with `chain` and `attention` fields.
    """

    def __init__(self, settings: ModelSettings, summary_size: int, output_size: int) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = nn.Embedding(settings.vocabulary, settings.width)
        nn.init.normal_(self.embedding.weight, std=settings.width**-0.5)
        self.output = None
        if not settings.tie_embeddings:
            self.output = nn.Linear(output_size, settings.vocabulary)
        self.dropout = Dropout(settings.dropout)
        self.chain = None
        if settings.latent != "none":
            self.chain = LatentChain(settings, summary_size, output_size)

    @property
    def factor_sizes(self) -> list[int]:
        return self.settings.factor_sizes if self.chain else []

    def embed(self, tokens: Tensor) -> Tensor:
        soft = tokens.is_floating_point()
        vectors = tokens @ self.embedding.weight if soft else self.embedding(tokens)
        # Otherwise the residual stream stays in fp32 and is cast at every layer.
        return in_autocast_precision(vectors) * self.settings.width**0.5

    def logits(self, hidden: Tensor) -> Tensor:
        return self.output(hidden) if self.output else F.linear(hidden, self.embedding.weight)

    def reorder(self, state: State, rows: Tensor) -> State:
        return select_rows(state, rows.flatten())

    def latent_terms(self, state: State, mask: Tensor) -> LatentTerms | None:
        if self.chain is None or not state.chain.draws:
            return None
        return self.chain.terms(state.chain, mask)

    def start_chain(
        self, summary: Tensor, noise: Tensor | None, reference: Tokens | None
    ) -> ChainState | None:
        if self.chain is None:
            return None
        if reference is None:
            return self.chain.from_prior(summary, noise)
        return self.chain.from_posterior(summary, noise, self.embed(reference.ids), reference.mask)
