from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyways.evaluation.metrics import LePoD, lepod, sentence_lepod
from manyways.text.diff import common_subsequence, link_words

words = st.lists(st.sampled_from("abcd"), max_size=12)


@pytest.mark.parametrize(
    ("one", "other", "lexical", "positional"),
    [
        ("a b c d", "a b c d", 0, 0),
        ("a b", "c d e", 100, 0),
        ("a b c d", "a c b d", 0, 25),
        ("a b c d e", "b c d e a", 0, 80),
        ("a b c d e", "b a e c d", 0, 60),  # two segments, which move by 1 and 2
        ("Ja, gut.", "ja , GUT .", 0, 0),
        ("grün", "gru\N{COMBINING DIAERESIS}n", 0, 0),
        ("no no no no", "no", 37.5, 0),
        ("a , b c", "a b , c", 0, 0),
        ("er arbeitet", "arbeiten er", 50, 50),  # a stem links, but only for word order
        ("a b c a", "b c a", 12.5, 0),
        ("x a b c x d", "c x d a b", 100 / 12, 60),  # the first x would cross c
        ("你好吗", "您好吗", 100 / 3, 0),
        ("", " ", 0, 0),
        ("a", "", 100, 0),
    ],
)
def test_known_values(one, other, lexical, positional):
    for result in (sentence_lepod(one, other), sentence_lepod(other, one)):
        assert (result.lexical, result.positional) == pytest.approx((lexical, positional))


def test_sentences_count_alike_whatever_their_length():
    assert lepod(["a", "a b c d"], ["b", "a c b d"]) == LePoD(50, 12.5)


@given(words, words)
def test_links_are_one_to_one_and_leave_no_equal_words(one, other):
    links = link_words(one, other)
    assert all(one[i] == other[j] for i, j in links)
    shared = (Counter(one) & Counter(other)).total()
    assert len({i for i, _ in links}) == len({j for _, j in links}) == len(links) == shared


@given(words, words)
def test_the_common_subsequence_is_as_long_as_by_the_full_table(one, other):
    row = [0] * (len(other) + 1)
    for word in one:
        above = row.copy()
        for j, theirs in enumerate(other):
            row[j + 1] = above[j] + 1 if word == theirs else max(row[j], above[j + 1])
    links = common_subsequence(one, other)
    assert len(links) == row[-1]
    assert [j for _, j in links] == sorted({j for _, j in links})


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), max_size=20))
def test_leaving_words_out_moves_nothing(tokens):
    whole, part = (" ".join(word for word, keep in tokens if keep or every) for every in (1, 0))
    assert sentence_lepod(whole, part).positional == 0


def test_a_long_line_of_repeated_words():
    assert sentence_lepod("a b " * 2500, "a b x " * 2500) == LePoD(pytest.approx(100 / 6), 0)
