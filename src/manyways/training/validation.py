"""Scoring on the development set, and choosing the weights to keep."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from manyways.evaluation.likelihood import Likelihood, measure_likelihood, scoring_batches
from manyways.networks.base import Weights
from manyways.networks.folder import TranslationModel
from manyways.networks.hardware import Hardware
from manyways.training.examples import Examples

COLLAPSED_KL = 0.02  # nats a token; below it, latent samples hardly differ


class BestWeights(NamedTuple):
    name: str
    weights: Weights
    likelihood: Likelihood


class Validator:
    def __init__(self, model: TranslationModel, dev: Examples, hardware: Hardware) -> None:
        self._network, self._hardware = model.network, hardware
        self._tags = model.tokenizer.target_tags
        self._batches = list(scoring_batches(*dev.sentences(np.arange(len(dev))), model.tokenizer))

    def score(self) -> Likelihood:
        network = self._network.eval()
        likelihood = measure_likelihood(network, self._batches, self._hardware, tags=self._tags)
        self._network.train()
        return likelihood

    def load_best(self, options: Iterable[tuple[str, Weights]]) -> BestWeights:
        """Leave the network with whichever of the named weights scores best."""
        best = min(itertools.starmap(self._try, options), key=lambda choice: choice.likelihood.loss)
        self._network.load_learnt(best.weights)
        return best

    def _try(self, name: str, weights: Weights) -> BestWeights:
        self._network.load_learnt(weights)
        return BestWeights(name, weights, self.score())


def average(snapshots: Iterable[Weights]) -> Weights:
    """Return the mean, holding one snapshot at a time."""
    mean: Weights = {}
    for count, weights in enumerate(snapshots, 1):
        mean = {
            name: mean.get(name, value).lerp(value, 1 / count) for name, value in weights.items()
        }
    return mean


def describe_likelihood(likelihood: Likelihood) -> str:
    if likelihood.elbo is None:
        return f"perplexity {likelihood.perplexity:.2f}"
    return f"ELBO {likelihood.elbo:.3f}, KL per token {likelihood.kl:.3f}"
