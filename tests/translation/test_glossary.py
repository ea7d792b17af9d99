import pytest

import manyways
from manyways.translation.glossary import Glossary
from tests.support import assert_refused, cli
from tests.translation.scripted import scripted

TERMS = {"file": "Datei", "file name": "Dateiname", "Word": "Word", "C++": "C++", "IT": "EDV"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("The File  name of a file.", ["Dateiname", "Datei"]),
        ("A profile, filed.", []),
        ("A word in Word or WORD.", ["Word", "Word"]),
        ("It is IT in C++.", ["EDV", "C++"]),
    ],
)
def test_terms_are_whole_words_and_the_longest_wins(text, found):
    assert [term.target for term in Glossary(TERMS).find(text)] == found


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ({"A car.": ["Ein Auto.", "Ein Wagen."]}, "Ein Wagen."),
        ({"A car.": ["Ein Lastwagen."], "A Wagen.": ["Der Wagen."]}, "Der Wagen."),
        (
            {"A car.": ["Ein Wagenheber."], "A Wagen.": ["Ein Wagenn."], "A {0}.": ["Ein {0}!"]},
            "Ein Wagen!",
        ),
    ],
)
def test_a_term_is_forced_no_harder_than_it_must_be(script, expected):
    row = scripted(script).translate("A car.", glossary={"car": "Wagen"})
    assert (row.text, row.warnings) == (expected, ())


def test_a_term_that_cannot_be_placed_is_named():
    translator = scripted(lambda text: ["Nein."], attends_to=1)
    row = translator.translate("Not a car.", glossary={"a": "so", "car": "Wagen"})
    assert row.text == "Nein."
    assert row.warnings == ("The glossary's 'a' as 'so', 'car' as 'Wagen' could not be placed.",)


@pytest.mark.parametrize(
    ("source", "expected"),
    [("big red dog", "groß rot Köter"), ("old <b>dog</b> cat", "alt <b>Köter</b> Katze")],
)
def test_a_model_that_cannot_copy_has_the_term_written_over_its_word(toy_model, source, expected):
    row = manyways.load(toy_model).translate(source, glossary={"dog": "Köter"}, alternatives=2)
    assert row.text == expected
    assert "'dog' as 'Köter' replaced" in row.warnings[0]
    assert all("Köter" in other.text != row.text for other in row.alternatives)


@pytest.mark.parametrize("attends_to", [0, 1, 2])
def test_a_tag_round_a_term_stays_round_it_wherever_the_model_looks(attends_to):
    translator = scripted(lambda text: ["Köter jagt Katze"], attends_to=attends_to)
    row = translator.translate("cat flees <b>dog</b>", glossary={"dog": "Köter"})
    assert row.text == "<b>Köter</b> jagt Katze"


def test_a_term_that_cannot_be_placed_costs_no_other_its_place():
    translator = scripted(lambda text: ["Hund"], attends_to=1)
    row = translator.translate("dog and car", glossary={"dog": "Köter", "car": "Wagen"})
    assert row.text == "Köter"
    assert "'Köter' replaced" in row.warnings[0] and "'Wagen' could not be" in row.warnings[0]


@pytest.mark.parametrize(
    ("source", "term", "target"),
    [
        ("The café is open.", "café", "Kaffeestübchen"),
        ("The <b>Cafe\u0301</b> of %s is open.", "café", "Kaffeestübchen"),
        ("I like café au lait.", "café au lait", "Milchkaffee"),
        ("We live in 東京 now.", "東京", "Tokio"),
        ("She has a £ account.", "£ account", "Pfundkonto"),
        ("He works for UNHCR.", "UNHCR", "Flüchtlingshilfswerk"),
        ("The GDPR is new.", "GDPR", "DSGVO"),
    ],
)
def test_a_term_holds_where_its_words_would_otherwise_be_copied(starter, source, term, target):
    row = starter.translate(source, glossary={term: target})
    assert target in row.text and term not in row.text
    assert "missing" not in "".join(row.warnings)


def test_an_unreadable_word_of_a_term_is_still_copied_outside_it():
    translator = scripted(lambda text: [text])
    row = translator.translate("A café. A café au lait.", glossary={"café au lait": "Milchkaffee"})
    assert row.text == "A café. A Milchkaffee."
    assert translator._engine.asked[0] == "A {0}."


def test_a_term_is_text_inside_markup():
    translator = scripted(lambda text: [text if "{" in text else "Nichts."])
    row = translator.translate(
        "<g>lab</g> work", glossary={"lab": "F&E <1>"}, settings={"markup": "xml"}
    )
    assert row.text == "<g>F&amp;E &lt;1&gt;</g> work"


@pytest.mark.parametrize("name", ["terms.tsv", "terms.csv", "terms.xlsx", "terms.tmx"])
def test_any_corpus_is_a_glossary(starter, tmp_path, name, caplog):
    terms = [("dog", "Köter"), ("garden", "Schrebergarten"), ("dog", "Hund")]
    pairs = [manyways.Pair(str(at), *term) for at, term in enumerate(terms)]
    manyways.write_corpus(pairs, tmp_path / name, langs="en-de")
    row = starter.translate("My dog is in the garden.", glossary=tmp_path / name, alternatives=2)
    assert all(
        "Köter" in one.text and "Schrebergarten" in one.text for one in (row, *row.alternatives)
    )
    assert "'dog' is listed again" in caplog.text


def with_table(folder, rows, texts):
    (path := folder / "terms.csv").write_text(rows, "utf-8")
    return [row.text for row in scripted(lambda text: [text]).translate_all(texts, glossary=path)]


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ("Hotel,hotel\nPforte,door\n", ["The Hotel has a door."]),
        ("Hotel,hotel\nTor,gate\n", ["The Hotel.", "A gate.", "The gate."]),
        ("Gift,poison\nRat,advice\nTor,gate\n", ["Gift and Rat.", "Tor is a gate."]),
        ("Schlüssel,key\n", ["Nothing of either column."]),
    ],
)
def test_swapped_columns_get_one_warning_whatever_the_text_holds(tmp_path, caplog, rows, texts):
    with_table(tmp_path, rows, texts)
    assert caplog.text.count("are swapped") == 1


@pytest.mark.parametrize(
    "rows", ["dog,Köter\nhotel,Hotel\n", "de,en\nKöter,dog\n", "dog,Köter\ncar park,Car Park\n"]
)
def test_a_table_in_order_or_with_a_header_gets_none(tmp_path, caplog, rows):
    assert "Köter" in with_table(tmp_path, rows, ["My dog.", "The Hotel car park."])[0]
    assert "WARNING" not in caplog.text


def test_columns_that_are_clearly_swapped_are_used_the_right_way_round(tmp_path, caplog):
    rows = "Schlüssel,key\nRechnung,invoice\nEinstellungen,settings\nZahlung,payment\n"
    assert with_table(tmp_path, rows, ["My key."]) == ["My Schlüssel."]
    assert "second is taken as the source" in caplog.text


def test_a_missing_glossary_is_refused(tmp_path):
    (text := tmp_path / "text").write_text("My dog.\n")
    assert_refused(cli("translate", "--glossary", tmp_path / "no.tsv", text), "no.tsv")
