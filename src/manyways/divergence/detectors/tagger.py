"""A detector that learns to tag each word as parallel or divergent (Pham et al. 2018)."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, softplus

from manyways.corpus.aligner import Floats
from manyways.corpus.bitext import PADDING, Vocabulary
from manyways.divergence import synthetic
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.neural import (
    hardware_for,
    learn_vectors,
    network_state,
    run_bidirectional,
    stored_weights,
    train_network,
    word_ids,
)
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, to_json
from manyways.divergence.settings import DetectorSettings
from manyways.divergence.synthetic import GradedExample, Seed, diverge
from manyways.formats.units import Texts
from manyways.text.words import marked_spans, overlapping, word_spans

_DROPOUT = 0.1
_NO_MATCH = -1e4  # on padding; finite, so that gradients are

_WIDTH = 256
_BATCH, _POOL = 64, 4096  # examples; a pool is sorted by length
_RATE, _MAX_NORM = 2e-3, 5
_CHANGES = (
    None,
    synthetic.mismatch,
    synthetic.add_sentence,
    synthetic.replace_phrase,
    synthetic.delete_phrase,
)


class Tags(NamedTuple):
    matches: Tensor  # (B, M, N): S_ij = u_i . v_j
    similarity: Tensor  # (B,)

    @property
    def support(self) -> tuple[Tensor, Tensor]:
        """a_i = log sum_j exp(S_ij), and likewise a_j. A word is divergent below 0."""
        return self.matches.logsumexp(2), self.matches.logsumexp(1)


class Tagger:
    traits = Traits(marks_words=True)

    @staticmethod
    def fit(material: Material) -> State:
        settings, vocabulary = material.settings, material.vocabulary
        hardware, generator = hardware_for(settings), random.Random(settings.seed)
        vectors = torch.from_numpy(learn_vectors(material, settings.width or _WIDTH))
        seeds = _seeds(material)
        steps = settings.epochs * -(-len(seeds) // _BATCH)

        def losses() -> Iterator[Tensor]:
            for _, batch in zip(range(steps), _batches(seeds, generator), strict=False):
                grid = vocabulary.encode([one[:2] for one in batch]).grid(np.arange(len(batch)))
                tags = network(*word_ids(grid, len(vocabulary), hardware.device))
                labels = (side.to(hardware.device) for side in _labels(batch))
                yield torch.stack(list(map(tagging_loss, tags.support, labels))).sum() / len(batch)

        with hardware.seeded(settings.seed):
            network = TaggerNetwork(vectors).to(hardware.device)
            optimizer = torch.optim.Adam(network.parameters(), _RATE, fused=True)
            train_network(losses(), steps, optimizer, _MAX_NORM)
        return material.vocabulary_state() | network_state(network)

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._vocabulary = Vocabulary(to_json(state["vocabulary"]))
        self._device, weights = hardware_for(settings).device, stored_weights(state)
        self._network = TaggerNetwork(torch.zeros(2, *weights["source.embedding.weight"].shape))
        self._network.load_state_dict(weights)
        self._network.to(self._device).eval()

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        found = {}
        for rows, tags in self._tag(pairs):
            marks = [(side < 0).tolist() for side in tags.support]
            for row, score, *flags in zip(rows, tags.similarity.tolist(), *marks, strict=True):
                source, target = map(marked_spans, map(word_spans, pairs[row]), flags)
                found[row] = Assessment(score, source, target)
        return [found[row] for row in range(len(pairs))]

    def match_words(self, pair: Texts) -> Floats:
        ((_, tags),) = self._tag([pair])
        return tags.matches[0].cpu().numpy()

    @torch.no_grad()
    def _tag(self, pairs: Sequence[Texts]) -> Iterator[tuple[list[int], Tags]]:
        for grid in self._vocabulary.encode(pairs).grids():
            ids = word_ids(grid, len(self._vocabulary), self._device)
            yield grid.rows.tolist(), self._network(*ids)


class TaggerNetwork(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.source, self.target = _SentenceEncoder(vectors[0]), _SentenceEncoder(vectors[1])
        # The two languages' vectors share a space, so encoders that start alike agree at once.
        shared = {k: v for k, v in self.source.state_dict().items() if k != "embedding.weight"}
        self.target.load_state_dict(shared, strict=False)

    def forward(self, source: Tensor, target: Tensor) -> Tags:
        (u, source_final), (v, target_final) = self.source(source), self.target(target)
        real = (source != PADDING)[:, :, None] & (target != PADDING)[:, None, :]
        matches = (u @ v.mT).float().masked_fill(~real, _NO_MATCH)
        return Tags(matches, cosine_similarity(source_final.float(), target_final.float()))


class _SentenceEncoder(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        width = vectors.size(1)
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False)
        self.dropout = nn.Dropout(_DROPOUT)
        self.onward, self.backward = (nn.LSTM(width, width, batch_first=True) for _ in range(2))

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return each word's state, and the final states of both directions."""
        f, g = run_bidirectional(self.onward, self.backward, self.dropout(self.embedding(ids)), ids)
        last = (ids != PADDING).sum(1) - 1
        final = torch.cat([f.take_along_dim(last[:, None, None], 1)[:, 0], g[:, 0]], dim=1)
        return torch.cat([f, g], dim=2), final


def tagging_loss(support: Tensor, labels: Tensor) -> Tensor:
    """Sum softplus(l a), where l is -1 for parallel words, +1 for divergent and 0 on padding."""
    return (softplus(labels * support) * labels.abs()).sum()


def _seeds(material: Material) -> list[Seed]:
    """All but the tuning pairs, with their links."""
    rows, seeds = np.concatenate(material.rows[1:]), []
    for grid in material.bitext.take(rows).grids():
        for row, links in zip(rows[grid.rows], material.aligner.align(grid)[0].grown, strict=True):
            source, target = map(word_spans, pair := material.sample[row])
            spans = [(source[i], target[j]) for i, j in np.argwhere(links).tolist()]
            seeds.append(Seed(pair[0], pair[1], spans))
    return sorted(seeds, key=lambda seed: len(seed.source))


def _batches(seeds: list[Seed], generator: random.Random) -> Iterator[list[GradedExample]]:
    """Make examples without end, from seeds in order of length."""

    def example(at: int) -> GradedExample:
        seed, change = seeds[at], generator.choice(_CHANGES)
        # A neighbour is about as long, so that length does not give the answer away.
        donor = seeds[at - generator.randint(1, min(50, len(seeds) - 1))]
        return diverge(seed, donor, change, generator) if change else GradedExample(*seed[:2])

    while True:
        order = generator.sample(range(len(seeds)), len(seeds))
        for start in range(0, len(order), _POOL):
            pool = sorted(map(example, order[start : start + _POOL]), key=_longer_side)
            batches = [pool[at : at + _BATCH] for at in range(0, len(pool), _BATCH)]
            yield from generator.sample(batches, len(batches))


def _longer_side(example: GradedExample) -> int:
    return max(len(example.source), len(example.target))


def _labels(batch: list[GradedExample]) -> Iterator[Tensor]:
    for side in (batch, [example.swapped() for example in batch]):
        flags = [overlapping(word_spans(one.source), one.source_spans) for one in side]
        signs = [2 * torch.from_numpy(divergent).float() - 1 for divergent in flags]
        yield torch.nn.utils.rnn.pad_sequence(signs, batch_first=True)
