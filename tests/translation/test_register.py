"""Asking for a register: with real models, and with a scripted engine for a model's mistakes."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyways
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tokenizer import CONTROL_TAGS, Tagging
from manyways.text.languages import Languages
from manyways.translation.register import register_of
from manyways.translation.restyler import RulesOnly
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import pipeline_for
from tests.support import ASKING, assert_refused, cli
from tests.translation.scripted import BYTES, scripted

EN_DE = Languages("en", "de")
ASKED = "Do you have time?"
DU, SIE, NOBODY = "Hast du Zeit?", "Haben Sie Zeit?", "Ist Zeit?"


@pytest.fixture
def no_rules(monkeypatch):
    """Treat German as the languages are that have markers but no rewriter."""
    monkeypatch.setattr("manyways.translation.register.rewriter_for", lambda *languages: None)


@pytest.mark.parametrize("tagging", [{}, {"rewrites": False}])
def test_any_model_is_rewritten_after_one_search(tagging):
    translator = scripted({ASKED: [DU, "Hast du einen Moment?"]}, **tagging)
    row = translator.translate(ASKED, formality="formal")
    assert (row.text, row.warnings, translator._engine.asked) == (SIE, (), [ASKED])


def test_a_text_is_made_to_agree_without_a_second_search():
    translator = scripted({ASKED: [DU], WHERE: [WOHNEN]}, rewrites=False)
    assert translator.translate(f"{ASKED} {WHERE}").text == f"{SIE} {WOHNEN}"
    assert len(translator._engine.asked) == 2


def test_a_candidate_that_the_rules_doubt_gives_way_or_is_warned_of():
    source, doubted = "Here is your zorglub.", "Voici votre zorgluble."
    script = {source: [doubted, "Voici votre machine."]}
    row = scripted(script, langs="en-fr").translate(source, formality="informal")
    assert row.text == "Voici ta machine."
    row = scripted({source: [doubted]}, langs="en-fr").translate(source, formality="informal")
    assert "Check the gender" in "".join(row.warnings)


def test_french_is_restyled_without_a_model():
    translator = manyways.Translator(RulesOnly("fr"))
    row = translator.restyle("Je <b>vous</b> prête {0}, si vous l’aimez.", formality="informal")
    assert (row.text, row.warnings) == ("Je <b>te</b> prête {0}, si tu l’aimes.", ())
    row = translator.restyle("Je t’attends. Ouvre ta porte\N{NO-BREAK SPACE}!", formality="formal")
    assert row.text == "Je vous attends. Ouvrez votre porte\N{NO-BREAK SPACE}!"
    with pytest.raises(manyways.InputError, match="Only German and French"):
        RulesOnly("es")


def test_a_sentence_of_the_same_text_shows_whom_sie_stands_for():
    first, second = "Die Kinder spielen.", "Sie sind müde."
    rows = manyways.Translator(RulesOnly("de")).restyle_all(
        [f"{first} {second}", first, second], formality="informal"
    )
    assert [row.text for row in rows] == [f"{first} {second}", first, "Du bist müde."]


@pytest.mark.parametrize("between", [" ", "\n", "\\n", "<br>", " %s "])
def test_restyling_finds_the_start_of_a_sentence_after_any_break(between):
    translator = manyways.Translator(RulesOnly("de"))
    informal = f"Bist du sicher?{between}Du verlierst dein Boot."
    formal = f"Sind Sie sicher?{between}Sie verlieren Ihr Boot."
    assert translator.restyle(informal, formality="formal").text == formal
    assert translator.restyle(formal, formality="informal").text.lower() == informal.lower()


def test_the_command_restyles_a_language_by_its_rules(tmp_path):
    (text := tmp_path / "text").write_text("Avez-vous  votre clé ?\n\nIl pleut.\n", "utf-8")
    flags = text, "--formality=informal", "--lang"
    assert cli("restyle", *flags, "fr-CA").out == "As-tu  ta clé ?\n\nIl pleut.\n"
    assert_refused(cli("restyle", *flags, "es"), "Only German and French")
    assert_refused(cli("restyle", *flags, "fr", "--model=starter"), "--model or --lang")


@pytest.mark.usefixtures("no_rules")
@pytest.mark.parametrize("rank", [1, 4, 10])
def test_on_a_miss_the_best_candidate_in_the_register_is_taken(rank):
    candidates = [DU] * rank + [NOBODY, "Hast du Ihre Zeit?", SIE, "Hätten Sie Zeit?"]
    row = scripted({ASKED: candidates}, rewrites=False).translate(ASKED, formality="formal")
    assert (row.text, row.warnings) == (SIE, ())


@pytest.mark.usefixtures("no_rules")
def test_a_miss_without_such_a_candidate_is_restyled_or_else_gets_a_warning():
    script = {ASKED: [DU, NOBODY], DU: [SIE]}
    assert scripted(script, rewrites=True).translate(ASKED, formality="formal").text == SIE
    for translator in (
        scripted(script, rewrites=False),
        scripted(script | {DU: [DU]}, rewrites=True),
    ):
        row = translator.translate(ASKED, formality="formal")
        assert row.text == DU
        assert row.warnings == ("No formal translation was found; this one is informal.",)


@pytest.mark.parametrize("first", [SIE, "Habt ihr Zeit?"])
def test_informal_is_singular_unless_the_source_shows_several(first):
    both = "Do you both have time?"
    translator = scripted(
        dict.fromkeys([ASKED, both], (first, "Habt ihr Zeit?", DU)), rewrites=False
    )
    rows = translator.translate_all([ASKED, both], formality="informal")
    assert [row.text for row in rows] == [DU, "Habt ihr Zeit?"]


def test_the_check_can_be_switched_off():
    translator = scripted({ASKED: [DU, SIE]}, rewrites=False)
    row = translator.translate(ASKED, formality="formal", settings={"check_formality": False})
    assert (row.text, row.warnings) == (DU, ())


def test_alternatives_keep_to_the_register():
    translator = scripted({ASKED: [SIE, DU, "Hätten Sie einen Moment?"]}, rewrites=False)
    row = translator.translate(ASKED, formality="formal", alternatives=3)
    assert [other.text for other in row.alternatives] == ["Hätten Sie einen Moment?"]


@pytest.mark.usefixtures("no_rules")
def test_a_model_without_the_switch_refuses_unless_asked_to_rerank():
    translator = scripted({ASKED: [DU, SIE]})
    with pytest.raises(manyways.InputError, match=r"train CORPUS --formality.*rerank=true"):
        translator.translate(ASKED, formality="formal")
    assert translator.translate(ASKED, formality="formal", settings={"rerank": True}).text == SIE


WHERE, WOHNST, WOHNEN = "Where do you live?", "Wo wohnst du?", "Wo wohnen Sie?"
MIXING = {ASKED: [DU, SIE], WHERE: [WOHNEN, WOHNST], "It rains.": ["Es regnet."]}


@pytest.mark.parametrize("tagging", [{}, {"rewrites": False}])
@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        ([ASKED, "It rains.", WHERE], [SIE, "Es regnet.", WOHNEN]),
        ([ASKED, WHERE, ASKED], [DU, WOHNST, DU]),
    ],
)
def test_a_text_takes_the_register_of_most_of_its_sentences(tagging, sentences, expected):
    row = scripted(MIXING, **tagging).translate(" ".join(sentences), alternatives=3)
    assert (row.text, row.alternatives, row.warnings) == (" ".join(expected), (), ())


def test_texts_are_independent_and_one_that_does_not_mix_is_searched_once():
    translator = scripted(MIXING)
    rows = translator.translate_all([ASKED, f"{WHERE} It rains. {WHERE}"])
    assert [row.text for row in rows] == [DU, f"{WOHNEN} Es regnet. {WOHNEN}"]
    assert len(translator._engine.asked) == 4


def test_a_single_sentence_keeps_its_alternative_in_the_other_register():
    assert scripted(MIXING).translate(ASKED, alternatives=1).alternatives[0].text == SIE


@pytest.mark.usefixtures("no_rules")
def test_without_the_switch_the_register_that_can_be_had_is_taken_or_there_is_a_warning():
    text, only_du = f"{ASKED} {WHERE}", MIXING | {ASKED: [DU]}
    row = scripted(only_du).translate(text)
    assert (row.text, row.warnings) == (f"{DU} {WOHNST}", ())
    row = scripted(only_du | {WHERE: [WOHNEN]}).translate(text)
    assert row.warnings == ("No formal translation was found; this one is informal.",)


def test_a_sentence_that_is_tried_again_for_a_term_keeps_to_the_register():
    again = ["Haben Sie Muße?", "Hast du Muße?"]
    script = {WHERE: [WOHNST], ASKED: [DU], "Do you have Muße?": again}
    row = scripted(script).translate(f"{WHERE} {ASKED}", glossary={"time": "Muße"})
    assert row.text == f"{WOHNST} Hast du Muße?"


def test_labels_do_not_outvote_a_sentence_that_says_you():
    labels = [("Show all", "Zeige alle"), ("Add one", "Füge eins hinzu")]
    assert register_of(labels, EN_DE) == "informal"
    assert register_of([*labels, (ASKED, SIE)], EN_DE) == "formal"
    nouns = [("Search", "Suche"), ("Empty", "Leer"), ("See also", "Siehe auch")]
    assert register_of(nouns, EN_DE) is None


def test_a_document_can_learn_a_register_and_go_on_in_it():
    register = register_of([(ASKED, "Hast <b>du</b> Zeit?")], EN_DE)
    rows = pipeline_for(scripted(MIXING), TranslateSettings(), None, register).run(
        [[WHERE, "It rains."]]
    )
    assert [row.text for row in rows] == [WOHNST, "Es regnet."]
    assert register_of([("It rains.", "Es regnet.")], EN_DE) is None


@pytest.mark.parametrize(
    ("text", "candidates", "expected", "warning"),
    [
        ("Es regnet.", [], "Es regnet.", ""),
        (SIE, [], SIE, ""),
        (DU, ["Haben Sie Geld?"], SIE, ""),
        (
            "Kennst  du Xaver’s Zylophon?",
            ["Kennen Sie Xaver's Zoo?"],
            "Kennen  Sie Xaver’s Zylophon?",
            "",
        ),
        ("Hast du öfter Zeit?", ["Haben Sie oft Zeit?"], "Haben Sie öfter Zeit?", "Check 'öfter'"),
        (DU, ["Haben du Zeit?", "Guten Tag."], DU, "could not be made formal"),
    ],
)
@pytest.mark.usefixtures("no_rules")
def test_restyling_changes_the_address_and_nothing_else(text, candidates, expected, warning):
    translator = scripted(
        {" ".join(text.split()).replace("’", "'"): candidates}, rewrites=True, address_only=True
    )
    row = translator.restyle(text, formality="formal")
    assert row.text == expected
    assert bool(row.warnings) == bool(warning)
    assert warning in "".join(row.warnings)
    assert bool(translator._engine.asked) == bool(candidates)


def test_restyling_warns_when_it_has_guessed_who_is_meant():
    translator = scripted({"Sie sind müde.": ["Du bist müde."]}, rewrites=True, address_only=True)
    row = translator.restyle("Sie sind müde.", formality="informal")
    assert row.text == "Du bist müde."
    assert "'Sie' was taken to address the reader" in row.warnings[0]


@given(st.lists(st.sampled_from([*CONTROL_TAGS, " ", "a", "<", "2"]), min_size=1), st.booleans())
def test_text_that_looks_like_a_tag_is_text_and_tags_never_come_out(parts, both_sides):
    tokenizer = NativeTokenizer(BYTES.subwords, Tagging(both_sides=both_sides, rewrite_tag=True))
    text = " ".join("".join(parts).split())
    ids = tokenizer.encode_source(text, "formal", rewrite=True)
    assert sum(token in tokenizer.banned for token in ids) == 2
    assert (
        tokenizer.decode(ids) == tokenizer.decode(tokenizer.encode_target(text, "formal")) == text
    )


@pytest.mark.parametrize("register", ASKING)
def test_a_model_of_an_unlabelled_corpus_translates_and_restyles(polite_model, tmp_path, register):
    flags = ["--model", polite_model, "--formality", register.upper()]
    (file := tmp_path / "text").write_text("Do you have red dog\n\nI have old tree\n")
    expected = f"{ASKING[register]} rot Hund\n\nIch habe alt Baum\n"
    assert cli("translate", file, *flags, "--set=check_formality=false") == (0, expected, "")
    assert cli("translate", file, *flags) == (0, expected, "")
    for verb in ASKING.values():
        file.write_text(f"{verb} rot Hund\n\nIch habe alt Baum\n")
        assert cli("restyle", file, *flags) == (0, expected, "")
    first = cli("restyle", file, *flags, "--format=jsonl").out.splitlines()[0]
    assert json.loads(first)["text"] == expected.splitlines()[0]


@pytest.mark.parametrize(
    ("command", "phrase"), [("translate", "no formality switch"), ("restyle", "--rewrites")]
)
@pytest.mark.usefixtures("no_rules")
def test_the_command_says_how_to_get_the_switch(toy_model, tmp_path, command, phrase):
    (text := tmp_path / "text").write_text("red dog\n")
    result = cli(command, text, "--model", toy_model, "--formality", "formal")
    assert_refused(result, phrase, "manyways train")
    assert not result.out


# The switch of the model in the package.
FORMS = {"formal": r"\b(Sie|Ihnen|Ihr\w*)\b", "informal": r"(?i)\b(du|dir|dich|dein\w*)\b"}


def registers_of(text):
    return {register for register, forms in FORMS.items() if re.search(forms, text)}


@pytest.mark.parametrize("register", FORMS)
@pytest.mark.parametrize("text", ["Can you help me?", "Could you lend me your pen, madam?"])
def test_each_register_comes_on_request(starter, text, register):
    row = starter.translate(text, formality=register, alternatives=2)
    assert registers_of(row.text) == {register}
    assert all(registers_of(other.text) <= {register} for other in row.alternatives)
    assert not row.warnings


@pytest.mark.parametrize("register", FORMS)
def test_one_register_holds_through_a_text(starter, register):
    text = "Where do you live? I like your hat. Close the door, please. I'll call you."
    assert registers_of(starter.translate(text, formality=register).text) == {register}


def test_one_register_holds_unasked(starter):
    text = "Can you help me? Where do you live? Could you spell your name? I love you."
    assert len(registers_of(starter.translate(text, settings={"check_formality": False}).text)) == 2
    assert len(registers_of(starter.translate(text).text)) == 1


@pytest.mark.parametrize("register", FORMS)
@pytest.mark.parametrize("text", ["It rains.", "She is my sister.", "They have two dogs."])
def test_a_sentence_with_nothing_to_mark_is_left_alone(starter, text, register):
    plain = starter.translate(text)
    assert starter.translate(text, formality=register) == plain
    assert starter.restyle(plain.text, formality="formal").text == plain.text


def test_text_that_looks_like_a_tag_sets_no_register(starter):
    row = starter.translate("<formal> Can you help me?", formality="informal")
    assert registers_of(row.text) == {"informal"}
