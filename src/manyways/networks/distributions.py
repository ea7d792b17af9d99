"""The distribution of one latent variable, and the head that computes it from features.

    u^k ~ N(mu_k([features; u^1..u^{k-1}]), sigma_k(the same))    for the factors k = 1..K
    z   = f([u^1..u^K])
    log density(z) = sum_k log N(u^k) - log |det dz/du|

The head G of Schulz, Aziz and Cohn (2018) has one factor and no flow f.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from manyways.networks.layers import join

MIN_DEVIATION = 1e-5
_DEVIATION_AT_ZERO = math.log(2) + MIN_DEVIATION  # of a head whose output is 0


class Gaussian(NamedTuple):
    """A diagonal Gaussian over the last dimension."""

    mean: Tensor
    deviation: Tensor

    @classmethod
    def from_outputs(cls, mean: Tensor, unbounded_deviation: Tensor) -> Self:
        # A small KL is a difference of nearly equal numbers, so it needs fp32.
        return cls(mean.float(), F.softplus(unbounded_deviation.float()) + MIN_DEVIATION)

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + self.deviation * noise

    def moved_by(self, change: "Gaussian", weight: Tensor | None) -> "Gaussian":
        """Return N(mu + sigma m, sigma s), for a head's m and s. A `weight` of 0 changes nothing.

        These are the residual distributions of Vahdat and Kautz (2020), with the shift in
        deviations too, so that the KL from `self` depends on m and s alone.
        """
        shift, scale = change.mean, change.deviation / _DEVIATION_AT_ZERO
        if weight is not None:
            shift, scale = weight * shift, 1 + weight * (scale - 1)
        return Gaussian(self.sample(shift), self.deviation * scale)

    def log_density(self, z: Tensor) -> Tensor:
        """Leaves out the constant, which cancels in every ratio."""
        return -(self.deviation.log() + ((z - self.mean) / self.deviation).square() / 2).sum(-1)

    def kl_from(self, prior: "Gaussian") -> Tensor:
        """KL(self || prior)."""
        spread = self.deviation.square() + (self.mean - prior.mean).square()
        log_ratio = (prior.deviation / self.deviation).log()
        return (log_ratio + spread / (2 * prior.deviation.square()) - 0.5).sum(-1)


class Sample(NamedTuple):
    """A value of z, with all that its density under one distribution depends on."""

    z: Tensor
    factors: list[Tensor]  # u^k
    gaussians: list[Gaussian]  # of each factor, given the earlier ones
    log_det: Tensor | None  # None without a flow
    priors: list[Gaussian] | None = None  # of each factor, if it was drawn relative to those

    def log_density(self) -> Tensor:
        pairs = zip(self.gaussians, self.factors, strict=True)
        base = torch.stack([gaussian.log_density(factor) for gaussian, factor in pairs]).sum(0)
        return base if self.log_det is None else base - self.log_det


class Distribution(NamedTuple):
    head: "Head"
    features: Tensor
    centre: "Distribution | None" = None  # if given, our means are offsets from its means

    def draw(self, noise: Tensor | None) -> Sample:
        """Turn standard normal `noise` into z. Where it is zero or absent, take the means."""
        factors: list[Tensor] = []
        earlier: list[Tensor] = []  # the same, each cast just once
        gaussians = []
        sizes = self.head.sizes
        for part in [None] * len(sizes) if noise is None else noise.split_with_sizes(sizes, -1):
            if factors:
                earlier.append(factors[-1].to(self.features.dtype))
            gaussians.append(gaussian := self.next_factor(earlier))
            factors.append(gaussian.mean if part is None else gaussian.sample(part))
        u = torch.cat(factors, -1) if earlier else factors[0]
        z, log_det = self.head.flow(u, self.features) if self.head.flow else (u, None)
        return Sample(z, factors, gaussians, log_det)

    def recover(self, z: Tensor) -> Sample:
        """Invert `draw`: return the sample whose value is `z`."""
        u, log_det = self.head.flow.inverse(z, self.features) if self.head.flow else (z, None)
        factors = list(u.split_with_sizes(self.head.sizes, -1))
        gaussians = [self.next_factor(factors[:count]) for count in range(len(factors))]
        return Sample(z, factors, gaussians, log_det)

    def next_factor(self, earlier: list[Tensor]) -> Gaussian:
        gaussian = self.head.gaussian(len(earlier), join(self.features, *earlier))
        if self.centre is None:
            return gaussian
        return gaussian._replace(mean=self.centre.next_factor(earlier).mean + gaussian.mean)


class Relative(NamedTuple):
    """What `change` makes of `prior`. Rows whose `weight` (B, 1) is 0 keep the prior."""

    prior: Distribution
    change: Distribution
    weight: Tensor | None

    def draw(self, noise: Tensor | None) -> Sample:
        assert noise is not None
        factors: list[Tensor] = []
        priors, gaussians = [], []
        for part in noise.split_with_sizes(self.prior.head.sizes, -1):
            priors.append(prior := self.prior.next_factor(factors))
            change = self.change.next_factor([factor.detach() for factor in factors])
            gaussians.append(gaussian := prior.moved_by(change, self.weight))
            factors.append(gaussian.sample(part))
        z = torch.cat(factors, -1) if len(factors) > 1 else factors[0]
        return Sample(z, factors, gaussians, None, priors)


class Head(nn.Module, ABC):
    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.sizes = sizes  # of the factors
        self.flow: Flow | None = None

    @abstractmethod
    def gaussian(self, factor: int, inputs: Tensor) -> Gaussian: ...

    def start_at_zero(self) -> None:
        for network in self.modules():
            if isinstance(network, nn.Sequential):
                for parameter in network[-1].parameters():
                    nn.init.zeros_(parameter)

    def forward(self, *features: Tensor, centre: Distribution | None = None) -> Distribution:
        return Distribution(self, join(*features), centre)


class GaussianHead(Head):
    """Two independent networks, each with one tanh layer of twice the latent size."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__([size])
        self.mean, self.deviation = (_mlp(inputs, 2 * size, size) for _ in range(2))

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
            _mlp(given, 4 * size, 2 * size) for given, size in zip(seen, sizes, strict=True)
        )

    def gaussian(self, factor: int, inputs: Tensor) -> Gaussian:
        return Gaussian.from_outputs(*self.factors[factor](inputs).float().chunk(2, -1))


