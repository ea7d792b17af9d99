"""Muon (Jordan et al. 2024): momentum, with each matrix's update made orthogonal.

`torch.optim.Muon` always works in bf16, which is ruinous on a processor that emulates it.
This one takes its precision as an argument, and orthogonalises matrices of one shape together.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of (N, rows, columns) towards 1; fastest with rows <= columns."""
    a, b, c = _QUINTIC
    x = matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp(min=1e-12)
    if x.dtype == torch.float32 and x.size(2) >= 2 * x.size(1):
        return _whitening(x @ x.mT) @ x
    for _ in range(_ITERATIONS):  # Newton-Schulz
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _whitening(gram: Tensor) -> Tensor:
    """The same iteration on G = X X' alone: cheaper for a wide X, but too delicate for bf16.

    A step is X <- Z X with Z = a + b G + c G^2, so G <- Z G Z. This returns the product of the Zs.
    """
    a, b, c = _QUINTIC

    def polynomial(gram: Tensor) -> Tensor:
        z = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        z.diagonal(dim1=1, dim2=2).add_(a)
        return z

    product = z = polynomial(gram)
    for _ in range(_ITERATIONS - 1):
        gram = z @ gram @ z
        z = polynomial(gram)
        product = z @ product
    return product


class Muon(torch.optim.Optimizer):
    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    by_shape[matrix.shape].append(matrix)
            for (rows, columns), matrices in by_shape.items():
                updates = torch.stack([self._nesterov(matrix) for matrix in matrices])
                updates = orthogonalise(updates.mT).mT if rows > columns else orthogonalise(updates)
                # This scale gives AdamW's update size (Liu et al. 2025), so one rate serves both.
                step = group["lr"] * 0.2 * max(rows, columns) ** 0.5
                for matrix, update in zip(matrices, updates, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=step)

    def _nesterov(self, matrix: Tensor) -> Tensor:
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            state["momentum"] = torch.zeros_like(matrix)
        state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM)
        return matrix.grad.lerp(state["momentum"], MOMENTUM).to(self.dtype)
