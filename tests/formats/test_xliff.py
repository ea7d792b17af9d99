import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tests.formats.helpers import backwards, speaking, translated

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
SDL = "http://sdl.com/FileTypes/SdlXliff/1.0"


def version1(units, languages='source-language="en" target-language="de"'):
    return (
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="{SDL}">\n'
        f'<file original="a" datatype="xml" {languages}><body>\n{units}\n</body></file></xliff>\n'
    )


def version2(units, languages='srcLang="en" trgLang="de"'):
    return (
        f'<xliff version="2.1" xmlns="urn:oasis:names:tc:xliff:document:2.0" {languages}>\n'
        f'<file id="f">{units}</file></xliff>'
    )


def unit(source="Go", target="", attributes=""):
    return f'<trans-unit id="u"{attributes}><source>{source}</source>{target}</trans-unit>'


def segment(content="<source>Go</source>", attributes="", outer=""):
    return f'<unit id="u"{outer}><segment{attributes}>{content}</segment></unit>'


def studio(*segments):
    """Each segment is a source, a target and the attributes of its definition."""
    sources, targets = (
        " ".join(
            f'<mrk mtype="seg" mid="{at}">{each[side]}</mrk>' for at, each in enumerate(segments)
        )
        for side in (0, 1)
    )
    states = "".join(f'<sdl:seg id="{at}"{each[2]}/>' for at, each in enumerate(segments))
    rest = f"<seg-source>{sources}</seg-source><target>{targets}</target>"
    return version1(unit("Whole", f"{rest}<sdl:seg-defs>{states}</sdl:seg-defs>"))


def target_in(text):
    return re.search(r"(?s)<target[^>]*>(.*)</target>", text)[1]


@pytest.mark.parametrize(
    "target", ["", "<target/>", "<target> </target>", '<target state="new">Go</target>']
)
def test_version_1_is_filled_and_marked(tmp_path, target):
    text, done = translated(tmp_path, "a.xlf", version1(unit(target=target)))
    assert text == version1(unit(target=f"<target {REVIEW}>GO</target>"))
    assert (done.filled, done.left) == (1, {})


def test_version_2_is_filled_and_marked_and_gets_its_target_language(tmp_path):
    text, _ = translated(tmp_path, "a.xlf", version2(segment(), 'srcLang="en"'))
    marks = ' state="initial" subState="manyways:needs-review"'
    assert text == version2(segment("<source>Go</source><target>GO</target>", marks))


def test_studio_s_segments_are_judged_one_by_one(tmp_path):
    left = [("Stop", "", ' locked="true"'), ("Wait", "Warte", ""), ("So", "", ' conf="Translated"')]
    draft = ' conf="Draft" origin="mt" origin-system="manyways"'
    text, _ = translated(tmp_path, "a.sdlxliff", studio(("Go", "", ""), ("Run", "Run", ""), *left))
    assert text == studio(("Go", "GO", draft), ("Run", "RUN", draft), *left)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (version1(unit(attributes=' translate="no"')), "not for translation"),
        (version1(f'<group translate="no">{unit()}</group>'), "not for translation"),
        (version2(segment(outer=' translate="no"')), "not for translation"),
        (version1(unit(attributes=' xmlns:mq="MQXliff" mq:locked="locked"')), "locked"),
        (version1(unit(target='<target state="x-locked"/>')), "locked"),
        (studio(('Go <x id="1" xid="lockTU_1"/>', "", "")), "locked"),
        (version1(unit(attributes=' approved="yes"')), "final"),
        (version1(unit(target='<target state="signed-off"/>')), "final"),
        (version2(segment(attributes=' state="final"')), "final"),
        (version1(unit(target="<target>Los</target>")), "already translated"),
        (version1(unit(target="<target>Go</target>")), "with the source as their target"),
        (version1(unit(target='<target state="needs-translation">Los</target>')), "fuzzy"),
        (version1(unit(" ")), "empty"),
    ],
)
def test_what_is_not_ours_to_fill_is_copied(tmp_path, content, cause):
    text, done = translated(tmp_path, "a.xlf", content)
    assert (text, done.filled, done.left) == (content, 0, {cause: 1})


def test_a_file_element_in_other_languages_is_copied(tmp_path):
    french = f'<file source-language="en" target-language="fr"><body>{unit()}</body></file></xliff>'
    text, done = translated(tmp_path, "a.xlf", version1(unit()).replace("</xliff>", french))
    assert french in text
    assert (done.filled, done.left) == (1, {"in other languages": 1})


