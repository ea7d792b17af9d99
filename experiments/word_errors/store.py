"""An encoder's vectors on disk, so that each text is encoded once for all epochs and runs."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from manyways.batches import batches
from manyways.divergence.encoder import DEPTHS, Encoded, Encoder
from manyways.progress import tracked
from manyways.text.words import Span

_SHAPE = (1 + len(DEPTHS), 768)  # of one subword in LaBSE
_BATCH_TEXTS, _BATCH_CHARACTERS = 1024, 30_000


class VectorStore:
    """Each text has a row for its sentence vector, then one for each subword.

    All vectors have length 1, so 8 bits of each direction are kept, and no scale.
    """

    def __init__(self, folder: Path, open_encoder: Callable[[], Encoder]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._index_path, self._vector_path = folder / "index.jsonl", folder / "vectors.int8"
        self._open_encoder = open_encoder
        self._index: dict[str, tuple[int, list[Span]]] = {}
        self._rows = 0
        self._index_path.touch()
        with self._index_path.open(encoding="utf-8", newline="\n") as lines:
            for text, spans in map(json.loads, lines):
                self._note(text, list(map(tuple, spans)))

    def __contains__(self, text: str) -> bool:
        return text in self._index

    def spans(self, text: str) -> list[Span]:
        return self._index[text][1]

    def add(self, texts: Iterable[str]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self]
        shown = tracked(new, len(new), "Encoding") if new else ()
        for batch in batches(shown, _BATCH_TEXTS, _BATCH_CHARACTERS, len):
            encoded = self._encoder.encode(batch)
            with self._vector_path.open("ab") as file:
                file.truncate(self._rows * np.prod(_SHAPE))  # what an interrupted run left over
                for one in encoded:
                    rows = torch.cat([one.sentence.expand(1, *_SHAPE), one.tokens.transpose(0, 1)])
                    scaled = rows * (127 / rows.abs().amax(-1, keepdim=True))
                    file.write(scaled.round().to(torch.int8).cpu().numpy().tobytes())
            entries = [(text, one.spans) for text, one in zip(batch, encoded, strict=True)]
            with self._index_path.open("a", encoding="utf-8", newline="\n") as file:
                file.write("".join(json.dumps(entry) + "\n" for entry in entries))
            for entry in entries:
                self._note(*entry)
            vars(self).pop("_vectors", None)

    def rows(self, text: str) -> Tensor:
        """(1 + subwords, layers, D), in 8 bits."""
        start, spans = self._index[text]
        return self._vectors[start : start + 1 + len(spans)]

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        self.add(texts)
        unit = (normalize(self.rows(text).float(), dim=-1) for text in texts)
        return [
            Encoded(rows[0, 0], rows[1:].transpose(0, 1), self.spans(text))
            for text, rows in zip(texts, unit, strict=True)
        ]

    def _note(self, text: str, spans: list[Span]) -> None:
        self._index[text] = self._rows, spans
        self._rows += 1 + len(spans)

    @cached_property
    def _encoder(self) -> Encoder:
        return self._open_encoder()

    @cached_property
    def _vectors(self) -> Tensor:
        shape = (self._rows, *_SHAPE)
        return torch.from_numpy(np.memmap(self._vector_path, np.int8, "c", shape=shape))
