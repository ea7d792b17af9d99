"""The tokenizer of our own models: one SentencePiece vocabulary for both languages."""

import io
import re
from collections.abc import Sequence
from typing import Self

import regex
import sentencepiece

from manyways.models.tokenizer import (
    CONTROL_TAGS,
    REGISTER_TAGS,
    REWRITE_TAG,
    Tagging,
    Tokenizer,
    normalised,
)
from manyways.text.languages import Register

_SPACE_MARK = "▁"  # how SentencePiece writes a space
_BUILT_IN = 4 + 256  # padding, unknown, start, end, and a piece for each byte
_MAX_WORDS, _MAX_WORD = 100_000, 20  # the size of the word cache, and its longest word

_SPARE = tuple(f"<x{index}>" for index in range(16))  # reserved, and so far unused

_CURLY_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_LETTER_OR_SYMBOL = regex.compile(r"(?V1)[[\p{L}\p{S}§¶•†]--\p{ASCII}]")
_CONTROL_BYTES = bytes(range(0x20))


class Subwords:
    """SentencePiece subwords that give back exactly the text they were given."""

    def __init__(self, proto: bytes) -> None:
        self.proto = proto
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
        self._words: dict[str, list[int]] = {}

    @classmethod
    def learn(cls, sentences: Sequence[str], size: int, reserved: Sequence[str]) -> Self:
        """Learn about `size` pieces: fewer from a small text, more for a large alphabet.

        No text ever encodes to one of the `reserved` symbols, even text that spells it.
        """
        alphabet = len(set().union(*sentences))
        proto = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=proto,
            model_type="bpe",
            vocab_size=max(size, _BUILT_IN + len(reserved) + 2 * alphabet),
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=0.9999,
            split_digits=True,  # a number is then copied digit by digit
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            control_symbols=list(reserved),
            pad_id=0,
            unk_id=1,
            bos_id=2,
            eos_id=3,
            minloglevel=2,
        )
        return cls(proto.getvalue())

    def __len__(self) -> int:
        return self.processor.vocab_size()

    def encode(self, text: str) -> list[int]:
        first, *rest = text.split(_SPACE_MARK)  # a mark in the text must not become a space
        ids = self._encode_words(first)
        for part in rest:
            # SentencePiece puts a space before every text. Encode a NUL first, and drop both.
            ids += self.byte_ids(_SPACE_MARK.encode()) + self.processor.encode("\0" + part)[2:]
        return ids

    def _encode_words(self, text: str) -> list[int]:
        """No piece crosses a space, and remembering a word is far quicker than merging it again."""
        if "" in (words := text.split(" ")):
            return self.processor.encode(text)
        ids: list[int] = []
        for word in words:
            if (pieces := self._words.get(word)) is None:
                pieces = self.processor.encode(word)
                if len(word) <= _MAX_WORD and len(self._words) < _MAX_WORDS:
                    self._words[word] = pieces
            ids += pieces
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        return self.processor.decode(list(ids))

    def byte_ids(self, values: bytes) -> list[int]:
        return [self.processor.piece_to_id(f"<0x{value:02X}>") for value in values]

    def pieces(self) -> list[str]:
        return [self.processor.id_to_piece(index) for index in range(len(self))]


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
