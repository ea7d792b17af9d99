import re
from collections import Counter

import pytest
from lxml import etree

from manyways import InputError, Pair
from manyways.corpus.output import extract
from manyways.formats.registry import named_languages, read_pairs, write_pairs
from manyways.formats.units import Trim
from manyways.formats.xml import pieces
from manyways.text.languages import Languages
from tests.corpus.helpers import (
    EN_DE,
    SAMPLES,
    content,
    rejecting,
    rewritten,
    saved,
    texts,
    trimming,
)

MEMORY = SAMPLES / "memory.tmx"
DIAL = ("Turn the left dial.", "Den linken Regler drehen.")
XLIFF = ["version1.xlf", "version2.xlf", "studio.sdlxliff"]


@pytest.mark.parametrize(
    ("name", "ids", "left_out"),
    [
        ("memory.tmx", ["dial", "14"], {"untranslated": 1}),
        (
            "version1.xlf",
            ["dial", "steps/1", "steps/2"],
            {"alternative": 1, "untranslated": 2, "not for translation": 1, "fuzzy": 1},
        ),
        ("version2.xlf", ["dial/a", "dial/2"], {"untranslated": 1, "not for translation": 1}),
        ("studio.sdlxliff", ["u/1_x0020_a", "u/2"], {"fuzzy": 1}),
    ],
)
def test_pairs_codes_and_what_is_left_out(name, ids, left_out):
    skipped = Counter()
    first, *_, last = pairs = list(read_pairs(SAMPLES / name, EN_DE, None, skipped))
    assert ([pair.id for pair in pairs], skipped) == (ids, left_out)
    assert (first.source, first.target) == DIAL
    assert [code.offset for code in first.source_codes + first.target_codes] == [9, 13, 4, 10]
    assert [c.name for c in first.source_codes] == [c.name for c in first.target_codes]
    assert last.target in ("Warten.", "Den Deckel schließen.")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_utf_16_equals_utf_8_and_the_dtd_is_never_opened(tmp_path, encoding):
    saved(tmp_path / "tmx14.dtd", "<!not a DTD")
    text = "\ufeff" + content(MEMORY).replace("UTF-8", "UTF-16")
    assert texts(saved(tmp_path / "a.tmx", text, encoding)) == texts(MEMORY)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Wait.</seg>": "Wait."}, ":20: malformed XML"),
        ({"Wait.": "A & B"}, ":20: malformed XML"),
        ({"</tmx>": ""}, r":2\d: malformed XML"),
        ({"Close": "&nbsp;"}, ":15: &nbsp; is an entity"),
        ({"Close": "&nbsp;", ' SYSTEM "tmx14.dtd"': ""}, ":15: malformed XML .*nbsp"),
        ({'SYSTEM "tmx14.dtd"': '[<!ENTITY a SYSTEM "a.txt">]', "Close": "&a;"}, "entity a"),
        ({"Close": "<hi>" * 200 + "</hi>" * 200}, ":15: .*nested over 100"),
        ({"Close": "x" * 1_000_001}, ":15: .*1,000,000 characters"),
        ({"<tmx ": "<html ", "</tmx>": "</html>"}, "expected <tmx>, found <html>"),
        ({"de-DE": "it"}, "no pairs in en-de; it holds en-US, fr-FR, it"),
    ],
    ids=range(10),
)
def test_a_faulty_memory_gets_its_line_and_cause(tmp_path, changes, message):
    text = content(MEMORY)
    for old, new in changes.items():
        text = text.replace(old, new)
    with pytest.raises(InputError, match=message):
        texts(saved(tmp_path / "a.tmx", text))


def test_a_long_file_is_streamed_with_true_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "MAX_PIECE_BYTES", 200_000)
    head, body = content(MEMORY).split("<!-- chapter 1 -->")
    path = saved(tmp_path / "a.tmx", head + ("<tu/>" + "\n" * 100) * 3000 + body)
    assert [pair.line for pair in read_pairs(path, EN_DE)] == [300_009, 300_014]
    *_, body_end, _ = pieces.read_pieces(path, "tmx", ["body"])
    assert len(body_end.element) == 1
    with pytest.raises(InputError, match="in one unit or header"):
        texts(saved(path, content(MEMORY).replace("Close", "x" * 400_000)))


def test_a_unit_with_very_many_codes_or_segments_is_read_in_one_pass(tmp_path):
    numbers = range(100, 20_100)
    codes = "".join(f'<bpt i="{n}" x="{n}"/><ept i="{n}"/>' for n in numbers)
    path = saved(tmp_path / "a.tmx", content(MEMORY).replace("Turn", codes))
    assert next(read_pairs(path, EN_DE)).source_codes[39_999].name == "</20099>"

    marks = "".join(f'<mrk mtype="seg" mid="{n}">a</mrk>' for n in numbers)
    states = "".join(f'<sdl:seg id="{n}" conf="Draft"/>' for n in numbers)
    text, skipped = content(SAMPLES / "studio.sdlxliff"), Counter()
    for tag, more in [("<seg-source>", marks), ("<target>", marks), ("<sdl:seg-defs>", states)]:
        text = text.replace(tag, tag + more)
    assert len(texts(saved(tmp_path / "a.sdlxliff", text), skipped=skipped)) == 2
    assert skipped == {"fuzzy": 20_001}


def test_languages_come_from_the_file_unless_it_has_a_choice(tmp_path):
    assert named_languages(SAMPLES / "version1.xlf") == ("en", "de-DE")
    with pytest.raises(InputError, match=r"names en-US, de-DE, fr-FR\. Choose"):
        texts(MEMORY, None)
    regions = saved(tmp_path / "a.tmx", content(MEMORY).replace("fr-FR", "de-CH"))
    assert named_languages(regions) == ("en-US", "de")
    two = saved(tmp_path / "a.tmx", content(MEMORY).replace("fr-FR", "DE-de"))
    assert named_languages(two) == ("en-US", "de-DE")
    with pytest.raises(InputError, match="it holds en, de-DE"):
        texts(SAMPLES / "version1.xlf", Languages("en", "de-AT"))


