"""The scanner, and that checks and translations agree with it on every syntax."""

import itertools
import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyways.formats.units import Pair
from manyways.rules.placeholders import compare_markup
from manyways.text.languages import Languages
from manyways.text.syntax import find_accelerators, scan
from tests.text.syntax_cases import FORMATS, LITERALS, PROSE, cases
from tests.translation.scripted import scripted

COMPARED, ALL = cases(FORMATS), cases(FORMATS) | cases(LITERALS)
MODELS = [
    scripted(lambda text: [" ".join(text.split()[::-1])]),
    scripted(lambda text: ["Das ist nun wirklich gar nicht so."]),
    scripted(lambda text: [re.sub(r"(?<=[\d}]) (?=\w)", "", text) + " und mehr"]),
]


def pieces(text):
    return [text[slice(*token.span)] for token in scan(text)]


def differs(source, target):
    return compare_markup(Pair("1", source, target), Languages("en", "de")) is not None


@pytest.mark.parametrize("name", ALL)
def test_what_is_not_words_is_found_whole(name):
    text, kept = ALL[name]
    assert pieces(text) == kept


@pytest.mark.parametrize("line", PROSE.strip().split("\n"))
def test_prose_is_only_words(line):
    assert pieces(line.strip()) == []


@pytest.mark.parametrize("name", ALL)
def test_the_model_gets_all_the_words_and_nothing_else(name):
    text, kept = ALL[name]
    model = scripted(lambda text: [text])
    assert model.translate(text).text == text
    for piece in kept:
        text = text.replace(piece, "" if piece in "_~" else " ", 1)
    asked = re.sub(r"\{\d\}", " ", " ".join(model._engine.asked))
    assert re.findall(r"\w+", asked.lower()) == re.findall(r"\w+", text.lower())


@pytest.mark.parametrize("name", ALL)
def test_syntax_survives_whatever_the_model_does(name):
    text, kept = ALL[name]
    for model in MODELS:
        out = model.translate(text).text
        assert all(out.count(piece) >= kept.count(piece) for piece in kept), out
        assert not differs(text, out), out


@pytest.mark.parametrize("name", COMPARED)
def test_a_check_misses_no_piece_that_is_dropped(name):
    text, _ = COMPARED[name]
    assert not differs(text, f"Also {text}")
    for token in scan(text):
        start, end = token.span
        if token.kind != "frame" or token.name:  # a language may need fewer branches
            assert differs(text, f"{text[:start]} {text[end:]}"), text[start:end]


@pytest.mark.parametrize(
    ("source", "damaged"),
    [
        ("Read [the letter](letter.md).", "Lies [den Brief](Brief.md)."),
        ("Read [the letter](letter.md).", "Lies [den Brief] (letter.md)."),
        ("It is **very** good.", "Es ist ** sehr ** gut."),
        ("Hello { -brand-name }!", "Hallo { -Markenname }!"),
        ("By {{owner/}}.", "Von {{Eigentümer/}}."),
        ("Run `make all`.", "Starte `mach alles`."),
        ("See :ref:`install`.", "Siehe :ref:`Installation`."),
        ("The :attribute is wrong.", "Das :Attribut ist falsch."),
        ("Start %PRODUCTNAME.", "Starte %PRODUKTNAME."),
        ("Delete $1", "$ 1 löschen"),
        ("%v has %d", "%d hat %v"),
        ("{n, plural, one {a} other {b}}", "{n, plural, one {a} other {b}"),
    ],
)
def test_a_check_finds_damaged_syntax(source, damaged):
    assert differs(source, damaged)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("Read [it](https://example.org/en).", "Lies [es](https://example.org/de)."),
        ("See https://example.org/a%20b", "Siehe https://example.org/%C3%A4"),
        ("It is *very* good.", "Es ist _sehr_ **gut**."),
        ("Run `make`.", "Lancez « make »."),
        ("See :ref:`install`.", "Siehe :ref:`die Anleitung <install>`."),
        ("Press :guilabel:`Open`.", "Drücke :guilabel:`Öffnen`."),
        ("The :attribute is wrong.", ":Attribute ist falsch."),
        ("Here it is", "Le voici :enfin"),
        ("Just $1!", "Nur einen Dollar!"),
        ("%s has %d", "%[2]d hat %[1]s"),
        ("%PRODUCTNAME's help", "%PRODUCTNAMEs Hilfe"),
        ("A {n} cat | {n} cats", "{n} кот | {n} кота | {n} котов"),
    ],
)
def test_a_check_allows_what_translators_may_do(source, target):
    assert not differs(source, target)


@pytest.mark.parametrize("alphabet", [string.ascii_lowercase, string.ascii_letters + string.digits])
@pytest.mark.parametrize("length", [60, 5000])
def test_an_opaque_token_is_copied(alphabet, length):
    token = "".join(random.Random(0).choices(alphabet, k=length))
    model = scripted({"The key is {0}.": ["Der Schlüssel ist {0}."]})
    assert model.translate(f"The key is {token}.").text == f"Der Schlüssel ist {token}."


@pytest.mark.parametrize("text", ['Ask <a href="%s">the team</a> for %d', "We saw %d file%s in %s"])
def test_arguments_keep_their_order_in_tags_and_endings_too(text):
    for model in MODELS:
        assert re.findall("%.", model.translate(text).text) == re.findall("%.", text)


def test_a_plural_may_have_tags_in_its_branches():
    model = scripted(lambda text: [text])
    text = "{n, plural, one {<b>#</b> cat} other {<b>#</b> cats}}"
    assert model.translate(text, settings={"markup": "xml"}).text == text
    assert model._engine.asked == ["{0} cat", "{0} cats"]


FRAGMENTS = sorted({piece for _, kept in ALL.values() for piece in kept})


@given(st.lists(st.sampled_from([*FRAGMENTS, *"  aB1.\n"]) | st.text(max_size=2)).map("".join))
def test_tokens_are_in_order_and_never_overlap(text):
    edges = [0, *(edge for token in scan(text) for edge in token.span), len(text)]
    assert all(before <= after for before, after in itertools.pairwise(edges))


@given(st.lists(st.sampled_from([*FRAGMENTS, " ", " ", "Op_en", "&File", "(~S)"])).map("".join))
def test_the_short_way_to_the_accelerators_misses_none(text):
    keys = {token.span for token in scan(text) if token.kind == "key"}
    assert keys <= {token.span for token in find_accelerators(text)}
