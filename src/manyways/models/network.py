"""The part of the model protocol that every network shares, ours and pretrained ones."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from manyways.models.protocol import Forced, LatentTerms, State, Tokens
from manyways.models.weights import Weights


class Network(nn.Module, ABC):
    """A subclass's state has an `attention` field, which `decode` fills if `encode` asked."""

    max_tokens = 2**15  # on each side; lower where positions are looked up in a table

    @property
    def latent_size(self) -> int:
        return sum(self.factor_sizes)

    @property
    def factor_sizes(self) -> list[int]:
        return []

    @abstractmethod
    def encode(
        self,
        source: Tokens,
        *,
        noise: Tensor | None = None,
        reference: Tokens | None = None,
        attention: bool = False,
    ) -> State: ...

    @abstractmethod
    def embed(self, tokens: Tensor) -> Tensor: ...

    @abstractmethod
    def decode(self, embeddings: Tensor, state: State) -> tuple[Tensor, State]: ...

    @abstractmethod
    def logits(self, hidden: Tensor) -> Tensor: ...

    @abstractmethod
    def reorder(self, state: State, rows: Tensor) -> State: ...

    def step(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        hidden, state = self.decode(self.embed(previous.unsqueeze(1)), state)
        return self.logits(hidden.squeeze(1)).log_softmax(-1, dtype=torch.float32), state

    def force(
        self,
        source: Tokens,
        inputs: Tensor,
        reference: Tokens | None = None,
        *,
        attention: bool = False,
    ) -> Forced:
        state = self.encode(source, reference=reference, attention=attention)
        hidden, state = self.decode(self.embed(inputs), state)
        terms = self.latent_terms(state, reference.mask) if reference else None
        return Forced(hidden, state.attention, terms)

    def latent_terms(self, state: State, mask: Tensor) -> LatentTerms | None:
        return None

    def learnt(self) -> Weights:
        """The weights that training changes, which are all that a checkpoint holds."""
        return {name: one.detach() for name, one in self.named_parameters() if one.requires_grad}

    def load_learnt(self, weights: Weights) -> None:
        if weights.keys() != self.learnt().keys():
            raise ValueError("these are another network's weights")
        self.load_state_dict(weights, strict=False)
