"""A transformers tokenizer behind our protocol."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, Literal, Self

from manyways.models.missing_letters import GAP, LetterGuesser
from manyways.models.pretrained.families import Frame
from manyways.models.tags import CONTROL_TAGS, REGISTER_TAGS, REWRITE_TAG, Tagging
from manyways.models.tokenizer import Tokenizer, normalised
from manyways.text.registers import Register


class PretrainedTokenizer(Tokenizer):
    """With a `tagging`, the control tags follow the `words` ids that the model came with."""

    stand_ins: tuple[str, ...] = ("X{}",)
    is_pretrained = True

    def __init__(self, pieces: Any, frame: Frame, words: int, tagging: Tagging | None) -> None:
        self.pieces, self.frame, self.tagging = pieces, frame, tagging
        self.padding, self.start, self.end = pieces.pad_token_id, frame.start, pieces.eos_token_id
        self._words = words
        if pieces.is_fast:  # a tokenizer.json may keep these from someone's training
            pieces.backend_tokenizer.no_truncation()
            pieces.backend_tokenizer.no_padding()
        self.unknown: int = pieces.unk_token_id
        self._special = {*pieces.all_special_ids, *frame.codes}
        # Tables are often padded with rows that no piece has.
        spelt = set(getattr(pieces, "target_encoder", None) or {}) or pieces.get_vocab()
        self._spelt = min(len(spelt), words)
        # <unk> is how the model copies a character that it lacks. Barred, it would invent a word.
        barred = self._special - {self.end, self.unknown} | set(range(self._spelt, len(self)))
        self.banned = sorted(token for token in barred if token < len(self))

    def __len__(self) -> int:
        return self._words + (len(CONTROL_TAGS) if self.tagging else 0)

    def with_tagging(self, tagging: Tagging | None) -> Self:
        return type(self)(self.pieces, self.frame, self._words, tagging)

    def tag(self, register: Register | None) -> int:
        return self._words + CONTROL_TAGS.index(REGISTER_TAGS[register])

    def encode_source(
        self, text: str, register: Register | None = None, *, rewrite: bool = False
    ) -> list[int]:
        tags = [self.tag(register)] if register and self.tagging else self.target_prefix(None)
        if not rewrite:
            return [*tags, *self.frame.prefix, *self._encode(text, "text")]
        if self.tagging and self.tagging.rewrite_tag:
            tags.append(self._words + CONTROL_TAGS.index(REWRITE_TAG))
        # No prefix, for that asks for a translation. Marian cuts each language in its own way.
        return [*tags, *self._encode(text, "text_target")]

    def encode_target(self, text: str, register: Register | None = None) -> list[int]:
        return [*self.target_prefix(register), *self._encode(text, "text_target")]

    def decode(self, ids: Sequence[int]) -> str:
        return normalised(self._decode(ids).replace(GAP, ""))

    def has_gap(self, ids: Sequence[int]) -> bool:
        return self.unknown in ids and GAP in self._decode(ids)

    def ranks(self, word: str) -> list[int]:
        ids = self._encode(word, "text")[:-1]
        if len(ids) > 1 and self.pieces.convert_ids_to_tokens(ids[0]) == "▁":
            del ids[0]  # a bare space, which tells nothing
        return [] if self.unknown in ids else ids

    def _decode(self, ids: Sequence[int]) -> str:
        words = [int(token) for token in ids if token < self._spelt]
        words = [token for token in words if token == self.unknown or token not in self._special]
        if self.unknown not in words:
            return self._text_of(words)
        text = ""
        for is_gap, run in itertools.groupby(words, self.unknown.__eq__):
            tokens = list(run)
            # Decoding a run on its own drops the spaces at its ends.
            first, last = self.pieces.convert_ids_to_tokens([tokens[0], tokens[-1]])
            spaced = " " * first.startswith("▁") + self._text_of(tokens) + " " * (last == "▁")
            text += GAP if is_gap else spaced
        return self._guesser.filled(text.strip())

    def _text_of(self, ids: list[int]) -> str:
        return str(self.pieces.decode(ids, clean_up_tokenization_spaces=False))

    @functools.cached_property
    def _guesser(self) -> LetterGuesser:
        return LetterGuesser(
            self.frame.languages.target,
            lambda letter: self.unknown not in self._encode(letter, "text_target"),
        )

    def knows(self, text: str) -> bool:
        return self.unknown not in self._encode(text, "text")

    def _encode(self, text: str, side: Literal["text", "text_target"]) -> list[int]:
        text = normalised(text)
        if self.pieces.is_fast:  # these cut both sides alike, and this way takes a third as long
            found = self.pieces.backend_tokenizer.encode(text, add_special_tokens=False).ids
        else:
            # Only Marian has a target side of its own. M2M100 would ask for a language to add.
            side = side if hasattr(self.pieces, "spm_target") else "text"
            found = self.pieces(**{side: text}, add_special_tokens=False, verbose=False).input_ids
        # Text that spells a special token, as the HTML tag </s> does, must not act as one.
        return [*(self.unknown if one in self._special else one for one in found), self.end]
