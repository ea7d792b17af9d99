"""Adapting a pretrained model adds the letters that it lacks."""

import shutil

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import manyways
from manyways.engines.ctranslate2 import CTranslate2Backend, Device
from manyways.engines.export import ExportSettings, write_exported
from manyways.engines.seq2seq import Request
from manyways.engines.torch import TorchBackend
from manyways.networks.folder import load_any_model, load_model
from manyways.networks.hardware import inference_hardware
from manyways.text.languages import Languages
from manyways.training.adaptation.adapter import Adapter, missing_letters
from manyways.training.adaptation.mode import extend_vocabulary
from manyways.training.data.spool import TextExample
from manyways.training.settings import TrainSettings
from manyways.translation.settings import TranslateSettings
from tests.pretrained import FAMILIES
from tests.support import FIXTURES, cli, polite_pairs, read_log, toy_pairs, write_tsv
from tests.training.test_adaptation import ADAPTED, FAST, TEACHING, UNGUARDED, adapt, changed

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")  # from Marian's tokenizer

PAIR = Languages("en", "de")
BASE = FIXTURES / "transformers-marian"
NEW = [("red čat", "Ärot żółt"), ("dog", "HundÖ")]


def text_examples(pairs):
    return [TextExample(0, row, str(row), *sides) for row, sides in enumerate(pairs)]


def logits(model, source, target):
    source, target = model.tokenizer.encode_source(source), model.tokenizer.encode_target(target)
    start = [*model.tokenizer.frame.lead, model.tokenizer.start]
    inputs = torch.tensor([start + target[:-1]])
    found = model.network.model(torch.tensor([source]), decoder_input_ids=inputs).logits
    return found[0, -len(target) :].gather(1, torch.tensor(target)[:, None])


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gains_letters_and_keeps_them(tiny_pretrained, tmp_path, family):
    corpus = write_tsv(tmp_path / "memory.tsv", toy_pairs(20) + NEW * 5)
    dev = write_tsv(tmp_path / "dev.tsv", NEW)
    result = adapt(corpus, tiny_pretrained(family), tmp_path / "a", 2, FAST | UNGUARDED, dev=dev)
    model = load_model(result.folder)
    tokenizer = model.tokenizer
    for source, target in NEW:
        assert tokenizer.unknown not in tokenizer.encode_source(source)
        assert tokenizer.decode(ids := tokenizer.encode_target(target)) == target
        assert not set(ids) & set(tokenizer.banned)
    (evaluation,) = manyways.evaluate(dev, models=result.folder, beam=1)
    assert evaluation.likelihood.perplexity == pytest.approx(result.development.perplexity, 1e-4)

    _, loading = AutoModelForSeq2SeqLM.from_pretrained(result.folder, output_loading_info=True)
    assert not any(loading.values())
    theirs = AutoTokenizer.from_pretrained(result.folder)
    assert theirs.unk_token_id not in theirs("red čat").input_ids

    requests = [Request(tokenizer.encode_source("red čat"), tokenizer.encode_target("Ärot")[:-1])]
    write_exported(model, tmp_path / "fast", "", ExportSettings(quantization="float32"))
    fast, cpu = load_any_model(tmp_path / "fast"), inference_hardware("cpu")
    ours, exported = (
        engine.generate(requests, TranslateSettings(beam=1))[0][0].tokens
        for engine in (
            TorchBackend(model.network.eval(), tokenizer, cpu),
            CTranslate2Backend(fast, Device()),
        )
    )
    assert exported == ours
    assert fast.tokenizer.decode(exported).startswith("Ärot")

    more = write_tsv(tmp_path / "more.tsv", [*toy_pairs(20), ("red", "řot")])
    again = adapt(more, result.folder, tmp_path / "b", 1, UNGUARDED, dev=dev).folder
    tokenizer = load_model(again).tokenizer
    assert tokenizer.decode(tokenizer.encode_target("Ärot řot")) == "Ärot řot"


