"""Matrix products in 8-bit integers, the fastest that a processor has."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor, nn

_TINY = 1e-6
# Added to a float, this leaves the nearest integer in its low bits.
_ROUNDING = 1.5 * 2**23


@torch.no_grad()
def to_int8(network: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace the linear layers that `run_sample` uses, if this torch has integer kernels."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512") or not _largest_input():
        return
    seen: dict[nn.Module, Tensor] = {}
    linears = {name: one for name, one in network.named_modules() if type(one) is nn.Linear}
    for linear in linears.values():
        linear.register_forward_pre_hook(lambda module, inputs: seen.update({module: inputs[0]}))
    run_sample()
    for name, linear in linears.items():
        if linear in seen:
            network.set_submodule(name, Int8Linear(linear, seen[linear]))


class Int8Linear(nn.Module):
    """A linear layer whose output for a token does not depend on the other tokens.

    torch's own dynamic quantisation has one scale for a whole batch, so an encoder's few huge
    activations round all the others to zero. Here each token has its own scale, and the channels
    that are outliers in some sample `inputs` are smoothed into the weights (Xiao et al. 2023).
    """

    def __init__(self, linear: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        rms = (inputs / _peaks(inputs)).flatten(0, -2).square().mean(0).sqrt()
        self.smoothing = (rms / rms.median().clamp(min=_TINY)).clamp(min=1).rsqrt()
        weight = linear.weight / self.smoothing
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        self.scales = _peaks(weight)[:, 0] / 127
        self.packed = _pack(weight.div_(self.scales[:, None]).round_())
        # Zero goes where a usual token has it, since GELU's outputs are hardly ever negative.
        low, high = (inputs * self.smoothing).aminmax(dim=-1)
        negative_share = (-low / (high - low + _TINY)).median().clamp(1 / 16, 15 / 16)
        self.zero = round(float(negative_share) * _largest_input())

    def forward(self, inputs: Tensor) -> Tensor:
        smoothed = inputs * self.smoothing
        above = smoothed.amax(-1, True) / (_largest_input() - self.zero)
        step = torch.maximum(above, smoothed.amin(-1, True) / -self.zero).clamp_(min=_TINY)
        rounded = smoothed.mul_(step.reciprocal()).add_(_ROUNDING + self.zero)
        integers = rounded.view(torch.int32).char().view(torch.uint8)  # `byte` is ten times slower
        products = _multiply(integers, self.zero, self.packed, self.scales)
        return torch.addcmul(self.bias, products, step, out=products)


@functools.cache
def _largest_input() -> int:
    """Return the largest input whose products are summed rightly, or 0 if there is none.

    Without VNNI, two products are summed in 16 bits, which leaves 7 bits for the inputs.
    """
    for largest in (255, 127):
        inputs = torch.full((64, 64), largest, dtype=torch.uint8)
        try:
            sums = _multiply(inputs, 0, _pack(torch.full((64, 64), 127)), torch.ones(64))
        except (AttributeError, RuntimeError):  # torch does not promise to keep these operators
            break
        if (sums == 64 * largest * 127).all():
            return largest
    return 0


def _pack(weight: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(weight.to(torch.int8), None)


def _multiply(integers: Tensor, zero: int, packed: Tensor, scales: Tensor) -> Tensor:
    """The inputs must be unsigned: for signed ones, oneDNN may fall back on a plain loop."""
    zeros = torch.zeros(len(scales), dtype=torch.long)
    return torch.ops.onednn.qlinear_pointwise(
        integers, 1.0, zero, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(-1, True), -rows.amin(-1, True)).clamp_(min=_TINY)
