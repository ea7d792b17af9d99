"""Muon for matrices beside AdamW for the rest, and the schedule of their rate."""

from collections.abc import Mapping
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from manyways.settings import Settings
from manyways.training.muon import Muon

_PLATEAU = 3  # validations without improvement that halve the rate


class OptimizerSettings(Settings):
    name: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(3e-3, gt=0, le=10)
    weight_decay: NonNegativeFloat = 0.1  # of matrices
    warmup: NonNegativeInt = 100  # updates
    schedule: Literal["cooldown", "plateau"] = "cooldown"
    cooldown: float = Field(0.5, gt=0, le=1)  # the last share of the budget, falling to 0
    clip: Literal["norm", "value"] = "norm"  # which of the gradient's is limited to 1

    def rate(self, update: int, fraction: float, halvings: int) -> float:
        warm = min((update + 1) / max(self.warmup, 1), 1)
        if self.schedule == "plateau":
            return self.learning_rate * warm / 2**halvings
        return self.learning_rate * warm * min(max(1 - fraction, 0) / self.cooldown, 1)

    def is_cooling(self, fraction: float) -> bool:
        """Tell whether the rate has come to depend on the budget."""
        return self.schedule == "cooldown" and fraction > 1 - self.cooldown

    def halves_after(self, stale_validations: int) -> bool:
        return stale_validations > 0 and stale_validations % _PLATEAU == 0


class Optimizer:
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

        If not, nothing changes; or, without a `wait` to find that out, the gradient counts as 0.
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
