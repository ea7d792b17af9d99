"""A model sees text in the form that it was trained on, and the user gets theirs back."""

import re
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import manyways
from manyways.engines.protocol import Candidate, Capabilities, Engine
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.text.languages import Languages
from tests.translation.scripted import scripted

PLAIN = "I can't find the café in Boston."
CJK = NativeTokenizer.learn(
    ['你好。走吧！另存为，错误：開く、はい“”「」 Save as, go "it" — ok'] * 9, 300
)


@pytest.fixture
def echo(starter):
    """Gives back what it was shown, and has the starter's vocabulary."""
    return scripted(lambda text: [text], vocabulary=starter._engine.tokenizer)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("Please do NOT open the door.", "Please do not open the door."),
        ("You MUST NOT do it. It is URGENT.", "You must not do it.|It is urgent."),
        ("WHERE IS TOM? I DON'T KNOW.", "Where is Tom?|I don't know."),
        ("THE FBI IS IN THE US WITH US", "The FBI is in the US with us"),
        ("Tom And Mary Speak A Little French", "Tom and Mary speak a little French"),
        ("Save The File As A PDF", "Save the file as a PDF"),
        ("Where Is Bill? Pay The Bill.", "Where is Bill?|Pay the bill."),
        ("Tom Likes Cats.", "Tom likes cats."),
        ("Export to Microsoft Word", None),
        ("Welcome to Visual Studio Code.", None),
        ("Open Google Drive.", None),
        ("Sign in with Apple", None),
        ("OK", None),
        ("CLICK OK NOW", "Click OK now"),
        ("“It’s here,” he said… twice", '"It\'s here," he said... twice'),
        ("“Go home.”", "Go home."),
        ("Ｇｏ ｈｏｍｅ！", "Go home!"),
        ("Tom & Mary like cats & dogs.", "Tom and Mary like cats and dogs."),
        ("Error: %s", "Error"),
        ("Tom: Hello.", "Tom|Hello."),
        ("It costs £45 or 9 ₽.", "It costs {0} or {1}."),
        ("Ask the WHO about IT in Plan B.", None),
        ("Use the SELECT statement, or set it to TRUE.", None),
        ("My iPhone is in the White House.", "My {0} is in the White House."),
    ],
)
def test_the_model_is_shown_ordinary_text(echo, line, shown):
    echo.translate(line)
    assert echo._engine.asked == (shown or line).split("|")


@given(
    st.lists(st.tuples(st.integers(0, len(PLAIN)), st.sampled_from("\xad\u200b\u200e\u2060\ufeff")))
)
def test_what_cannot_be_seen_changes_nothing(starter, insertions):
    chars = list(PLAIN)
    for at, char in insertions:
        chars.insert(at, char)
    line = unicodedata.normalize("NFD", "".join(chars)).replace("fi", "ﬁ")
    echo = scripted(lambda text: [text], vocabulary=starter._engine.tokenizer)
    assert echo.translate(line).text == PLAIN


@pytest.mark.parametrize(
    "line",
    [
        "DO _NOT OPEN %s, TOM!",
        "It is <b>VERY</b> big, and not NOT small.",
        "TAKE 5 mg OF IT",
        "<b>Name:</b> %s",
        "&File name: %s",
        "Go to Marks & Spencer now.",
        "Is \u2068{name}\u2069 here?",
        "Go to\n  the old\r\nhouse.",
    ],
)
def test_what_the_model_did_not_see_comes_back(echo, line):
    assert echo.translate(line).text == line


@pytest.mark.parametrize(
    ("line", "ordinary", "capitals"),
    [
        ("Please do NOT open the door.", "Please do not open the door.", ["NICHT"]),
        ("I NEVER said that.", "I never said that.", ["NIE"]),
        ("IS IT BIG?", "Is it big?", ["IST", "ES", "GROẞ"]),
        ("Tom Has A Big Dog", "Tom has a big dog", []),
    ],
)
def test_case_leaves_the_meaning_and_capitals_return(starter, line, ordinary, capitals):
    text, usual = (row.text for row in starter.translate_all([line, ordinary]))
    assert text.lower() == usual.lower()
    assert [word for word in re.findall(r"\w+", text) if word.isupper()] == capitals


def test_a_term_with_capitals_is_found_in_a_title(echo):
    row = echo.translate("Open The Big Book", glossary={"Big Book": "Wälzer"})
    assert row.text == "Open the Wälzer"


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("It costs £45.", "£45"),
        ("It costs €1,250.50 now.", "€1.250,50"),
        ("It is -5 degrees.", "-5"),
        ("It is 25°C today.", "25°C"),
        ("Take 5 mg twice a day.", "5 mg"),
        ("My friend works for UNHCR.", "UNHCR"),
        ("HLOOKUP", "HLOOKUP"),
        ("Tom (my friend) is here.", "(mein Freund)"),
    ],
)
def test_quantities_acronyms_and_brackets_stay(starter, line, kept):
    row = starter.translate(line)
    assert kept in row.text and not row.warnings


