"""Text to ids and back. Nothing outside this module knows a special id."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Self

from manyways.text.subwords import Subwords

# Every vocabulary has these, so that a model can learn to use them without a new one.
CONTROL_TAGS = ("<formal>", "<informal>", "<neutral>", "<rewrite>")
STAND_INS = tuple(f"<x{index}>" for index in range(16))  # for placeholders, within one sentence

_SPACING = re.compile(r"[^\S\u00a0\u202f]+")  # no-break spaces are typography, and stay
_CURLY_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_CONTROL_BYTES = bytes(range(0x20))


class Tokenizer:
    def __init__(self, subwords: Subwords) -> None:
        self.subwords = subwords
        processor = subwords.processor
        self.padding: int = processor.pad_id()
        self.start: int = processor.bos_id()
        self.end: int = processor.eos_id()
        reserved = [processor.piece_to_id(symbol) for symbol in (*CONTROL_TAGS, *STAND_INS)]
        # Never generated. A line break among the bytes would turn one line into two.
        self.banned: list[int] = [self.padding, self.start, processor.unk_id(), *reserved]
        self.banned += subwords.byte_ids(_CONTROL_BYTES)

    @classmethod
    def learn(cls, sentences: Sequence[str], size: int) -> Self:
        """Learn one vocabulary from sentences of both languages."""
        cleaned = [_normalised(sentence) for sentence in sentences]
        return cls(Subwords.learn(cleaned, size, (*CONTROL_TAGS, *STAND_INS)))

    def __len__(self) -> int:
        return len(self.subwords)

    def encode_source(self, text: str) -> list[int]:
        # Whichever apostrophe the corpus used, users will type the other.
        return [*self.subwords.encode(_CURLY_APOSTROPHE.sub("'", _normalised(text))), self.end]

    def encode_target(self, text: str) -> list[int]:
        return [*self.subwords.encode(_normalised(text)), self.end]

    def decode(self, ids: Sequence[int]) -> str:
        return self.subwords.decode(ids).strip()


def _normalised(text: str) -> str:
    return _SPACING.sub(" ", unicodedata.normalize("NFC", text)).strip()
