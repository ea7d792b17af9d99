import logging
import random

import pytest

import manyways
from manyways import Pair
from manyways.checking import file_checks, inputs

TRANSLATION, REGISTER = "inconsistent-translation", "inconsistent-register"
THINGS = {"name": "Namen", "code": "Code", "text": "Text", "path": "Pfad", "value": "Wert"}
FORMAL = [(f"Enter your {en}.", f"Geben Sie Ihren {de} ein.") for en, de in THINGS.items()]
INFORMAL = [(f"Check your {en}.", f"Prüfe deinen {de}.") for en, de in THINGS.items()]


def found(corpus, reason, langs="en-de", **options):
    """Return the id, the marked words and the message of each such finding."""
    if isinstance(corpus, list):
        corpus = [
            one if isinstance(one, Pair) else Pair(str(at), *one)
            for at, one in enumerate(corpus, 1)
        ]
    results = []
    for verdict in manyways.check(corpus, langs=langs, detector="rules", **options):
        for finding in verdict.findings:
            if finding.reason == reason:
                assert finding.severity == "warning"
                marked = [verdict.pair.target[a:b] for a, b in finding.target_spans]
                results.append((verdict.pair.id, marked, finding.message))
    return results


def table(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def test_the_rarer_translation_is_marked_and_the_usual_one_named():
    rows = [("Save the file", f"Datei {verb}") for verb in ("sichern", "speichern", "speichern")]
    message = "The same source is translated as “Datei speichern” in unit 2."
    assert found(rows, TRANSLATION) == [("1", ["sichern"], message)]
    assert [one[0] for one in found(rows[:2], TRANSLATION)] == ["2"]


@pytest.mark.parametrize(
    ("source", "target", "details"),
    [
        ("&Open", "Ö&ffnen", {}),
        ("_Open", "Öffnen(_O)", {}),
        ("Open", "öffnen …", {}),
        ("Open", "O\u0308ffnen!", {}),
        ("Open", "", {}),
        ("Open", "Offen", {"context": ("state",)}),
        ("Open", "Offen", {"is_plural_form": True}),
        ("Open", "Aufmachen", {"languages": ("en", "de-AT")}),
    ],
)
def test_what_may_differ_is_no_inconsistency(source, target, details):
    pairs = [Pair("1", "Open", "Öffnen"), Pair("2", source, target, **details)]
    assert [one[0] for one in found([*pairs, Pair("3", "O&pen", "Auf")], TRANSLATION)] == ["3"]


def test_a_key_tells_labels_apart_but_not_sentences(tmp_path):
    rows = [("key", "en", "de"), ("menu.open", "Open", "Öffnen"), ("state.open", "Open", "Offen")]
    rows += [("a.full", "The disk is full.", "Die Platte ist voll.")]
    rows += [("b.full", "The disk is full.", "Der Datenträger ist voll.")]
    assert [one[0] for one in found(table(tmp_path / "a.tsv", rows), TRANSLATION)] == ["b.full"]


@pytest.mark.parametrize(
    ("usual", "other", "marked"),
    [(FORMAL, INFORMAL, ["Prüfe", "deinen"]), (INFORMAL, FORMAL, ["Sie", "Ihren"])],
)
def test_a_unit_in_the_other_register_is_found_wherever_it_stands(usual, other, marked):
    assert [one[:2] for one in found([other[0], *usual], REGISTER)] == [("1", marked)]


def test_a_file_without_a_clear_register_has_no_exceptions():
    assert not found(FORMAL + INFORMAL[:2], REGISTER)
    assert not found(FORMAL[:2] + INFORMAL[:1], REGISTER)


def test_a_noun_is_no_imperative():
    rows = [(f"Enter your {word}.", f"Saisissez votre {word}.") for word in THINGS]
    rows += [("Help", "Aide"), ("Empty", "Vide"), ("Note: it is late.", "Note : il est tard.")]
    rows += [("Enter a list of values.", "Saisis une liste de valeurs.")]
    assert [one[1] for one in found(rows, REGISTER, "en-fr")] == [["Saisis"]]


def test_a_corpus_that_mixes_by_nature_is_not_flooded(caplog):
    caplog.set_level(logging.INFO)
    draw, rows = random.Random(0), []
    for number in range(300):
        source = f"You have {number} cats."
        rows.append((source, f"Du hast {number} Katzen."))
        rows += [(source, f"Haben Sie {number} Katzen.")] * (draw.random() < 0.2)
    assert not found(rows, TRANSLATION) + found(rows, REGISTER)
    assert f"{TRANSLATION} is left out" in caplog.text


def test_a_shuffled_corpus_is_known_to_mix_from_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "MEMORY_BUDGET", 0)
    monkeypatch.setattr(file_checks, "SURVEYED_PAIRS", 2000)
    rows = [(f"Page {n}", f"Seite {n}") for n in range(4500)]
    rows += [(f"Page {n}", f"Blatt {n}") for n in range(350)]
    random.Random(0).shuffle(rows)
    assert not found(table(tmp_path / "a.tsv", rows), TRANSLATION)


