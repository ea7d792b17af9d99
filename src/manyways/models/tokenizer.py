"""What the rest of the package may ask of a tokenizer. Only a tokenizer knows a special id."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Protocol, Self

from pydantic import BaseModel, ConfigDict

from manyways.text.languages import Register

REGISTER_TAGS: dict[Register | None, str] = {
    "formal": "<formal>",
    "informal": "<informal>",
    None: "<neutral>",
}
REWRITE_TAG = "<rewrite>"
CONTROL_TAGS = (*REGISTER_TAGS.values(), REWRITE_TAG)

_SPACING = re.compile(r"[^\S\u00a0\u202f]+")


class Tagging(BaseModel):
    """How a model was taught to take a register. This is stored in its folder."""

    model_config = ConfigDict(frozen=True)

    # Both sides begin with a tag, which may be <neutral> (Niu and Carpuat 2020).
    # Otherwise only a source does, and only when a register is wanted (Sennrich et al. 2016).
    both_sides: bool = False
    rewrites: bool = False  # it can also rewrite its target language
    rewrite_tag: bool = False  # a second tag tells rewriting from translating
    address_only: bool = False  # its registers differ only in how they address the reader


class Tokenizer(Protocol):
    tagging: Tagging | None  # None for a model without the formality switch
    padding: int
    start: int
    end: int
    unknown: int  # stands for a character that the vocabulary lacks
    banned: list[int]  # never generated
    stand_ins: tuple[str, ...]  # formats of the text that stands for placeholder n, best first
    is_pretrained: bool = False  # its model is, or comes from, a Hugging Face one

    def __len__(self) -> int:
        """V, the width of the model's logits."""

    def with_tagging(self, tagging: Tagging | None) -> Self:
        """Return the tokenizer of a model that is to be taught `tagging`."""

    def tag(self, register: Register | None) -> int:
        """The id that asks for `register`, or for none."""

    def encode_source(
        self, text: str, register: Register | None = None, *, rewrite: bool = False
    ) -> list[int]:
        """Ask for `text` to be translated into `register`, or else rewritten into it.

        The ids are any control tags, then any task prefix, then the text and the end token.
        """

    def encode_target(self, text: str, register: Register | None = None) -> list[int]:
        """The ids are `target_prefix`, then the text and the end token."""

    def decode(self, ids: Sequence[int]) -> str:
        """Return the text, without special tokens."""

    def knows(self, text: str) -> bool:
        """Tell whether the model can read every character of a source text."""

    def ranks(self, word: str) -> list[int]:
        """Return the ranks by frequency of a source word's subwords: none if some are lacking."""

    def has_gap(self, ids: Sequence[int]) -> bool:
        """Tell whether `decode` leaves out a character that the vocabulary lacks."""
        return self.unknown in ids

    def target_prefix(self, register: Register | None) -> list[int]:
        return [self.tag(register)] if self.tagging and self.tagging.both_sides else []

    @property
    def target_tags(self) -> int:
        """How many tokens at the start of a target are tags."""
        return len(self.target_prefix(None))


def normalised(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    if "\u00a0" in text or "\u202f" in text:  # no-break spaces are typography, and stay
        return _SPACING.sub(" ", text).strip()
    return " ".join(text.split())
