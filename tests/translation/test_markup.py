"""Placeholders and tags come through, whatever the model does."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import manyways
from manyways.text.markup import escaper, parse
from manyways.translation.segments import split_line
from manyways.translation.settings import TranslateSettings
from tests.translation.scripted import scripted

KEPT = re.split(
    r"\s+",
    """%s %d %1$s %-8.3f %*d %lld %% %(name)s %@ %1 %Y-%m-%d {} {0} {name} {n:>4} {{user}} ${HOME}
    $PATH %{count} --all /usr/bin max_size notes.txt <Enter> &nbsp; https://example.com/a?b=1
    tom@example.com 🎉 👨\u200d👩\u200d👧 🇩🇪 1\ufe0f\u20e3 `ls`""",
)
COPYING = scripted(lambda text: [text])
MODELS = {
    "copies": COPYING,
    "reverses": scripted(lambda text: [" ".join(text.split()[::-1])]),
    "forgets": scripted(lambda text: ["Das ist so."]),
    "doubles": scripted(lambda text: [f"{text} und {text}"]),
    "writes signs": scripted(lambda text: ["< & ."]),
}
models = st.sampled_from(list(MODELS)).map(MODELS.get)
words = st.sampled_from(["red", "dog", "It", "ran.", "far,", "Go!", "7 ", " ", " ", " ", "\n"])


def fragments(leaves):
    def element(inside):
        named = st.tuples(
            st.sampled_from(["b", "g", "p", "a"]), st.lists(inside, min_size=1, max_size=5)
        )
        return named.map(lambda one: "<{0} full='1'>{1}</{0}>".format(one[0], "".join(one[1])))

    return st.lists(st.recursive(words | st.sampled_from(leaves), element), max_size=8).map("".join)


def nesting(xml):
    """An empty element is a word, which may move into or out of another."""
    nodes = etree.fromstring(f"<r>{xml}</r>").iter(etree.Element)
    return Counter(
        (node.tag, *(up.tag for up in node.iterancestors() if node.get("full"))) for node in nodes
    )


XML = fragments(
    [
        "<x/>",
        "<!--c-->",
        "&amp;",
        " %s ",
        "🎉",
        "&lt;i&gt;",
        "&lt;/i&gt;",
        "&amp;Go",
        " **",
        "** ",
        "[",
        "](a.md)",
        "`",
    ]
)
SOUP = st.lists(
    words | st.sampled_from([*KEPT, "<b>", "</b>", "<p>", "</i>", "<br>", *"<&_", "<!--"])
)


@given(models, XML)
def test_xml_keeps_every_element_inside_the_same_ones(model, xml):
    out = model.translate(xml, settings={"markup": "xml"}).text
    assert nesting(out) == nesting(xml)
    assert [out.count(one) for one in ("%s", "🎉")] == [xml.count(one) for one in ("%s", "🎉")]


@given(models, st.lists(st.sampled_from(KEPT), min_size=1, max_size=5), st.randoms())
def test_each_placeholder_comes_once_and_unchanged(model, kept, random):
    line = " ".join(random.sample(parts := [*kept, "we", "saw", "them"], len(parts)))
    out = model.translate(line).text
    assert [out.count(one) for one in kept] == [line.count(one) for one in kept]


@given(SOUP.map("".join) | st.text())
def test_marks_and_segments_join_up_to_the_line(line):
    marked = parse(line, TranslateSettings(), lambda text: "7" not in text)
    segments = split_line(marked, "en", lambda text: len(text) < 12).segments
    written = "".join(segment.marked.written(escaper(line, "auto")) for segment in segments)
    assert written.replace(" ", "") == line.replace(" ", "")


@given(models, SOUP.map("".join))
def test_any_text_is_html_and_keeps_its_tags(model, text):
    out = model.translate(text, settings={"markup": "html"}).text
    if not re.search("<(?![a-z]+>|/[bi]>)", text):
        assert Counter(re.findall("<[^>]*>", out)) == Counter(re.findall("<[^>]*>", text))


@pytest.mark.parametrize(
    ("line", "asked"),
    [
        ("Move %1$s to <b>the {place}</b> now", ["Move {0} to the {1} now"]),
        ("Took %dms at %H:%M today", ["Took {0} at {1} today"]),
        ("%s: cannot open it: %s", ["cannot open it:"]),
        ("Deleted one file%s 🎉!", ["Deleted one file!"]),
        ("- E&xit", ["Exit"]),
        ("One<br>Two", ["One", "Two"]),
        ("  -a, --all    show all", ["show all"]),
        ("{n, plural, one {# cat} other {# cats}}", ["{0} cat", "{0} cats"]),
        ("Ask Dvořák in 東京 now", ["Ask {0} in {1} now"]),
        ("R&D is 50% of a < b", ["{0} is 50% of a < b"]),
    ],
)
def test_the_model_sees_whole_plain_sentences(line, asked):
    translator = scripted(lambda text: [text])
    assert translator.translate(line).text == line
    assert translator._engine.asked == asked


@pytest.mark.parametrize(
    ("text", "settings", "asked"),
    [
        ("<p>A &amp;\nB</p><p>Go&nbsp;on</p>", {"markup": "html"}, ["A & B", "Go on"]),
        ("<script>if (a<b) go()</script><pre>Hi</pre>Yes", {"markup": "html"}, ["Yes"]),
        ('Use <I TRANSLATE="no">Big Tool</I> now', {"markup": "html"}, ["Use {0} now"]),
        (
            'Hi <x id="0"></x> and <k>Bob</k>',
            {"markup": "xml", "ignore_tags": "K"},
            ["Hi {0} and {1}"],
        ),
        ("<n>Tom</n><job>Cook</job>", {"markup": "xml"}, ["Tom", "Cook"]),
        ("<g>Good</g> <g>Cook</g>", {"markup": "xml"}, ["Good Cook"]),
        ("a <s>b</s>", {"markup": "xml", "splitting_tags": ["s"]}, ["a", "b"]),
        ("a <p>b</p>", {"markup": "xml", "non_splitting_tags": ["p"]}, ["a b"]),
        ('<?xml version="1.0"?><a>Buy &product; now</a>', {"markup": "xml"}, ["Buy {0} now"]),
        ("Go. Stay.", {"split": "none"}, ["Go. Stay."]),
        ("<b>%s</b>", {"markup": "none"}, ["<b>%s</b>"]),
    ],
)
def test_settings_say_what_is_a_sentence_and_what_is_copied(text, settings, asked):
    translator = scripted(lambda text: [text])
    assert translator.translate(text, settings=settings).text == text.replace("\n", " ")
    assert translator._engine.asked == asked


@pytest.mark.parametrize(
    "xml", ["<b>Hi", "Hi</b>", "<a><b>Hi</a></b>", "A & B", "a < b", "</_><_>"]
)
def test_broken_xml_is_refused_with_its_place(xml):
    with pytest.raises(manyways.InputError, match=r"line 1, column \d+"):
        COPYING.translate(xml, settings={"markup": "xml"})


def test_nesting_has_no_limit():
    xml = f"a {'<g>' * 3000}b{'</g>' * 3000} c"
    out = COPYING.translate(xml, settings={"markup": "xml"}).text
    assert re.findall("</?g>", out) == re.findall("</?g>", xml)


def test_only_what_the_source_escaped_is_escaped():
    assert escaper("&copy; &auml;", "html")("© ä < ®") == "&copy; ä &lt; ®"


def test_a_candidate_with_every_placeholder_is_preferred():
    script = {"{0} saw {1}.": ["{0} sah.", "{0} sah {1} {1}.", "{0} sah {2}.", "{1} sah {0}."]}
    row = scripted(script).translate("{a} saw {b}.", alternatives=2)
    assert (row.text, row.warnings, row.alternatives) == ("{b} sah {a}.", (), ())


def test_another_stand_in_is_tried_and_then_a_guess_is_owned_up_to():
    script = {"I saw {0}.": ["Ich sah."], "I saw X0.": ["Ich sah X0."], "I saw.": ["Ich sah."]}
    assert scripted(script).translate("I saw %s.").text == "Ich sah %s."
    row = scripted(script | {"I saw X0.": ["Ich sah."]}).translate("I saw %s.")
    assert (row.text, row.warnings) == ("Ich sah %s.", ("Check the place of %s.",))


@pytest.mark.parametrize(("one", "other"), [("%s", "%d"), ("{}", "{}"), ("(%s)", "%.2f")])
def test_unnumbered_placeholders_keep_their_order(one, other):
    row = MODELS["reverses"].translate(f"we {one} saw {other} there")
    assert re.sub("[()]", "", row.text) == f"there {one.strip('()')} saw {other} we"
    assert "order" in row.warnings[0]


@pytest.mark.parametrize(
    ("line", "answer", "expected"),
    [
        ("&File", "Datei", "&Datei"),
        ("_Save as...", "Bitte speichern.", "Bitte _speichern..."),
        ("E&xit", "Textende.", "Te&xtende"),
        ("&Open…", "開く", "開く(&O)…"),
        ("&Name:", "Name", "&Name:"),
    ],
)
def test_a_label_keeps_its_key_and_its_ending(line, answer, expected):
    assert scripted(lambda text: [answer]).translate(line).text == expected


@pytest.mark.parametrize(
    ("line", "tagged"),
    [
        ("I have <b>read</b> the <i>red book</i>.", ["<b>gelesen</b>", "<i>rote Buch</i>"]),
        (
            'My <a href="x">brother</a> has a <u>new <i>car</i></u>.',
            [">Bruder</a>", "<i>Auto</i></u>"],
        ),
    ],
)
def test_tags_go_round_the_matching_words(starter, line, tagged):
    row = starter.translate(line, alternatives=2)
    assert all(part in row.text for part in tagged), row.text
    assert re.sub("<.*?>", "", row.text) == starter.translate(re.sub("<.*?>", "", line)).text
    assert {other.text.count("<") for other in row.alternatives} == {line.count("<")}


@pytest.mark.parametrize(("value", "shown"), [("%(name)s", "{0}"), ("1042", "1042")])
@pytest.mark.parametrize("attends_to", range(0, 12, 3))
def test_a_tag_round_one_copied_word_stays_round_it_alone(value, shown, attends_to):
    translator = scripted(lambda _: [f"Frag den Benutzer {shown} danach."], attends_to)
    row = translator.translate(f"Ask the user <b>{value}</b> about it.")
    assert row.text == f"Frag den Benutzer <b>{value}</b> danach."
