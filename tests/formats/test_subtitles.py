import pysubs2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import manyways
from manyways import InputError
from manyways.formats import subtitles
from manyways.formats.protocol import Reading
from manyways.formats.units import Draft
from manyways.text.languages import Languages
from tests.formats.helpers import speaking, translated
from tests.formats.shouting import shouting


def srt(*cues):
    return "".join(
        f"{at + 1}\n00:00:{at:02},000 --> 00:00:{at:02},900\n{cue}\n\n"
        for at, cue in enumerate(cues)
    )


def vtt(*cues):
    return "WEBVTT\n\n" + srt(*cues).replace(",000", ".000").replace(",900", ".900 line:0")


def shared(folder, name, text, translation, target="de"):
    """Return the cues' lines, as another reader sees them, with this for the first sentence."""
    (folder / name).write_text(text, "utf-8")
    reading, out = Reading(folder / name, Languages("en", target)), folder / f"out-{name}"
    unit = next(subtitles.units(reading))
    subtitles.write_edits(reading, out, {unit.id: unit.draft(lambda _: Draft(translation))})
    return [cue.plaintext for cue in pysubs2.load(out)]


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("a.srt", "\ufeff" + srt("- «Go home.»\n- «Stay here.»", "12").replace("\n", "\r\n")),
        ("a.srt", srt('{\\an8}<font color="red">«Go» <i>«home»</i> «now.»</font>')),
        ("a.srt", srt("<i>«Go home»</i>", "<b>«and stay there.»</b>", "♪ «Sing» ♪").strip()),
        ("a.srt", srt("TOM: «Go home.»", "«Stay» {\\i1}«here»{\\i0}.").replace("\n\n", "\n")),
        ("a.vtt", vtt("<v Tom Lee>«Go home.»</v>\n<v Ann><c.red>«Salt» &amp; «oil.»</c>")),
        (
            "a.vtt",
            vtt("«Go» <00:00:00.500>«home.»")
            + "NOTE keep it\n\nkeep\n01:00.000 --> 01:01.000\n«Go»",
        ),
    ],
)
def test_words_are_translated_and_the_rest_is_copied(tmp_path, name, marked):
    parts = marked.replace("»", "«").split("«")
    expected = "".join(part.upper() if at % 2 else part for at, part in enumerate(parts))
    assert translated(tmp_path, name, source := "".join(parts), shouting())[0] == expected
    copier = speaking(lambda text: [text], target="en")
    assert translated(tmp_path, name, source, copier)[0] == source


@pytest.mark.parametrize(
    ("cues", "sentences"),
    [
        (
            ["We went\nto see", "Mr.", "Lee. He was", "out."],
            ["We went to see Mr. Lee.", "He was out."],
        ),
        (["I think...", "...you know."], ["I think you know."]),
        (["I think...\n...you know."], ["I think you know."]),
        (["- I think...\n- ...you know."], ["I think...", "you know."]),
        (["I'm Ok.", "Get up.", "Well...", "Go."], ["I'm Ok.", "Get up.", "Well...", "Go."]),
        (
            ["- Wait\n- I was", "just going.", "[door]", "Go."],
            ["Wait", "I was just going.", "[door]", "Go."],
        ),
        (["First steps", "Next steps"], ["First steps", "Next steps"]),
        (["<v A>Yes, but", "<v B>no."], ["Yes, but", "no."]),
        (["we<00:00:00.500><c> go</c>", "we go", "we go\nhome"], ["we go home"]),
    ],
)
def test_a_sentence_is_whole_across_lines_and_cues(tmp_path, cues, sentences):
    (path := tmp_path / "a.vtt").write_text(vtt(*cues))
    assert [
        one.source for one in subtitles.units(Reading(path, Languages("en", "de")))
    ] == sentences


@pytest.mark.parametrize(
    ("target", "translation", "expected"),
    [
        (
            "de",
            "Wenn du heimkommst, ruf mich doch an.",
            ["Wenn du heimkommst,", "ruf mich doch an."],
        ),
        ("de", "Ja.", ["Ja.", "Ja."]),
        (
            "ja",
            "家に帰ったら、私に電話してください。",
            ["家に帰ったら、", "私に電話してください。"],
        ),
        ("zh", "你到家以后马上打电话", ["你到家以后", "马上打电话"]),
    ],
)
def test_a_translation_is_shared_out_at_its_pauses(tmp_path, target, translation, expected):
    source = srt("When you get home", "give me a call.")
    assert shared(tmp_path, "a.srt", source, translation, target) == expected


def test_a_long_cue_is_broken_into_even_lines(tmp_path):
    lines = "Wir haben lange auf den Zug gewartet,\naber er ist nicht gekommen."
    assert shared(tmp_path, "a.srt", srt("No train."), lines.replace("\n", " ")) == [lines]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["ab", " ", "\n\n", "&lt;i&gt;", "--&gt;", "{\\an8}", "語", "\\N"]))
)
def test_a_translation_stays_text_and_fills_every_cue(tmp_path_factory, parts):
    translation = "x y z " + "".join(parts)
    cues = shared(
        tmp_path_factory.mktemp("srt"), "a.srt", srt("Go", "to the", "shop."), translation
    )
    words = translation.replace("&lt;", "<").replace("&gt;", ">").replace("{", "｛")
    assert len(cues) == 3
    assert all(cues)
    assert "".join("".join(cues).replace("\u2060", "").split()) == "".join(words.split())


def test_an_old_encoding_is_kept_while_it_can_spell_the_translation(tmp_path):
    (path := tmp_path / "a.srt").write_text(srt("Go.", "½"), "cp1252")
    for word, encoding in (("Tür.", "cp1252"), ("Кафе.", "utf-8")):
        model = speaking(lambda _, word=word: [word])
        manyways.translate_document(path, out=tmp_path / "b.srt", model=model, encoding="cp1252")
        assert word in (tmp_path / "b.srt").read_text(encoding)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.srt",
            srt("Go.", "Stay.").replace("01,000 -->", "01,000 ->"),
            ":6: cannot read the times",
        ),
        ("a.srt", "Go home.", ":1: expected subtitles"),
        ("a.srt", srt("Go " * 2000), ":2: a cue has over 5,000 characters"),
        ("a.vtt", srt("Go."), ":1: expected WEBVTT"),
        ("a.vtt", vtt("Go\n\nhome."), ":7: this text is in no cue"),
    ],
    ids=range(5),
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        translated(tmp_path, name, text)
    assert not (tmp_path / f"out-{name}").exists()


def test_no_comma_stands_before_the_dots_that_carry_a_sentence_on(tmp_path):
    text = srt("I told you that...", "...we would stay.")
    assert shared(tmp_path, "a.srt", text, "Ich sagte dir, dass wir bleiben.") == [
        *("Ich sagte dir...", "...dass wir bleiben.")
    ]
