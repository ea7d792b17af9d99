"""The optimiser: Muon for matrices, and AdamW for the rest.

Neither is one of torch's classes, whose first use spends seconds on importing its compiler. Its
Muon also works only in bf16, which is very slow on a processor that emulates it.
"""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from manyways.networks.base import Weights
from manyways.training.settings import OptimizerSettings

_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 3


class Optimizer:
    """Clips the gradients, skips those that are not finite, and updates the weights."""

    def __init__(self, model: nn.Module, settings: OptimizerSettings, dtype: torch.dtype) -> None:
        self.settings, self.dtype = settings, dtype
        self.parameters = {n: p for n, p in model.named_parameters() if p.requires_grad}
        # Muon is for maps between hidden states, and not for tables with a row for each word.
        words = {m.num_embeddings for m in model.modules() if isinstance(m, nn.Embedding)}
        tables = {
            id(module.weight)
            for module in model.modules()
            if isinstance(module, nn.Embedding)
            or (isinstance(module, nn.Linear) and module.out_features in words)
        }
        self.matrices = {
            name for name, p in self.parameters.items() if p.dim() == 2 and id(p) not in tables
        }
        self._state: Weights = {}  # by "parameter:key", so that a checkpoint needs no pickle

    @torch.no_grad()
    def step(self, rate: float, *, wait: bool = True) -> Tensor:
        """Apply and clear the gradients, and return whether they were all finite.

        If they were not, nothing changes. Without `wait`, which would stall a GPU, the step is
        made anyway, with gradients of 0.
        """
        gradients = {name: p.grad for name, p in self.parameters.items() if p.grad is not None}
        norm = nn.utils.get_total_norm(gradients.values())
        finite = norm.isfinite()
        if not wait:
            norm, spoilt = norm.where(finite, 0), ~finite
            for gradient in gradients.values():
                gradient.masked_fill_(spoilt, 0)
        if not wait or finite:
            if self.settings.clip == "norm":
                nn.utils.clip_grads_with_norm_(self.parameters.values(), 1.0, norm)
            else:
                nn.utils.clip_grad_value_(self.parameters.values(), 1.0)
            of_matrices = {name: one for name, one in gradients.items() if name in self.matrices}
            of_rest = {name: one for name, one in gradients.items() if name not in self.matrices}
            update = self._muon if self.settings.name == "muon" else self._adamw
            update(of_matrices, rate, self.settings.weight_decay)
            self._adamw(of_rest, rate, decay=0)
        for parameter in self.parameters.values():
            parameter.grad = None
        return finite

    def state(self) -> Weights:
        return dict(self._state)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for key, value in state.items():
            self._state[key] = value.to(self.parameters[key.partition(":")[0]].device, copy=True)

    def _slot(self, name: str, key: str) -> Tensor:
        """Return one part of a parameter's state, which starts at zero."""
        if (slot := f"{name}:{key}") not in self._state:
            parameter = self.parameters[name]
            self._state[slot] = parameter.new_zeros(() if key == "step" else parameter.shape)
        return self._state[slot]

    def _adamw(self, gradients: Weights, rate: float, decay: float) -> None:
        means, squares, steps = (
            [self._slot(name, key) for name in gradients]
            for key in ("exp_avg", "exp_avg_sq", "step")
        )
        adamw(
            [self.parameters[name] for name in gradients],
            list(gradients.values()),
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.98 if self.settings.name == "muon" else 0.999,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )

    def _muon(self, gradients: Weights, rate: float, decay: float) -> None:
        """Nesterov momentum, with each matrix's update made orthogonal (Jordan et al. 2024)."""
        momentum = self.settings.momentum
        by_shape = defaultdict(list)  # matrices of one shape are orthogonalised together
        for name, gradient in gradients.items():
            gradient.lerp_(self._slot(name, "momentum").lerp_(gradient, 1 - momentum), momentum)
            by_shape[gradient.shape].append(name)
        for shape, names in by_shape.items():
            updates = orthogonalise(torch.stack([gradients[name].to(self.dtype) for name in names]))
            # This scale gives AdamW's update size (Liu et al. 2025), so one rate serves both.
            step = rate * 0.2 * max(shape) ** 0.5
            for name, update in zip(names, updates, strict=True):
                self.parameters[name].mul_(1 - rate * decay).sub_(update, alpha=step)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of (N, rows, columns) towards 1, by Newton-Schulz iteration.

    A step is X <- Z X, with Z = a + b G + c G^2 and G = X X'. So G <- Z G Z, and the steps need
    only G, which is as small as X's shorter side. In more than three, bf16's rounding blows up.
    """
    is_tall = matrices.size(1) > matrices.size(2)
    gram = matrices.mT @ matrices if is_tall else matrices @ matrices.mT
    # This scaling bounds the singular values by 1, far more tightly than the Frobenius norm does,
    # which saves steps (Boissin et al. 2025).
    scale = gram.abs().sum(2, keepdim=True).clamp(min=1e-30).rsqrt()  # (N, shorter side, 1)
    gram = gram * scale * scale.mT
    product = z = _quintic_factor(gram)
    for _ in range(_ITERATIONS - 1):
        gram = z @ gram @ z
        z = _quintic_factor(gram)
        product = z @ product
    product = product * scale.mT
    return matrices @ product.mT if is_tall else product @ matrices


def _quintic_factor(gram: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    z = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
    z.diagonal(dim1=1, dim2=2).add_(a)
    return z
