from hypothesis import given
from hypothesis import strategies as st

from manyways.text.sentences import split_sentences, split_to_fit

PROSE = st.lists(
    st.sampled_from(
        ["Dr.", " ", "  ", "Go", ".", "?", "\t", "\n", '"', "猫。", ",", ";", "😀", "é"]
    )
).map("".join)


@given(PROSE | st.text(), st.sampled_from(["en", "de-AT", "zh", "ar", "xx"]))
def test_sentences_join_up_to_the_line(line, language):
    assert "".join(split_sentences(line, language)) == line


def test_abbreviations_do_not_end_a_sentence():
    found = split_sentences("Dr. Lee paid 3.50 dollars.  Did you?", "en")
    assert list(found) == ["Dr. Lee paid 3.50 dollars.  ", "Did you?"]


@given(PROSE | st.text(), st.integers(1, 20))
def test_pieces_fit_and_join_up(text, limit):
    pieces = list(split_to_fit(text, lambda piece: len(piece) <= limit))
    assert "".join(pieces) == text
    assert max(map(len, pieces)) <= limit


def test_a_clause_is_a_better_cut_than_a_space():
    pieces = split_to_fit("When it rains, we all stay at home", lambda piece: len(piece) < 25)
    assert list(pieces) == ["When it rains, ", "we all stay at home"]