@pytest.mark.parametrize(
    ("encoding", "prologue", "word"),
    [
        ("utf-8", "\ufeff<!-- <a> -->", "„Süß“"),
        ("utf-16-le", '\ufeff<?xml version="1.0" encoding="UTF-16"?>', "„Süß“"),
        ("utf-16-be", "\ufeff<!DOCTYPE xliff SYSTEM 'absent>.dtd'>", "„Süß“"),
        ("latin-1", "<?xml version='1.0' encoding='ISO-8859-1'?>", "&#8222;Süß&#8220;"),
    ],
)
def test_every_other_byte_survives(tmp_path, encoding, prologue, word):
    units = """<group id='g'/><?tool a?>
  <trans-unit  id='1'
     resname="a>b&#x41;" ><source><![CDATA[Sweet]]></source>
    <target {}</target ><!-- é --><note>&quot;&#233;></note>
    <alt-trans><target/></alt-trans></trans-unit >"""
    before, after = (
        (prologue + version1(units.format(target))).replace("\n", "\r\n")
        for target in ("xml:lang='de'>", f"xml:lang='de' {REVIEW}>{word}")
    )
    assert (
        translated(tmp_path, "a.xlf", before, speaking(lambda _: ["„Süß“"]), encoding)[0] == after
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('Use <ph id="1">&lt;img&gt;</ph> now', 'USE <ph id="1">&lt;img&gt;</ph> NOW'),
        ('Use <mrk mtype="protected">Acme</mrk> now', 'USE <mrk mtype="protected">Acme</mrk> NOW'),
        ('Go<x id="1" ctype="lb"/>now', 'GO<x id="1" ctype="lb"/>NOW'),
        ("Salt &amp; &lt;b&gt;%s&lt;/b&gt; too", "SALT AND &lt;b&gt;%s&lt;/b&gt; TOO"),
    ],
)
def test_codes_are_copied_and_words_are_not(tmp_path, source, expected):
    assert target_in(translated(tmp_path, "a.xlf", version1(unit(source)))[0]) == expected


@pytest.mark.parametrize("word", ['<g id="4">left</g>', '<bx id="1"/>left<ex id="1"/>'])
def test_a_sentence_with_codes_is_translated_whole(tmp_path, word):
    model, source = (
        speaking({"Turn the left dial": ["Turn the left dial"]}),
        f"Turn the {word} dial",
    )
    assert target_in(translated(tmp_path, "a.xlf", version1(unit(source)), model)[0]) == source


def test_codes_that_may_not_be_reordered_are_not(tmp_path):
    first, second = '<ph id="1" canReorder="firstNo"/>', '<ph id="2" canReorder="no"/>'
    content = version2(segment(f"<source>{first} meets {second}</source>"))
    text, done = translated(tmp_path, "a.xlf", content, speaking(backwards))
    assert target_in(text) == f"{first} meets {second}"
    assert "order" in done.warnings[0]


@pytest.mark.parametrize(
    ("content", "place", "holder"),
    [
        (version1(unit("Wait 7 days.")), "a.xlf:3: unit u: ", "note"),
        (version2(segment("<source>Wait 7 days.</source>")), "a.xlf:2: unit u: ", "note"),
        (studio(("Go", "Los", ""), ("Wait 7 days.", "", "")), "a.xlf:3: unit u/1: ", "Comment"),
    ],
)
def test_a_warning_names_its_unit_and_stays_in_the_file(tmp_path, content, place, holder):
    text, done = translated(tmp_path, "a.xlf", content, speaking(lambda _: ["Warte 8 Tage."]))
    (warning,) = done.warnings
    note = etree.fromstring(text).find(f".//{{*}}{holder}")
    assert note.text == f"manyways: {warning.partition(place)[2]}"


NO, YES = '<sm id="n" translate="no"/>', '<sm id="y" translate="yes"/>'
END_NO, END_YES = '<em startRef="n"/>', '<em startRef="y"/>'


