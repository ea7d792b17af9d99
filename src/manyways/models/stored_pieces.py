"""A transformers tokenizer, stored so that it opens in milliseconds and without transformers.

These classes have the members of the original that `PretrainedTokenizer` uses, and no others.
"""

import json
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from sentencepiece import SentencePieceProcessor

_FACTS, _FAST, _SOURCE, _TARGET = "pieces.json", "tokenizer.json", "source.spm", "target.spm"
_IDS = ("pad_token_id", "eos_token_id", "unk_token_id", "all_special_ids")


def write_pieces(pieces: Any, folder: Path) -> None:
    facts = {name: getattr(pieces, name) for name in _IDS}
    if pieces.is_fast:
        (folder / _FAST).write_bytes(pieces.backend_tokenizer.to_str().encode())
    else:
        is_marian = hasattr(pieces, "spm_target")
        sides = [pieces.spm_source, pieces.spm_target] if is_marian else [pieces.sp_model]
        for name, side in zip((_SOURCE, _TARGET), sides, strict=False):
            (folder / name).write_bytes(side.serialized_model_proto())
        facts |= {
            "vocabulary": pieces.get_vocab(),
            "target_encoder": getattr(pieces, "target_encoder", None),
            "added": [*pieces.added_tokens_encoder],
        }
    (folder / _FACTS).write_bytes(json.dumps(facts).encode())


def read_pieces(folder: Path) -> "FastPieces | SentencePieces":
    kind = FastPieces if (folder / _FAST).exists() else SentencePieces
    facts = json.loads((folder / _FACTS).read_bytes())
    pieces = kind(folder, facts)
    vars(pieces).update({name: facts[name] for name in _IDS})
    return pieces


class FastPieces:
    """T5's or NLLB's, which the `tokenizers` library runs."""

    is_fast = True

    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        from tokenizers import Tokenizer

        self.backend_tokenizer = Tokenizer.from_buffer((folder / _FAST).read_bytes())

    def convert_ids_to_tokens(self, ids: int | list[int]) -> Any:
        name = self.backend_tokenizer.id_to_token
        return name(ids) if isinstance(ids, int) else list(map(name, ids))

    def decode(self, ids: list[int], **_: object) -> str:
        return self.backend_tokenizer.decode(ids, skip_special_tokens=False)


class SentencePieces:
    """Marian's or M2M100's: SentencePiece cuts the text, and a table numbers the pieces."""

    is_fast = False
    unk_token_id: int

    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        self.spm_source, self.spm_target = (
            SentencePieceProcessor(model_proto=(folder / name).read_bytes())
            for name in (_SOURCE, _TARGET if (folder / _TARGET).exists() else _SOURCE)
        )
        self._vocabulary: dict[str, int] = facts["vocabulary"]
        self.target_encoder: dict[str, int] | None = facts["target_encoder"]
        self._targets = self.target_encoder or self._vocabulary
        self._names = {index: piece for piece, index in self._targets.items()}
        added = sorted(facts["added"], key=len, reverse=True)
        self._added = re.compile(f"({'|'.join(map(re.escape, added))})")

    def __call__(self, text: str | None = None, text_target: str = "", **_: object) -> Any:
        cutter, ids = self.spm_source, self._vocabulary
        if text is None:
            text, cutter, ids = text_target, self.spm_target, self._targets
        pieces: list[str] = []
        for place, part in enumerate(self._added.split(text)):
            pieces += [part] if place % 2 else cutter.encode(part, out_type=str)
        return SimpleNamespace(input_ids=[ids.get(piece, self.unk_token_id) for piece in pieces])

    def get_vocab(self) -> dict[str, int]:
        return self._vocabulary

    def convert_ids_to_tokens(self, ids: int | list[int]) -> Any:
        if isinstance(ids, int):
            return self._names.get(ids, "")
        return [self._names.get(one, "") for one in ids]

    def decode(self, ids: list[int], **_: object) -> str:
        return "".join(self.convert_ids_to_tokens(ids)).replace("▁", " ").strip()
