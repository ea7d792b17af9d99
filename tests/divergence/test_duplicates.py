from hypothesis import given
from hypothesis import strategies as st

from manyways.checking.inputs import Duplicates
from manyways.formats.units import Code, Pair


def test_only_the_same_texts_with_the_same_codes_are_copies():
    pairs = [
        Pair("1", "Go", "Geh"),
        Pair("2", "Go", "Gehen Sie"),
        Pair("3", "Geh", "Go"),
        Pair("4", "GoG", "eh"),
        Pair("5", "Go", "Geh", target_codes=(Code(0, "g1"),)),
        Pair("6", "Go", "Geh"),
    ]
    assert Duplicates().seen_before(pairs) == [False] * 5 + [True]


def test_plural_forms_may_be_alike():
    form = Pair("1", "%d files", "%d fájl", is_plural_form=True)
    assert Duplicates().seen_before([form, form]) == [False, False]


@given(st.lists(st.lists(st.integers(0, 60).map(str))))
def test_any_batches_agree_with_a_list(batches):
    duplicates = Duplicates()
    found = [duplicates.seen_before([Pair("1", text, "x") for text in batch]) for batch in batches]
    texts = [text for batch in batches for text in batch]
    expected = [text in texts[:at] for at, text in enumerate(texts)]
    assert [seen for batch in found for seen in batch] == expected
