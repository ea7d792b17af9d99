import pytest

from manyways import InputError
from manyways.text.languages import Languages, matches


@pytest.mark.parametrize(
    ("text", "expected"),
    [("en-de", "en-de"), ("EN-DE", "en-de"), ("en:de", "en-de"), ("en_us:pt-br", "en-US:pt-BR")],
)
def test_spellings_of_a_pair(text, expected):
    assert str(Languages.parse(text)) == expected


@pytest.mark.parametrize("text", ["", "en", "pt-BR", "en-US-de", "english-german", "en-", "../a-b"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="en-US:pt-BR"):
        Languages.parse(text)


def test_a_region_matters_only_if_it_was_asked_for():
    assert matches("pt", "PT_br")
    assert not matches("pt-BR", "pt-PT")
