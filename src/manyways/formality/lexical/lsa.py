"""Word vectors by latent semantic analysis: words that share lines lie close together."""

import itertools
from collections import Counter
from collections.abc import Iterable

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from manyways.errors import InputError
from manyways.formality.lexical.vectors import WordVectors, words_of

_DIMENSION = 10  # the paper's; later dimensions hold topic, not style
_MAX_LINES = 200_000


def learn_vectors(lines: Iterable[str], max_words: int) -> WordVectors:
    """Each of the first lines is a document. A word must be in two of them."""
    texts = list(itertools.islice(filter(str.strip, lines), _MAX_LINES))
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
    _, strengths, axes = randomized_svd(documents, _DIMENSION, random_state=0)
    return WordVectors(words, (axes.T * strengths).astype(np.float32))
