"""What every network shares, ours and pretrained: the forced pass, scoring and stored weights."""

import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from manyways.atomic import replace_bytes
from manyways.models.batch import Batch
from manyways.models.protocol import Forced, LatentTerms, Model, State, Tokens
from manyways.models.tokenizer import Tokenizer

Storage = Literal["fp32", "int8"]
Weights = dict[str, Tensor]

_SCALE = ":scale"
_CHECKSUM = "crc32"

Ids = Sequence[int] | NDArray[np.int32]


class Network(nn.Module, Model):
    """A subclass's state has an `attention` field, which `decode` fills if `encode` asked."""

    max_tokens = 2**15  # on each side; lower where positions are looked up in a table

    @property
    def latent_size(self) -> int:
        return sum(self.factor_sizes)

    @property
    def factor_sizes(self) -> list[int]:
        return []

    def step(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        hidden, state = self.decode(self.embed(previous.unsqueeze(1)), state)
        return self.logits(hidden.squeeze(1)).log_softmax(-1, dtype=torch.float32), state

    def force(
        self,
        source: Tokens,
        inputs: Tensor,
        reference: Tokens | None = None,
        *,
        attention: bool = False,
    ) -> Forced:
        state = self.encode(source, reference=reference, attention=attention)
        hidden, state = self.decode(self.embed(inputs), state)
        terms = self.latent_terms(state, reference.mask) if reference else None
        return Forced(hidden, state.attention, terms)

    def latent_terms(self, state: State, mask: Tensor) -> LatentTerms | None:
        return None

    def learnt(self) -> Weights:
        """The weights that training changes, which are all that a checkpoint holds."""
        return {name: one.detach() for name, one in self.named_parameters() if one.requires_grad}

    def load_learnt(self, weights: Weights) -> None:
        if weights.keys() != self.learnt().keys():
            raise ValueError("these are another network's weights")
        self.load_state_dict(weights, strict=False)


def sentence_log_probs(
    model: Model, batch: Batch, *, posterior: bool = False
) -> tuple[Tensor, LatentTerms | None]:
    """Return log p(y | x, z) for each row, with z at its prior means or drawn from q."""
    log_probs, latent = token_log_probs(model, batch, posterior=posterior)
    return log_probs.sum(1), latent


def token_log_probs(
    model: Model, batch: Batch, *, posterior: bool = False
) -> tuple[Tensor, LatentTerms | None]:
    """Return the terms (B, T) of that sum, which are 0 on padding."""
    forced = model.force(batch.source, batch.inputs, batch.target if posterior else None)
    log_probs = model.logits(batch.unpadded(forced.hidden)).log_softmax(-1, dtype=torch.float32)
    right = log_probs.gather(1, batch.unpadded(batch.target.ids)[:, None])[:, 0]
    padded = right.new_zeros(batch.inputs.numel()).index_copy(0, batch.real, right)
    return padded.view_as(batch.inputs), forced.latent


def padded_batch(sources: Sequence[Ids], targets: Sequence[Ids], tokenizer: Tokenizer) -> Batch:
    target = pad(targets, tokenizer)
    inputs = target.ids.roll(1, dims=1)
    inputs[:, 0] = tokenizer.start
    return Batch(pad(sources, tokenizer), inputs, target, target.mask.flatten().nonzero()[:, 0])


def pad(sentences: Sequence[Ids], tokenizer: Tokenizer) -> Tokens:
    lengths = np.array([len(sentence) for sentence in sentences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, tokenizer.padding, dtype=np.int64)
    ids[mask] = np.concatenate(sentences)
    return Tokens(torch.from_numpy(ids), torch.from_numpy(mask))


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """Write safetensors, so that nothing has to be unpickled."""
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
    """The checksum is kept inside the file, so that a checkpoint is still replaced in one step."""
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
