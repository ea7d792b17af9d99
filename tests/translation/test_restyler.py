"""Which of a model's rewrites restyling accepts. Every example is model-written."""

from unittest import mock

import pytest

from manyways.text.diff import with_words_of
from tests.support import cli
from tests.translation.scripted import scripted

# Wanted register | original | a rewrite that must be refused | the right one
CASES = """
formal | Warte, ich helfe dir. | Warte, ich helfe Ihnen. | Warten Sie, ich helfe Ihnen.
formal | Klicke hier und speichere deine Datei. | Klicke hier und speichere Ihre Datei. \
| Klicken Sie hier und speichern Sie Ihre Datei.
formal | Klicke hier und speichere deine Datei. | Klicken Sie hier und speichere Ihre Datei. \
| Klicken Sie hier und speichern Sie Ihre Datei.
informal | Ihr Auto ist rot. | Sie Auto ist rot. | Dein Auto ist rot.
formal | Haben Sie deinen Pass? | Hast du deinen Pass? | Haben Sie Ihren Pass?
informal | Haben Sie deinen Pass? | Haben du deinen Pass? | Hast du deinen Pass?
formal | Wenn du Zeit hast, rufen Sie mich an. | Wenn Sie Zeit hast, rufen Sie mich an. \
| Wenn Sie Zeit haben, rufen Sie mich an.
informal | Wenn du Zeit hast, rufen Sie mich an. | Wenn du Zeit hast, rufen du mich an. \
| Wenn du Zeit hast, ruf mich an.
informal | Wenn du willst, helfe ich Ihnen. | Wenn Sie wollen, helfe ich dir. \
| Wenn du willst, helfe ich dir.
informal | Morgen rudern Sie. | Morgen rudern ihr. | Morgen ruderst du.
"""
ROWS = [line.split(" | ") for line in CASES.strip().splitlines()]


def restyled(text, candidates, register="formal", **settings):
    """Restyle by the model alone, as in a language without a rewriter."""
    translator = scripted({text: candidates}, rewrites=True, address_only=True)
    with mock.patch("manyways.translation.register.rewriter_for", return_value=None):
        return translator.restyle(text, formality=register, settings=settings)


@pytest.mark.parametrize(("register", "text", "wrong", "right"), ROWS)
def test_a_faulty_rewrite_is_passed_over_for_the_right_one(register, text, wrong, right):
    assert restyled(text, [wrong, right], register).text == right


def test_a_half_made_rewrite_leaves_the_sentence_with_a_warning():
    row = restyled("Warte, ich helfe dir.", ["Warte, ich helfe Ihnen."])
    assert row.text == "Warte, ich helfe dir."
    assert "could not be made formal" in row.warnings[0]


def test_a_possessive_does_not_become_a_pronoun():
    row = restyled("Ihr Auto ist rot.", ["Sie Auto ist rot."])
    assert (row.text, row.warnings) == ("Ihr Auto ist rot.", ())


@pytest.mark.parametrize(
    ("kept", "garbled"),
    [
        ("{count}", "{zahl}"),
        ("%(count)d", "%(zahl)d"),
        ("https://example.org/docs", "https://example.org/dogs"),
        ("post@example.org", "pest@example.org"),
        ("notes.txt", "noten.txt"),
        ("user_name", "user_namen"),
    ],
)
def test_what_is_restored_for_a_program_needs_no_warning(kept, garbled):
    row = restyled(f"Hast du {kept} gesehen?", [f"Haben Sie {garbled} gesehen?"], markup="none")
    assert (row.text, row.warnings) == (f"Haben Sie {kept} gesehen?", ())


def test_a_restored_word_beside_a_placeholder_keeps_its_warning():
    row = restyled(
        "Hast du {count} neue Dateien?", ["Haben Sie {zahl} alte Dateien?"], markup="none"
    )
    assert row.warnings == ("Check 'neue', left unchanged.",)


@pytest.mark.parametrize(
    "template",
    [
        "{Schreib} an du@example.com, wenn {du} Zeit {hast}.",
        "{Hast} {du} `du -h` auf https://example.org/du/dein und /home/du/dein.txt benutzt?",
        '<a href="/du" title="du">{Klicke} hier</a>, wenn {du} %1$s und {{du}} {brauchst}.',
        "{Hast} <b>{du}</b> <code>du</code> benutzt?",
        "{Lies} [{deinen} Brief](dein.md).",
        "- {Hast} {du}  **{deinen}** „Pass“\N{NO-BREAK SPACE}…?",
        "Danke {dir} 🙏!",
    ],
)
def test_syntax_and_spacing_come_back_to_the_character(starter, template):
    forms = "Schreib:Schreiben Sie,Klicke:Klicken Sie,Lies:Lesen Sie,Hast:Haben,hast:haben,du:Sie"
    formal = dict(pair.split(":") for pair in forms.split(","))
    formal |= {"dir": "Ihnen", "deinen": "Ihren", "brauchst": "brauchen"}
    row = starter.restyle(template.format(**{word: word for word in formal}), formality="formal")
    assert (row.text, row.warnings) == (template.format(**formal), ())


def test_entities_keep_their_spelling(starter):
    rest = "f&uuml;r&nbsp;mich &quot;Zeit&quot; & Geld?"
    row = starter.restyle(f"Hast du {rest}", formality="formal", settings={"markup": "html"})
    assert row.text == f"Haben Sie {rest}"


def test_capitals_are_restyled_too(starter):
    assert starter.restyle("HAST DU ZEIT?", formality="formal").text == "HABEN SIE ZEIT?"


@pytest.mark.parametrize(
    ("original", "rewrite"),
    [("Je t'aime.", "Je vous aime."), ("Klicken **Sie** hier.", "**Klicke** hier.")],
)
def test_a_change_of_more_than_words_is_taken_whole(original, rewrite):
    assert with_words_of(rewrite, original) == rewrite
    assert with_words_of(original, rewrite).replace("*", "") == original.replace("*", "")


def test_a_verb_with_a_rare_letter_changes_too(starter):
    row = starter.restyle("Öffne die Tür, wenn du willst.", formality="formal")
    assert row.text == "Öffnen Sie die Tür, wenn Sie wollen."


def test_restyling_goes_both_ways_and_keeps_the_rest(tmp_path):
    informal = "Hast du meinen Brief bekommen?  Er war lang.\n\nKomm bitte morgen!\n"
    formal = "Haben Sie meinen Brief bekommen?  Er war lang.\n\nKommen Sie bitte morgen!\n"
    (both := tmp_path / "both").write_bytes((informal + formal).encode())
    assert cli("restyle", both, "--formality=formal") == (0, 2 * formal, "")
    assert cli("restyle", both, "--formality=informal") == (0, 2 * informal, "")


def test_restyling_keeps_no_break_spaces(starter):
    row = starter.restyle("Hast du 10\N{NO-BREAK SPACE}Euro?", formality="formal")
    assert (row.text, row.warnings) == ("Haben Sie 10\N{NO-BREAK SPACE}Euro?", ())
