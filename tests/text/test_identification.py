from py3langid import classify

from manyways.text.identification import guess_languages

TEXTS = [
    "Nous allons à la plage aujourd'hui.",
    "Wir gehen heute an den Strand. " * 30,
    "Мы сегодня идём на пляж.",
    "今日は海に行きます。",
]


def test_guesses_agree_with_the_library_s_own():
    guesses = guess_languages(TEXTS, "en")
    assert [guess.language for guess in guesses] == [classify(text)[0] for text in TEXTS]


def test_no_guess_for_the_expected_language_an_unknown_one_or_no_text():
    assert guess_languages(TEXTS[:1], "fr-CA") == [None]
    assert guess_languages(TEXTS[:1], "haw") == [None]
    assert guess_languages([""], "en") == [None]
