"""Cutting a text into sentences that stand alone, and going on from the start of a translation."""

import random

import pytest

from manyways.engines.protocol import Context
from manyways.engines.registry import open_engine
from manyways.translation.glossary import Glossary
from manyways.translation.interactive import InteractiveTranslator
from manyways.translation.memory import open_memory
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Translator
from tests.support import write_tsv
from tests.translation.scripted import scripted


@pytest.fixture(scope="module")
def engine():
    return open_engine("starter", None, "cpu")


def interactive(engine, glossary=None, memory=None, prefer=None, **settings):
    chosen = TranslateSettings(**settings)
    return InteractiveTranslator(Translator(engine), engine, chosen, glossary, memory, prefer)


def copying(langs, **settings):
    return interactive(scripted(lambda text: [text], langs=langs)._engine, **settings)


def draft(translator, source):
    return translator.translate([(source, Context())])[0]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("- Hello there. Bye now!\n", ["Hello there.", "Bye now!"]),
        ("<p>Hello there.</p><p>Bye.</p>", ["Hello there.", "Bye."]),
        ("Go. It is <b>red. We</b> left. Yes.", ["Go.", "It is <b>red. We</b> left.", "Yes."]),
        (
            "Hello.\n\n{n, plural, one {I see # dog.} other {I see # dogs.}}",
            ["Hello.", "{n, plural, one {I see # dog.} other {I see # dogs.}}"],
        ),
        ("123 😀", []),
    ],
)
def test_a_sentence_is_parted_from_its_text_only_if_it_stands_alone(text, sentences):
    assert [one.source for one in copying("en-de").split(text)] == [*sentences, ""]


def test_segments_join_up_to_any_text_and_keep_its_codes_whole():
    pieces = ["Hello there.", "go on", " ", "\n", "\n\n", "<b>", "</b>", "%s", "{name}", "\\n"]
    pieces += ["😀", "&amp;", '"', "**", "- ", "你好。", "a%db", "\t", "`x. Y`", "&Open", "(%d)"]
    translator, chance = copying("en-de"), random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.randrange(14)))
        parts = [part for gap, source, _ in translator.split(text) for part in (gap, source)]
        assert "".join(parts) == text
        for code in ("<b>", "</b>", "{name}", "%s"):
            assert sum(part.count(code) for part in parts) == text.count(code), text


def test_gaps_are_spaced_as_the_target_language_spaces_them():
    assert [one.target_gap for one in copying("zh-en").split("你好。再见。")] == ["", " ", ""]
    assert [one.target_gap for one in copying("en-ja").split("Hello. Bye.")] == ["", "", ""]


def test_a_memory_serves_a_sentence_or_a_whole_line_and_the_model_gives_others(engine, tmp_path):
    pairs = [("Hello. Come in.", "Hallo. Herein."), ("I am tired.", "Ich bin erschöpft.")]
    memory = open_memory(write_tsv(tmp_path / "memory.tsv", pairs), engine.languages)
    translator = interactive(engine, memory=memory, alternatives=2)
    sources = [one.source for one in translator.split("Hello. Come in.\nGo. I am tired.")]
    assert sources == ["Hello. Come in.", "Go.", "I am tired.", ""]
    row = draft(translator, "I am tired.")
    assert (row.text, row.match) == ("Ich bin erschöpft.", 100)
    assert row.alternatives[0].text == draft(interactive(engine), "I am tired.").text


@pytest.mark.parametrize(
    "source",
    [
        "I gave %s the key to {room} yesterday.",
        "I have a <b>very big</b> house in the city.",
        '"We are very happy today."',
        "PLEASE CLOSE THE DOOR",
    ],
)
def test_other_words_keep_the_words_before_them_and_every_code(engine, source):
    translator = interactive(engine)
    text = draft(translator, source).text
    offered = 0
    for start in [at + 1 for at, char in enumerate(text) if char == " "][:5:2]:
        for other, rest in translator.other_words(source, text, text[:start]):
            offered += 1
            assert other != text
            assert other.endswith(rest)
            assert sorted(translator.codes(other)) == sorted(translator.codes(source))
            assert other.startswith(text[:start]) or "<b>" in source  # a tag may move
    assert offered >= 3


def test_a_sentence_is_finished_in_its_register_and_with_its_terms(engine):
    source, glossary = "Did you see the dog yesterday?", Glossary({"dog": "Köter"})
    for chosen in ({"formality": "informal"}, {"prefer": "informal"}):
        best, *_ = interactive(engine, glossary, **chosen).complete(source, "Den Köter")
        assert best.text.startswith("Den Köter")
        assert " du " in best.text
    assert "Köter" in interactive(engine, glossary).complete(source, "Hast du")[0].rest


def test_a_wording_that_cannot_be_restyled_is_kept_with_a_warning():
    text = "¿Puede usted ayudarme?"
    row = copying("en-es", formality="informal").restyle("Can you help me?", text)
    assert row.text == text
    assert row.warnings == ("Your wording is formal, and could not be made informal.",)
    assert not copying("en-es", formality="formal").restyle("Can you help me?", text).warnings
