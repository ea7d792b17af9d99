"""The input embeddings of a pretrained encoder, as word vectors. The network is never run."""

import json
import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import safe_open

from manyways.errors import InputError
from manyways.formality.lexical.vectors import WordVectors

log = logging.getLogger(__name__)

_TABLE = "word_embeddings.weight"
_WORD_START, _CONTINUATION = "▁", "##"


def encoder_vectors(name: str, max_words: int) -> WordVectors:
    """Keep the subwords that can stand alone. `name` is a folder, or a model on the hub."""
    try:
        rows = _words(json.loads(_file(name, "tokenizer.json").read_bytes())["model"]["vocab"])
        with safe_open(_file(name, "model.safetensors"), "numpy") as weights:
            tables = [key for key in weights.keys() if key.endswith(_TABLE)]  # noqa: SIM118
            if not tables:
                raise ValueError("it has no table of word embeddings")
            words = list(rows)[:max_words]
            kept = [rows[word] for word in words]
            matrix = weights.get_slice(tables[0])[: max(kept) + 1][kept]
    except Exception as error:  # the hub, its HTTP client and each file format have their own
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot open the encoder {name}: {reason}. Check the name and the network, and "
            "choose a BERT-like model with model.safetensors and tokenizer.json."
        ) from error
    return WordVectors(words, matrix.astype("float32", copy=False))


def _file(name: str, file: str) -> Path:
    if Path(name).is_dir():
        return Path(name, file)
    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return Path(cached)
    log.info(f"Downloading {file} of the encoder {name}. This happens once.")
    return Path(hf_hub_download(name, file))


def _words(pieces: dict[str, int] | list[tuple[str, float]]) -> dict[str, int]:
    """Map words to rows. SentencePiece marks a word's first piece, and WordPiece the others."""
    if isinstance(pieces, list):
        pieces = {piece: row for row, (piece, _) in enumerate(pieces)}
    if any(piece.startswith(_CONTINUATION) and piece[2:].isalpha() for piece in pieces):
        return {piece: row for piece, row in pieces.items() if not piece.startswith(_CONTINUATION)}
    if _WORD_START not in pieces:
        raise ValueError("its subwords are neither WordPiece's nor SentencePiece's")
    # Punctuation follows a word without a space, and Chinese has none at all.
    unspaced = {piece: row for piece, row in pieces.items() if len(piece) == 1}
    starts = {piece[1:]: row for piece, row in pieces.items() if piece.startswith(_WORD_START)}
    words = unspaced | {word: row for word, row in starts.items() if word.isalnum()}
    return dict(sorted(words.items(), key=lambda item: item[1]))
