"""Terms are found in any inflection, and come out in the one that the sentence needs."""

import pytest

from manyways.errors import InputError
from manyways.text.agreement import plural_of
from manyways.text.languages import Languages
from manyways.translation.glossary import Glossary, read_glossary
from tests.translation.scripted import scripted

EN_DE = Languages("en", "de")
TERMS = {
    "file": "Datei",
    "save": "sichern",
    "window": "Fenster",
    "Slack": "Slack",
    "entry": "Zeile",
}


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("Files and entries", ["Dateien", "Zeilen"]),
        ("She saved it.", ["sichern"]),
        ("She filed a complaint.", []),
        ("Install it on Windows.", []),
        ("Close All Windows", ["Fenster"]),
        ("Ask Slackbot about two Slacks.", ["Slacks"]),
    ],
)
def test_inflections_match_but_other_words_do_not(text, spelt):
    assert [term.spelling(text) for term in Glossary(TERMS).find(text, EN_DE)] == spelt


@pytest.mark.parametrize(
    ("language", "term", "plural"),
    [
        ("de", "Vorgang", "Vorgänge"),
        ("de", "Nutzerkonto", "Nutzerkonten"),
        ("de", "Nutzer", "Nutzer"),
        ("de", "Faktura", "Fakturen"),
        ("fr", "zone de travail", "zones de travail"),
        ("fr", "boîte noire", "boîtes noires"),
        ("xh", "ifayile", "ifayile"),
    ],
)
def test_plurals(language, term, plural):
    assert plural_of(term, language) == plural


@pytest.mark.parametrize(
    ("source", "terms", "text"),
    [
        ("Two houses.", {"house": "Haus"}, "Zwei Häuser."),
        ("It was saved.", {"save": "sichern"}, "Es wurde gesichert."),
        ("My dream job.", {"dream": "Traum"}, "Mein Traumjob."),
        ("Sign in now.", {"sign in": "anmelden"}, "Melden Sie sich jetzt an."),
    ],
)
def test_a_term_in_another_form_is_left_as_the_model_wrote_it(source, terms, text):
    row = scripted({source: [text]}).translate(source, glossary=terms)
    assert (row.text, row.warnings) == (text, ())


@pytest.mark.parametrize(
    ("source", "answers", "right"),
    [
        (
            "Open the folder.",
            ["Öffne den Ordner.", "Öffne den Verzeichnis."],
            "Öffne das Verzeichnis.",
        ),
        (
            "In all folders.",
            ["In allen Ordnern.", "In allen Verzeichnisse."],
            "In allen Verzeichnissen.",
        ),
        (
            "Put %s in a new folder.",
            ["Leg {0} in einen neuen Ordner.", "Nichts.", "Leg {0} in einen neuen {1}."],
            "Leg {0} in ein neues Verzeichnis.",
        ),
    ],
)
def test_a_forced_term_takes_the_forms_that_the_model_finds_likeliest(source, answers, right):
    answers = iter(answers)
    translator = scripted(lambda _: [next(answers)])
    translator._engine.score = lambda pairs: [-9.0 * (text != right) for _, text in pairs]
    row = translator.translate(source, glossary={"folder": "Verzeichnis"})
    assert (row.text, row.warnings) == (right.format("%s"), ())


def test_a_real_model_gives_a_term_its_number_and_article(starter):
    texts = ["The dogs are sleeping.", "The car is red."]
    dogs, car = starter.translate_all(texts, glossary={"dog": "Katze", "car": "Wagen"})
    assert dogs.text.startswith("Die Katzen ") and car.text.startswith("Der Wagen ")


@pytest.mark.parametrize(
    "rows",
    [
        "en,de\nQuick Share,Quick Share\ndog,Köter\n",
        "en,de\nQuick Share,DNT\ndog,Köter\n",
        "en,de\nQuick Share,(do not translate)\ndog,Köter\n",
        "en,de,Do not translate\nQuick Share,,x\ndog,Köter,\n",
        "en,de,translatable\nQuick Share,,no\ndog,Köter,yes\n",
        "en,de,flags\nQuick Share,,read-only\ndog,Köter,\n",
    ],
)
def test_a_term_may_be_untranslatable(tmp_path, rows):
    (path := tmp_path / "terms.csv").write_text(rows, "utf-8")
    translator = scripted(lambda text: ["Nutze {0}." if "{" in text else "Nutze schnelles Teilen."])
    assert translator.translate("Use Quick Share.", glossary=path).text == "Nutze Quick Share."
    assert [term.target for term in read_glossary(path, EN_DE).find("a dog")] == ["Köter"]


def test_of_two_glossaries_the_second_wins():
    both = Glossary({"dog": "Hund", "car": "Wagen"}) | Glossary({"dog": "Köter"})
    assert [term.target for term in both.find("dog car")] == ["Köter", "Wagen"]


@pytest.mark.parametrize("option", ["glossary", "memory"])
@pytest.mark.parametrize("rows", ["", "dog,,\ncar,,\n", ",Hund,\n,Wagen,\n"])
def test_a_table_without_a_whole_pair_is_refused(tmp_path, option, rows):
    (path := tmp_path / "table.csv").write_text(f"en,de,DNT\n{rows}", "utf-8")
    with pytest.raises(InputError, match=r"table\.csv"):
        scripted(lambda _: ["Hund"]).translate("dog", **{option: path})
