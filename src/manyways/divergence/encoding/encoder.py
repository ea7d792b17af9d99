"""Sentence and subword vectors from one forward pass of a pretrained encoder."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from manyways.divergence.encoding.download import open_encoder
from manyways.divergence.encoding.int8 import to_int8
from manyways.grouping import group_by_length
from manyways.hardware import choose_hardware
from manyways.text.spans import Span

EncoderPrecision = Literal["auto", "bf16", "int8", "fp32"]

DEPTHS = (2 / 3, 5 / 6, 1)  # the layers that are read, as shares of the whole stack
_BATCH_TOKENS = {"cpu": 512, "cuda": 32_768}
_MAX_WINDOW = 512
_SAMPLE = (
    "The museum opens at 9 on Sundays, but you can't buy tickets online. Karten gibt es nur an "
    "der Kasse. Музей открыт по воскресеньям. 博物馆星期天开放。"
)


class Encoded(NamedTuple):
    sentence: Tensor  # (D,), of length 1
    tokens: Tensor  # (layers, T, D), each of length 1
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
        return [_joined(parts) for parts in pieces]

    def _windows(self, texts: Sequence[str]) -> list[_Window]:
        found = self._tokenizer(
            list(texts), return_offsets_mapping=True, return_special_tokens_mask=True, verbose=False
        )
        windows = []
        for text, ids in enumerate(found["input_ids"]):
            real = [
                at for at, special in enumerate(found["special_tokens_mask"][text]) if not special
            ]
            spans = found["offset_mapping"][text]
            if not real:  # the tokenizer dropped it all, so the first special token stands for it
                windows.append(_Window(text, ids, slice(1), [(0, len(texts[text]))]))
                continue
            opening, closing = ids[: real[0]], ids[real[-1] + 1 :]
            count = -(-len(real) // (self._window - len(opening + closing)))
            for part in np.array_split(real, count):
                windows.append(
                    _Window(
                        text,
                        opening + [ids[at] for at in part] + closing,
                        slice(len(opening), len(opening) + len(part)),
                        [spans[at] for at in part],
                    )
                )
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
        # (B, layers, T, D)
        tokens = normalize(torch.stack([states[at] for at in self._layers], 1).float(), dim=-1)
        return [  # slices, because a list of places would be copied to the device for each row
            Encoded(sentences[row], tokens[row, :, window.real], window.spans)
            for row, window in enumerate(windows)
        ]


def _joined(parts: list[Encoded]) -> Encoded:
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
