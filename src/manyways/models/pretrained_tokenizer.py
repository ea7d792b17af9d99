"""A transformers tokenizer behind our protocol, and restoring the letters that it lacks."""

import functools
import itertools
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

from rapidfuzz.distance import Prefix

from manyways.errors import InputError, first_line
from manyways.models.families import FAMILIES, Frame
from manyways.models.tokenizer import (
    CONTROL_TAGS,
    REGISTER_TAGS,
    REWRITE_TAG,
    Tagging,
    Tokenizer,
    normalised,
)
from manyways.text.languages import Languages, Register
from manyways.text.typography import locale_of
from manyways.text.words import word_frequencies

SAFE_LOADING: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
GAP = "\ufffd"  # where the model wrote <unk>

_WORD_WITH_GAP = re.compile(rf"(?<![^\W\d_])[^\W\d_]*+(?:{GAP}[^\W\d_]*+)++")
_WORD = re.compile(r"[^\W\d_]+")
_CONTEXT = 8  # letters on each side of a gap
_MIN_WORDS = 8  # a letter in fewer of a language's common words is a foreign one
_MIN_EVIDENCE = 3  # letters of context
_COMMONEST = 200  # words; a letter alone is taken for a word only if it is among them


class PretrainedTokenizer(Tokenizer):
    """With a `tagging`, the control tags follow the `words` ids that the model came with."""

    stand_ins: tuple[str, ...] = ("X{}",)
    is_pretrained = True

    def __init__(self, pieces: Any, frame: Frame, words: int, tagging: Tagging | None) -> None:
        self.pieces, self.frame, self.tagging = pieces, frame, tagging
        self.padding, self.start, self.end = pieces.pad_token_id, frame.start, pieces.eos_token_id
        self._words, self._signs = words, str.maketrans(dict(frame.signs))
        if pieces.is_fast:  # a tokenizer.json may keep these from someone's training
            pieces.backend_tokenizer.no_truncation()
            pieces.backend_tokenizer.no_padding()
        self.unknown: int = pieces.unk_token_id
        self._special = {*pieces.all_special_ids, *frame.codes}
        # Tables are often padded with rows that no piece has.
        self._spelt = min(_count_target_pieces(pieces), words)
        # <unk> is how the model copies a character that it lacks. Barred, it would invent a word.
        barred = self._special - {self.end, self.unknown} | set(range(self._spelt, len(self)))
        self.banned = sorted(token for token in barred if token < len(self))

    @classmethod
    def of_size(cls, pieces: Any, frame: Frame, size: int, tagging: Tagging | None) -> Self:
        """`size` is the width of the model's logits, which includes any control tags."""
        return cls(pieces, frame, size - (len(CONTROL_TAGS) if tagging else 0), tagging)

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
        # The task prefix would ask for a translation. Marian splits each language differently.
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
        return self._guesser.fill_gaps(text.strip())

    def _text_of(self, ids: list[int]) -> str:
        return str(self.pieces.decode(ids, clean_up_tokenization_spaces=False))

    @functools.cached_property
    def _guesser(self) -> "LetterGuesser":
        return LetterGuesser(
            self.frame.languages.target,
            lambda letter: self.unknown not in self._encode(letter, "text_target"),
        )

    def knows(self, text: str) -> bool:
        return self.unknown not in self._encode(text, "text")

    def _encode(self, text: str, side: Literal["text", "text_target"]) -> list[int]:
        text = normalised(text.translate(self._signs) if side == "text" else text)
        if self.pieces.is_fast:  # these cut both sides alike, and this way takes a third as long
            found = self.pieces.backend_tokenizer.encode(text, add_special_tokens=False).ids
        else:
            # Only Marian has a target side of its own. M2M100 would ask for a language to add.
            side = side if hasattr(self.pieces, "spm_target") else "text"
            found = self.pieces(**{side: text}, add_special_tokens=False, verbose=False).input_ids
        # Text that spells a special token, as the HTML tag </s> does, must not act as one.
        return [*(self.unknown if one in self._special else one for one in found), self.end]


def _count_target_pieces(pieces: Any) -> int:
    if pieces.is_fast:  # listing them is slow
        return pieces.backend_tokenizer.get_vocab_size()
    return len(getattr(pieces, "target_encoder", None) or pieces.get_vocab())


def read_pretrained_tokenizer(
    name: str, folder: Path, languages: Languages, tagging: Tagging | None, size: int
) -> PretrainedTokenizer:
    """Read the tokenizer of a model that has `size` outputs."""
    pieces, frame = read_pieces_and_frame(name, folder, languages)
    return PretrainedTokenizer.of_size(pieces, frame, size, tagging)


