"""SentencePiece subwords that give back exactly the text they were given."""

import io
from collections.abc import Sequence
from typing import Self

import sentencepiece

_SPACE_MARK = "▁"  # how SentencePiece writes a space
_BUILT_IN = 4 + 256  # padding, unknown, start, end, and a piece for each byte
_MAX_WORDS, _MAX_WORD = 100_000, 20  # remembered, and the characters in each


class Subwords:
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
            # A NUL, which joins no piece, takes the space that every text is given in front.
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
