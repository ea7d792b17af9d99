import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.experiments.measures import MEASURES, Estimate, Figure
from manyways.experiments.trial import Decoder, DecodeSettings, Trial
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.text.languages import Languages

NOISE = np.random.default_rng(0).normal(size=(3, 400))


def test_each_register_is_scored_against_its_own_references(tmp_path):
    formal, informal = "Das haben Sie gut gemacht", "Das hast du gut gemacht"
    row = {
        "source": "Well done",
        "formal": formal.replace("haben Sie", "[F]haben Sie[/F]"),
        "informal": informal.replace("hast du", "[F]hast du[/F]"),
    }
    (corpus := tmp_path / "test.jsonl").write_text(f"{json.dumps(row)}\n" * 4)
    said = {"formal": [formal] * 4, "informal": [informal, formal, "Gut", "Gut"]}
    decoder = SimpleNamespace(
        settings=DecodeSettings(), outputs=lambda _, asked, restyle: [[t] for t in said[asked]]
    )
    trial = Trial(corpus, Languages("en", "de"), decoder, None)
    names = ["formal_bleu", "matched_accuracy", "matched_coverage", "led"]
    values = [MEASURES[name].figure(trial).value for name in names]
    assert values == pytest.approx([100, (100 + 50) / 2, (100 + 50) / 2, (40 + 0 + 40 + 40) / 4])
    assert MEASURES["informal_bleu"].figure(trial).value < 50


def test_reranking_takes_each_register_from_the_beam():
    settings = DecodeSettings.parse({"control": "rerank", "beam": 10})
    decoder = Decoder(load_model("starter"), inference_hardware("cpu"), settings)
    for register, pronouns in {"formal": {"Sie"}, "informal": {"du", "ihr"}}.items():
        ((text,),) = decoder.outputs(["Can you help me?"], register, restyle=False)
        assert pronouns & set(text.split())


def mean_of(values):
    return Figure.of([(value, 1) for value in values], lambda sums: sums[0] / sums[1])


def estimate(*runs):
    return Estimate.over_seeds([mean_of(run) for run in runs])


def test_the_interval_of_a_mean_is_two_standard_errors_each_way():
    low, high = estimate(NOISE[0]).interval
    margin = 1.96 * NOISE[0].std() / 20
    assert (low, high) == pytest.approx(NOISE[0].mean() + np.array([-margin, margin]), abs=0.02)


def test_pairing_finds_a_difference_that_overlapping_intervals_hide():
    first, second = estimate(NOISE[0]), estimate(NOISE[0] + 0.05 + 0.1 * NOISE[1])
    assert second.interval[0] < first.interval[1]
    assert (second.minus(first).sign, first.minus(second).sign) == (1, -1)


def test_a_gain_that_one_seed_of_three_lacks_is_not_told_apart():
    reference = estimate(NOISE[0])
    assert estimate(*(NOISE[0] + gain for gain in (1, 1, 1))).minus(reference).sign == 1
    assert estimate(*(NOISE[0] + gain for gain in (2, 2, -1))).minus(reference).sign == 0


@settings(max_examples=20)
@given(st.lists(st.floats(-100, 100), min_size=1, max_size=30))
def test_a_stored_figure_never_differs_from_itself(values):
    figure = mean_of(values)
    stored = Estimate.over_seeds([Figure.model_validate_json(figure.model_dump_json())])
    assert stored.minus(Estimate.over_seeds([figure])).interval == (0, 0)
    assert min(values) - 1e-4 <= stored.interval[0] <= stored.interval[1] <= max(values) + 1e-4
