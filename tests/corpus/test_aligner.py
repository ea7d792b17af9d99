import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from manyways.corpus.aligner import Aligner, Links, in_runs, length_statistics, side_statistics
from manyways.corpus.bitext import Vocabulary
from tests.divergence.corpora import DICTIONARY, invented


def links_after_fitting(corpus, pairs):
    vocabulary = Vocabulary.learn(corpus)
    aligner = Aligner.fit(vocabulary.encode(corpus), len(vocabulary))
    links, _ = aligner.align(vocabulary.encode(pairs).grid(np.arange(len(pairs))))
    return [np.argwhere(mask).tolist() for mask in links.intersection]


def test_links_follow_the_words_against_the_diagonal_and_skip_an_extra_one():
    (a, x), (b, y), (c, z) = list(DICTIONARY.items())[:3]
    extra = list(DICTIONARY.values())[70]
    found = links_after_fitting(invented(1000), [(f"{a} {b} {c}", f"{z} {extra} {y} {x}")])
    assert found == [[[0, 3], [1, 2], [2, 0]]]


def test_padding_changes_no_link():
    corpus, (short, _) = invented(600), invented(2, seed=1)
    long = tuple(" ".join(side) for side in zip(*invented(4, seed=2), strict=True))
    assert links_after_fitting(corpus, [short, long])[0] == links_after_fitting(corpus, [short])[0]


def test_a_name_never_seen_links_to_itself():
    assert links_after_fitting(invented(300), [("Zanzibar", "Zanzibar")]) == [[[0, 0]]]


def test_a_script_without_spaces_is_aligned():
    characters = {word: chr(0x4E00 + at) for at, word in enumerate(DICTIONARY)}
    corpus = [(s, "".join(map(characters.get, s[:-1].split())) + "。") for s, _ in invented(601)]
    (found,) = links_after_fitting(corpus[1:], corpus[:1])
    assert found == [[at, at] for at in range(len(corpus[0][1]))]


@given(st.data())
def test_grown_links_lie_between_intersection_and_union(data):
    links = Links(*(data.draw(arrays(np.bool_, (2, 4, 5))) for _ in range(2)))
    assert (links.intersection <= links.grown).all() and (links.grown <= links.union).all()


def test_growing_takes_a_neighbour_but_not_a_stray_link_between_linked_words():
    forward, backward = np.zeros((2, 1, 4, 4), np.bool_)
    forward[0, [0, 0, 3], [0, 1, 3]] = True
    backward[0, [0, 3, 3], [0, 3, 0]] = True
    assert np.argwhere(Links(forward, backward).grown[0]).tolist() == [[0, 0], [0, 1], [3, 3]]


@pytest.mark.parametrize(
    ("fertilities", "expected"),
    [([1, 3, 0, 0, 2, 0], [2, 0.4, 3, 2, 1, 2, 2]), ([0] * 6, [5, 1, 0, 0, 0, 0, 5])],
)
def test_statistics_of_a_known_alignment(fertilities, expected):
    real = np.arange(6)[None] < 5
    assert side_statistics(np.array([fertilities]), real)[0] == pytest.approx(expected)


def test_lengths_and_runs():
    lengths = length_statistics(np.ones((1, 2), np.bool_), np.ones((1, 4), np.bool_))
    assert lengths.tolist() == [[2, 4, 2, 0.5, 2]]
    flags = np.array([[1, 1, 0, 1, 1, 1]], np.bool_)
    assert in_runs(flags, 3).tolist() == [[0, 0, 0, 1, 1, 1]]
