"""Tensors on disk, as safetensors: nothing is unpickled."""

import json
import zlib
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
_CHECKSUM = "crc32"


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    replace_bytes(path, safetensors.torch.save(plain, {_CHECKSUM: _checksum(plain)}))


def read_tensors(path: Path) -> Weights:
    # Not mapped: Windows could not replace the file while a tensor from it lived.
    content = path.read_bytes()
    tensors = safetensors.torch.load(content)
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    stored = header.get("__metadata__", {}).get(_CHECKSUM)
    if stored and stored != _checksum(tensors):
        raise ValueError("the tensors do not match their checksum")
    return tensors


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    """It is kept inside the file, so that a checkpoint is still replaced in one step."""
    crc = 0
    for name in sorted(tensors):
        flat = tensors[name].as_strided([tensors[name].numel()], [1])  # even an empty one
        crc = zlib.crc32(flat.view(torch.uint8).numpy().data, crc)
    return f"{crc:08x}"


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
