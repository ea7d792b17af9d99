"""Tensors on disk, as safetensors: nothing is unpickled."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import safetensors.torch
import torch
from torch import Tensor

from manyways.atomic import replace_bytes

Storage = Literal["fp32", "int8"]
Weights = dict[str, Tensor]

_SCALE = ":scale"


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    replace_bytes(path, safetensors.torch.save(plain))


def read_tensors(path: Path) -> Weights:
    # Not mapped: Windows could not replace the file while a tensor from it lived.
    return safetensors.torch.load(path.read_bytes())


def quantise(weights: Mapping[str, Tensor]) -> Weights:
    """Store each row of a matrix as int8 and one scale."""
    stored = dict(weights)
    for name, matrix in weights.items():
        if matrix.dim() == 2:
            scale = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored[name] = (matrix / scale).round().to(torch.int8)
            stored[name + _SCALE] = scale
    return stored


def dequantise(stored: Mapping[str, Tensor]) -> Weights:
    return {
        name: tensor * stored[name + _SCALE] if tensor.dtype == torch.int8 else tensor
        for name, tensor in stored.items()
        if not name.endswith(_SCALE)
    }
