import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from manyways.corpus.contrastive import mark_differences, strip_marks
from manyways.evaluation.matched import OUTCOMES, matched_shares, sentence_outcome

FORMAL = "[F]Haben Sie[/F] heute [F]Ihren[/F] Hut dabei?"
INFORMAL = "[F]Hast du[/F] heute [F]deinen[/F] Hut dabei?"


@pytest.mark.parametrize(
    ("hypothesis", "outcome"),
    [
        ("Haben Sie den Hut?", "formal"),
        ("Sie fragt: Haben wir ihn?", "formal"),  # in any order, at any distance
        ("Ich sehe deinen\n", "informal"),
        ("Tragen Sie den Hut?", "neutral"),  # half a phrase
        ("Heute hast du ihn?", "neutral"),  # case counts
        ("Hast du?", "neutral"),  # and so does punctuation
        ("Hast\N{NO-BREAK SPACE}du ihn?", "neutral"),
        ("Haben Sie deinen Hut?", "mixed"),
        ("", "neutral"),
    ],
)
def test_outcomes(hypothesis, outcome):
    assert sentence_outcome(hypothesis, FORMAL, INFORMAL) == outcome


def test_japanese_phrases_match_within_the_text():
    texts = ("明日も行きます。", "店に[F]行きます[/F]。", "店に[F]行く[/F]。")
    assert (sentence_outcome(*texts, "ja-JP"), sentence_outcome(*texts)) == ("formal", "neutral")


def test_accuracy_divides_by_the_covered_sentences_alone():
    hypotheses = ["Ihren"] * 3 + ["deinen", "Hut", "Hut", "Hut", "Ihren deinen"]
    outcomes = [sentence_outcome(text, FORMAL, INFORMAL) for text in hypotheses]
    (formal,), (informal,) = (matched_shares([{r: outcomes}]) for r in ("formal", "informal"))
    assert (formal.accuracy.share, informal.accuracy.share) == (0.75, 0.25)
    assert formal.coverage.share == 0.5
    assert formal.outcomes == {"formal": 3, "informal": 1, "neutral": 3, "mixed": 1}
    (none,) = matched_shares([{"formal": ["neutral"]}])
    assert (none.accuracy, none.coverage.share, none.outcomes["neutral"]) == (None, 0, 1)


def test_intervals_are_binomial_and_a_repeated_output_does_not_narrow_them():
    outcomes = ["formal"] * 150 + ["informal"] * 50 + ["neutral"] * 200
    (one,) = matched_shares([{"formal": outcomes}])
    expected = [bound / 200 for bound in binom.interval(0.95, 200, 0.75)]
    assert [one.accuracy.low, one.accuracy.high] == pytest.approx(expected, abs=0.01)
    (both,) = matched_shares([{"formal": outcomes, "informal": outcomes}])
    assert both.coverage == one.coverage
    assert [both.accuracy.low, both.accuracy.high] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(("right", "wrong"), [(1, 0), (20, 0), (0, 20), (99, 1), (1, 99)])
def test_an_interval_at_either_end_is_no_narrower_than_wilsons(right, wrong):
    (shares,) = matched_shares([{"formal": ["formal"] * right + ["informal"] * wrong}])
    for share, hits in ((shares.accuracy, right), (shares.coverage, right + wrong)):
        expected = binomtest(hits, right + wrong).proportion_ci(method="wilson")
        assert (share.low, share.high) == pytest.approx(expected, abs=0.01)


def test_only_covered_sentences_narrow_the_interval_of_a_perfect_accuracy():
    outcomes = {register: [register] * 20 + ["neutral"] * 80 for register in ("formal", "informal")}
    (shares,) = matched_shares([outcomes])
    assert (shares.accuracy.low, shares.accuracy.high) == (pytest.approx(0.839, abs=1e-3), 1)


def test_systems_are_tested_against_the_first():
    def system(right):
        return {"formal": ["formal"] * right + ["informal"] * (100 - right)}

    uncovered = {"formal": ["mixed"] * 100}
    first, same, close, better, none = matched_shares([*map(system, [60, 60, 61, 80]), uncovered])
    assert (first.accuracy.p_value, same.accuracy.p_value, none.accuracy) == (None, 1, None)
    assert better.accuracy.p_value < 0.01 < 0.3 < close.accuracy.p_value
    assert matched_shares([uncovered, system(60)])[1].accuracy.p_value is None


@given(st.lists(st.sampled_from(OUTCOMES), min_size=1, max_size=10))
def test_the_bootstrap_starts_from_the_plain_figures(outcomes):
    (shares,) = matched_shares([{"informal": outcomes}])
    right = outcomes.count("informal")
    covered = right + outcomes.count("formal")
    assert (shares.accuracy and shares.accuracy.share) == (right / covered if covered else None)
    assert shares.coverage.share == covered / len(outcomes)


texts = st.lists(st.sampled_from(["Sie", "du", "ja,", "", "日本", "は"]), max_size=6).map(" ".join)


@given(texts, texts, st.sampled_from(["de", "ja"]))
def test_marked_differences_keep_the_text_and_never_give_it_the_other_register(a, b, language):
    a, b = a.strip(), b.strip()
    marked = mark_differences(a, b, language)
    assert tuple(map(strip_marks, marked)) == (a, b)
    assert sentence_outcome(a, *marked, language) in ("formal", "neutral")
    assert sentence_outcome(b, *marked, language) in ("informal", "neutral")
