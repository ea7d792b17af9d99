"""A conditional normalising flow of affine couplings, as in Real NVP.

    b <- b * exp(s) + t,  where s and t are functions of a and the features

Each layer moves one half of the variable, b, and keeps the other, a; the halves take turns. The
Jacobian is triangular, so log |det J| is the sum of s, and the inverse costs what the map does.
"""

import torch
from torch import Tensor, nn

from manyways.models.layers import join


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


class Flow(nn.Module):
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
