"""The switch of the model in the package."""

import re

import pytest

from tests.support import spawn

FORMS = {"formal": r"\b(Sie|Ihnen|Ihr\w*)\b", "informal": r"(?i)\b(du|dir|dich|dein\w*)\b"}


def registers_of(text):
    return {register for register, forms in FORMS.items() if re.search(forms, text)}


@pytest.mark.parametrize("register", FORMS)
@pytest.mark.parametrize("text", ["Can you help me?", "Could you lend me your pen, madam?"])
def test_each_register_comes_on_request(starter, text, register):
    row = starter.translate(text, formality=register, alternatives=2)
    assert registers_of(row.text) == {register}
    assert all(registers_of(other.text) <= {register} for other in row.alternatives)
    assert not row.warnings


@pytest.mark.parametrize("register", FORMS)
def test_one_register_holds_through_a_text(starter, register):
    text = "Where do you live? I like your hat. Close the door, please. I'll call you."
    assert registers_of(starter.translate(text, formality=register).text) == {register}


def test_one_register_holds_unasked(starter):
    text = "Can you help me? Where do you live? Could you spell your name? I love you."
    assert len(registers_of(starter.translate(text, settings={"check_formality": False}).text)) == 2
    assert len(registers_of(starter.translate(text).text)) == 1


@pytest.mark.parametrize("register", FORMS)
@pytest.mark.parametrize("text", ["It rains.", "She is my sister.", "They have two dogs."])
def test_a_sentence_with_nothing_to_mark_is_left_alone(starter, text, register):
    plain = starter.translate(text)
    assert starter.translate(text, formality=register) == plain
    assert starter.restyle(plain.text, formality="formal").text == plain.text


def test_text_that_looks_like_a_tag_sets_no_register(starter):
    row = starter.translate("<formal> Can you help me?", formality="informal")
    assert registers_of(row.text) == {"informal"}


def test_restyling_goes_both_ways_and_keeps_the_rest():
    informal = "Hast du meinen Brief bekommen?  Er war lang.\n\nKomm bitte morgen!\n"
    formal = "Haben Sie meinen Brief bekommen?  Er war lang.\n\nKommen Sie bitte morgen!\n"
    both = (informal + formal).encode()
    assert spawn("restyle", "--formality=formal", stdin=both) == (0, 2 * formal, "")
    assert spawn("restyle", "--formality=informal", stdin=both) == (0, 2 * informal, "")


def test_restyling_keeps_no_break_spaces(starter):
    row = starter.restyle("Hast du 10\N{NO-BREAK SPACE}Euro?", formality="formal")
    assert (row.text, row.warnings) == ("Haben Sie 10\N{NO-BREAK SPACE}Euro?", ())
