"""Text to ids and back. Nothing outside this module knows a special id."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Self

from manyways.models.tags import REGISTER_TAGS, REWRITE_TAG, Tagging
from manyways.text.registers import Register
from manyways.text.subwords import Subwords

# Every vocabulary has these, so that a model can learn to use them without a new one.
CONTROL_TAGS = (*REGISTER_TAGS.values(), REWRITE_TAG)
STAND_INS = tuple(f"<x{index}>" for index in range(16))  # for placeholders, within one sentence

_SPACING = re.compile(r"[^\S\u00a0\u202f]+")  # no-break spaces are typography, and stay
_CURLY_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_CONTROL_BYTES = bytes(range(0x20))


class Tokenizer:
    def __init__(self, subwords: Subwords, tagging: Tagging | None = None) -> None:
        self.subwords = subwords
        self.tagging = tagging  # None for a model without the formality switch
        processor = subwords.processor
        self.padding: int = processor.pad_id()
        self.start: int = processor.bos_id()
        self.end: int = processor.eos_id()
        self._tags = {key: processor.piece_to_id(tag) for key, tag in REGISTER_TAGS.items()}
        self._rewrite: int = processor.piece_to_id(REWRITE_TAG)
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

    @property
    def target_tags(self) -> int:
        """How many tokens at the start of a target are tags."""
        return len(self.target_prefix(None))

    def tag(self, register: Register | None) -> int:
        return self._tags[register]

    def target_prefix(self, register: Register | None) -> list[int]:
        return [self.tag(register)] if self.tagging and self.tagging.both_sides else []

    def encode_source(
        self, text: str, register: Register | None = None, *, rewrite: bool = False
    ) -> list[int]:
        """Ask for `text` to be translated into `register`, or else rewritten into it."""
        tags = [self.tag(register)] if register else self.target_prefix(None)
        if rewrite and self.tagging and self.tagging.rewrite_tag:
            tags.append(self._rewrite)
        # Whichever apostrophe the corpus used, users will type the other.
        words = self.subwords.encode(_CURLY_APOSTROPHE.sub("'", _normalised(text)))
        return [*tags, *words, self.end]

    def encode_target(self, text: str, register: Register | None = None) -> list[int]:
        return [*self.target_prefix(register), *self.subwords.encode(_normalised(text)), self.end]

    def decode(self, ids: Sequence[int]) -> str:
        return self.subwords.decode(ids).strip()


def _normalised(text: str) -> str:
    return _SPACING.sub(" ", unicodedata.normalize("NFC", text)).strip()
