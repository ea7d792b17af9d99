"""An engine that gives only text, as an LLM behind a URL does, gets all of the pipeline."""

import subprocess
import sys

import pytest
from hypothesis import given
from lxml import etree

import manyways
from manyways.engines.protocol import Candidate, Capabilities, Engine
from manyways.engines.registry import ENGINES
from manyways.text.languages import Languages
from tests.server.serving import serving, text_of
from tests.translation.test_markup import XML, nesting

URL = "words://dictionary"
GERMAN = {"I": "Ich", "see": "sehe", "the": "das", "red": "rote", "car": "Auto", "and": "und"}
QUESTION, DU, SIE = "Do you have time?", "Hast du Zeit?", "Haben Sie Zeit?"


class WordForWord(Engine):
    """It has no scores, alignment, samples or tokenizer, and ignores terms and registers."""

    languages = Languages("en", "de")

    def __init__(self):
        self.segments = []

    def translate(self, segments, settings):
        self.segments += segments
        return [[*map(Candidate, self.texts(one))][: settings.width] for one in segments]

    def texts(self, segment):
        if segment.text == QUESTION:
            return [DU, SIE]
        words = segment.text.rstrip(".").split()
        text = " ".join(GERMAN.get(word, word) for word in words) + "."
        return [text, text.replace("sehe", "erblicke"), text.replace("sehe", "betrachte")]


class Instructed(WordForWord):
    """It heeds each segment's terms and register."""

    capabilities = Capabilities(formality=True)

    def texts(self, segment):
        text = SIE if segment.register == "formal" else super().texts(segment)[0]
        for source, target in segment.terms:
            text = text.replace(GERMAN[source], target)
        return [text]


def load(name, languages, device, workers):
    return WordForWord()


@pytest.fixture
def registered(monkeypatch):
    """This file is an engine's module, and this is its line of registration."""
    engines = {__name__: lambda name: str(name).startswith("words://")} | ENGINES
    monkeypatch.setattr("manyways.engines.registry.ENGINES", engines)


@pytest.fixture
def translator(registered):
    return manyways.load(URL)


def test_placeholders_and_unknown_letters_come_through(translator):
    row = translator.translate("I see %1$s and {name}. I see Dvořák.")
    assert (row.text, row.score) == ("Ich sehe %1$s und {name}. Ich sehe Dvořák.", 0)
    assert not row.warnings
    assert [one.text for one in translator._engine.segments] == [
        "I see {0} and {1}.",
        "I see Dvořák.",
    ]


def test_tags_are_placed_by_position_with_a_warning(translator):
    row = translator.translate("I <i>see</i> the <b>red car</b>.")
    assert row.text == "Ich <i>sehe</i> das <b>rote Auto</b>."
    assert "by position" in row.warnings[0]
    assert not translator.translate("<p>I see the car.</p>").warnings


@given(XML)
def test_xml_stays_well_formed_and_nested(xml):
    out = manyways.Translator(WordForWord()).translate(xml, settings={"markup": "xml"}).text
    assert nesting(out) == nesting(xml)


def test_a_term_is_enforced_whether_or_not_the_engine_heeds_it():
    for engine, searches in (WordForWord(), 2), (Instructed(), 1):
        row = manyways.Translator(engine).translate("I see the car.", glossary={"car": "Gefährt"})
        assert (row.text, row.warnings) == ("Ich sehe das Gefährt.", ())
        assert len(engine.segments) == searches


def test_a_term_is_never_written_over_a_guessed_word():
    engine = WordForWord()
    engine.texts = lambda segment: ["Nein, das nicht."]
    row = manyways.Translator(engine).translate("Not the car.", glossary={"car": "Gefährt"})
    assert row.text == "Nein, das nicht."
    assert "could not be placed" in row.warnings[0]


@pytest.mark.parametrize("engine", [WordForWord, Instructed])
def test_formality_comes_by_reranking_or_by_asking(engine):
    translator = manyways.Translator(engine())
    assert translator.translate(QUESTION, formality="formal").text == SIE
    assert translator.translate(QUESTION, formality="informal").text == DU


def test_alternatives_keep_the_engines_order(translator):
    row = translator.translate("I see the car. The end.", alternatives=2)
    assert [one.text.split()[1] for one in row.alternatives] == ["erblicke", "betrachte"]


def test_what_the_engine_lacks_is_refused(translator):
    with pytest.raises(manyways.InputError, match="cannot sample"):
        translator.translate("I see.", sample="words")
    engine = WordForWord()
    engine.languages = engine.languages._replace(target="es")
    with pytest.raises(manyways.InputError, match="not learnt to rewrite"):
        manyways.Translator(engine).restyle("¿Tienes tiempo?", formality="formal")


def test_german_is_restyled_whatever_the_engine(translator):
    assert translator.restyle(DU, formality="formal").text == SIE


def test_the_server_opens_it_by_the_same_name(registered):
    with serving(URL) as server:
        tagged = text_of(server.deepl("<a>I see the <b>car</b>.</a>", tag_handling="xml"))
        assert etree.fromstring(tagged).find("b").text == "Auto"
        assert text_of(server.deepl(QUESTION)) == DU


def test_such_an_engine_needs_no_torch():
    code = "import sys, manyways.translation.translator; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
