import pytest
from py3langid import classify

from manyways import InputError
from manyways.text.identification import guess_languages
from manyways.text.languages import Languages, matches, standard_code

TEXTS = [
    "Nous allons à la plage aujourd'hui.",
    "Wir gehen heute an den Strand. " * 30,
    "Мы сегодня идём на пляж.",
    "今日は海に行きます。",
]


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


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (" PT_br", "pt-BR"),
        ("sr@latin", "sr"),
        ("de_DE.UTF-8", "de-DE"),
        ("*all*", None),
        ("", None),
    ],
)
def test_codes_as_files_spell_them(text, code):
    assert standard_code(text) == code


def test_a_region_matters_only_if_it_was_asked_for():
    assert matches("pt", "PT_br")
    assert not matches("pt-BR", "pt-PT")


def test_guesses_agree_with_the_library_s_own():
    guesses = guess_languages(TEXTS, "en")
    assert [guess.language for guess in guesses] == [classify(text)[0] for text in TEXTS]


def test_no_guess_for_the_expected_language_an_unknown_one_or_no_text():
    assert guess_languages(TEXTS[:1], "fr-CA") == [None]
    assert guess_languages(TEXTS[:1], "haw") == [None]
    assert guess_languages([""], "en") == [None]
