"""Bilingual word vectors, the detector `embedding`, and what the networks built on them share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding, logsigmoid

from manyways.batches import Indices
from manyways.corpus.aligner import Aligner, Floats
from manyways.corpus.bitext import PADDING, UNKNOWN, Bitext, Grid, Vocabulary, known
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, nested, section, to_json
from manyways.divergence.settings import DetectorSettings
from manyways.errors import JobError
from manyways.formats.units import Texts
from manyways.networks.hardware import Hardware, choose_hardware
from manyways.progress import tracked

DIMENSION = 200
_WINDOW = 5
_NEGATIVES, _SHARED_NEGATIVES = 5, 64  # a step's examples share one draw, which is a matrix product
_SUBSAMPLING = 1e-3  # words more frequent than this are often passed over
_BATCH, _DRAWS_PER_WORD, _MIN_STEPS = 4096, 4, 100
_RATE = 0.1


class Embedding:
    """The cosine of the mean word vectors of the two sides."""

    traits = Traits(batch=4096, max_words=2000)

    @staticmethod
    def fit(material: Material) -> State:
        vectors = learn_vectors(material, material.settings.width or DIMENSION)
        return material.vocabulary_state() | {"vectors": vectors}

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._vocabulary = Vocabulary(to_json(state["vocabulary"]))
        self._vectors = state["vectors"]

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        bitext, size = self._vocabulary.encode(pairs), len(self._vocabulary)
        source = bitext.source.counts(size) @ self._vectors[0]
        target = bitext.target.counts(size) @ self._vectors[1]
        lengths = np.linalg.norm(source, axis=1) * np.linalg.norm(target, axis=1)
        return list(map(Assessment, ((source * target).sum(1) / lengths.clip(1e-9)).tolist()))


def learn_vectors(material: Material, dimension: int) -> Floats:
    """Train a skip-gram in which a word predicts its own neighbours and its counterpart's.

    This is Luong, Pham and Manning (2015). The result is (2, V, dimension): source and target
    words have separate rows.
    """
    size = len(material.vocabulary)
    generator = np.random.default_rng(material.settings.seed)
    text = _flatten(material.bitext.take(material.rows[2]), material.aligner)
    frequency = np.bincount(text.words, minlength=2 * size) / len(text.words)
    kept = np.sqrt(_SUBSAMPLING / frequency.clip(_SUBSAMPLING))[text.words]
    noise = (frequency**0.75).cumsum()

    start = generator.uniform(-0.05, 0.05, (2, size, dimension)).astype(np.float32)
    inputs = torch.tensor(start.reshape(-1, dimension), requires_grad=True)
    outputs = torch.zeros_like(inputs, requires_grad=True)
    squares = torch.full((2, 2 * size), 1e-3)
    steps = max(_DRAWS_PER_WORD * len(text.words) // _BATCH, _MIN_STEPS)
    reach = kept.cumsum()
    for _ in tracked(range(steps), steps, "Learning word vectors"):
        places = np.searchsorted(reach, generator.uniform(0, reach[-1], _BATCH))
        centres, contexts = map(torch.from_numpy, _examples(text, places, kept, generator))
        drawn = np.searchsorted(noise, generator.uniform(0, noise[-1], _SHARED_NEGATIVES))
        centre = embedding(centres, inputs, sparse=True)
        right = (centre * embedding(contexts, outputs, sparse=True)).sum(1)
        wrong = centre @ embedding(torch.from_numpy(drawn), outputs, sparse=True).T
        gain = logsigmoid(right).sum() + _NEGATIVES * logsigmoid(-wrong).mean(1).sum()
        gradients = torch.autograd.grad(gain, (inputs, outputs))
        for table, gradient, seen in zip((inputs, outputs), gradients, squares, strict=True):
            _adagrad_step(table, gradient.coalesce(), seen)

    vectors = inputs.detach().numpy().reshape(start.shape)
    vectors[:, UNKNOWN], vectors[:, PADDING] = start[:, UNKNOWN], 0
    return vectors


class _FlatText(NamedTuple):
    """Both sides end to end. Target words follow source words in the numbering."""

    words: Indices
    sentences: Indices
    partners: Indices  # the place of a word's counterpart, or -1


@torch.no_grad()
def _adagrad_step(table: torch.Tensor, gradient: torch.Tensor, squares: torch.Tensor) -> None:
    """Adagrad with one rate for each word."""
    rows, values = gradient.indices()[0], gradient.values()
    squares[rows] += values.square().mean(1)
    table.index_add_(0, rows, values * squares[rows, None].rsqrt(), alpha=_RATE)


def _flatten(bitext: Bitext, aligner: Aligner) -> _FlatText:
    source, target = bitext.source, bitext.target
    words = [known(source.ids, aligner.size), known(target.ids, aligner.size) + aligner.size]
    lengths = np.concatenate([source.lengths, target.lengths])
    partners = np.full(lengths.sum(), -1)
    for grid in bitext.grids():
        at, i, j = aligner.align(grid)[0].intersection.nonzero()
        i += source.starts[grid.rows[at]]
        j += target.starts[grid.rows[at]] + len(source.ids)
        partners[i], partners[j] = j, i
    sentences = np.repeat(np.arange(len(lengths)), lengths)
    return _FlatText(np.concatenate(words, dtype=np.int64), sentences, partners)


def _examples(
    text: _FlatText, places: Indices, kept: NDArray[np.float64], generator: np.random.Generator
) -> tuple[Indices, Indices]:
    """Pair the word at each place, and its counterpart, with one neighbour of that place."""
    distance = generator.integers(1, generator.integers(1, _WINDOW + 1, len(places)) + 1)
    near = (places + distance * generator.choice([-1, 1], len(places))) % len(text.words)
    usable = text.sentences[near] == text.sentences[places]
    usable &= generator.random(len(places)) < kept[near]
    centres = np.concatenate([places[usable], text.partners[places[usable]]])
    return text.words[centres[centres >= 0]], text.words[np.tile(near[usable], 2)[centres >= 0]]


def hardware_for(settings: DetectorSettings) -> Hardware:
    precision = "auto" if settings.precision == "int8" else settings.precision
    return choose_hardware(settings.device, precision)


def word_ids(grid: Grid, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    source, target = (torch.from_numpy(known(ids, size)).to(device) for ids in grid[1:])
    return source, target


def run_bidirectional(
    forward: nn.LSTM, backward: nn.LSTM, vectors: Tensor, ids: Tensor
) -> list[Tensor]:
    """Read padded sentences from each end, without packing. Both results are (B, L, H)."""
    places = torch.arange(ids.size(1), device=ids.device)
    lengths = (ids != PADDING).sum(1, keepdim=True)
    mirror = torch.where(places < lengths, lengths - 1 - places, places)[:, :, None]
    mirrored, _ = backward(vectors.take_along_dim(mirror, 1))
    return [forward(vectors)[0], mirrored.take_along_dim(mirror, 1)]


def train_network(
    losses: Iterable[Tensor], steps: int, optimizer: torch.optim.Optimizer, max_norm: float
) -> None:
    """Take a step on each loss as it is made. The learning rate warms up, then decays to 0."""
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps), 1, 2 * (1 - step / steps))
    )
    for loss in tracked(losses, steps, "Training the detector"):
        loss.backward()
        nn.utils.clip_grad_norm_(weights, max_norm)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    if not all(weight.isfinite().all() for weight in weights):
        raise JobError("The detector's training diverged. Try --set detector.precision=fp32.")


def network_state(network: nn.Module) -> State:
    return nested("network", {name: t.cpu() for name, t in network.state_dict().items()})


def stored_weights(state: State) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in section(state, "network").items()}
