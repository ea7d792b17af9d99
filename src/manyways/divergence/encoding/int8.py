"""Matrix products in 8-bit integers: the only thing faster than fp32 on a processor without bf16.

torch's own dynamic quantisation has one scale for a whole batch. An encoder has a few huge
activations, which then round all the others to nothing.
"""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor, nn

_TINY = 1e-6


class Int8Linear(nn.Module):
    """Each token has its own scale, and loud inputs are turned down (Xiao et al. 2023)."""

    def __init__(self, linear: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        loudness = (inputs / _peaks(inputs)).flatten(0, -2).square().mean(0).sqrt()
        self.damping = (loudness / loudness.median().clamp(min=_TINY)).clamp(min=1).rsqrt()
        weight = linear.weight / self.damping
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        scales, zeros = _peaks(weight)[:, 0] / 127, torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # the successor needs a C++ compiler
            integers = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
            self.packed = torch.ops.quantized.linear_prepack(integers, None)

    def forward(self, inputs: Tensor) -> Tensor:
        damped = inputs * self.damping
        peaks = _peaks(damped)
        # With 7 bits for inputs, AVX2's sums of two products cannot overflow.
        products = torch.ops.quantized.linear_dynamic(damped.div_(peaks), self.packed, True)
        return torch.addcmul(self.bias, products, peaks, out=products)


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(-1, True), -rows.amin(-1, True)).clamp_(min=_TINY)


@torch.no_grad()
def to_int8(network: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace the linear layers that `run_sample` uses, if this torch has integer kernels."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return
    seen: dict[nn.Module, Tensor] = {}
    linears = {name: one for name, one in network.named_modules() if type(one) is nn.Linear}
    for linear in linears.values():
        linear.register_forward_pre_hook(lambda module, inputs: seen.update({module: inputs[0]}))
    run_sample()
    for name, linear in linears.items():
        if linear in seen:
            network.set_submodule(name, Int8Linear(linear, seen[linear]))