@pytest.mark.parametrize("reason", [TRANSLATION, REGISTER])
def test_ignore_switches_a_check_off(reason):
    rows = [*FORMAL, (FORMAL[0][0], "Gib deinen Namen ein.")]
    assert found(rows, reason)
    assert not found(rows, reason, settings={"ignore": [reason]})


def test_a_large_file_is_read_no_more_often_and_says_what_is_left_out(
    tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(inputs, "MEMORY_BUDGET", 0)
    for name, value in {"SURVEYED_PAIRS": 5, "MEMORY_BUDGET": 3000, "LABELLED_PAIRS": 6}.items():
        monkeypatch.setattr(file_checks, name, value)
    reads, read_pairs = [], inputs.read_pairs
    monkeypatch.setattr(
        inputs, "read_pairs", lambda *a, **k: reads.append(a) or read_pairs(*a, **k)
    )
    rows = FORMAL + INFORMAL + [(f"Page {n}", f"Seite {n}") for n in range(20)]
    rows += [(INFORMAL[0][0], "Teste deinen Namen."), ("Page 19", "Blatt 19")]
    path = table(tmp_path / "a.tsv", rows)
    assert not found(path, REGISTER, settings={"ignore": [TRANSLATION, REGISTER]})
    without = len(reads)
    assert [one[0] for one in found(path, TRANSLATION)] == ["31"]
    assert len(reads) == 2 * without
    assert [one[0] for one in found(path, REGISTER)] == ["6"]
    assert "to save memory" in caplog.text
    assert "from line 7 on, to save time" in caplog.text


PO = "".join(f'msgctxt "{a}"\nmsgid "May"\nmsgstr "{b}"\n\n' for a, b in ("aX", "bY"))
UNIT = '<trans-unit id="{}" resname="{}"><source>May</source><target>{}</target></trans-unit>'
XLIFF = (
    '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
    + "".join(UNIT.format(*unit) for unit in ("1aX", "2bY", "3aZ"))
    + "</body></file></xliff>"
)


@pytest.mark.parametrize(("name", "text", "ids"), [("a.po", PO, []), ("a.xlf", XLIFF, ["3"])])
def test_a_working_file_has_contexts_of_its_own(tmp_path, name, text, ids):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert [one[0] for one in found(tmp_path / name, TRANSLATION)] == ids


@pytest.mark.parametrize(
    "unit",
    [
        ("Change history: %s.", "Änderung der Geschichte: %s."),
        ("Sort order of the list.", "Reihenfolge der Liste."),
        ("Search for a pattern?", "Suche nach einem Muster?"),
        ("Your option --compare is ignored.", "Die Option --prüfe wird ignoriert."),
        ("Check that the list is full.", "Sicherstellen, dass die\nsuche die Liste füllt."),
    ],
)
def test_a_noun_an_option_or_a_wrapped_line_is_no_command(unit):
    assert [one[0] for one in found([*FORMAL * 2, INFORMAL[0], unit], REGISTER)] == ["11"]
