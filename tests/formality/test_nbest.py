import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.formality.lexical import LexicalScorer
from manyways.formality.markers import markers_for
from manyways.formality.nbest import RerankSettings, plain_text, rank
from manyways.formality.word_vectors import WordIndex

DU, SIE, NEUTRAL = "Kannst du kommen?", "Können Sie kommen?", "Ist Kommen möglich?"
MIXED, IHR = "Kannst du kommen, wenn Sie wollen?", "Könnt ihr kommen?"
LEVELS = {"a": -0.9, "b": -0.4, "c": 0.1, "d": 0.45, "e": 0.9}
GRADED = LexicalScorer(WordIndex(list(LEVELS)), np.array(list(LEVELS.values())))


def rerank(texts, scores, register, scorer, settings=None, source=None):
    return rank(texts, scores, register, scorer, settings or RerankSettings(), source).order


def best(texts, register, **options):
    scores = [-50.0 * at for at in range(len(texts))]
    return texts[rerank(texts, scores, register, markers_for("de", "en"), **options)[0]]


@pytest.mark.parametrize(
    ("texts", "register", "expected"),
    [
        ([DU, NEUTRAL, SIE], "formal", SIE),
        ([SIE, NEUTRAL, DU], "informal", DU),
        ([IHR, DU], "informal", DU),
        ([SIE, NEUTRAL, IHR], "informal", IHR),
        ([MIXED, SIE], "formal", SIE),
        ([DU, MIXED, NEUTRAL], "formal", NEUTRAL),
        ([NEUTRAL, SIE, DU], "formal", NEUTRAL),
        ([DU.lower(), NEUTRAL.lower(), SIE.lower()], "formal", SIE.lower()),
        ([SIE.lower(), DU.lower()], "informal", DU.lower()),
    ],
)
def test_markers_decide_at_any_scale_of_scores_but_leave_a_neutral_sentence(
    texts, register, expected
):
    assert best(texts, register) == expected


def test_the_source_tells_you_from_they():
    texts = ["Du hast recht.", "Das stimmt.", "Sie haben recht."]
    assert best(texts, "formal", source="You are right.") == texts[2]
    assert best(texts, "formal", source="They are right.") == texts[1]


def test_a_weight_trades_markers_against_the_score():
    assert best([DU, SIE], "formal", settings=RerankSettings(weight=24)) == DU
    assert best([DU, SIE], "formal", settings=RerankSettings(weight=26)) == SIE


def test_no_candidates_and_impossible_ones():
    assert rerank([], [], "formal", GRADED) == []
    assert rerank([DU, SIE, SIE], [-1, -np.inf, -9], "formal", markers_for("de")) == [2, 0, 1]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(list(LEVELS)), st.floats(-99, 0)), min_size=1, max_size=8),
    st.sampled_from([("formal", 0.4), ("informal", -0.4), ("formal", 0.0)]),
)
def test_no_weight_keeps_the_order_and_a_huge_one_takes_the_closest(candidates, wanted):
    (texts, scores), (register, level) = zip(*candidates, strict=True), wanted

    def order(weight):
        chosen = RerankSettings(level=abs(level), weight=weight)
        return rerank(texts, scores, register, GRADED, chosen)

    indices = range(len(texts))
    assert order(0) == sorted(indices, key=lambda at: -scores[at])
    assert order(1e30)[0] == min(
        indices, key=lambda at: (abs(LEVELS[texts[at]] - level), -scores[at])
    )


@pytest.mark.parametrize(
    "text",
    [
        "Pouvez-vous l'aider, R&D?",
        "Pou@@ vez @-@ v@@ ous l&apos; aider , R&amp;D ?",
        "▁Pou vez - vous ▁l ' aider , ▁R & D ? </s>",
        "Pouvez-vous |0-1| l' aider , R&D ? |2-5|",
    ],
)
def test_plain_text_undoes_what_systems_do_to_words(text):
    assert plain_text(text) == "Pouvez-vous l'aider, R&D?"
