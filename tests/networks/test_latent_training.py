"""Factors and flows as a user meets them: settings, training and sampling."""

import pytest
import torch

import manyways
from manyways.engines.seq2seq import Request
from manyways.engines.torch import TorchBackend
from manyways.models.manifest import ModelSettings
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.translation.settings import TranslateSettings
from tests.support import (
    FIXTURES,
    TINY_FLAGS,
    TINY_RUN,
    WORDS,
    assert_refused,
    cli,
    weights_of,
    write_tsv,
)

TARGETS = {w: {f"{start} {WORDS[w]}" for start in ("so", "sehr", "ganz")} for w in ("red", "dog")}
QUICK = {"model.dropout": 0, "model.decoder_layers": 1, "optimizer.learning_rate": 0.02}
QUICK |= {"objective.kl_floor": 1}  # a run this short is still learning to use its latents
FACTORED = {"arch": "lstm", "model.latent_factors": 2, "model.flow": "posterior"}
PRIOR_FLOW = {"arch": "transformer", "model.flow": "prior"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    pairs = [(word, target) for word in TARGETS for target in sorted(TARGETS[word])]
    return write_tsv(tmp_path_factory.mktemp("corpus") / "three.tsv", pairs * 6)


def train(corpus, out, updates, arch, latent="word", **settings):
    settings = TINY_RUN | QUICK | settings
    options = {"arch": arch, "latent": latent, "updates": updates, "settings": settings}
    return manyways.train(corpus, langs="en-de", out=out, **options).folder


@pytest.fixture(scope="module")
def factored(corpus, tmp_path_factory):
    return train(corpus, tmp_path_factory.mktemp("factored") / "model", 150, **FACTORED)


def engine_of(model):
    return TorchBackend(model.network, model.tokenizer, inference_hardware("cpu"))


def assert_samples_all_targets(folder):
    translator = manyways.load(folder)
    for word, targets in TARGETS.items():
        rows = translator.translate_all([word] * 40, sample="latent", seed=0)
        assert {row.text for row in rows} >= targets


def test_factors_with_a_posterior_flow_give_all_three_right_targets(factored):
    assert_samples_all_targets(factored)


def test_a_prior_flow_gives_all_three_right_targets(corpus, tmp_path):
    assert_samples_all_targets(train(corpus, tmp_path / "model", 80, **PRIOR_FLOW))


@pytest.mark.parametrize(("latent", "options"), [("word", FACTORED), ("sentence", PRIOR_FLOW)])
def test_a_resumed_run_ends_as_an_uninterrupted_one(corpus, tmp_path, latent, options):
    whole = train(corpus, tmp_path / "whole", 6, latent=latent, **options)
    parts = train(corpus, tmp_path / "parts", 4, latent=latent, **options)
    # The stored run supplies --latent.
    flow = f"--set=model.flow={options['model.flow']}"
    assert cli("train", "--resume", "--out", parts, "--updates=6", flow).status == 0
    assert weights_of(parts) == weights_of(whole)


@pytest.mark.parametrize("factor", [1, 2])
def test_the_engine_resamples_the_chosen_factor_alone(factored, factor):
    model = load_model(factored)
    starts = []
    start_chain = model.network.start_chain

    def recording(*arguments):
        starts.append(start_chain(*arguments))
        return starts[-1]

    model.network.start_chain = recording
    requests = [Request(model.tokenizer.encode_source("red"), seed=seed) for seed in range(4)]
    engine_of(model).generate(requests, TranslateSettings(sample="latent", factor=factor))
    sampled, at_means = starts  # the second pass scores the samples
    assert sampled.noise.any(0).all(0).tolist() == [factor == 1] * 4 + [factor == 2] * 4
    assert torch.allclose(sampled.z[:, :4], at_means.z[:, :4]) == (factor == 2)


def translate(model, folder, *flags):
    (folder / "in.txt").write_text("red\n" * 20)
    return cli("translate", folder / "in.txt", "--model", model, *flags)


def test_a_factor_is_sampled_from_the_command_line(factored, tmp_path):
    def lines(*flags):
        result = translate(factored, tmp_path, "--seed=0", *flags)
        assert result.status == 0
        return result.out

    first, second = (lines("--sample=latent", f"--set=factor={factor}") for factor in (1, 2))
    assert len({first, second, lines("--sample=latent"), lines()}) >= 3
    assert lines("--alternatives=2", "--set=factor=1")


@pytest.mark.parametrize(
    ("model", "flags", "phrase"),
    [
        (None, ["--sample=latent", "--set=factor=3"], "Choose from 1 to 2"),
        (None, ["--sample=latent", "--set=factor=0"], "greater than 0"),
        ("model-v1-lstm-word", ["--sample=latent", "--set=factor=2"], "one latent factor"),
        ("model-v1-transformer", ["--alternatives=2", "--set=factor=1"], "no latent variables"),
    ],
)
def test_a_factor_that_cannot_be_sampled_is_refused(factored, tmp_path, model, flags, phrase):
    result = translate(FIXTURES / model if model else factored, tmp_path, *flags)
    assert_refused(result, "factor", phrase)
    assert not result.out


@pytest.mark.parametrize("asked", [{}, {"sample": "words", "alternatives": 2}])
def test_a_factor_without_latent_samples_is_refused(factored, asked):
    with pytest.raises(manyways.InputError, match="only to latent samples"):
        engine_of(load_model(factored)).check(TranslateSettings(factor=1, **asked))


@pytest.mark.parametrize(
    ("latent", "assignments", "phrase"),
    [
        (None, ["latent_factors=2"], "add --latent"),
        (None, ["flow=prior"], "add --latent"),
        ("none", ["flow=Posterior"], "add --latent"),
        ("word", ["flow_depth=4"], "needs a flow"),
        ("word", ["latent_factors=9"], "cannot exceed latent_size (8)"),
        ("word", ["flow=prior", "latent_size=1"], "at least 2"),
        ("sentence", ["flow=prior", "latent_factors=2"], "would mix the latent factors"),
        ("word", ["flow=prior", "residual_posterior=true"], "prior's mean"),
        ("word", ["flow=posterior", "relative_posterior=true"], "neither a flow"),
        ("word", ["flow=posterior", "latent_dropout=0.5"], "needs relative_posterior"),
    ],
)
def test_senseless_settings_are_refused(corpus, tmp_path, latent, assignments, phrase):
    flags = [f"--set=model.{assignment}" for assignment in assignments]
    flags += [f"--latent={latent}"] if latent else []
    assert_refused(cli("train", corpus, "--out", tmp_path / "model", *TINY_FLAGS, *flags), phrase)
    assert not (tmp_path / "model" / "weights.safetensors").exists()


def test_factors_share_out_the_latent_size():
    assert ModelSettings(latent="word", latent_factors=3).factor_sizes == [22, 21, 21]
