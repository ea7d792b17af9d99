"""Warnings of doubt, the alternatives that are dropped, and verification."""

import pytest

import manyways
from manyways.engines.protocol import Candidate, Engine
from manyways.text.languages import Languages
from manyways.translation.alternatives import says_the_same
from manyways.translation.candidates import PlainSearch
from manyways.translation.pipeline import Pipeline
from manyways.translation.settings import TranslateSettings

EN_DE = Languages("en", "de")


class Listed(Engine):
    languages = EN_DE

    def __init__(self, *candidates):
        self.candidates = [Candidate(one) if isinstance(one, str) else one for one in candidates]

    def translate(self, segments, settings):
        return [self.candidates for _ in segments]


def test_only_the_sentence_that_a_small_model_cannot_translate_is_doubtful(starter):
    row = starter.translate("My dog is in the garden. The invoice is attached. Thank you!")
    ((start, end),), (warning,) = row.doubtful, row.warnings
    assert row.text[start:end] == starter.translate("The invoice is attached.").text
    assert "unsure" in warning and "“invoice”" in warning
    assert not starter.translate(row.source, settings={"warn_unsure": False}).warnings


@pytest.mark.parametrize(
    ("candidate", "is_doubtful"),
    [
        (Candidate("Die Rechnung ist angehängt.", -3, 6), False),
        (Candidate("Die Rechnung ist angehängt.", -9, 6), True),
        (Candidate("Die Kundenrechnung ist angehängt."), False),
        (Candidate("Die Invoizung ist attached."), True),
    ],
)
def test_doubt_comes_from_the_score_or_without_one_from_odd_words(candidate, is_doubtful):
    row = manyways.Translator(Listed(candidate)).translate("The invoice is attached.")
    assert bool(row.warnings) == bool(row.doubtful) == is_doubtful


@pytest.mark.parametrize(
    ("source", "best", "bad", "good"),
    [
        ("Where do you live?", "Wo wohnen Sie?", "Wo Wo wohnen Sie?", "Wo lebst du?"),
        ("Where do you live?", "Wo wohnen Sie?", "Wie wohnen Sie?", "Wo wohnt ihr?"),
        ("Where do you live?", "Wo wohnen Sie?", "Wo lebe ich?", "Wo leben Sie?"),
        ("It isn't open.", "Es ist nicht offen.", "Es ist jetzt offen.", "Es ist nicht auf."),
        ("It isn't open.", "Es ist offen.", "Es ist is open.", "Es ist nicht offen."),
        ("Ask Tom today.", "Frag heute Tom.", "Frag heute Tim.", "Frage Tom heute."),
        ("It is tight at the neck.", "Es ist eng am Hals.", "Es ist eng.", "Am Hals ist es eng."),
        ("He is a maniac.", "Er ist irre.", "Er ist ein Manniak.", "Er ist ein Wahnsinniger."),
        ("doors and windows", "Türen und Fenster", "Türen und Türen", "Tore und Fenster"),
    ],
)
def test_an_alternative_must_say_the_same(source, best, bad, good):
    assert [says_the_same(one, best, source, EN_DE) for one in (bad, good)] == [False, True]
    row = manyways.Translator(Listed(best, bad, good)).translate(source, alternatives=3)
    assert [one.text for one in row.alternatives] == [good]


def verified(*candidates, alternatives=0):
    def verify(pairs):
        assert {source for source, _ in pairs} == {"%s buys 2 dogs."}
        return ["" if "Hunde" in text else "“dogs” has no counterpart." for _, text in pairs]

    engine, settings = Listed(*candidates), TranslateSettings(alternatives=alternatives)
    pipeline = Pipeline(engine, EN_DE, PlainSearch(engine, settings), settings, verify=verify)
    row, blank = pipeline.run([["%s buys 2 dogs."], [""]])
    assert blank.text == ""
    return row.text, [one.text for one in row.alternatives], row.warnings


def test_verifying_takes_a_candidate_that_passes_and_breaks_no_rule():
    cats, three, dogs = "{0} kauft 2 Katzen.", "{0} kauft 3 Hunde.", "{0} kauft 2 Hunde."
    assert verified(cats, three, dogs) == (dogs.format("%s"), [], ())
    assert verified(cats, three) == (cats.format("%s"), [], ("“dogs” has no counterpart.",))
    other = "{0} erwirbt 2 Hunde."
    assert verified(dogs, cats, other, alternatives=3)[1] == [other.format("%s")]


@pytest.mark.parametrize(
    "garbled", ["{0} kauft 2 Hu Hu Hunde.", "{0} kauft 2 Hunde und kauft.", "{0} kaufzt 2 Hunde."]
)
def test_verifying_never_trades_a_warning_for_a_garbled_candidate(garbled):
    cats = "{0} kauft 2 Katzen."
    assert verified(cats, garbled) == (cats.format("%s"), [], ("“dogs” has no counterpart.",))
