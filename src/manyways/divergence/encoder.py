"""Sentence and subword vectors from one forward pass of a pretrained encoder."""

import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from manyways.batches import group_by_length
from manyways.errors import InputError, first_line
from manyways.networks.hardware import choose_hardware
from manyways.text.words import Span

log = logging.getLogger(__name__)

EncoderPrecision = Literal["auto", "bf16", "int8", "fp32"]

DEPTHS = (1 / 3, 2 / 3, 5 / 6, 1)  # the layers that are read, as shares of the whole stack
_BATCH_TOKENS = {"cpu": 512, "cuda": 32_768}
_MAX_WINDOW = 512
_TINY = 1e-6
_SAMPLE = (
    "The museum opens at 9 on Sundays, but you can't buy tickets online. Karten gibt es nur an "
    "der Kasse. Музей открыт по воскресеньям. 博物馆星期天开放。"
)


class Encoded(NamedTuple):
    sentence: Tensor  # (D,), of length 1
    tokens: Tensor  # (1 + layers, T, D), each of length 1; the static embeddings come first
    spans: list[Span]  # T of them


class _Window(NamedTuple):
    text: int
    ids: list[int]
    real: slice  # the places that hold text, not special tokens
    spans: list[Span]


class Encoder:
    def __init__(self, name: str, device: str = "auto", precision: EncoderPrecision = "auto"):
        hardware = choose_hardware(device, "fp32" if precision == "int8" else precision)
        self.device = hardware.device
        first, *self._pooling = open_encoder(name, self.device)
        self._tokenizer, self._network = first.tokenizer, first.auto_model.eval()
        self._window = min(first.max_seq_length or _MAX_WINDOW, _MAX_WINDOW)
        self._autocast = hardware.autocast
        layers = self._network.config.num_hidden_layers
        self._layers = [max(round(depth * layers), 1) for depth in DEPTHS]
        if hardware.dtype == torch.bfloat16:
            _matrices_to_bf16(self._network)
        elif precision != "fp32" and self.device.type == "cpu":
            to_int8(self._network, lambda: self.encode([_SAMPLE]))

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """A text longer than the encoder's window is read in pieces, and none of it is lost."""
        windows = self._windows(texts)
        lengths = [len(window.ids) for window in windows]
        encoded: dict[int, Encoded] = {}
        for group in group_by_length(lengths, _BATCH_TOKENS[self.device.type]):
            batch = self._forward([windows[index] for index in group])
            encoded.update(zip(group.tolist(), batch, strict=True))
        pieces: list[list[Encoded]] = [[] for _ in texts]
        for index, window in enumerate(windows):
            pieces[window.text].append(encoded[index])
        return [_join_windows(parts) for parts in pieces]

    def _windows(self, texts: Sequence[str]) -> list[_Window]:
        found = self._tokenizer(
            list(texts), return_offsets_mapping=True, return_special_tokens_mask=True, verbose=False
        )
        windows = []
        for text, ids in enumerate(found["input_ids"]):
            is_special = found["special_tokens_mask"][text]
            real = [at for at, special in enumerate(is_special) if not special]
            spans = found["offset_mapping"][text]
            if not real:  # the tokenizer dropped it all, so the first special token stands for it
                windows.append(_Window(text, ids, slice(1), [(0, len(texts[text]))]))
                continue
            opening, closing = ids[: real[0]], ids[real[-1] + 1 :]
            count = -(-len(real) // (self._window - len(opening + closing)))
            for part in np.array_split(real, count):
                framed = opening + [ids[at] for at in part] + closing
                inner = slice(len(opening), len(opening) + len(part))
                windows.append(_Window(text, framed, inner, [spans[at] for at in part]))
        return windows

    def _forward(self, windows: list[_Window]) -> list[Encoded]:
        rows = {"input_ids": [window.ids for window in windows]}
        inputs = self._tokenizer.pad(rows, padding_side="right", return_tensors="pt", verbose=False)
        inputs = inputs.to(self.device, non_blocking=True)
        with self._autocast():
            states = self._network(**inputs, output_hidden_states=True).hidden_states
        features = {"token_embeddings": states[-1].float(), **inputs}
        for module in self._pooling:
            features = module(features)
        sentences = normalize(features["sentence_embedding"], dim=-1)
        layers = [states[at].float() for at in self._layers]
        static = self._network.get_input_embeddings()(inputs["input_ids"])
        # Some encoders' embeddings are narrower than their states.
        static = pad(static, (0, layers[0].size(-1) - static.size(-1)))
        tokens = normalize(torch.stack([static, *layers], 1), dim=-1)  # (B, 1 + layers, T, D)
        return [  # slices, because a list of places would be copied to the device for each row
            Encoded(sentences[row], tokens[row, :, window.real], window.spans)
            for row, window in enumerate(windows)
        ]


def open_encoder(name: str, device: torch.device) -> list[Any]:
    """Return the transformer, then the modules that make a sentence vector of its states."""
    from sentence_transformers import SentenceTransformer  # takes seconds
    from transformers.utils import logging as their_logging

    their_logging.set_verbosity_error()
    their_logging.disable_progress_bar()

    def attempt(local: bool) -> list[Any]:
        # No remote code is run, and nothing is unpickled.
        options = {"use_safetensors": True, "dtype": torch.float32}
        return list(
            SentenceTransformer(
                name, device=str(device), local_files_only=local, model_kwargs=options
            )
        )

    try:
        try:
            modules = attempt(local=True)
        except OSError:
            log.info(f"Downloading the encoder {name}. This happens once.")
            their_logging.enable_progress_bar()
            modules = attempt(local=False)
    except Exception as error:  # the hub, its HTTP client and each file format have their own
        raise InputError(
            f"Cannot open the encoder {name}: {first_line(error)}. Check the name and the network, "
            "give a folder with --encoder, or use --detector lexical, which needs no download."
        ) from error
    if not getattr(getattr(modules[0], "tokenizer", None), "is_fast", False) or len(modules) < 2:
        raise InputError(
            f"The encoder {name} gives no vector for each subword. Choose a BERT-like one."
        )
    return modules


def _join_windows(parts: list[Encoded]) -> Encoded:
    if len(parts) == 1:
        return parts[0]
    return Encoded(
        normalize(torch.stack([part.sentence for part in parts]).mean(0), dim=0),
        torch.cat([part.tokens for part in parts], dim=1),
        [span for part in parts for span in part.spans],
    )


def _matrices_to_bf16(network: nn.Module) -> None:
    """Autocast would convert them for each batch. The huge embedding table stays on disk."""
    for module in network.modules():
        if isinstance(module, nn.Linear):
            module.bfloat16()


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


class Int8Linear(nn.Module):
    """Matrix products in 8-bit integers, which alone beat fp32 on a processor without bf16.

    torch's own dynamic quantisation has one scale for a whole batch, so an encoder's few huge
    activations round all the others to zero. Here each token has its own scale, and outlier
    channels are smoothed into the weights (Xiao et al. 2023).
    """

    def __init__(self, linear: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        rms = (inputs / _peaks(inputs)).flatten(0, -2).square().mean(0).sqrt()
        self.smoothing = (rms / rms.median().clamp(min=_TINY)).clamp(min=1).rsqrt()
        weight = linear.weight / self.smoothing
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        scales, zeros = _peaks(weight)[:, 0] / 127, torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # the successor needs a C++ compiler
            integers = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
            self.packed = torch.ops.quantized.linear_prepack(integers, None)

    def forward(self, inputs: Tensor) -> Tensor:
        smoothed = inputs * self.smoothing
        peaks = _peaks(smoothed)
        # With 7 bits for inputs, AVX2's sums of two products cannot overflow.
        products = torch.ops.quantized.linear_dynamic(smoothed.div_(peaks), self.packed, True)
        return torch.addcmul(self.bias, products, peaks, out=products)


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(-1, True), -rows.amin(-1, True)).clamp_(min=_TINY)
