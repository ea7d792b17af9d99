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
        ("seldom", "selten selten", "selten", "repeated"),
        ("It seldom rains.", "Es regnet selten selten.", "Es regnet selten.", "said twice"),
        ("Note: it is not there.", "Hinweis: it is not there.", "Hinweis: Es fehlt da.", "left in"),
        ("Tom (my friend) ran.", "Tom (my friend) lief.", "Tom (mein Freund) lief.", "left in"),
        ("Page break", "Page break", "Seitenumbruch", "left in its own language"),
        ("It costs $45.", "Es muss 45 Euro kosten.", "Es kostet 45 Dollar.", "unit of $45"),
        ("It is -5 now.", "Es ist 5.", "Es ist minus 5.", "unit of -5"),
        ("Take 5 mg.", "Nimm 5 g.", "Nimm 5 Milligramm.", "unit of 5 mg"),
        ("It has 8 GB.", "Es hat 8 MB.", "Es hat 8 GB.", "unit of 8 GB"),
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


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Hotel", "Hotel"),
        ("He works at the Bank of America.", "Er arbeitet bei der Bank of America."),
        ('Play "let it be me" now.', 'Spiel jetzt "let it be me".'),
        ("Never, never do that.", "Tu das niemals, niemals."),
        ("We want to ask questions.", "Wir wollen Fragen fragen."),
        ("Read pages 3-5 of COVID-19.", "Lies die Seiten 3 bis 5 von COVID-19."),
        ("It rose by 5%.", "Es stieg um 5 Prozent."),
    ],
)
def test_what_only_looks_like_a_fault_passes(source, text):
    assert not scripted(lambda _: [text]).translate(source).warnings
