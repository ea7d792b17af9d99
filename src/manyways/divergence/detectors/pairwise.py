"""The detector of Vyas, Niu and Carpuat (2018), trained on synthetic mismatches.

Its network is VDPWI, the very deep pairwise word interaction model of He and Lin (2016).
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from manyways.batches import Indices
from manyways.corpus.bitext import PADDING, Bitext, Vocabulary
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.neural import (
    DIMENSION,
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
from manyways.formats.units import Texts

_CHANNELS = (13, 128, 164, 192, 192, 128)
_FOCUS_CHANNELS = (9, 10)  # the cosine and the distance of the joined states
_UNFOCUSED = 0.1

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

        optimizer = torch.optim.RMSprop(network.parameters(), _RATE)
        train_network(losses(), len(batches), optimizer, _MAX_NORM)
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


class PairwiseNetwork(nn.Module):
    """It has two classes, not six grades of similarity: training only ever shows the ends."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, hidden: int, grid: int) -> None:
        super().__init__()
        self.grid = grid
        self.register_buffer("vectors", vectors)  # (2, V, D), frozen
        self.lstm = nn.LSTM(vectors.size(2), hidden, batch_first=True)
        self.blocks, self.pools = nn.ModuleList(), (2, 2, 2, 2, grid // 16)
        for (inputs, outputs), pool in zip(itertools.pairwise(_CHANNELS), self.pools, strict=True):
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight, mode="fan_out")
            # ReLU commutes with pooling, and has less to do after it.
            self.blocks.append(nn.Sequential(convolution, nn.MaxPool2d(pool), nn.ReLU()))
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 2))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """(B, M), (B, N) -> (B,): the log-odds of equivalence."""
        with torch.autocast(source.device.type, enabled=False):  # distances need every digit
            cube = self.cube(source[:, : self.grid], target[:, : self.grid])
            cube = cube * focus(cube)[:, None]
        logits = self.head(self.convolve(cube)).float()
        return logits[:, 1] - logits[:, 0]

    def convolve(self, corner: Tensor) -> Tensor:
        """Run the blocks on cubes that fill only the top left corner of a grid of zeros.

        Short sentences leave most of the grid blank, and that part is the same for every pair.
        """
        blank = corner.new_zeros(1, corner.size(1), self.grid, self.grid)
        for block, pool in zip(self.blocks, self.pools, strict=True):
            batch, _, rows, columns = corner.shape
            # The whole pools that the corner reaches, and one cell more for the kernel's edge.
            height, width = ((side // pool + 1) * pool + 1 for side in (rows, columns))
            window = blank[:, :, :height, :width].expand(batch, -1, -1, -1)
            window = window.clone(memory_format=torch.channels_last)
            window[:, :, :rows, :columns] = corner
            corner, blank = block(window), block(blank)
        return corner

    def cube(self, source: Tensor, target: Tensor) -> Tensor:
        """(B, 13, M, N). The last channel is 1 on real cells, and all are 0 on padding."""
        views = []
        for table, ids in zip(self.vectors, (source, target), strict=True):
            f, g = run_bidirectional(self.lstm, self.lstm, table[ids], ids)
            views.append((f, g, f + g, torch.cat([f, g], dim=2)))
        channels = [measure for u, v in zip(*views, strict=True) for measure in _compare(u, v)]
        real = (source != PADDING)[:, :, None] & (target != PADDING)[:, None, :]
        return torch.stack([*channels, real.float()], dim=1) * real[:, None]


def _compare(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    dot = u @ v.mT
    uu, vv = u.square().sum(2)[:, :, None], v.square().sum(2)[:, None, :]
    # The root of 0 has no gradient, so epsilon goes inside it.
    distance = ((uu + vv - 2 * dot).clamp(min=0) + 1e-6).sqrt()
    return dot * (uu * vv + 1e-12).rsqrt(), -distance, dot


@torch.no_grad()
def focus(cube: Tensor) -> Tensor:
    """(B, M, N): 1 on the cells that either greedy matching picks."""
    real = cube[:, -1] > 0
    first, second = (greedy_matching(cube[:, channel], real) for channel in _FOCUS_CHANNELS)
    return torch.where(first | second, 1.0, _UNFOCUSED) * real


def greedy_matching(similarity: Tensor, free: Tensor) -> Tensor:
    """Pick the best free cell of each pair, close its row and column, and repeat."""
    _, rows, columns = free.shape
    cells = torch.arange(rows * columns, device=free.device).view(rows, columns)
    picked = torch.zeros_like(free)
    for _ in range(min(rows, columns)):
        best = similarity.masked_fill(~free, -torch.inf).flatten(1).argmax(1)
        new = (cells == best[:, None, None]) & free
        picked |= new
        free = free & ~new.any(1, keepdim=True) & ~new.any(2, keepdim=True)
    return picked


def _epoch(bitext: Bitext, generator: np.random.Generator) -> list[Indices]:
    """Batches of about one length, in random order."""
    lengths = np.maximum(bitext.source.lengths, bitext.target.lengths)
    order = np.argsort(lengths * generator.uniform(1, 1.2, len(lengths)))
    batches = np.array_split(order, -(-len(order) // _BATCH))
    return [batches[at] for at in generator.permutation(len(batches))]