def parts(*sources, outer=""):
    """A source in a tuple is an ignorable's."""
    content = "".join(
        f"<ignorable><source>{each[0]}</source></ignorable>"
        if isinstance(each, tuple)
        else f"<segment><source>{each}</source></segment>"
        for each in sources
    )
    return f'<unit id="u"{outer}>{content}</unit>'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (parts(f"Run {NO}make", f"all{END_NO} now"), ["RUN make", "all NOW"]),
        (parts(f"Run {NO}a", "whole line", f"b{END_NO} now"), ["RUN a", "whole line", "b NOW"]),
        (parts("Run", (f" {NO}",), "make", (END_NO,), "now"), ["RUN", " ", "make", "", "NOW"]),
        (parts("Run", (" ",), "now"), ["RUN", None, "NOW"]),
        (parts(f"Run {NO}make {YES}red{END_NO} or{END_YES} blue"), ["RUN make RED OR BLUE"]),
        (parts(f'Run {NO}a <pc id="1">b{END_NO} red</pc> now'), ["RUN a b RED NOW"]),
        (parts(f'Run {NO}a <mrk id="t" type="term">b</mrk>{END_NO} now'), ["RUN a b NOW"]),
        (
            parts('Run <mrk id="1" translate="no">a <mrk id="2" translate="yes">red</mrk> b</mrk>'),
            ["RUN a RED b"],
        ),
        (
            parts('ls <mrk id="1" translate="yes">folder</mrk> -l', "pwd", outer=' translate="no"'),
            ["ls FOLDER -l", None],
        ),
        (
            parts(f"ls {YES}red", "blue", f"{END_YES}pwd", outer=' translate="no"'),
            ["ls RED", "BLUE", "pwd"],
        ),
        (
            '<group id="g" translate="no">' + parts("Go", outer=' translate="yes"') + "</group>",
            ["GO"],
        ),
        (f'<group id="g" translate="no">{parts("Go")}</group>', [None]),
    ],
    ids=range(12),
)
def test_the_innermost_translate_attribute_holds_across_segments(tmp_path, content, expected):
    text, done = translated(tmp_path, "a.xlf", version2(content))
    found = [
        (part.find("{*}source"), part.find("{*}target"))
        for part in etree.fromstring(text).iter("{*}segment", "{*}ignorable")
    ]
    assert [None if t is None else "".join(t.itertext()) for _, t in found] == expected
    for source, target in found:
        if target is not None:
            assert [e.attrib for e in target.iter("{*}*")] == [
                e.attrib for e in source.iter("{*}*")
            ]
    assert not any("inline codes" in warning for warning in done.warnings)


def test_no_word_moves_into_a_span_that_ends_in_another_segment(tmp_path):
    content = version2(parts(f"first run {NO}make", f"all{END_NO} then wait"))
    text, _ = translated(tmp_path, "a.xlf", content, speaking(backwards))
    targets = re.findall("<target>(.*?)</target>", text.lower().replace("ref=", "Ref="))
    assert targets == [f"run first {NO}make", f"all{END_NO} wait then"]


def test_a_protected_mark_of_version_1_holds_round_segments_and_can_be_lifted(tmp_path):
    free = '<mrk mtype="x-its-Translate-Yes">red</mrk>'
    sides = (
        '<seg-source><mrk mtype="seg" mid="1">Go</mrk> <mrk mtype="protected">'
        f'<mrk mtype="seg" mid="2">make</mrk> <mrk mtype="seg" mid="3">ls {free}</mrk>'
        "</mrk></seg-source>"
    )
    text, _ = translated(tmp_path, "a.xlf", version1(unit("Go make ls red", sides)))
    assert re.sub("<.*?>", "", target_in(text)) == "GO make ls RED"


SHAPES = ['<g id="#">{}</g>', '<bpt id="#">[</bpt>{}<ept id="#">]</ept>', '<bx id="#"/>{}']
CONTENT = st.recursive(
    st.sampled_from(["red", "a file.", "Go", '<x id="#"/>', "&lt;", "%s", "<!--c-->", "\n"]),
    lambda inner: (
        st.lists(inner, max_size=4).map(" ".join)
        | st.builds(
            lambda shape, text, id: shape.replace("#", str(id)).format(text),
            st.sampled_from(SHAPES),
            inner,
            st.integers(0, 10**6),
        )
    ),
    max_leaves=10,
)


@settings(max_examples=60)
@given(CONTENT)
def test_any_codes_come_out_once_each(tmp_path_factory, content):
    document = version1(unit(f"See {content} now"))
    text, done = translated(tmp_path_factory.mktemp("x"), "a.xlf", document, speaking(backwards))
    source, target = (
        sorted((each.tag, each.get("id")) for each in side.iterdescendants(etree.Element))
        for side in etree.fromstring(text).iter("{*}source", "{*}target")
    )
    assert (done.filled, target) == (1, source)
