"""What search, objectives and scoring may ask of a model.

Shapes: B rows, S source length, T target length, D embedding width, H output width,
V vocabulary size, Z latent size. Masks are true on real tokens, and padding is on the right.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

if TYPE_CHECKING:
    import torch
    from torch import Tensor

T = TypeVar("T")
State = Any  # opaque outside the model that made it


class Tokens(NamedTuple):
    """A padded batch of sentences."""

    ids: Tensor  # (B, length)
    mask: Tensor  # (B, length)

    def to(self, device: torch.device) -> Self:
        return type(self)(*(sent_to(device, tensor) for tensor in self))


def sent_to(device: torch.device, tensor: Tensor) -> Tensor:
    """Only from pinned memory does a copy to a GPU let the host go on to the next batch."""
    is_upload = device.type == "cuda" and tensor.is_cpu
    return tensor.pin_memory().to(device, non_blocking=True) if is_upload else tensor.to(device)


class LatentTerms(NamedTuple):
    """What a posterior sample costs, for each sentence, in nats."""

    kl: Tensor  # (B,): the sum over positions of KL(q || p); with a flow, `log_ratio` estimates it
    log_ratio: Tensor  # (B,): log q(z) - log p(z) of the sample that was drawn


class Forced(NamedTuple):
    """The result of a teacher-forced pass."""

    hidden: Tensor  # (B, T, H); give `logits` the real positions only
    attention: Tensor | None  # (B, T, S)
    latent: LatentTerms | None


class Hypothesis(NamedTuple):
    tokens: list[int]  # with any prefix, and the end token
    log_prob: float  # given the prefix

    @property
    def score(self) -> float:
        """The mean log-probability of a token."""
        return self.log_prob / len(self.tokens)


def run_to_end(steps: Iterator[dict[int, T]]) -> list[T]:
    """Return every row's result, in order. Each step gives the rows that it finished."""
    results = {row: result for finished in steps for row, result in finished.items()}
    return [results[row] for row in range(len(results))]


class Decodable(Protocol):
    """A model that search can advance one token at a time."""

    def encode(self, source: Tokens, *, noise: Tensor | None = None) -> State:
        """Return the state before the first target token.

        Latent variables take their prior means, unless `noise` (B, T + 1, Z) gives the standard
        normal draws with which to sample them.
        """

    def step(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        """Return next-token log-probabilities; `state` may be consumed."""
        # previous: (B,) -> log-probabilities: (B, V)

    def reorder(self, state: State, rows: Tensor) -> State:
        """Make new row i from old row `rows[i]`, caches and latents included."""
        # rows: (new B,); repeats widen a beam, omissions drop hypotheses. Or (N, K), to be read
        # flat, where each line has rows of one sentence: they may then share its encoding.


class Model(Decodable, Protocol):
    """The parts beneath `step`, all differentiable."""

    @property
    def max_tokens(self) -> int:
        """The most positions on either side."""

    @property
    def latent_size(self) -> int:
        """Z, or 0 for a model without latent variables."""

    @property
    def factor_sizes(self) -> list[int]:
        """The sizes of the consecutive blocks of z, and so of `noise`. They sum to Z."""

    def encode(
        self,
        source: Tokens,
        *,
        noise: Tensor | None = None,
        reference: Tokens | None = None,
        attention: bool = False,
    ) -> State:
        """With a `reference`, latent variables are drawn from the posterior."""

    def embed(self, tokens: Tensor) -> Tensor:
        """Map ids (B, T) or one-hot rows (B, T, V) to embeddings (B, T, D)."""

    def decode(self, embeddings: Tensor, state: State) -> tuple[Tensor, State]:
        """Advance by T positions: (B, T, D) -> (B, T, H)."""

    def logits(self, hidden: Tensor) -> Tensor:
        """(..., H) -> (..., V)"""

    def latent_terms(self, state: State, mask: Tensor) -> LatentTerms | None:
        """Return the cost of the draws from the posterior that led to `state`, if there were any.

        `mask` (B, T) has a column for each position decoded since `encode`.
        """

    def force(
        self,
        source: Tokens,
        inputs: Tensor,
        reference: Tokens | None = None,
        *,
        attention: bool = False,
    ) -> Forced:
        """Encode, then decode `inputs` (B, T): the reference shifted right."""
