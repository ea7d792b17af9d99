"""A BERT in sentence-transformers' layout, such as LaBSE, run on a processor without padding.

Importing transformers takes longer than checking a small catalogue, and its batches are padded.
So this reads the plain kind of BERT itself, and leaves every other encoder to that library.

Shapes use B for texts, N for all their tokens one after another, and D for the width.
"""

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import layer_norm, scaled_dot_product_attention

Weights = Mapping[str, Tensor]

_PLAIN = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
}
_MODULES = ("Transformer", "Pooling", "Dense", "Normalize")
_CLS, _MEAN = "pooling_mode_cls_token", "pooling_mode_mean_tokens"


class Bert(nn.Module):
    def __init__(self, folder: Path) -> None:
        """Fail for any model that sentence-transformers would run in another way."""
        super().__init__()
        config, options = _read(folder / "config.json"), _read(folder / "sentence_bert_config.json")
        modules = _read(folder / "modules.json")
        kinds = [one["type"].removeprefix("sentence_transformers.models.") for one in modules]
        paths = {kind: folder / one["path"] for kind, one in zip(kinds, modules, strict=True)}
        _require(all(config.get(key, value) == value for key, value in _PLAIN.items()))
        _require(not options["do_lower_case"] and paths["Transformer"] == folder)
        _require(kinds == [kind for kind in _MODULES if kind in kinds])
        pooling = _read(paths["Pooling"] / "config.json")
        (self._pooling,) = (key for key, on in pooling.items() if on and "pooling_mode" in key)
        _require(self._pooling in (_CLS, _MEAN))
        self.pool = nn.Sequential()
        if dense := paths.get("Dense"):
            _require(_read(dense / "config.json")["activation_function"].endswith(".Tanh"))
            self.pool.extend([_linear(load_file(dense / "model.safetensors"), "linear"), nn.Tanh()])

        # The file is mapped, so of the huge embedding table only the rows in use are ever read.
        weights, epsilon = load_file(folder / "model.safetensors"), config["layer_norm_eps"]
        self._words, self._positions, self._types = (
            weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        _require(self._words.dtype == torch.float32)
        self.norm = _Norm(weights, "embeddings.LayerNorm", epsilon)
        self.body = nn.ModuleList(
            _Layer(weights, f"encoder.layer.{at}", config["num_attention_heads"], epsilon)
            for at in range(config["num_hidden_layers"])
        )
        self.depth = len(self.body)
        self.window = min(options["max_seq_length"], len(self._positions))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def forward(self, rows: Sequence[list[int]], read: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Return (B, D) for the texts, and (1 + layers read, N, D) for their tokens.

        The static embeddings come first. Rows that are sorted by length go fastest.
        """
        lengths = [len(row) for row in rows]
        runs = [(len(list(run)), length) for length, run in itertools.groupby(lengths)]
        static = self._words[torch.tensor([token for row in rows for token in row])]
        positions = torch.cat([self._positions[:length] for length in lengths])
        state, kept = self.norm(static + self._types[0] + positions), {}
        for number, layer in enumerate(self.body, 1):
            state = layer(state, runs)
            if number in read:
                kept[number] = state
        pooled = [one[0] if self._pooling == _CLS else one.mean(0) for one in state.split(lengths)]
        with torch.autocast("cpu", enabled=False):
            sentences = self.pool(torch.stack(pooled))
        return sentences, torch.stack([static, *(kept[number] for number in read)])


class _Layer(nn.Module):
    def __init__(self, weights: Weights, name: str, heads: int, epsilon: float) -> None:
        super().__init__()
        parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        self.project, self._heads = _linear(weights, *parts), heads
        self.merge = _linear(weights, f"{name}.attention.output.dense")
        self.attention_norm = _Norm(weights, f"{name}.attention.output.LayerNorm", epsilon)
        self.widen = _linear(weights, f"{name}.intermediate.dense")
        self.narrow = _linear(weights, f"{name}.output.dense")
        self.output_norm = _Norm(weights, f"{name}.output.LayerNorm", epsilon)

    def forward(self, state: Tensor, runs: list[tuple[int, int]]) -> Tensor:
        """Each run is a number of texts and their common length, so attention needs no mask."""
        parts, attended = self.project(state).split([count * size for count, size in runs]), []
        for part, run in zip(parts, runs, strict=True):
            query, key, value = part.view(*run, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            heard = scaled_dot_product_attention(query, key, value)  # (texts, heads, length, -1)
            attended.append(heard.transpose(1, 2).reshape(len(part), -1))
        state = self.attention_norm(state + self.merge(torch.cat(attended)))
        return self.output_norm(state + self.narrow(torch.ops.aten.gelu_(self.widen(state))))


class _Norm(nn.Module):
    def __init__(self, weights: Weights, name: str, epsilon: float) -> None:
        super().__init__()
        self._arguments = weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon

    def forward(self, state: Tensor) -> Tensor:
        return layer_norm(state, state.shape[-1:], *self._arguments)


def open_bert(name: str) -> Bert | None:
    """Open a folder, or a model that has been downloaded, if it is a plain BERT and whole."""
    try:
        return Bert(Path(name) if Path(name).is_dir() else _downloaded(name))
    except Exception:  # each format has its own, and sentence-transformers will name the fault
        return None


def _downloaded(name: str) -> Path:
    from huggingface_hub import try_to_load_from_cache  # slow to import

    found = try_to_load_from_cache(name, "modules.json", os.getenv("SENTENCE_TRANSFORMERS_HOME"))
    if not isinstance(found, str):
        raise FileNotFoundError(name)
    return Path(found).parent


def _linear(weights: Weights, *names: str) -> nn.Linear:
    """Several layers with one input become one, with their outputs side by side."""
    linear = nn.Linear(1, 1, device="meta")
    for kind in ("weight", "bias"):
        first, *others = (weights[f"{name}.{kind}"] for name in names)
        joined = torch.cat([first, *others]) if others else first
        setattr(linear, kind, nn.Parameter(joined, requires_grad=False))
    return linear


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _require(is_plain: bool) -> None:
    if not is_plain:
        raise ValueError("not a plain BERT")
