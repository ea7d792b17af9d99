"""Sentence and subword vectors from one forward pass of a pretrained encoder."""

import logging
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from manyways.batches import group_by_length
from manyways.divergence.bert import Bert, open_bert
from manyways.divergence.int8 import to_int8
from manyways.errors import InputError, first_line
from manyways.networks.hardware import choose_hardware
from manyways.text.words import Span

log = logging.getLogger(__name__)

EncoderPrecision = Literal["auto", "bf16", "int8", "fp32"]

DEPTHS = (1 / 3, 2 / 3, 5 / 6, 1)  # the layers that are read, as shares of the whole stack
_BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}
_MAX_WINDOW = 512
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
        is_cpu = hardware.device.type == "cpu"
        if is_cpu and precision == "auto":  # where there is bf16, int8 is faster still
            hardware = choose_hardware(device, "fp32")
        self.device, self._autocast = hardware.device, hardware.autocast
        self._network = network = _open_network(name, self.device)
        network.tokenizer.no_truncation()
        network.tokenizer.no_padding()
        self._window = min(network.window or _MAX_WINDOW, _MAX_WINDOW)
        self._layers = [max(round(depth * network.depth), 1) for depth in DEPTHS]
        if hardware.dtype == torch.bfloat16:
            _matrices_to_bf16(network.body)
        elif is_cpu and precision != "fp32":
            to_int8(network.body, lambda: self.encode([_SAMPLE]))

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
        windows = []
        for text, found in enumerate(self._network.tokenizer.encode_batch(list(texts))):
            ids, spans = found.ids, found.offsets
            real = [at for at, special in enumerate(found.special_tokens_mask) if not special]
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
        rows = [window.ids for window in windows]
        with self._autocast():
            sentences, tokens = self._network(rows, self._layers)
        sentences = normalize(sentences, dim=-1)
        parts = normalize(tokens, dim=-1, out=tokens).split([len(row) for row in rows], 1)
        return [  # slices, because a list of places would be copied to the device for each row
            Encoded(sentence, part[:, window.real], window.spans)
            for sentence, part, window in zip(sentences, parts, windows, strict=True)
        ]


class _AnyEncoder(nn.Module):
    """Whatever sentence-transformers opens, on any device, with the interface of `Bert`."""

    def __init__(self, first: Any, *pooling: nn.Module) -> None:
        super().__init__()
        self.body, self._pooling = first.auto_model.eval(), pooling
        self.depth, self.window = self.body.config.num_hidden_layers, first.max_seq_length
        self.tokenizer, self._pad = first.tokenizer.backend_tokenizer, first.tokenizer.pad

    def forward(self, rows: Sequence[list[int]], read: Sequence[int]) -> tuple[Tensor, Tensor]:
        padded = self._pad(
            {"input_ids": rows}, padding_side="right", return_tensors="pt", verbose=False
        )
        inputs = padded.to(self.body.device, non_blocking=True)
        states = self.body(**inputs, output_hidden_states=True).hidden_states
        features = {"token_embeddings": states[-1].float(), **inputs}
        with torch.autocast(self.body.device.type, enabled=False):
            for module in self._pooling:
                features = module(features)
        layers = [states[at].float() for at in read]
        static = self.body.get_input_embeddings()(inputs["input_ids"])
        # Some encoders' embeddings are narrower than their states.
        static = pad(static, (0, layers[0].size(-1) - static.size(-1)))
        tokens = torch.stack([static, *layers], 1)  # (B, 1 + layers, T, D)
        real = [one[:, : len(row)] for one, row in zip(tokens, rows, strict=True)]
        return features["sentence_embedding"], torch.cat(real, 1)


def _open_network(name: str, device: torch.device) -> Bert | _AnyEncoder:
    if device.type != "cpu":  # a GPU prefers few large operations, even with padding
        return _AnyEncoder(*_open_modules(name, device))
    if bert := open_bert(name):
        return bert
    modules = _open_modules(name, device)
    return open_bert(name) or _AnyEncoder(*modules)  # it may have been downloaded just now


def _open_modules(name: str, device: torch.device) -> list[Any]:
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
