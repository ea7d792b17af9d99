import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.errors import InputError
from manyways.formality.lexical import LexicalScorer
from manyways.formality.markers import Markers
from manyways.formality.scorers import (
    CrossEntropyScorer,
    LabellerSettings,
    Thresholded,
    balanced,
    choose_scorer,
    extremes,
)
from manyways.settings import parse_assignments
from manyways.text.languages import Languages

SAMPLES = ["kan ni komma hit", "vill ni ha te"] * 5, ["kan du komma hit", "vill du ha te"] * 5
FILES = {"formal_text": "Formal.txt", "informal_text": "Informal.txt"}
UNMARKED = "en-fi"
FORMAL = ["Können Sie den Kran bedienen?", "Haben Sie Ihren Helm?", "Dort stehen Sie falsch."]
INFORMAL = ["Kannst du den Kran bedienen?", "Hast du deinen Helm?", "Dort stehst du falsch."]
QUICK = settings(max_examples=100, derandomize=True, deadline=None)


@pytest.fixture(autouse=True)
def sample_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in zip(FILES.values(), SAMPLES, strict=True):
        (tmp_path / name).write_text("\n\n".join(lines), encoding="utf-8")


def choose(values, langs, **options):
    return choose_scorer(LabellerSettings.parse(values), Languages.parse(langs), **options)


@pytest.mark.parametrize(
    ("values", "langs", "samples", "kind"),
    [
        ({}, "en-US:de-AT", None, Markers),
        ({}, "en-de", SAMPLES, Markers),
        ({}, UNMARKED, SAMPLES, CrossEntropyScorer),
        (FILES, "en-de", None, CrossEntropyScorer),
        ({"labeller": "Cross-Entropy"}, "en-de", SAMPLES, CrossEntropyScorer),
        (FILES | {"labeller": "markers"}, "en-de", None, Markers),
        (FILES | {"lsa_text": "Formal.txt", "labeller": "markers"}, "en-de", None, Markers),
        (FILES | {"method": "simdiff"}, UNMARKED, None, LexicalScorer),
        ({"labeller": "lexical"}, UNMARKED, SAMPLES, LexicalScorer),
    ],
)
def test_the_scorer_follows_the_settings_then_the_language(values, langs, samples, kind):
    assert isinstance(choose(values, langs, samples=samples), kind)


def test_sample_files_come_before_the_callers_samples():
    assert choose(FILES, UNMARKED, samples=SAMPLES[::-1]).score(["vill ni komma"])[0] > 0


def test_each_remedy_offered_to_a_language_without_markers_works():
    with pytest.raises(InputError, match=r"Finnish has no markers.*de, .*fr") as refusal:
        choose({}, UNMARKED, prefix="formality.")
    remedies = str(refusal.value).split("For ")[1:]
    assert len(remedies) == 2
    for remedy in remedies:
        values = parse_assignments(re.findall(r"--set formality\.(\w+=[\w-]+)", remedy))
        values = {name: FILES.get(name, value) for name, value in values.items()}
        formal, informal = choose(values, UNMARKED).score(["vill ni komma", "vill du komma"])
        assert formal > informal


@pytest.mark.parametrize(
    ("values", "samples", "message"),
    [
        ({"labeller": "markers"}, SAMPLES, "no markers"),
        ({}, ([], []), "no markers"),
        ({"labeller": "cross-entropy"}, None, "--set formal_text=FILE --set informal_text=FILE"),
        ({"formal_text": "Formal.txt"}, SAMPLES, "Only one register"),
        (FILES | {"formal_text": "absent.txt"}, None, "absent.txt: no such file"),
    ],
)
def test_what_is_missing_is_named(values, samples, message):
    with pytest.raises(InputError, match=message):
        choose(values, UNMARKED, samples=samples)


def test_reranking_with_markers_imports_nothing_heavy():
    code = "import sys, manyways.api.rerank; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


class Numbers:
    """Each text is its own score."""

    def score(self, texts, sources=None):
        return np.array([float(text) for text in texts])


def labels(rule, scores, *arguments):
    texts = [str(score) for score in scores]
    found = rule(Numbers(), texts, *arguments).label(texts)
    return "".join(label[0].upper() if label else "-" for label in found)


def test_new_sentences_are_scored_by_register_and_letter_case_counts():
    scorer = CrossEntropyScorer(iter(FORMAL), iter(INFORMAL))
    texts = ["Haben Sie Sand?", "Haben sie Sand?", "Hast du Sand?", "Es schneit."]
    formal, they, informal, neutral = scorer.score(texts)
    assert formal > they
    assert neutral == pytest.approx(0, abs=0.05)
    assert formal > 0.5 > -0.5 > informal
    assert scorer.score([]).shape == (0,)


def test_an_empty_sample_is_refused_by_name():
    with pytest.raises(InputError, match="The informal sample is empty"):
        CrossEntropyScorer(FORMAL, ["", " "])


def test_scores_on_a_threshold_are_unknown():
    found = Thresholded(Numbers(), -1, 2).label(["-1.5", "-1", "0", "2", "2.5"])
    assert found == ["informal", None, None, None, "formal"]


def test_overlapping_thresholds_and_shares_are_refused():
    with pytest.raises(InputError, match="overlaps"):
        Thresholded(Numbers(), 1, -1)
    with pytest.raises(InputError, match=r"0 to 0\.5"):
        extremes(Numbers(), ["1"], 0.6)


def test_the_rarer_register_decides_how_many_are_labelled():
    assert labels(balanced, [9, 8, 7, 0.1, 0, -0.1, -1, -6]) == "F------I"


@pytest.mark.parametrize("scores", [[], [3], [0, 0, 0], [5, 1, 0, -0.5]])
def test_with_nothing_clear_at_one_end_every_text_is_unknown(scores):
    labeller = balanced(Numbers(), [str(score) for score in scores])
    assert labeller.label(["-1e9", "0", "1e9"]) == [None] * 3


def test_extremes_label_the_share_at_each_end():
    assert labels(extremes, range(100), 0.29) == "I" * 29 + "-" * 42 + "F" * 29
    assert labels(extremes, [4, 1, 3, 2], 0.5) == "FIFI"
    assert labels(extremes, [1, 2, 3], 0.5) == "I-F"
    assert labels(extremes, [1, 2, 3], 0) == "---"


def test_a_tie_across_a_threshold_is_unknown_and_the_sets_stay_equal():
    assert labels(extremes, [1, 2, 2, 3, 4, 5], 0.34) == "I----F"
    assert labels(extremes, [1, 1, 1, 1], 0.5) == "----"


def test_ties_that_allow_only_tiny_equal_sets_leave_them_unequal():
    assert labels(extremes, [1, 1, 2, 2, 2, 2, 2, 3, 3, 3], 0.4) == "II-----FFF"
    assert labels(extremes, [0, 1, 1, 2, 2, 3, 3, 3, 4], 0.45) == "III--FFFF"


@QUICK
@given(st.lists(st.integers(-50, 50), unique=True, min_size=1))
def test_distinct_scores_give_the_published_sets(scores):
    margin = np.abs(scores).mean()
    n = min(sum(score < -margin for score in scores), sum(score > margin for score in scores))
    assert labels(balanced, sorted(scores)) == "I" * n + "-" * (len(scores) - 2 * n) + "F" * n


@QUICK
@given(st.lists(st.integers(-3, 3)), st.floats(0, 0.5))
def test_ties_never_take_more_than_the_share(scores, share):
    found = labels(extremes, scores, share)
    assert max(found.count("F"), found.count("I")) <= share * len(scores) + 1e-6
    assert ("F" in found) == ("I" in found)
