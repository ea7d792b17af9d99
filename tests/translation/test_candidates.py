import pytest

from manyways.rules.repetition import without_loops
from manyways.translation.candidates import Candidate, pick_alternatives, vary_one_part


def test_alternatives_drop_the_unlikely_and_near_duplicates_and_keep_order():
    best = Candidate("Ich würde heute gern mit ihm sprechen.", -2, 10)
    others = [
        Candidate("ich würde, heute gern mit ihm sprechen!", -2.5, 10),
        Candidate("Ich würde heute gerne mit ihm sprechen.", -2.6, 10),
        Candidate("Ich möchte ihn heute sprechen.", -4, 10),
        Candidate("Ich würde heute gern mit ihm reden.", -3, 10),
        Candidate("Ich möchte ihn heute sprechen …", -4.5, 10),
        Candidate("Ich.", -3, 3),
        Candidate("Heute Käse mit ihm.", -9, 10),
    ]
    assert pick_alternatives(best, others, 5, margin=5) == [others[3], others[2]]
    assert pick_alternatives(best, others, 1, margin=5) == [others[3]]


def test_one_letter_is_a_real_difference_in_a_short_sentence():
    other = Candidate("Geht nach Hause!", -2, 5)
    assert pick_alternatives(Candidate("Geh nach Hause!", -1, 5), [other], 1, 5) == [other]


def test_two_letters_are_a_real_difference_in_a_long_sentence():
    best, other = (
        Candidate(f"Das sagte die {who}" + " immer wieder" * 9, -1, 30)
        for who in ("Lehrer", "Lehrerin")
    )
    assert pick_alternatives(best, [other], 1, 5) == [other]


def test_a_line_varies_where_that_costs_least():
    options = [
        [Candidate("A.", -1, 2), Candidate("B.", -4, 2), Candidate("C.", -9, 2)],
        [Candidate("  ")],
        [Candidate("X.", -1, 2), Candidate("Y.", -2, 2)],
    ]
    assert [(one.text, one.score) for one in vary_one_part(options, 2)] == [
        ("A.  Y.", -0.75),
        ("B.  X.", -1.25),
    ]


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("seldom", "selten selten selten selten", "selten"),
        ("seldom", "Selten, selten, selten.", "Selten."),
        ("seldom", "Seltenenenenenen", "Selten"),
        ("crate 9", "Kiste " + "9" * 30, "Kiste 9"),
        ("I know.", "Ich weiß es, ich weiß es, ich weiß es.", "Ich weiß es."),
        ("No, no, no!", "Nein, nein, nein, nein, nein, nein, nein!", "Nein!"),
    ],
)
def test_loops_are_cut(source, text, expected):
    assert without_loops(text, source) == expected


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("No, no, no!", "Nein, nein, nein!"),
        ("Hahahaha", "Hahahaha"),
        ("It is very good.", "Es ist sehr, sehr gut."),
        ("A billion...", "1 000 000 000......"),
        ("Those who love the sea", "Die, die die See lieben"),
        ("a million", "1000000"),
        ("the existing ones", "die vorhandenen Schifffahrten, die eigenen engen"),
        ("We feed ourselves.", "Nous nous nourrissons."),
    ],
)
def test_real_repetition_stays(source, text):
    assert without_loops(text, source) == text
