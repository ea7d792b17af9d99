from pathlib import Path
from typing import Literal

from pydantic import Field

from manyways.settings import Settings, Verbatim

Method = Literal["svm", "simdiff", "pca"]
SUGGESTED_ENCODER = "sentence-transformers/LaBSE"


class LexicalSettings(Settings):
    vectors: Path | None = None  # word2vec, GloVe or fastText, as text
    encoder: Verbatim | None = None  # a pretrained model whose input embeddings serve
    lsa_text: Path | None = None  # a text to learn vectors from
    max_words: int = Field(200_000, ge=2)  # the most frequent; bounds the vectors' memory
    paraphrases: Path | None = None  # word pairs, whose differences span the space of style
    method: Method = "svm"
    formal_seeds: Path | None = None
    informal_seeds: Path | None = None
    neutral_word: Verbatim | None = None