def build_head(inputs: int, sizes: Sequence[int], flow_depth: int) -> Head:
    head = FactoredHead(inputs, sizes) if len(sizes) > 1 else GaussianHead(inputs, sizes[0])
    if flow_depth:
        head.flow = Flow(inputs, sum(sizes), flow_depth)
    return head


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))


class Flow(nn.Module):
    """A conditional normalising flow of affine couplings, as in Real NVP.

        b <- b * exp(s) + t,  where s and t are functions of a and the features

    Each layer moves one half of the variable, b, and keeps the other, a; the halves alternate. The
    Jacobian is triangular, so log |det J| is the sum of s, and the inverse is as cheap as the map.
    """

    def __init__(self, inputs: int, size: int, depth: int) -> None:
        super().__init__()
        halves = (size - size // 2, size // 2)
        self.layers = nn.ModuleList(
            Coupling(inputs + halves[1 - index % 2], size, halves[index % 2])
            for index in range(depth)
        )

    def forward(self, u: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return z = f(u) (..., Z) and log |det dz/du| (...)."""
        halves, log_scales = list(u.chunk(2, -1)), []
        for index, layer in enumerate(self.layers):
            moved = index % 2
            log_scale, shift = layer(halves[1 - moved], features)
            halves[moved] = halves[moved] * log_scale.exp() + shift
            log_scales.append(log_scale)
        return torch.cat(halves, -1), torch.cat(log_scales, -1).sum(-1)

    def inverse(self, z: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the u that gives `z`, and the same log |det dz/du| as `forward`."""
        halves, log_scales = list(z.chunk(2, -1)), []
        for index, layer in reversed(list(enumerate(self.layers))):
            moved = index % 2
            log_scale, shift = layer(halves[1 - moved], features)
            halves[moved] = (halves[moved] - shift) / log_scale.exp()
            log_scales.append(log_scale)
        return torch.cat(halves, -1), torch.cat(log_scales, -1).sum(-1)


class Coupling(nn.Module):
    def __init__(self, inputs: int, hidden: int, moved: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, hidden)
        self.output = nn.Linear(hidden, 2 * moved)
        for parameter in self.output.parameters():
            nn.init.zeros_(parameter)  # the flow starts as the identity

    def forward(self, kept: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return s and t in fp32. With |s| < 1, a chain that feeds on its own z cannot blow up."""
        outputs = self.output(self.hidden(join(features, kept)).tanh())
        log_scale, shift = outputs.float().chunk(2, -1)
        return log_scale.tanh(), shift
