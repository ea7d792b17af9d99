"""The diagonal Gaussian from which every latent distribution is built."""

from typing import NamedTuple, Self

import torch.nn.functional as F
from torch import Tensor

MIN_DEVIATION = 1e-5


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

    def log_density(self, z: Tensor) -> Tensor:
        """Leaves out the constant, which cancels in every ratio."""
        return -(self.deviation.log() + ((z - self.mean) / self.deviation).square() / 2).sum(-1)

    def kl_from(self, prior: "Gaussian") -> Tensor:
        """KL(self || prior)."""
        spread = self.deviation.square() + (self.mean - prior.mean).square()
        log_ratio = (prior.deviation / self.deviation).log()
        return (log_ratio + spread / (2 * prior.deviation.square()) - 0.5).sum(-1)
