"""Escapes are read as characters, and quoted placeholders and names come out whole."""

import html
import re

import pytest

from manyways.formats.units import Pair
from manyways.rules.placeholders import compare_markup
from manyways.text.languages import Languages
from manyways.text.markup import parse
from manyways.text.prose import blank_markup
from manyways.translation.settings import TranslateSettings
from tests.translation.scripted import scripted

APOSTROPHES = [r"\'", "&#39;", "&#x27;", "&apos;", "&rsquo;", r"\u2019", "''"]
DROPS_SIGNS = scripted(lambda text: [re.sub(r"[^\w{} ]", "", " ".join(text.split()[::-1]))])


def marks(text, **options):
    return [mark.raw for mark in parse(text, TranslateSettings(), lambda _: True, **options).marks]


@pytest.mark.parametrize("markup", ["auto", "xml"])
@pytest.mark.parametrize("apostrophe", APOSTROPHES)
def test_an_escape_is_read_as_its_character_and_written_back(apostrophe, markup):
    spelt = html.escape(apostrophe, quote=False) if markup == "xml" else apostrophe
    model = scripted({"Don't open it.": ["Mach's nicht auf."]})
    row = model.translate(f"Don{spelt}t open it.", settings={"markup": markup})
    assert row.text == f"Mach{spelt}s nicht auf."


@pytest.mark.parametrize(
    ("line", "asked"),
    [
        (r"He said \"no\" twice\!", 'He said "no" twice!'),
        (r"&#87;e met at h\u006fme.", "We met at home."),
        ("Tom &amp; Mary work at AT&amp;T.", "Tom and Mary work at {0}."),
        (r"It isn\'t <b>%s</b> or \"%d\" at caf&eacute;s", "It isn't {0} or {1} at {2}"),
        ("Don''t open ''{0}'' now", "Don't open {0} now"),
        ("Don''t type '{' or '}' here", "Don't type {0} or {1} here"),
        ("It''s '{name}' for ''{0}'' now", "It's {0} for {1} now"),
        ("Write &amp; for &", "Write {0} for &"),
        (r"It's `\'` or \" in C:\Users\.ssh now", "It's {0} or {1} in {2} now"),
        ("Use &#123; or &lt; now", "Use {0} or {1} now"),
    ],
)
def test_only_the_escapes_of_prose_are_decoded(line, asked):
    model = scripted(lambda text: [text])
    assert model.translate(line).text == line
    assert [text.replace(" & M", " and M") for text in model._engine.asked] == [asked]


def test_an_escaped_negation_is_translated(starter):
    rows = starter.translate_all([f"Don{spelt}t open the door." for spelt in APOSTROPHES])
    assert {row.text for row in rows} == {starter.translate("Don't open the door.").text}


def test_the_digits_of_an_escape_are_no_number():
    assert not re.search(r"\d", blank_markup(r"Don&#39;t say \u201cno\u201d"))


@pytest.mark.parametrize("pair", ["''", '""', "()", "[]", "<>", "`'", ('("', '")'), (r"\"", r"\"")])
@pytest.mark.parametrize("inside", ["%s", "%(title)s", "%d, %d", "<b>{name}</b>", "theme.inherit"])
def test_a_pair_comes_out_whole_round_its_placeholder(pair, inside):
    enclosed = pair[0] + inside + pair[1]
    assert enclosed in DROPS_SIGNS.translate(f"The book {enclosed} is here.").text


def test_a_count_in_brackets_stays_at_the_end_of_its_label():
    assert DROPS_SIGNS.translate("red books (%d)").text == "books red (%d)"


@pytest.mark.parametrize(
    ("quoted", "language", "expected"),
    [
        ("“%s”", "de", "„%s“"),
        ("“%s”", "fr", "«\u00a0%s\u00a0»"),
        ("‘%s’", "de", "‚%s‘"),
        ("« %s »", "en", "“%s”"),
        ("„%s“", "ja", "「%s」"),
        ('"%s"', "de", '"%s"'),
    ],
)
def test_typographic_quotes_follow_the_target_language(quoted, language, expected):
    assert marks(f"Open {quoted} now", language=language) == [expected]


def test_a_name_is_not_copied_if_it_is_a_term_or_holds_an_accelerator():
    assert marks("Use WiFi on YouTube", in_glossary=lambda word: word == "WiFi") == ["YouTube"]
    assert marks("Use PowerPo_int") == ["_"]


def test_a_real_model_copies_names(starter):
    names = ["AT&T", "C#", "Ctrl+S", "12B", "src/main/java", "WhatsApp", "(555) 123-4567", "<5"]
    rows = starter.translate_all([f"I saw {name} yesterday." for name in names])
    assert [name for name, row in zip(names, rows, strict=True) if name not in row.text] == []


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("Press Ctrl+S", "Drücke Strg+S"),
        ("Eat 3/4 of it", "Iss ¾ davon"),
        ("Ask R&D", "Frag die Entwicklung"),
        ("Choose [User] here", "Wähle hier [Benutzer]"),
        ("He said ''no'' twice", "Er sagte zweimal „nein“"),
    ],
)
def test_a_translator_may_change_what_a_model_must_copy(source, target):
    assert compare_markup(Pair("1", source, target), Languages("en", "de")) is None


def test_a_translation_has_its_own_quotes_round_a_placeholder():
    assert scripted(lambda text: [text]).translate("Open “%s” now").text == "Open „%s“ now"


def test_a_glossary_translates_a_name():
    model = scripted(lambda text: [text])
    assert model.translate("Use WiFi now", glossary={"WiFi": "WLAN"}).text == "Use WLAN now"
