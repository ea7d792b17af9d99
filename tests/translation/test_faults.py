import pytest

from tests.translation.scripted import scripted

LONG = "We all went to the old house by the river."


@pytest.mark.parametrize(
    ("source", "bad", "good", "warning"),
    [
        ("Take 25 pills.", "Nimm 52 Pillen.", "Nimm 25 Pillen.", "25 became 52"),
        ("Take 25 pills.", "Nimm Pillen.", "Nimm 25 Pillen.", "missing: 25"),
        ("Take pills.", "Nimm 25 Pillen.", "Nimm Pillen.", "added: 25"),
        ("It costs 1,250.5 now.", "Es kostet 125.", "Es kostet 1.250,5.", "became"),
        ("Take 2 of %s.", "Nimm 7 von {0}.", "Nimm zwei von {0}.", "2 became 7"),
        ("Open it.", "Öffne {0}.", "Öffne es.", "placeholder or brace was added"),
        ("Open it.", "Öffne %s.", "Öffne es.", "placeholder or brace was added"),
        ("Open it.", "Öffne es}.", "Öffne es.", "brace was added"),
        (LONG, "Wir gingen.", "Wir gingen alle zum alten Haus am Fluss.", "shorter"),
        ("Stop.", "Halt halt halt halt.", "Halt.", "repeated"),
    ],
)
def test_a_faulty_candidate_gives_way_or_gets_a_warning(source, bad, good, warning):
    row = scripted(lambda text: [bad, good, bad]).translate(source, alternatives=1)
    assert (row.text, row.warnings, row.alternatives) == (good.format("%s"), (), ())
    (said,) = scripted(lambda text: [bad]).translate(source).warnings
    assert warning in said


def test_a_sentence_that_gains_a_brace_is_put_in_another_form():
    row = scripted(lambda text: [text[5:] + " {{}" * ("{" in text)]).translate("Open %s")
    assert (row.text, row.warnings) == ("%s", ())


def test_a_script_without_spaces_is_not_short():
    assert not scripted({LONG: ["我们都去了河边的老房子。"]}).translate(LONG).warnings
