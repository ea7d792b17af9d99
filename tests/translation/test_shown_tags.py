"""What an engine is shown beside the words: tags, if it aligns none, and the context."""

import pytest
from hypothesis import given

import manyways
from manyways.engines.protocol import Candidate, Capabilities, Context, Engine
from manyways.text.languages import Languages
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import pipeline_for
from tests.translation.test_markup import XML, nesting


class Prompted(Engine):
    languages = Languages("en", "de")
    capabilities = Capabilities(tags=True, context=True)

    def __init__(self, answer):
        self.answer, self.segments = answer, []

    def translate(self, segments, settings):
        self.segments += segments
        return [[Candidate(self.answer(one.text))] for one in segments]


@pytest.mark.parametrize(
    ("source", "shown", "answer", "expected"),
    [
        (
            'I have <b>seen</b> the <a href="x">red <i>car</i></a>.',
            "I have <g1>seen</g1> the <g2>red <g3>car</g3></g2>.",
            "Ich habe das <g2>rote <g3>Auto</g3></g2> <g1>gesehen</g1>.",
            'Ich habe das <a href="x">rote <i>Auto</i></a> <b>gesehen</b>.',
        ),
        (
            "You can **delete %s** now",
            "You can <g1>delete {0}</g1> now",
            "Du kannst jetzt <g1> {0} löschen </g1>.",
            "Du kannst jetzt **%s löschen**",
        ),
    ],
)
def test_tags_go_where_the_engine_put_them(source, shown, answer, expected):
    row = manyways.Translator(Prompted({shown: answer}.__getitem__)).translate(source)
    assert (row.text.rstrip("."), row.warnings) == (expected.rstrip("."), ())


@pytest.mark.parametrize(
    "answer",
    [
        "Ich sehe das Auto.",
        "Ich <g1>sehe <g2>das</g1> Auto</g2>.",
        "Ich <g1>sehe das <g2>Auto</g2></g1>.",
        "Ich <g1></g1>sehe das <g2>Auto</g2>.",
        "<g3>Ich</g3> <g1>sehe</g1> das <g2>Auto</g2>.",
    ],
)
def test_tags_that_come_back_wrong_are_placed_by_position_with_a_warning(answer):
    engine = Prompted(lambda text: answer if "<" in text else "Ich sehe das Auto.")
    row = manyways.Translator(engine).translate("I <b>see</b> the <i>car</i>.")
    assert row.text == "Ich <b>sehe</b> das <i>Auto</i>."
    assert "by position" in row.warnings[0]


@given(XML)
def test_xml_stays_well_formed_and_nested(xml):
    out = manyways.Translator(Prompted(str)).translate(xml, settings={"markup": "xml"}).text
    assert nesting(out) == nesting(xml)


def test_a_sentence_has_its_texts_context_and_the_sentences_beside_it():
    engine, known = Prompted(str), Context(("a button",), before="Before", after="After")
    pipeline = pipeline_for(manyways.Translator(engine), TranslateSettings(), None)
    list(pipeline.run([[("Yes. No.", known), "Alone."]]))
    assert [one.context for one in engine.segments] == [
        known._replace(after="No."),
        known._replace(before="Yes."),
        Context(),
    ]
