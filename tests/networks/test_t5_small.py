"""What commonly goes wrong in translating, tried on a real pretrained model (240 MB)."""

import pytest

import manyways

CLAUSES = ["we bought a red box", "they sold an old chair", "she found a small key"]
PEN = "Could you lend me your pen, madam?"


@pytest.fixture(scope="module")
def t5():
    return manyways.load("google-t5/t5-small", device="cpu")


def test_blank_lines_and_symbols_are_copied(t5):
    lines = ["Good night.", "", "  \t", "★", "→", "***", "The door is red."]
    first, *copied, last = t5.translate_all(lines, beam=1)
    assert copied == [manyways.Translation(one, one, 0, origin=first.origin) for one in lines[1:-1]]
    assert "Nacht" in first.text and "Tür" in last.text


def test_the_end_of_a_900_word_sentence_is_translated_with_a_warning(t5):
    row = t5.translate(", ".join(CLAUSES * 60) + " and finally crate 7319.", beam=1)
    assert "7319" in row.text[-60:]
    assert len(row.text.split()) > 700
    assert "pieces" in row.warnings[0]


def test_no_loop_but_real_repetition_stays(t5):
    rare, refusal = t5.translate_all(["seldom", "No, no, no!"])
    assert len(rare.text) < 25
    assert (refusal.text.lower().count("nein"), refusal.warnings) == (3, ())


def test_placeholders_tags_and_characters_that_it_lacks_come_through(t5):
    lines = ["%1$s moved {count} files to {{folder}}.", "Close the <b>red</b> door 🙂"]
    moved, door = (row.text for row in t5.translate_all(lines))
    assert [moved.count(mark) for mark in ("%1$s", "{count}", "{{folder}}")] == [1, 1, 1]
    assert "Dateien" in moved
    assert "<b>rote</b> Tür" in door and door.endswith("🙂")


def test_a_sentence_ignores_its_neighbours(t5):
    alone = t5.translate("It rains.", beam=2)  # a batch of one
    lines = [" and ".join(CLAUSES), "It rains.", *["Yes."] * 8]
    beside = list(t5.translate_all(lines, beam=2))[1]
    assert (beside.text, beside.score) == (alone.text, pytest.approx(alone.score, abs=1e-4))


def test_one_huge_line_does_not_stop_the_others(t5):
    lines = ["Thank you."] * 25 + ["; " * 5000] + ["Thank you."] * 25
    texts = [row.text for row in t5.translate_all(lines, beam=1)]
    assert texts.pop(25) == lines[25]
    assert len(set(texts)) == 1 and "Dank" in texts[0]


def test_alternatives_differ(t5):
    row = t5.translate("The car is fast.", alternatives=2)
    assert len({row.text, *(other.text for other in row.alternatives)}) == 3


def test_untaught_formality_is_rewritten(t5):
    found, rewritten = t5.translate_all(["Can you help me?", PEN], formality="informal")
    assert (found.text, found.warnings) == ("Kannst du mir helfen?", ())
    assert " du " in rewritten.text and "Sie" not in rewritten.text and not rewritten.warnings
    assert t5.translate("Can you help me?", formality="formal").text == "Können Sie mir helfen?"
    with pytest.raises(manyways.InputError, match="no formality switch"):
        t5.translate(PEN, formality="formal", settings={"rerank": False})


def test_letters_that_it_cannot_write_are_filled_in(t5):
    door, change = t5.translate_all(["Open the door.", "Change"], beam=1)
    assert (door.text, change.text, door.warnings) == ("Öffnen Sie die Tür.", "Änderung", ())
