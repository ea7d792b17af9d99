"""Heads: the networks that turn features into the distribution of one latent variable.

    u^k ~ N(mu_k([features; u^1..u^{k-1}]), sigma_k(the same))    for the factors k = 1..K
    z   = f([u^1..u^K])
    log density(z) = sum_k log N(u^k) - log |det dz/du|

The paper's head G has one factor and no flow f.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from manyways.models.flow import Flow
from manyways.models.gaussian import Gaussian
from manyways.models.layers import join


class Sample(NamedTuple):
    """A value of z, with all that its density under one distribution depends on."""

    z: Tensor
    factors: list[Tensor]  # u^k
    gaussians: list[Gaussian]  # of each factor, given the earlier ones
    log_det: Tensor | None  # None without a flow

    def log_density(self) -> Tensor:
        pairs = zip(self.gaussians, self.factors, strict=True)
        base = torch.stack([gaussian.log_density(factor) for gaussian, factor in pairs]).sum(0)
        return base if self.log_det is None else base - self.log_det


class Distribution(NamedTuple):
    head: "Head"
    features: Tensor
    centre: "Distribution | None" = None  # whose means ours are offsets from

    def draw(self, noise: Tensor | None) -> Sample:
        """Turn standard normal `noise` into z. Where it is zero or absent, take the means."""
        factors: list[Tensor] = []
        earlier: list[Tensor] = []  # the same, each cast just once
        gaussians = []
        sizes = self.head.sizes
        for part in [None] * len(sizes) if noise is None else noise.split_with_sizes(sizes, -1):
            if factors:
                earlier.append(factors[-1].to(self.features.dtype))
            gaussians.append(gaussian := self._next_factor(earlier))
            factors.append(gaussian.mean if part is None else gaussian.sample(part))
        u = torch.cat(factors, -1) if earlier else factors[0]
        z, log_det = self.head.flow(u, self.features) if self.head.flow else (u, None)
        return Sample(z, factors, gaussians, log_det)

    def recover(self, z: Tensor) -> Sample:
        """Return what `draw` would have returned, had it come to `z`."""
        u, log_det = self.head.flow.inverse(z, self.features) if self.head.flow else (z, None)
        factors = list(u.split_with_sizes(self.head.sizes, -1))
        gaussians = [self._next_factor(factors[:count]) for count in range(len(factors))]
        return Sample(z, factors, gaussians, log_det)

    def _next_factor(self, earlier: list[Tensor]) -> Gaussian:
        gaussian = self.head.gaussian(len(earlier), join(self.features, *earlier))
        if self.centre is None:
            return gaussian
        return gaussian._replace(mean=self.centre._next_factor(earlier).mean + gaussian.mean)


class Head(nn.Module, ABC):
    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.sizes = sizes  # of the factors
        self.flow: Flow | None = None

    @abstractmethod
    def gaussian(self, factor: int, inputs: Tensor) -> Gaussian: ...

    def forward(self, *features: Tensor, centre: Distribution | None = None) -> Distribution:
        return Distribution(self, join(*features), centre)


class GaussianHead(Head):
    """Two independent networks, each with one tanh layer of twice the latent size."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__([size])
        self.mean, self.deviation = (_network(inputs, 2 * size, size) for _ in range(2))

    def gaussian(self, factor: int, inputs: Tensor) -> Gaussian:
        return Gaussian.from_outputs(self.mean(inputs), self.deviation(inputs))


class FactoredHead(Head):
    """One network for each factor, with as many hidden units in all as `GaussianHead`.

    Factors run in turn at every word, so each one's mean and deviation share their two products.
    """

    def __init__(self, inputs: int, sizes: Sequence[int]) -> None:
        super().__init__(sizes)
        seen = accumulate(sizes[:-1], initial=inputs)
        self.factors = nn.ModuleList(
            _network(given, 4 * size, 2 * size) for given, size in zip(seen, sizes, strict=True)
        )

    def gaussian(self, factor: int, inputs: Tensor) -> Gaussian:
        return Gaussian.from_outputs(*self.factors[factor](inputs).float().chunk(2, -1))


def build_head(inputs: int, sizes: Sequence[int], flow_depth: int) -> Head:
    head = FactoredHead(inputs, sizes) if len(sizes) > 1 else GaussianHead(inputs, sizes[0])
    if flow_depth:
        head.flow = Flow(inputs, sum(sizes), flow_depth)
    return head


def _network(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))