def test_a_rejection_takes_only_the_faulty_variant_of_a_multilingual_unit(tmp_path):
    assert [pair.shared for pair in read_pairs(MEMORY, EN_DE)] == [None, "source"]
    for side, left in [("target", ["en-US", "fr-FR"]), ("source", ["de-DE", "fr-FR"])]:
        decide = rejecting(DIAL[0], "Close the lid.", side=side)
        tree = etree.parse(rewritten(MEMORY, tmp_path / "a.tmx", decide))
        assert tree.xpath("//tu/@tuid") == ["wait"]
        assert tree.xpath("//tu[1]/tuv/@xml:lang") == left


@pytest.mark.parametrize("name", ["memory.tmx", *XLIFF])
@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1"])
def test_a_rewrite_keeps_the_encoding_and_the_line_ends(tmp_path, name, encoding):
    text = re.sub("(?i)utf-8", encoding, content(SAMPLES / name)).replace("\n", "\r\n")
    path = saved(tmp_path / name, text, encoding)
    assert rewritten(path, tmp_path / f"1{name}", rejecting()).read_bytes() == path.read_bytes()
    edited = rewritten(path, tmp_path / f"2{name}", rejecting(DIAL[0]))
    assert texts(edited) == texts(rewritten(SAMPLES / name, path, rejecting(DIAL[0])))
    assert not re.search("(?<!\r)\n", edited.read_bytes().decode(encoding))


def test_a_unit_that_goes_leaves_its_comment_and_no_blank_line(tmp_path):
    out = rewritten(MEMORY, tmp_path / "a.tmx", rejecting(DIAL[0]))
    assert content(out) == re.sub(r'(?s)\s+<tu tuid="dial".*?</tu>', "", content(MEMORY))
    assert "<!-- chapter 1 -->" in content(out)


def test_an_extract_has_the_header_and_whole_units(tmp_path):
    extract(MEMORY, out := tmp_path / "a.tmx", EN_DE, None, lambda pair: bool(pair.shared))
    assert etree.parse(out).xpath("//tuv/@xml:lang") == ["en-US", "de-DE", "fr-FR"]
    assert "Kitchen manual" in content(out)


@pytest.mark.parametrize("name", ["memory.tmx", *XLIFF])
def test_a_trim_keeps_every_element_and_is_noted(tmp_path, name):
    out = rewritten(SAMPLES / name, tmp_path / name, trimming(DIAL[1], (6, 17)))
    assert ">nken<" in content(out)
    assert "Den <" not in content(out) and "Regler drehen" not in content(out)
    assert "trimmed<" in content(out)
    old, new = (Counter(e.tag for e in etree.parse(p).iter()) for p in (SAMPLES / name, out))
    assert not old - new
    assert (DIAL[0] in dict(texts(out))) == (name == "memory.tmx")  # the others await review


@pytest.mark.parametrize(
    ("name", "mark", "approval"),
    [
        ("version1.xlf", 'state="needs-review-translation">Den', 'state="final">Den'),
        ("version2.xlf", 'state="initial" subState="manyways:needs-review"', 'state="final"'),
        ("studio.sdlxliff", 'conf="RejectedTranslation"', 'conf="Translated"'),
    ],
)
def test_a_rejection_marks_a_working_file_and_notes_do_not_pile_up(tmp_path, name, mark, approval):
    once = content(rewritten(SAMPLES / name, tmp_path / name, rejecting(DIAL[0])))
    assert once.count(mark) == once.count("numbers differ") == 1
    assert 'approved="yes"' not in once
    approved = saved(tmp_path / name, once.replace(mark, approval))
    assert texts(approved) == texts(SAMPLES / name)
    assert content(rewritten(approved, tmp_path / f"again-{name}", rejecting(DIAL[0]))) == once


def test_notes_stand_where_each_schema_wants_them(tmp_path):
    one, two, studio = (
        etree.parse(rewritten(SAMPLES / name, tmp_path / name, rejecting(DIAL[0], "Wait.")))
        for name in XLIFF
    )

    def children(element):
        return [pieces.name_of(child) for child in element]

    assert children(one.find(".//{*}trans-unit"))[1:] == ["target", "note", "note", "alt-trans"]
    assert one.findall(".//{*}note")[-1].text == "Segment 2: numbers differ"
    assert children(two.find(".//{*}unit"))[:2] == ["notes", "originalData"]
    assert children(studio.getroot()) == ["doc-info", "file"]
    defined = [comment.get("id") for comment in studio.iterfind(".//{*}cmt-def")]
    assert len(defined) == 2 and defined == studio.xpath("//@*[local-name()='cid']")


def test_a_working_file_reads_backward_but_its_original_is_never_trimmed(tmp_path):
    path, backward = SAMPLES / "version2.xlf", Languages("de", "en")
    assert texts(path, backward)[0] == DIAL[::-1]
    with pytest.raises(InputError, match="own direction"):
        rewritten(path, tmp_path / "a.xlf", lambda pair: Trim((0, 99), (0, 2), "cut"), backward)


@pytest.mark.parametrize("name", ["a.tmx", "a.xlf", "a.xlsx"])
def test_a_character_that_xml_cannot_hold_is_named(tmp_path, name):
    with pytest.raises(InputError, match=r"Pair 7 holds the character U\+000B"):
        write_pairs([Pair("7", "a\vb", "c")], tmp_path / name, EN_DE)
    assert not list(tmp_path.iterdir())
