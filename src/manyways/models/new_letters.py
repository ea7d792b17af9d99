"""Adding letters to the vocabulary of a transformers tokenizer.

`add_tokens` would not do: it cuts the text at each added token, so that the rest of the word is
taken for a new word. The letters become pieces of the subword model itself, in its saved files.
"""

import json
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sentencepiece import SentencePieceProcessor

from manyways.models.pretrained_tokenizer import PretrainedTokenizer, read_pretrained_tokenizer

_SCORE = -20.0  # a log-probability, which hardly matters for a letter that no other piece holds


class Insertion(NamedTuple):
    """The `letters` have the ids from `start`, and any later id has moved up to make room."""

    start: int = 0
    letters: str = ""

    @property
    def stop(self) -> int:
        return self.start + len(self.letters)

    def undone(self, ids: Iterable[int], unknown: int) -> list[int]:
        """Return the ids that the old vocabulary has for the same text."""
        start, stop = self.start, self.stop
        return [i if i < start else unknown if i < stop else i - len(self.letters) for i in ids]


class Extension(NamedTuple):
    """A tokenizer with more letters. The two sides differ only where each has its own table."""

    tokenizer: PretrainedTokenizer
    letters: str = ""
    source: Insertion = Insertion()
    target: Insertion = Insertion()


def lacks(tokenizer: PretrainedTokenizer, letter: str, *, in_target: bool) -> bool:
    pieces = tokenizer.pieces
    side = "text_target" if in_target and hasattr(pieces, "spm_target") else "text"
    # Doubled, because SentencePiece hands on a lone unknown letter, which the vocabulary may have.
    return tokenizer.unknown in pieces(**{side: letter * 2}, add_special_tokens=False).input_ids


def with_letters(tokenizer: PretrainedTokenizer, config: Any, letters: str) -> Extension:
    """`config` is that of the tokenizer's model. Neither is changed."""
    if not letters:
        return Extension(tokenizer)
    pieces = tokenizer.pieces
    with TemporaryDirectory() as name:
        folder = Path(name)
        for part in (config, pieces):
            part.save_pretrained(folder)
        if pieces.is_fast:
            source = target = _extend_fast(folder, pieces.get_vocab(), letters)
        elif config.model_type == "marian":
            source, target = _extend_marian(folder, pieces.get_vocab(), letters)
        else:
            source = target = _extend_m2m_100(folder, letters)
        size = len(tokenizer) + len(target.letters)
        extended = read_pretrained_tokenizer(
            config.name_or_path, folder, tokenizer.frame.languages, tokenizer.tagging, size
        )
    return Extension(extended, letters, source, target)


def _extend_fast(folder: Path, known: dict[str, int], letters: str) -> Insertion:
    """Added tokens, such as NLLB's languages, join the model too, so that they keep their ids."""
    with _edit_json(folder / "tokenizer.json") as saved:
        vocabulary = saved["model"]["vocab"]
        new = [*sorted(known, key=known.__getitem__)[len(vocabulary) :], *letters]
        if isinstance(vocabulary, list):  # unigram
            vocabulary += [[piece, _SCORE] for piece in new]
        else:  # BPE
            vocabulary |= {piece: index for index, piece in enumerate(new, len(vocabulary))}
    return Insertion(len(known), letters)


def _extend_marian(
    folder: Path, known: dict[str, int], letters: str
) -> tuple[Insertion, Insertion]:
    for name in ("source.spm", "target.spm"):
        _extend_sentencepiece(folder / name, letters)
    with _edit_json(folder / "vocab.json") as vocabulary:
        vocabulary |= known
        source = target = _append(vocabulary, letters)
    if (folder / "target_vocab.json").exists():
        with _edit_json(folder / "target_vocab.json") as vocabulary:
            target = _append(vocabulary, letters)
    return source, target


def _extend_m2m_100(folder: Path, letters: str) -> Insertion:
    """Its languages are numbered from the end of the vocabulary, so they have to move."""
    _extend_sentencepiece(folder / "sentencepiece.bpe.model", letters)
    with _edit_json(folder / "vocab.json") as vocabulary:
        insertion = _append(vocabulary, letters)

    def moved(index: int) -> int:
        return index if index < insertion.start else index + len(insertion.letters)

    with _edit_json(folder / "tokenizer_config.json") as saved:
        added = saved.get("added_tokens_decoder", {})
        saved["added_tokens_decoder"] = {moved(int(index)): one for index, one in added.items()}
    if (folder / "added_tokens.json").exists():
        with _edit_json(folder / "added_tokens.json") as saved:
            saved |= {token: moved(index) for token, index in saved.items()}
    return insertion


def _append(vocabulary: dict[str, int], letters: str) -> Insertion:
    insertion = Insertion(len(vocabulary), "".join(c for c in letters if c not in vocabulary))
    vocabulary |= {letter: index for index, letter in enumerate(insertion.letters, insertion.start)}
    return insertion


def _extend_sentencepiece(path: Path, letters: str) -> None:
    """Protocol buffers that are concatenated merge, and field 1 of this one lists its pieces."""
    proto = path.read_bytes()
    model = SentencePieceProcessor(model_proto=proto)
    new = [letter.encode() for letter in letters if model.piece_to_id(letter) == model.unk_id()]
    # A piece's field 1 is its text, and its field 2 a 32-bit score.
    pieces = (_first_field(text) + b"\x15" + struct.pack("<f", _SCORE) for text in new)
    path.write_bytes(proto + b"".join(map(_first_field, pieces)))


def _first_field(content: bytes) -> bytes:
    """Encode fewer than 128 bytes as field 1 of a protocol buffer."""
    return bytes([0x0A, len(content)]) + content


@contextmanager
def _edit_json(path: Path) -> Iterator[Any]:
    content = json.loads(path.read_bytes())
    yield content
    path.write_text(json.dumps(content), "ascii")
