"""The optimiser: Muon for matrices, and AdamW for the rest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from manyways.training.settings import OptimizerSettings

MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5


class Optimizer:
    """Clips the gradients, skips those that are not finite, and steps both optimisers."""

    def __init__(self, model: nn.Module, settings: OptimizerSettings, dtype: torch.dtype) -> None:
        self.settings = settings
        self.parameters = {n: p for n, p in model.named_parameters() if p.requires_grad}
        # Muon is for maps between hidden states, and not for tables with a row for each word.
        words = {m.num_embeddings for m in model.modules() if isinstance(m, nn.Embedding)}
        tables = {
            id(module.weight)
            for module in model.modules()
            if isinstance(module, nn.Embedding)
            or (isinstance(module, nn.Linear) and module.out_features in words)
        }
        matrices: list[Tensor] = []
        rest: list[Tensor] = []
        for parameter in self.parameters.values():
            is_matrix = parameter.dim() == 2 and id(parameter) not in tables
            (matrices if is_matrix else rest).append(parameter)
        rate, decay = settings.learning_rate, settings.weight_decay
        betas = (0.9, 0.98 if settings.name == "muon" else 0.999)
        self.parts: list[torch.optim.Optimizer] = [
            # As a group, which may be empty: an adapter has nothing but matrices.
            torch.optim.AdamW([{"params": rest}], rate, betas, weight_decay=0, fused=True),
            Muon(matrices, rate, decay, dtype)
            if settings.name == "muon"
            else torch.optim.AdamW(matrices, rate, betas, weight_decay=decay, fused=True),
        ]

    def step(self, rate: float, *, wait: bool = True) -> Tensor:
        """Apply and clear the gradients, and return whether they were all finite.

        If they were not, nothing changes. Without `wait`, which would stall a GPU, the step is
        made anyway, with gradients of 0.
        """
        parameters = list(self.parameters.values())
        gradients = [p.grad for p in parameters if p.grad is not None]
        norm = nn.utils.get_total_norm(gradients)
        finite = norm.isfinite()
        if not wait:
            norm, spoilt = norm.where(finite, 0), ~finite
            for gradient in gradients:
                gradient.masked_fill_(spoilt, 0)
        if not wait or finite:
            if self.settings.clip == "norm":
                nn.utils.clip_grads_with_norm_(parameters, 1.0, norm)
            else:
                nn.utils.clip_grad_value_(parameters, 1.0)
            for part in self.parts:
                part.param_groups[0]["lr"] = rate
                part.step()
        for part in self.parts:
            part.zero_grad()
        return finite

    def state(self) -> dict[str, Tensor]:
        """Name each tensor by its parameter, so that a checkpoint needs no pickle."""
        return {
            f"{name}:{key}": value
            for name, parameter in self.parameters.items()
            for part in self.parts
            for key, value in part.state.get(parameter, {}).items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        owners = {id(p): part for part in self.parts for p in part.param_groups[0]["params"]}
        for full_name, value in state.items():
            name, key = full_name.split(":")
            parameter = self.parameters[name]
            owners[id(parameter)].state[parameter][key] = value.to(parameter.device, copy=True)


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made orthogonal (Jordan et al. 2024).

    `torch.optim.Muon` always works in bf16, which is very slow on a processor that emulates it.
    This one takes its precision as an argument, and orthogonalises matrices of one shape together.
    """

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