@pytest.mark.parametrize("method", ["lora", "full"])
@pytest.mark.parametrize("family", FAMILIES)
def test_new_rows_train_and_leave_the_old_words_alone(tiny_pretrained, family, method):
    base = load_model(tiny_pretrained(family), PAIR)
    before = logits(base, "red dog", "rot Hund").detach()
    settings = TrainSettings.parse({"adaptation.method": method, "model.dropout": 0})
    letters = missing_letters(base.tokenizer, text_examples(NEW))
    adapter = Adapter(base, extend_vocabulary(base, letters), None, settings)
    model, network = adapter.model, adapter.model.network
    torch.testing.assert_close(logits(model, "red dog", "rot Hund"), before)
    logits(model, *NEW[0]).sum().backward()
    offsets = [weight for name, weight in network.named_parameters() if "offsets" in name]
    assert offsets and all(weight.grad.any() for weight in offsets)
    for weight in offsets:
        weight.data.normal_(std=0.01)
    ids = torch.tensor([model.tokenizer.encode_target("żółt")])
    shares = torch.nn.functional.one_hot(ids, len(model.tokenizer)).float()
    torch.testing.assert_close(network.embed(shares), network.embed(ids))
    trained = logits(model, *NEW[0])
    torch.testing.assert_close(logits(adapter.merge(), *NEW[0]), trained, atol=1e-4, rtol=1e-4)


def test_a_model_learns_to_read_and_write_them(tmp_path):
    pairs = [
        (source.replace("cat", "čat"), target.replace("Hund", "Ähnd").replace("Baum", "żół"))
        for source, target in toy_pairs(300)
    ]
    out = adapt(write_tsv(tmp_path / "m.tsv", pairs), BASE, tmp_path / "out", 60, TEACHING).folder
    rows = manyways.load(out).translate_all(["red dog", "big tree", "old čat"])
    assert [row.text for row in rows] == ["rot Ähnd", "groß żół", "alt Katze"]


def test_a_rare_copied_name_and_syntax_add_nothing():
    tokenizer = load_model(BASE).tokenizer
    name = [("red Łó {a} <b>", "rot Łó {a} <b> ~ \N{CAT}")]
    assert missing_letters(tokenizer, text_examples(name)) == ""
    assert missing_letters(tokenizer, text_examples(name * 5)) == "óŁ"
    assert missing_letters(tokenizer, text_examples([("red", "¿O\N{COMBINING DIAERESIS}")])) == "¿Ö"


def test_letters_go_before_the_tags_of_a_model_with_the_switch(tmp_path):
    corpus = write_tsv(tmp_path / "m.tsv", polite_pairs(40) + NEW)
    out = adapt(corpus, ADAPTED, tmp_path / "out", 1, UNGUARDED).folder
    before, after = load_model(ADAPTED), load_model(out)
    assert len(after.tokenizer) == len(before.tokenizer) + 6
    for register in ("formal", "informal"):
        rows = (m.network.embed(torch.tensor(m.tokenizer.tag(register))) for m in (before, after))
        assert torch.equal(*rows)


def test_letters_train_with_new_tags_and_soft_inputs_in_bf16(tiny_pretrained, tmp_path):
    corpus = write_tsv(tmp_path / "m.tsv", polite_pairs(100) + NEW)
    settings = UNGUARDED | {"data.batch_tokens": 128, "run.precision": "bf16"}
    flags = {"formality": True, "objective": "soft-aligned", "dev": write_tsv(tmp_path / "d", NEW)}
    out = adapt(corpus, tiny_pretrained("t5"), tmp_path / "out", 1, settings, **flags).folder
    tokenizer = load_model(out).tokenizer
    assert tokenizer.decode(tokenizer.encode_target("Ärot", "formal")) == "Ärot"
    assert tokenizer.tag("formal") in tokenizer.banned


def test_resuming_gives_the_weights_of_one_run(tmp_path):
    corpus = write_tsv(tmp_path / "m.tsv", toy_pairs(40) + NEW * 5)
    settings = UNGUARDED | {"optimizer.warmup": 1, "run.validate_every": 4}
    adapt(corpus, BASE, tmp_path / "whole", 10, settings)
    adapt(corpus, BASE, tmp_path / "parts", 5, settings)
    assert cli("train", "--resume", "--out", tmp_path / "parts", "--updates=10").status == 0
    assert not changed(tmp_path / "whole", tmp_path / "parts")


def test_a_worse_model_leaves_the_old_vocabulary(tmp_path):
    corpus = write_tsv(tmp_path / "m.tsv", toy_pairs(60) + NEW * 5)
    out = adapt(corpus, BASE, tmp_path / "out", 3, {"optimizer.learning_rate": 0.5}).folder
    assert not changed(BASE, out)
    assert len(load_model(out).tokenizer) == len(load_model(BASE).tokenizer)


def test_a_stored_run_with_letters_resumes(tmp_path):
    out = shutil.copytree(FIXTURES / "run-v2-letters", tmp_path / "out")
    assert cli("train", "--resume", "--out", out, "--from", BASE, "--updates=3").status == 0
    assert read_log(out)[-1]["update"] == 3
    tokenizer = load_model(out).tokenizer
    assert tokenizer.decode(tokenizer.encode_target("Ärot żółt")) == "Ärot żółt"