def read_pieces_and_frame(name: str, folder: Path, wanted: Languages | None) -> tuple[Any, Frame]:
    from transformers import AutoConfig, AutoTokenizer  # slow to load

    with quiet_transformers(), explain_load_errors(name):
        config = AutoConfig.from_pretrained(folder, **SAFE_LOADING)
        pieces = AutoTokenizer.from_pretrained(folder, **SAFE_LOADING)
        return pieces, FAMILIES[config.model_type](name, config, pieces, wanted)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging

    logging.set_verbosity_error()
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            # Marian's tokenizer asks for a normaliser that it never calls.
            warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
            yield
    finally:
        if had_bars:  # the same switch controls the hub's download bars
            logging.enable_progress_bar()


@contextmanager
def explain_load_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each file format has its own error type
        raise InputError(
            f"Cannot open the model {name}: {first_line(error)}. Copy or download it again."
        ) from error


class LetterGuesser:
    """Finds the letter that a model meant where it wrote <unk>, as T5 does for the Ö of Öffnen.

    It chooses among the letters that the vocabulary lacks, by the words of the language.
    """

    def __init__(self, language: str, writes: Callable[[str], bool]) -> None:
        words = _words_of(language)
        holding = defaultdict(list)
        for rank, word in enumerate(words):
            for letter in filter(str.isalpha, set(word)):
                holding[letter].append((rank, f" {word} "))
        self._commonest = set(words[:_COMMONEST])
        self._words = {  # for each missing letter, those that have it, with their ranks
            letter: ranked
            for small, ranked in holding.items()
            for letter in (small, small.upper())
            if len(ranked) >= _MIN_WORDS and len(letter) == 1 and not writes(letter)
        }
        self._fill_cached = functools.lru_cache(maxsize=4096)(self._fill)

    def fill_gaps(self, text: str) -> str:
        """Fill each gap in a word. One that seems to be no letter stays."""

        def fill(word: re.Match[str]) -> str:
            before = text[: word.start()].rstrip(' "“„«\u00a0(')
            return self._fill_cached(word[0], not before or before[-1] in ".!?:")

        return _WORD_WITH_GAP.sub(fill, text)

    def _fill(self, word: str, opens_sentence: bool) -> str:
        while GAP in word:
            left, _, right = word.partition(GAP)
            letters = [letter for letter in self._words if _has_right_case(left, letter, right)]
            if not (left or right):  # a word such as À, or else a sign
                letters = [
                    one for one in letters if opens_sentence and one.lower() in self._commonest
                ]
            # The word list is folded, as from ß to ss.
            before, after = f" {left.casefold()}", f"{right.casefold()} ".partition(GAP)[0]
            scores = {
                # Where both cases are missing, the place decides.
                one: (*self._evidence(before, one, after), one.isupper() == opens_sentence)
                for one in letters
            }
            if not scores or max(scores.values())[0] < _MIN_EVIDENCE:
                break
            word = left + max(scores, key=scores.__getitem__) + right
        return word

    def _evidence(self, before: str, letter: str, after: str) -> tuple[int, int]:
        """Find the longest context that a word shares, and the commonest word that does."""
        best, small = (0, 0), letter.lower()
        before, after = before[-_CONTEXT:][::-1], after[:_CONTEXT]
        for rank, word in self._words[letter]:
            left, _, right = word.partition(small)
            shared = Prefix.similarity(before, left[::-1]), Prefix.similarity(after, right)
            starts_alike = shared[0] == len(left)
            is_first_part = starts_alike and shared[1] >= len(right) - 1  # as Öl is of Öltanker
            best = max(best, (sum(shared) + 3 * starts_alike + 2 * is_first_part, -rank))
        return best


def _has_right_case(left: str, letter: str, right: str) -> bool:
    if left[-1:].islower():
        return not letter.isupper()
    if right[:1].isupper():  # before a name or a noun, the gap is a quotation mark
        return letter.isupper() and right.isupper()
    return not left or letter.isupper() == (len(left) > 1 and not right[:1].islower())


def _words_of(language: str) -> list[str]:
    """List words, the commonest first. Without a list, CLDR's names show the spelling."""
    if words := word_frequencies(language):
        return list(words)
    if not (locale := locale_of(language)):
        return []
    tables = (
        locale.territories,
        locale.languages,
        locale.currencies,
        locale.months["format"]["wide"],
    )
    names = (name.lower() for table in tables for name in table.values())
    return sorted({word for name in names for word in _WORD.findall(name) if len(word) > 1})