@pytest.mark.parametrize(
    ("langs", "line", "answer", "expected"),
    [
        ("en-de", "Say “no” now.", 'Sag "nein" jetzt.', "Sag „nein“ jetzt."),
        ("en-de", 'Say "no" now.', 'Sag "nein" jetzt.', 'Sag "nein" jetzt.'),
        ("en:de-CH", "Say “no” now.", "Sag „nein“ jetzt.", "Sag «nein» jetzt."),
        ("en-de", "Say ‘no’…", "Sag 'nein'...", "Sag ‚nein‘…"),
        ("en-fr", "“It’s you?”", "C'est toi?", "«\xa0C’est toi\xa0?\xa0»"),
        ("fr-en", "Dis « non » ici.", 'Say "no" here.', "Say “no” here."),
        ("en-zh", "Save as...", "另存为。", "另存为..."),
        ("en-zh", "Save as", "另存为。", "另存为"),
        ("en-zh", "Error: %s", "错误", "错误：%s"),
        (
            "en-zh",
            "Hi, go. Hi, go.\nHi, go.",
            "你好, 走吧.",
            "你好，走吧。你好，走吧。\n你好，走吧。",
        ),
        ("en-ja", 'Yes, "open" it.', 'はい,"開く".', "はい、「開く」。"),
        ("zh-en", "你好。走吧！", "Go.", "Go. Go."),
        ("zh-en", "<b>你好。</b><i>走吧！</i>", "Go.", "<b>Go.</b> <i>Go.</i>"),
        ("zh-en", "另存为……", "Save as.", "Save as…"),
        ("zh-en", "错误：", "Error", "Error:"),
        ("zh-ja", "你好。走吧。", "はい。", "はい。はい。"),
        ("en-th", "Hi. Go.", "ไป", "ไป ไป"),
        ("en-hi", "Save as...", "सहेजें।", "सहेजें..."),
    ],
)
def test_punctuation_and_spacing_are_the_target_languages(langs, line, answer, expected):
    assert (
        scripted(lambda _: [answer], langs=langs, vocabulary=CJK).translate(line).text == expected
    )


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Build the documentation\nsource files.", 1),
        ("Send it to\nTom now.", 1),
        ("cannot open the file,\ntry again", 1),
        ("It is done.\nit is late.", 2),
        ("Heading\nThe text comes here.", 2),
        ("First part\n\nsecond part.", 2),
        ("We need\n- red apples\n- green pears", 3),
        ("Shopping list\nmilk\neggs", 3),
        ("name: the old one\nsize: the big one", 4),
        ("  -a   show all of\n       the files\n  -b   be brief", 2),
    ],
)
def test_only_a_wrapped_sentence_is_joined(echo, text, sentences):
    assert echo.translate(text).text == text
    assert len(echo._engine.asked) == sentences


@pytest.mark.parametrize(
    "answer", ["Wort", "Zwei Wörter", "Das sind nun fünf Wörter.", "另存为走吧"]
)
def test_a_translation_has_as_many_breaks(answer):
    text = scripted(lambda _: [answer]).translate("Build all of\nthe old\nsource files.").text
    assert text.count("\n") == 2 and "".join(text.split()) == answer.replace(" ", "")


def test_splitting_at_every_break_can_be_asked_for(echo):
    echo.translate("Build the\nfiles.", settings={"split": "all"})
    assert echo._engine.asked == ["Build the", "files."]


PARTS = [
    "du",
    "DU",
    "Zeit",
    " ",
    "  ",
    "\n",
    "\xa0",
    "\xad",
    "„",
    "…",
    ".",
    " 🙏!",
    "&",
    "%s",
    "<b>",
]


@given(st.lists(st.sampled_from([*PARTS, "</b>", "e\u0301", "£5", "ﬁ"])).map(" ".join))
@example("du <b> .")
def test_a_rewrite_changes_only_what_the_model_changed(line):
    class Replacing(Engine):
        languages, capabilities = Languages("en", "de"), Capabilities(restyle=True)

        def translate(self, segments, settings):
            texts = (one.text.replace("du", "Sie") for one in segments)
            return [[Candidate(" ".join(text.split()))] for text in texts]

    model = manyways.Translator(Replacing())
    assert model.restyle(line, formality="formal").text == line.replace("du", "Sie")


