"""A detector that learns to tag each word as parallel or divergent (Pham et al. 2018)."""

import random
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from manyways.alignment.aligner import Floats
from manyways.alignment.bitext import Vocabulary
from manyways.corpus.pair import Texts
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.neural import (
    descend,
    hardware_for,
    network_state,
    stored_weights,
    word_ids,
)
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, to_json
from manyways.divergence.detectors.tagging import TaggerNetwork, Tags, tagging_loss
from manyways.divergence.detectors.vectors import learn_vectors
from manyways.divergence.settings import DetectorSettings
from manyways.divergence.synthetic import graded
from manyways.divergence.synthetic.graded import Example, Seed
from manyways.text.words import marked_spans, overlapping, word_spans

_WIDTH = 256
_BATCH, _POOL = 64, 4096  # examples; a pool is sorted by length
_RATE, _MAX_NORM = 2e-3, 5
_CHANGES = (None, graded.mismatch, graded.add_sentence, graded.replace_phrase, graded.delete_phrase)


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
            descend(
                losses(),
                steps,
                torch.optim.Adam(network.parameters(), _RATE, fused=True),
                _MAX_NORM,
            )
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


def _seeds(material: Material) -> list[Seed]:
    """All but the tuning pairs, with their links."""
    rows, seeds = np.concatenate(material.rows[1:]), []
    for grid in material.bitext.take(rows).grids():
        for row, links in zip(rows[grid.rows], material.aligner.align(grid)[0].grown, strict=True):
            source, target = map(word_spans, pair := material.sample[row])
            spans = [(source[i], target[j]) for i, j in np.argwhere(links).tolist()]
            seeds.append(Seed(pair[0], pair[1], spans))
    return sorted(seeds, key=lambda seed: len(seed.source))


def _batches(seeds: list[Seed], generator: random.Random) -> Iterator[list[Example]]:
    """Make examples without end, from seeds in order of length."""

    def example(at: int) -> Example:
        seed, change = seeds[at], generator.choice(_CHANGES)
        # A neighbour is about as long, so that length does not give the answer away.
        donor = seeds[at - generator.randint(1, min(50, len(seeds) - 1))]
        return graded.diverge(seed, donor, change, generator) if change else Example(*seed[:2])

    while True:
        order = generator.sample(range(len(seeds)), len(seeds))
        for start in range(0, len(order), _POOL):
            pool = sorted(map(example, order[start : start + _POOL]), key=_longer_side)
            batches = [pool[at : at + _BATCH] for at in range(0, len(pool), _BATCH)]
            yield from generator.sample(batches, len(batches))


def _longer_side(example: Example) -> int:
    return max(len(example.source), len(example.target))


def _labels(batch: list[Example]) -> Iterator[Tensor]:
    for side in (batch, [example.swapped() for example in batch]):
        flags = [overlapping(word_spans(one.source), one.source_spans) for one in side]
        signs = [2 * torch.from_numpy(divergent).float() - 1 for divergent in flags]
        yield torch.nn.utils.rnn.pad_sequence(signs, batch_first=True)
