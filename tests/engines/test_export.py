import shutil
from dataclasses import replace

import ctranslate2
import numpy as np
import pytest
import torch

import manyways
from manyways.engines.ctranslate2 import CTranslate2Backend, Device
from manyways.engines.export import ExportSettings, write_exported
from manyways.engines.protocol import SearchSettings
from manyways.engines.seq2seq import Request
from manyways.engines.torch import TorchBackend
from manyways.models.protocol import Hypothesis
from manyways.models.tokenizer import Tagging
from manyways.networks.folder import load_any_model, load_model, save_model
from manyways.networks.hardware import inference_hardware
from manyways.text.languages import Languages
from tests.pretrained import FAMILIES
from tests.support import FIXTURES, assert_refused, cli, tiny_network, toy_pairs, write_tsv

CPU = inference_hardware("cpu")
PAIR = Languages("en", "de")
SOURCES = [source for source, _ in toy_pairs(12, seed=5)]


@pytest.fixture(scope="module")
def exported_starter(tmp_path_factory):
    return manyways.export("starter", out=tmp_path_factory.mktemp("export") / "starter")


def both_engines(model, folder):
    write_exported(model, folder, "", ExportSettings(quantization="float32"))
    ours = TorchBackend(model.network.eval(), model.tokenizer, CPU)
    return ours, CTranslate2Backend(load_any_model(folder), Device())


def shaken(network):
    """No norm is the identity, and no choice of a word is a tie."""
    for weight in network.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return network


def assert_same_greedy_tokens(model, folder, register=None):
    tokenizer = model.tokenizer
    requests = [
        Request(tokenizer.encode_source(text, register), tokenizer.target_prefix(register))
        for text in SOURCES
    ]
    ours, theirs = (
        [found[0].tokens for found in engine.generate(requests, SearchSettings(beam=1))]
        for engine in both_engines(model, folder)
    )
    assert theirs == ours


@pytest.mark.parametrize("tied", [True, False])
def test_any_of_our_transformers_gives_the_same_tokens(toy_model, tmp_path, tied):
    model = load_model(toy_model)
    network = tiny_network(vocabulary=len(model.tokenizer), tie_embeddings=tied, encoder_layers=2)
    assert_same_greedy_tokens(replace(model, network=shaken(network)), tmp_path / "out")


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_same_tokens(tiny_pretrained, tmp_path, family):
    model = load_model(tiny_pretrained(family), PAIR)
    register = None
    if model.network.shares_vocabulary:
        tokenizer, register = model.tokenizer.with_tagging(Tagging(both_sides=True)), "formal"
        model.network.grow_vocabulary(len(tokenizer))
        model = replace(model, tokenizer=tokenizer)
    torch.manual_seed(0)
    shaken(model.network)
    assert_same_greedy_tokens(model, tmp_path / "out", register)


@pytest.mark.parametrize("outlier", [1, 300])
def test_int8_keeps_the_scores_whatever_one_channel_of_the_state_is(toy_model, tmp_path, outlier):
    model, pairs = load_model(toy_model), toy_pairs(12)
    network, tokenizer = model.network.eval(), model.tokenizer
    network.output = torch.nn.Linear(*network.embedding.weight.shape[::-1])
    network.output.weight.data = network.embedding.weight.data.clone()
    network.output.weight.data[:, 0] /= outlier
    for part in network.decoder_norm.parameters():
        part.data[0] *= outlier
    requests = [Request(tokenizer.encode_source(source)) for source, _ in pairs]
    targets = [Hypothesis(tokenizer.encode_target(target), 0) for _, target in pairs]
    exact = TorchBackend(network, tokenizer, CPU).score(requests, targets)
    write_exported(model, tmp_path / "out", "", ExportSettings())
    rounded = CTranslate2Backend(load_any_model(tmp_path / "out"), Device())
    assert rounded.score(requests, targets) == pytest.approx(exact, abs=0.2)


def test_beams_have_the_same_best_and_nearly_the_same_scores(toy_model, tmp_path):
    model = load_model(toy_model)
    requests = [Request(model.tokenizer.encode_source(text)) for text in SOURCES]
    ours, theirs = (
        engine.generate(requests, SearchSettings())
        for engine in both_engines(model, tmp_path / "out")
    )
    for mine, other in zip(ours, theirs, strict=True):
        assert len(other) == 5
        assert other[0].tokens == mine[0].tokens
        # Theirs share out the little probability that ours leave on banned tokens.
        assert other[0].log_prob == pytest.approx(mine[0].log_prob, abs=0.15)


