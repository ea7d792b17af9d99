from hypothesis import given
from hypothesis import strategies as st

from manyways.text.diff import common_subsequence, partial_rewrites

SENTENCES = st.lists(st.sampled_from(["du", "Sie", "hast", "haben", "es"])).map(" ".join)


@given(st.text())
def test_a_text_without_changes_comes_back_whole(text):
    assert list(partial_rewrites(text, text)) == [(text, [])]


@given(SENTENCES, SENTENCES)
def test_the_whole_rewrite_comes_first(original, rewrite):
    text, restored = next(partial_rewrites(original, rewrite))
    assert (text.split(), restored) == (rewrite.split(), [])


def test_changes_are_undone_one_by_one_but_never_all():
    assert list(partial_rewrites("a  b c", "x b y")) == [
        ("x  b y", []),
        ("a  b y", ["a"]),
        ("x  b c", ["c"]),
    ]


def test_texts_too_long_to_link_at_once_are_linked_throughout():
    one = [f"w{at}" for at in range(50_000)]
    other = [word if at % 10 else "changed" for at, word in enumerate(one)]
    assert common_subsequence(one, other) == [(at, at) for at in range(50_000) if at % 10]
