import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import eye_array

from manyways.corpus.bitext import Bitext, Sentences
from manyways.divergence import synthetic as graded
from manyways.divergence.synthetic import looks_parallel, mismatches
from manyways.text.words import overlapping, word_spans
from tests.divergence.corpora import DICTIONARY, invented, material_of

SAME_ID = eye_array(20, format="csr", dtype=np.float32)


def bitext(*pairs):
    return Bitext(*map(Sentences.of, zip(*pairs, strict=True)))


@pytest.mark.parametrize(
    ("source", "target", "passes"),
    [
        ([2, 3], [2, 3, 4, 5], True),  # a ratio of exactly 2, and a coverage of exactly a half
        ([2, 3], [2, 3, 2, 3, 2], False),
        ([2, 3, 4], [2, 3, 5, 6, 7], False),
        ([2, 3, 5, 6, 7], [2, 3, 4], False),
    ],
)
def test_the_filter_at_its_edges(source, target, passes):
    assert looks_parallel(bitext((source, target)), SAME_ID).item() is passes


def test_every_negative_is_new_false_and_looks_parallel():
    material = material_of(invented(1200))
    dictionary, twice = material.aligner.dictionary(), np.tile(np.arange(300), 2)
    corpus = material.bitext.take(twice)
    drawn = mismatches(corpus, dictionary, 500, np.random.default_rng(0))
    assert len({*zip(twice[drawn.sources], twice[drawn.targets], strict=True)}) == 500
    assert (twice[drawn.sources] != twice[drawn.targets]).all()
    assert looks_parallel(corpus.take(*drawn), dictionary).diagonal().all()


def test_an_impossible_request_ends():
    corpus = bitext(([2], [2]), ([3], [3]))
    assert not len(mismatches(corpus, SAME_ID, 100, np.random.default_rng(0)).sources)


@given(st.sampled_from(graded.CHANGES), st.integers(0, 10_000))
def test_unlabelled_words_of_a_changed_pair_still_translate_each_other(change, number):
    pair, donor = invented(2, seed=number)
    links = list(zip(*map(word_spans, pair), strict=True))
    example = graded.diverge(
        graded.Seed(*pair, links), graded.Seed(*donor), change, random.Random(number)
    )
    assert example.grade > graded.Grade.EQUIVALENT
    assert example.source_spans or example.target_spans
    source, target = map(unlabelled_words, example[:2], example[3:])
    assert [DICTIONARY.get(word, word) for word in source] == target


def unlabelled_words(text, spans):
    words = word_spans(text)
    return [text[a:b] for a, b in itertools.compress(words, ~overlapping(words, spans))]
