"""The tokenizer of our own models: one SentencePiece vocabulary for both languages."""

import re
from collections.abc import Sequence
from typing import Self

import regex

from manyways.models.tags import CONTROL_TAGS, REGISTER_TAGS, REWRITE_TAG, Tagging
from manyways.models.tokenizer import Tokenizer, normalised
from manyways.text.registers import Register
from manyways.text.subwords import Subwords

_SPARE = tuple(f"<x{index}>" for index in range(16))  # reserved, and so far unused

_CURLY_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_LETTER_OR_SYMBOL = regex.compile(r"(?V1)[[\p{L}\p{S}§¶•†]--\p{ASCII}]")
_CONTROL_BYTES = bytes(range(0x20))


class NativeTokenizer(Tokenizer):
    stand_ins: tuple[str, ...] = ("{{{}}}", "X{}")

    def __init__(self, subwords: Subwords, tagging: Tagging | None = None) -> None:
        self.subwords = subwords
        self.tagging = tagging
        processor = subwords.processor
        self.padding = processor.pad_id()
        self.start = processor.bos_id()
        self.end = processor.eos_id()
        self.unknown = processor.unk_id()
        self._tags = {key: processor.piece_to_id(tag) for key, tag in REGISTER_TAGS.items()}
        self._rewrite: int = processor.piece_to_id(REWRITE_TAG)
        reserved = [processor.piece_to_id(symbol) for symbol in (*CONTROL_TAGS, *_SPARE)]
        self.banned = [self.padding, self.start, self.unknown, *reserved]
        self.banned += subwords.byte_ids(_CONTROL_BYTES)  # a line break would make two lines of one

    @classmethod
    def learn(cls, sentences: Sequence[str], size: int) -> Self:
        """Learn one vocabulary from sentences of both languages.

        It always has the control tags, so that a model can learn them without a new one.
        """
        cleaned = [normalised(sentence) for sentence in sentences]
        return cls(Subwords.learn(cleaned, size, (*CONTROL_TAGS, *_SPARE)))

    def __len__(self) -> int:
        return len(self.subwords)

    def with_tagging(self, tagging: Tagging | None) -> Self:
        return type(self)(self.subwords, tagging)

    def tag(self, register: Register | None) -> int:
        return self._tags[register]

    def encode_source(
        self, text: str, register: Register | None = None, *, rewrite: bool = False
    ) -> list[int]:
        tags = [self.tag(register)] if register else self.target_prefix(None)
        if rewrite and self.tagging and self.tagging.rewrite_tag:
            tags.append(self._rewrite)
        # Whichever apostrophe or space the corpus used, users will type the other.
        plain = _CURLY_APOSTROPHE.sub("'", " ".join(normalised(text).split()))
        return [*tags, *self.subwords.encode(plain), self.end]

    def encode_target(self, text: str, register: Register | None = None) -> list[int]:
        return [*self.target_prefix(register), *self.subwords.encode(normalised(text)), self.end]

    def knows(self, text: str) -> bool:
        """Bytes can spell anything, but a model has not learnt to copy what it never saw."""
        chars = set(_LETTER_OR_SYMBOL.findall(normalised(text)))
        return self.unknown not in map(self.subwords.processor.piece_to_id, chars)

    def ranks(self, word: str) -> list[int]:
        ids = self.subwords.encode(word)
        return [] if any(map(self.subwords.processor.is_byte, ids)) else ids

    def decode(self, ids: Sequence[int]) -> str:
        return self.subwords.decode(ids).strip()
