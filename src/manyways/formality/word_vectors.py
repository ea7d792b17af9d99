"""Word vectors for the lexical formality score: from a file, an encoder or a corpus."""

import functools
import itertools
import json
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray
from safetensors import safe_open

from manyways.errors import InputError, first_line
from manyways.files import describe, read_lines, split_compression
from manyways.text.words import word_spans

log = logging.getLogger(__name__)

Floats = NDArray[np.float32]

_OPENING_CAPITAL = regex.compile(r"(?:^|[.!?…]\s)\W{0,4}\K\p{Lu}(?!\p{Lu})")
_REMEDY = "Give a text file with a word and its numbers on each line, parted by spaces."
_LSA_DIMENSION = 10  # the paper's; later dimensions hold topic, not style
_LSA_LINES = 200_000
_EMBEDDINGS = "word_embeddings.weight"
_WORD_START, _CONTINUATION = "▁", "##"
_STYLE_COMPONENTS = 20
_MAX_PARAPHRASES = 100_000


class WordIndex:
    """Words, the most frequent first. One that is missing is looked for in other letter cases."""

    def __init__(self, words: Sequence[str]) -> None:
        backwards = list(enumerate(words))[::-1]  # so that the first of a kind wins
        self._rows = {word.lower(): row for row, word in backwards}
        self._rows |= {word: row for row, word in backwards}

    def row(self, word: str) -> int | None:
        return self._rows.get(word, self._rows.get(word.lower()))

    def rows(self, words: Iterable[str]) -> list[int]:
        """Unknown words are skipped."""
        return [row for row in map(self.row, words) if row is not None]


@dataclass(frozen=True)
class WordVectors:
    words: Sequence[str]
    matrix: Floats  # (V, dimension)

    @functools.cached_property
    def vocabulary(self) -> WordIndex:
        return WordIndex(self.words)


def words_of(text: str) -> list[str]:
    """Split a text. A capital that only opens a sentence is lowered; others stay, as in `Sie`."""
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    text = _OPENING_CAPITAL.sub(lambda capital: capital[0].lower(), text)
    return [text[start:end] for start, end in word_spans(text)]


def read_vectors(path: Path, max_words: int) -> WordVectors:
    """Read the text format of word2vec, GloVe and fastText, which puts frequent words first."""
    if split_compression(path)[0].suffix.lower() in (".bin", ".zip"):
        raise InputError(f"{path} is not text. Unpack it, or take the .vec or .txt version.")
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())
    opening = list(itertools.islice(lines, 1))
    first = opening[0][1].split() if opening else []
    if len(first) == 2 and all(map(str.isdecimal, first)):  # word2vec's count and dimension
        dimension, opening = int(first[1]), []
    else:
        dimension = len(first) - 1

    words, numbers = [], bytearray()  # grows in place, so the vectors are held only once
    for number, line in itertools.islice(itertools.chain(opening, lines), max_words):
        try:
            word, vector = _parse(line, dimension)
        except ValueError:
            count = f"{dimension} numbers" if _is_number(first[-1]) else "its numbers"
            raise InputError(
                f"{describe(path)}:{number}: expected a word and {count}. {_REMEDY}"
            ) from None
        words.append(word)
        numbers += vector.tobytes()
    if not words:
        raise InputError(f"{describe(path)} has no vectors. {_REMEDY}")
    return WordVectors(words, np.frombuffer(numbers, np.float32).reshape(len(words), dimension))


def _parse(line: str, dimension: int) -> tuple[str, Floats]:
    # Not str.split: a no-break space can be a word, and GloVe has words with spaces inside.
    fields = list(filter(None, line.replace("\t", " ").split(" ")))
    word, vector = fields[:-dimension], np.array(fields[-dimension:], dtype=np.float32)
    too_many = len(word) > 1 and "." in word[-1] and _is_number(word[-1])
    if dimension < 1 or not word or too_many or not np.isfinite(vector).all():
        raise ValueError(line)
    return " ".join(word), vector


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def learn_vectors(lines: Iterable[str], max_words: int) -> WordVectors:
    """Run latent semantic analysis, with each line as a document. A word must be in two."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow
    from sklearn.utils.extmath import randomized_svd

    texts = list(itertools.islice(filter(str.strip, lines), _LSA_LINES))
    counts = Counter(word for text in texts for word in dict.fromkeys(words_of(text)))
    words = [word for word, count in counts.most_common(max_words) if count > 1]
    if len(words) < 2:
        raise InputError(
            "There is too little text to learn word vectors from. Give thousands of lines."
        )
    weighting = TfidfVectorizer(
        analyzer=words_of, lowercase=False, vocabulary=words, sublinear_tf=True
    )
    documents = weighting.fit_transform(texts)  # (lines, V)
    _, strengths, axes = randomized_svd(documents, _LSA_DIMENSION, random_state=0)
    return WordVectors(words, (axes.T * strengths).astype(np.float32))


def encoder_vectors(name: str, max_words: int) -> WordVectors:
    """Take the input embeddings of an encoder's whole words, from a folder or the hub."""
    try:
        tokenizer = json.loads(_encoder_file(name, "tokenizer.json").read_bytes())
        rows = _whole_words(tokenizer["model"]["vocab"])
        with safe_open(_encoder_file(name, "model.safetensors"), "numpy") as weights:
            tables = [key for key in weights.keys() if key.endswith(_EMBEDDINGS)]  # noqa: SIM118
            if not tables:
                raise ValueError("it has no table of word embeddings")
            words = list(rows)[:max_words]
            kept = [rows[word] for word in words]
            matrix = weights.get_slice(tables[0])[: max(kept) + 1][kept]
    except Exception as error:  # the hub, its HTTP client and each file format have their own
        raise InputError(
            f"Cannot open the encoder {name}: {first_line(error)}. Check the name and the network, "
            "and choose a BERT-like model with model.safetensors and tokenizer.json."
        ) from error
    return WordVectors(words, matrix.astype("float32", copy=False))


def _encoder_file(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow

    if Path(name).is_dir():
        return Path(name, file)
    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return Path(cached)
    log.info(f"Downloading {file} of the encoder {name}. This happens once.")
    return Path(hf_hub_download(name, file))


def _whole_words(pieces: dict[str, int] | list[tuple[str, float]]) -> dict[str, int]:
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


def project_on_paraphrases(vectors: WordVectors, path: Path) -> WordVectors:
    """Keep the directions in which paraphrases differ, which are mostly those of style.

    `path` has two words on each line, in either order, or is a file of PPDB.
    """
    rows = (vectors.vocabulary.rows(_paraphrase(line)) for line in read_lines(path))
    known = (pair for pair in rows if len(pair) == 2 and pair[0] != pair[1])
    if not (pairs := list(itertools.islice(known, _MAX_PARAPHRASES))):
        raise InputError(
            f"{describe(path)} has no pair of words with vectors. "
            "Put two words of the same meaning on each line, parted by a tab."
        )
    one, other = np.array(pairs).T
    differences = vectors.matrix[one] - vectors.matrix[other]  # (pairs, dimension)
    # A pair has no order, so the differences are centred on zero as they stand.
    axes = np.linalg.eigh(differences.T @ differences).eigenvectors  # the strongest last
    kept = min(_STYLE_COMPONENTS, len(pairs))
    return WordVectors(vectors.words, vectors.matrix @ axes[:, -kept:])


def _paraphrase(line: str) -> list[str]:
    fields = line.split("|||")[1:3] if "|||" in line else re.split("[\t,;]", line.strip())
    words = fields if len(fields) > 1 else line.split()
    return [word.strip(' "') for word in words[:2]]
