"""First weights that already hold a rough dictionary, which a short run would be slow to learn.

A subword's embedding starts from the subwords that stand across from it in the corpus's pairs. A
Transformer's cross-attention starts by passing on what it reads (Trockman and Kolter 2023). With
tied embeddings, the output layer so begins by favouring the translations of the source's words.
"""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor, nn

from manyways.networks.attention import CrossAttention
from manyways.networks.base import Ids
from manyways.networks.native import NativeNetwork
from manyways.networks.transformer import Transformer
from manyways.training.data.examples import Examples

_MIN_PAIRS = 200  # in fewer, the subwords of one pair can hardly be told apart
_MAX_PAIRS, _MAX_LINKS = 50_000, 2e7  # of the sample; a link is a source and a target token
_NOISE = 0.4  # the length of the random part of an embedding, which tells like subwords apart
_OUTPUT_GAIN = 0.5  # at 1, tied embeddings predict each input so surely that the loss starts high


@torch.no_grad()
def start_from_corpus(network: NativeNetwork, examples: Examples) -> None:
    if len(examples) < _MIN_PAIRS:
        return
    embeddings = network.embedding.weight
    vectors = subword_vectors(examples, *embeddings.shape)
    embeddings.copy_(F.normalize(vectors + _NOISE * embeddings, dim=1))
    if isinstance(network, Transformer):
        network.decoder_norm.weight.fill_(_OUTPUT_GAIN)
    for attention in network.modules():
        if isinstance(attention, CrossAttention):
            values = attention.key_value.weight.chunk(2)[1]
            attention.out.weight.copy_(nn.init.orthogonal_(values).T)


def subword_vectors(examples: Examples, vocabulary: int, width: int) -> Tensor:
    """Return unit vectors (V, width) from an SVD of the association between the two sides.

    The association is log(1 + n_ij N / (n_i n_j)), where n_ij counts the pairs with i in the source
    and j in the target. A subword that the sample lacks gets zeros.
    """
    sample = torch.randperm(len(examples))[:_MAX_PAIRS].numpy()
    links = examples.source_lengths[sample].astype(np.int64) * examples.target_lengths[sample]
    sample = sample[: 1 + np.searchsorted(links.cumsum(), _MAX_LINKS)]
    sources, targets = (_occurrences(side, vocabulary) for side in examples.sentences(sample))
    counts = sparse.coo_array(sources.T @ targets)
    totals = counts.sum(1), counts.sum(0)
    expected = totals[0][counts.row] * totals[1][counts.col] / counts.sum()
    counts.data = np.log1p(counts.data / expected)
    sides = _singular_vectors(counts.tocsr(), min(width, vocabulary))
    # A subword of both languages leans to the one that uses it more.
    as_source, as_target = (
        F.normalize(side, dim=1) * torch.from_numpy(total)[:, None]
        for side, total in zip(sides, totals, strict=True)
    )
    rotation = nn.init.orthogonal_(torch.empty(as_source.size(1), width))
    return F.normalize((as_source + as_target) @ rotation, dim=1)


def _singular_vectors(matrix: sparse.csr_array, rank: int) -> tuple[Tensor, Tensor]:
    """Return U and V by subspace iteration, without the direction that only tells of frequency."""

    def times(left: sparse.sparray, right: Tensor) -> Tensor:
        product = torch.from_numpy(left @ right.numpy())
        return product - product.mean(0)

    basis = torch.randn(matrix.shape[1], rank)
    for _ in range(3):
        basis = torch.linalg.qr(times(matrix.T, times(matrix, basis))).Q
    left, _, turn = torch.linalg.svd(times(matrix, basis), full_matrices=False)
    return left, basis @ turn.T


def _occurrences(sentences: list[Ids], vocabulary: int) -> sparse.csr_array:
    """(sentences, V): 1 where a sentence holds a subword, however often."""
    rows = np.repeat(np.arange(len(sentences)), [len(sentence) for sentence in sentences])
    entries = np.ones(len(rows), np.float32), (rows, np.concatenate(sentences))
    return sparse.csr_array(entries, shape=(len(sentences), vocabulary)).sign()
