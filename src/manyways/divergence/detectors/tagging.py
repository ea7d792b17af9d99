"""The word-level network of Pham, Crego, Senellart and Yvon (2018)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, softplus

from manyways.alignment.bitext import PADDING
from manyways.divergence.detectors.neural import both_ways

_DROPOUT = 0.1
_NO_MATCH = -1e4  # on padding; finite, so that gradients are


class Tags(NamedTuple):
    matches: Tensor  # (B, M, N): S_ij = u_i . v_j
    similarity: Tensor  # (B,)

    @property
    def support(self) -> tuple[Tensor, Tensor]:
        """a_i = log sum_j exp(S_ij), and likewise a_j. A word is divergent below 0."""
        return self.matches.logsumexp(2), self.matches.logsumexp(1)


class _Reader(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        width = vectors.size(1)
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False)
        self.dropout = nn.Dropout(_DROPOUT)
        self.onward, self.backward = (nn.LSTM(width, width, batch_first=True) for _ in range(2))

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return each word's state, and the final states of both directions."""
        f, g = both_ways(self.onward, self.backward, self.dropout(self.embedding(ids)), ids)
        last = (ids != PADDING).sum(1) - 1
        final = torch.cat([f.take_along_dim(last[:, None, None], 1)[:, 0], g[:, 0]], dim=1)
        return torch.cat([f, g], dim=2), final


class TaggerNetwork(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.source, self.target = _Reader(vectors[0]), _Reader(vectors[1])
        # The two languages' vectors share a space, so readers that start alike agree at once.
        shared = {k: v for k, v in self.source.state_dict().items() if k != "embedding.weight"}
        self.target.load_state_dict(shared, strict=False)

    def forward(self, source: Tensor, target: Tensor) -> Tags:
        (u, source_final), (v, target_final) = self.source(source), self.target(target)
        real = (source != PADDING)[:, :, None] & (target != PADDING)[:, None, :]
        matches = (u @ v.mT).float().masked_fill(~real, _NO_MATCH)
        return Tags(matches, cosine_similarity(source_final.float(), target_final.float()))


def tagging_loss(support: Tensor, labels: Tensor) -> Tensor:
    """Sum softplus(l a), where l is -1 for parallel words, +1 for divergent and 0 on padding."""
    return (softplus(labels * support) * labels.abs()).sum()