@pytest.mark.parametrize(
    ("langs", "line", "expected"),
    [
        ("en-de", "1.125 kg, 2,500 kg, 3.5 km, $4.99", "1,125 kg, 2.500 kg, 3,5 km, $4,99"),
        ("en-de", "Give Tom 1,500 or 3.142", "Give Tom 1.500 or 3,142"),
        ("de-en", "die Stadt 1.125 oder 2,5 kg", "die Stadt 1,125 oder 2.5 kg"),
        ("en-de", "See section 3.101 of version 1.125 or of Code 1.102", None),
        ("en-de", "Get 3.12 at 10.30 on 1.12.2020", None),
        ("en-ja", "1,250.5 kg", None),
    ],
)
def test_a_copied_amount_takes_the_target_languages_separators(langs, line, expected):
    assert scripted(lambda text: [text], langs=langs).translate(line).text == (expected or line)


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("He died in World War II.", "Weltkrieg."),
        ("I lost my ID.", "Ausweis"),
        ("I need an ATM.", "Geldautomaten"),
        ("I have a GPS.", "GPS."),
        ("Open the URL.", "URL"),
    ],
)
def test_an_acronym_is_copied_unless_the_model_knows_it(starter, line, word):
    row = starter.translate(line)
    assert word in row.text and not row.warnings


def test_an_acronym_that_no_form_keeps_is_reported():
    row = scripted(lambda _: ["Er arbeitet dort."]).translate("He works for UNHCR.")
    assert row.warnings == ("UNHCR is missing.",)


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("Ask Priya or Mohammed for help.", "Priya oder Mohammed"),
        ("He met Kowalczyk in Nairobi.", "Kowalczyk in Nairobi"),
        ("Wait 5–10 minutes.", "5–10"),
        ("Call us at 555-0142.", "555-0142"),
        ("See [1] for more.", "[1]"),
        ("Name*", "Name*"),
        ("I like it :)", "es :)"),
        ("Help > Search", " > "),
        ('He said "I don\'t know".', ' "ich weiß es nicht"'),
        ('"It was boring," Tom added.', '"Es war langweilig",'),
    ],
)
def test_a_small_model_keeps_names_signs_and_quotes(starter, line, kept):
    assert kept in starter.translate(line).text


@pytest.mark.parametrize("frame", ["Ann said", "sagte Ann"])
def test_a_speech_that_is_copied_is_tried_without_its_quotation_marks(frame):
    speech, german = "We will not go back to the old house", "Wir kehren nicht ins alte Haus zurück"

    def answer(text):
        return [f'"{speech}," {frame}.' if '"' in text else f"{german}, sagte Ann."]

    row = scripted(answer).translate(f'"{speech}," Ann said.')
    assert row.text.replace('"', "") == f"{german}, sagte Ann." and row.text.count('"') == 2
    stubborn = scripted(lambda _: [f'"{speech}," {frame}.']).translate(f'"{speech}," Ann said.')
    assert "left in its own language" in stubborn.warnings[0]


def test_quotes_that_went_wrong_are_reported(starter):
    stray = scripted(lambda _: ['Sag es" jetzt.']).translate("Say it now.")
    emptied = starter.translate("The word 'dog' is short.")
    assert all("quotation marks" in row.warnings[0] for row in (stray, emptied))


@pytest.mark.parametrize(
    ("line", "expected", "is_reported"),
    [
        ("Page Break", "Seitenumbruch", False),
        ("Footnote Anchor:", "Fußnotenanker:", False),
        ("Line Spacing", "Line Spacing", True),
        ("Visual Studio", "Visual Studio", True),
        ("Loading", "Loading", True),
        ("Hotel Berlin", "Hotel Berlin", False),
    ],
)
def test_a_copied_label_is_tried_in_ordinary_case_or_reported(line, expected, is_reported):
    known = {"Page break": "Seitenumbruch", "Footnote anchor:": "Fußnotenanker:"}
    known["Visual studio"] = "Visuelles Studio"

    class Copying(Engine):
        languages = Languages("en", "de")

        def translate(self, segments, settings):
            return [[Candidate(known.get(one.text, one.text))] for one in segments]

    row = manyways.Translator(Copying()).translate(line)
    assert (row.text, bool(row.warnings)) == (expected, is_reported)


@pytest.mark.parametrize(("answer", "expected"), [("Wien", "Wien"), ("Viemla", "Vienna")])
def test_a_name_is_copied_only_if_it_was_misspelt(answer, expected):
    model = scripted(lambda text: [text.replace("Vienna", answer).replace("He is", "Er ist")])
    assert model.translate("He is in Vienna.").text == f"Er ist in {expected}."
