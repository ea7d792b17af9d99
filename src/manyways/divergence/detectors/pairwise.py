"""The detector of Vyas, Niu and Carpuat (2018): VDPWI, trained on synthetic mismatches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from manyways.alignment.bitext import Bitext, Vocabulary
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
from manyways.divergence.detectors.vdpwi import PairwiseNetwork
from manyways.divergence.detectors.vectors import DIMENSION, learn_vectors
from manyways.divergence.settings import DetectorSettings
from manyways.grouping import Indices

_HIDDEN = 250
_BATCH, _RATE, _MAX_NORM = 32, 3e-4, 50


class Pairwise:
    traits = Traits()

    @staticmethod
    def fit(material: Material) -> State:
        settings, examples, size = material.settings, material.training, len(material.vocabulary)
        hardware = hardware_for(settings)
        vectors = torch.from_numpy(learn_vectors(material, settings.width or DIMENSION))
        with hardware.seeded(settings.seed):
            network = PairwiseNetwork(vectors, settings.width or _HIDDEN, settings.grid)
        network.to(hardware.device)
        bitext = material.bitext.take(examples.sources, examples.targets)
        labels = torch.tensor(examples.equivalent, dtype=torch.float32, device=hardware.device)
        generator = np.random.default_rng(settings.seed)
        batches = [rows for _ in range(settings.epochs) for rows in _epoch(bitext, generator)]

        def losses() -> Iterator[Tensor]:
            for rows in batches:
                with hardware.autocast():
                    logits = network(*word_ids(bitext.grid(rows), size, hardware.device))
                yield binary_cross_entropy_with_logits(logits, labels[rows])

        descend(losses(), len(batches), torch.optim.RMSprop(network.parameters(), _RATE), _MAX_NORM)
        shape = np.array([network.lstm.hidden_size, network.grid])
        return material.vocabulary_state() | network_state(network) | {"shape": shape}

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._vocabulary = Vocabulary(to_json(state["vocabulary"]))
        self._hardware, weights = hardware_for(settings), stored_weights(state)
        self._network = PairwiseNetwork(weights["vectors"], *state["shape"].tolist())
        self._network.load_state_dict(weights)
        self._network.to(self._hardware.device).eval()
        self.traits = replace(self.traits, max_words=self._network.grid)

    @torch.no_grad()
    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        scores = np.empty(len(pairs))
        for grid in self._vocabulary.encode(pairs).grids(_BATCH):
            with self._hardware.autocast():
                ids = word_ids(grid, len(self._vocabulary), self._hardware.device)
                scores[grid.rows] = self._network(*ids).tolist()
        return list(map(Assessment, scores.tolist()))


def _epoch(bitext: Bitext, generator: np.random.Generator) -> list[Indices]:
    """Batches of about one length, in random order."""
    lengths = np.maximum(bitext.source.lengths, bitext.target.lengths)
    order = np.argsort(lengths * generator.uniform(1, 1.2, len(lengths)))
    batches = np.array_split(order, -(-len(order) // _BATCH))
    return [batches[at] for at in generator.permutation(len(batches))]