@pytest.mark.parametrize("kind", ["native", "t5", "nllb"])
def test_attention_is_the_same(toy_model, tiny_pretrained, tmp_path, kind):
    folder = toy_model if kind == "native" else tiny_pretrained(kind)
    model = load_model(folder, PAIR)
    pairs, tokenizer = toy_pairs(6), model.tokenizer
    requests = [Request(tokenizer.encode_source(source)) for source, _ in pairs]
    targets = [Hypothesis(tokenizer.encode_target(target), 0) for _, target in pairs]
    ours, theirs = (one.attention(requests, targets) for one in both_engines(model, tmp_path / "o"))
    for mine, other in zip(ours, theirs, strict=True):
        assert np.shape(other) == np.shape(mine)
        np.testing.assert_allclose(other[:-1], mine[:-1], atol=1e-4)


def test_formality_alternatives_and_markup_work(exported_starter):
    translator = manyways.load(exported_starter)
    assert " Sie " in translator.translate("Can you help me?", formality="formal").text
    assert " du " in translator.translate("Can you help me?", formality="informal").text
    assert translator.restyle("Hast du Zeit?", formality="formal").text == "Haben Sie Zeit?"
    varied = translator.translate("I am very tired today.", alternatives=3)
    assert len({varied.text, *(other.text for other in varied.alternatives)}) == 4
    assert varied == translator.translate("I am very tired today.", alternatives=3)
    marked = translator.translate("{name} bought a <b>red</b> car.").text
    assert marked.startswith("{name} ") and "<b>rotes</b>" in marked


def test_samples_vary_but_cannot_be_seeded(exported_starter):
    translator = manyways.load(exported_starter)
    rows = translator.translate_all(["I am very tired today."] * 30, sample="words")
    assert len({row.text for row in rows}) > 1
    with pytest.raises(manyways.InputError, match="cannot repeat"):
        translator.translate("Hello.", sample="words", seed=1)


def test_ctranslate2_opens_the_folder_by_itself(exported_starter):
    engine = ctranslate2.Translator(str(exported_starter))
    assert engine.compute_type.startswith("int8")
    assert "Tatoeba" in (exported_starter / "MODEL_CARD.md").read_text("utf-8")


def test_the_commands_export_and_then_compare(toy_model, tmp_path):
    out, test = tmp_path / "new" / "fast", write_tsv(tmp_path / "t.tsv", toy_pairs(30, seed=9))
    assert cli("export", toy_model, "--out", out).status == 0
    original, exported = manyways.evaluate(test, models=[toy_model, out])
    assert exported.bleu.score == original.bleu.score > 90
    assert exported.chrf.score == original.chrf.score
    assert_refused(cli("export", toy_model, "--out", out), "is taken")
    assert_refused(cli("export", out, "--out", tmp_path / "again"), "can only translate")
    assert_refused(cli("train", test, "--from", out, "--out", tmp_path / "m"), "can only translate")


@pytest.mark.parametrize(
    ("kind", "reason"), [(("lstm", "none"), "LSTM"), (("transformer", "word"), "latent variables")]
)
def test_other_networks_are_refused_with_the_reason(toy_model, tmp_path, kind, reason):
    model = load_model(toy_model)
    network = tiny_network(*kind, vocabulary=len(model.tokenizer))
    save_model(replace(model, network=network), tmp_path / "model", "")
    assert_refused(cli("export", tmp_path / "model", "--out", tmp_path / "out"), reason)
    assert not (tmp_path / "out").exists()


def test_format_version_1_opens():
    exported, original = (
        manyways.load(FIXTURES / f"model-v1-{kind}").translate("red dog", beam=1).text
        for kind in ("exported", "transformer")
    )
    assert exported == original


@pytest.mark.parametrize(
    "name", ["model.bin", "config.json", "shared_vocabulary.json", "tokenizer.model"]
)
def test_a_damaged_file_is_named(tmp_path, name):
    folder = shutil.copytree(FIXTURES / "model-v1-exported", tmp_path / "model")
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(manyways.InputError, match=f"{name} is damaged"):
        manyways.load(folder)
