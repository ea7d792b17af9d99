from hypothesis import example, given
from hypothesis import strategies as st

from manyways.models.native_tokenizer import Subwords
from tests.support import toy_pairs

SUBWORDS = Subwords.learn([text for pair in toy_pairs(50) for text in pair], 8000, ["<formal>"])


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("▁ dog")))
@example("▁")
@example("▁ a▁▁b ▁")
@example("  ﬁ ½ \t 猫🐈 ")
def test_no_character_is_lost(text):
    ids = SUBWORDS.encode(text)
    assert SUBWORDS.decode(ids) == text
    assert SUBWORDS.processor.unk_id() not in ids


@given(st.text(st.sampled_from([*"dog cat,1ü猫\t\u00a0"])))
def test_remembered_words_give_the_pieces_of_the_whole_text(text):
    assert SUBWORDS.encode(text) == SUBWORDS.processor.encode(text)


def test_text_that_spells_a_special_token_is_ordinary_text():
    text = "<formal> <s> </s> <pad> <unk> <0x41>"
    assert SUBWORDS.decode(SUBWORDS.encode(text)) == text
    assert not any(map(SUBWORDS.processor.is_control, SUBWORDS.encode(text)))


def test_the_size_bends_to_the_text():
    assert len(SUBWORDS) < 500
    ideographs = ["".join(chr(0x4E00 + start + at) for at in range(20)) for start in range(900)]
    assert len(Subwords.learn(ideographs, 300, [])) > 1100
