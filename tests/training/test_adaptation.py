import json
import math
import shutil

import pytest
from transformers import AutoModelForSeq2SeqLM

import manyways
from manyways.engines.seq2seq import Request
from manyways.engines.torch import TorchBackend
from manyways.networks.base import padded_batch, sentence_log_probs
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.text.languages import REGISTERS, Languages
from manyways.training.adaptation.mode import DevScores
from manyways.translation.settings import TranslateSettings
from tests.pretrained import ADAPTING, FAMILIES
from tests.support import (
    FIXTURES,
    assert_refused,
    cli,
    polite_pairs,
    read_log,
    toy_pairs,
    write_tsv,
)

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")  # from Marian's tokenizer

FAST = {"optimizer.learning_rate": 0.01}
TEACHING = FAST | {"data.batch_tokens": 384, "run.validate_every": 30}
UNGUARDED = {"adaptation.guard": False}
ADAPTED = FIXTURES / "model-v1-pretrained"
FLAGS = [f"--set={name}={value}" for name, value in ADAPTING.items()]


def adapt(corpus, base, out, updates, settings=(), **flags):
    settings = ADAPTING | dict(settings)
    return manyways.train(
        corpus, from_model=base, langs="en-de", out=out, updates=updates, settings=settings, **flags
    )


def weights(folder):
    return load_model(folder, Languages("en", "de")).network.state_dict()


def changed(before, after):
    before, after = weights(before), weights(after)
    return {name for name, weight in before.items() if not weight.equal(after[name])}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "memory.tsv", toy_pairs(120))


@pytest.fixture(scope="module")
def base():
    """A folder of transformers, whose model translates the toy language in either register."""
    return FIXTURES / "transformers-marian"


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    """Small, because a model with random weights writes up to the limit for each source."""
    return write_tsv(tmp_path_factory.mktemp("dev") / "dev.tsv", [("red", "rot"), ("dog", "Hund")])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_merged_folder_scores_as_the_adapter_did(
    tiny_pretrained, corpus, dev, tmp_path, family
):
    start = tiny_pretrained(family)
    result = adapt(corpus, start, tmp_path / "out", 2, FAST | UNGUARDED, dev=dev)
    (evaluation,) = manyways.evaluate(dev, models=result.folder, beam=1)
    assert evaluation.likelihood.perplexity == pytest.approx(result.development.perplexity, 1e-4)
    trained = changed(start, result.folder)
    assert trained and not any("embed" in name or "norm" in name for name in trained)


def test_an_adapted_folder_stands_alone(base, tmp_path):
    start = shutil.copytree(base, tmp_path / "base")
    pairs = [(source, target.replace("Hund", "Katze")) for source, target in toy_pairs(300)]
    out = adapt(
        write_tsv(tmp_path / "terms.tsv", pairs), start, tmp_path / "out", 30, TEACHING
    ).folder
    shutil.rmtree(start)
    shutil.rmtree(out / "run")
    texts = [manyways.load(model).translate("big red dog").text for model in (base, out)]
    assert [text.split()[-1] for text in texts] == ["Hund", "Katze"]
    assert len({file.stat().st_mode for file in out.iterdir()}) == 1  # as readable as any file
    _, loading = AutoModelForSeq2SeqLM.from_pretrained(out, output_loading_info=True)
    assert not any(loading.values())


@pytest.mark.parametrize("engine", ["torch", "auto"])
def test_a_stored_model_still_gives_its_translation(engine, monkeypatch):
    monkeypatch.setenv("MANYWAYS_ENGINE", engine)
    expected = json.loads((ADAPTED / "expected.json").read_bytes())
    row = manyways.load(ADAPTED, device="cpu").translate(expected["source"], formality="informal")
    assert row.text == expected["text"]


def test_a_stored_model_still_gives_its_probabilities():
    """They are forced, because a search also shares out that of Marian's padding."""
    expected, model = json.loads((ADAPTED / "expected.json").read_bytes()), load_model(ADAPTED)
    source = model.tokenizer.encode_source(expected["source"], "informal")
    target = model.tokenizer.encode_target(expected["text"], "informal")
    batch = padded_batch([source], [target], model.tokenizer)
    log_prob, _ = sentence_log_probs(model.network, batch)
    assert log_prob.item() / len(target) == pytest.approx(expected["score"], abs=1e-4)


def test_a_stored_run_still_resumes(base, tmp_path):
    out = shutil.copytree(FIXTURES / "run-v1-adapting", tmp_path / "out")
    assert cli("train", "--resume", "--out", out, "--from", base, "--updates=3").status == 0
    assert read_log(out)[-1]["update"] == 3
    assert changed(base, out)


def test_a_worse_model_is_never_handed_back_unless_asked_for(base, corpus, tmp_path):
    harmful = ["--set=optimizer.learning_rate=0.5", "--updates=6"]
    result = cli("train", corpus, "--from", base, "--out", tmp_path, *harmful, *FLAGS)
    assert result.status == 0
    assert "no improvement" in result.err
    assert not changed(base, tmp_path)
    assert "unchanged copy" in (tmp_path / "MODEL_CARD.md").read_text("utf-8")
    assert cli("train", "--resume", "--out", tmp_path, "--set=adaptation.guard=false").status == 0
    assert changed(base, tmp_path)


def test_a_refused_switch_leaves_the_plain_model_and_says_so(base, tmp_path, caplog):
    polite = write_tsv(tmp_path / "polite.tsv", polite_pairs(100))
    harmful = {"optimizer.learning_rate": 0.5, "data.dev_size": 4}
    adapt(polite, base, tmp_path / "out", 2, harmful, formality=True)
    assert "without the formality switch" in caplog.text
    assert not changed(base, tmp_path / "out")
    assert not manyways.load(tmp_path / "out").has_formality


@pytest.mark.parametrize(
    ("end", "gained_switch", "is_kept"),
    [
        (DevScores(4.0, 50.0), False, True),
        (DevScores(4.0, 49.9), False, False),  # surer of itself, but it translates worse
        (DevScores(6.0, 55.0), False, False),
        (DevScores(4.0, 49.1), True, True),
        (DevScores(4.0, 48.9), True, False),
        (DevScores(math.nan, 50.0), False, False),
    ],
)
def test_both_likelihood_and_translations_must_hold(end, gained_switch, is_kept):
    assert end.improves_on(DevScores(5.0, 50.0), gained_switch=gained_switch) == is_kept


def test_a_memory_of_120_units_runs_on_the_defaults_and_warns(base, tmp_path):
    pairs = (manyways.Pair(str(row), *sides) for row, sides in enumerate(toy_pairs(120)))
    manyways.write_corpus(pairs, tmp_path / "memory.tmx", langs="en-de")
    result = cli("train", tmp_path / "memory.tmx", "--from", base, "--out", tmp_path / "out")
    assert result.status == 0
    assert "warning: The corpus is small: 120 pairs" in result.err
    test = write_tsv(tmp_path / "test.tsv", toy_pairs(40, seed=7))
    before, after = manyways.evaluate(test, models=[base, tmp_path / "out"], beam=1)
    assert after.bleu.score >= before.bleu.score - 0.5 > 50


def test_resuming_gives_the_weights_of_one_run(base, corpus, tmp_path):
    settings = UNGUARDED | {"model.dropout": 0.1, "optimizer.warmup": 1, "run.validate_every": 4}
    adapt(corpus, base, tmp_path / "whole", 10, settings)
    start = shutil.copytree(base, tmp_path / "old" / base.name)
    adapt(corpus, start, tmp_path / "parts", 5, settings)
    moved = start.parent.rename(tmp_path / "new") / base.name
    resume = ["train", "--resume", "--out", tmp_path / "parts", "--updates=10"]
    assert_refused(cli(*resume), "needs the model that it began --from")
    assert cli(*resume, "--from", moved).status == 0
    assert not changed(tmp_path / "whole", tmp_path / "parts")
    shutil.copy(tmp_path / "whole" / "model.safetensors", moved)
    assert_refused(cli(*resume), "has changed since")


def test_the_formality_switch_is_taught_and_outlasts_more_adapting(base, corpus, tmp_path):
    polite = write_tsv(tmp_path / "polite.tsv", polite_pairs(400))
    taught = adapt(polite, base, tmp_path / "taught", 60, TEACHING, formality=True).folder
    again = adapt(corpus, taught, tmp_path / "again", 2, UNGUARDED).folder
    for translator in map(manyways.load, (taught, again)):
        for register, verb in {"formal": "Haben Sie", "informal": "Hast du"}.items():
            unchecked = {"formality": register, "settings": {"check_formality": False}}
            text = translator.translate("Do you have red dog", **unchecked).text
            assert text == f"{verb} rot Hund"


@pytest.mark.parametrize("family", ["t5", "m2m100", "nllb"])
def test_every_family_takes_tags_on_both_sides(tiny_pretrained, dev, tmp_path, family):
    polite = write_tsv(tmp_path / "polite.tsv", polite_pairs(100))
    settings = UNGUARDED | {"formality.recipe": "ds-tag", "data.batch_tokens": 128}
    adapt(polite, tiny_pretrained(family), tmp_path / "out", 1, settings, formality=True, dev=dev)
    translator, unchecked = manyways.load(tmp_path / "out"), {"check_formality": False, "beam": 1}
    rows = [translator.translate("red", formality=r, settings=unchecked) for r in REGISTERS]
    assert rows[0].score != rows[1].score


@pytest.mark.parametrize("objective", ["scheduled", "differentiable", "soft-aligned"])
def test_the_objectives_train_an_adapted_model(corpus, dev, tmp_path, objective):
    adapt(corpus, ADAPTED, tmp_path, 2, UNGUARDED, objective=objective, dev=dev)
    assert changed(ADAPTED, tmp_path)


def test_a_curriculum_feeds_an_adapted_model(corpus, dev, tmp_path):
    scores, out = tmp_path / "scores.txt", tmp_path / "out"
    scores.write_text("".join(f"{row}\n" for row in range(120)))
    adapt(corpus, ADAPTED, out, 10, curriculum="shards", scores=scores, dev=dev)
    first, *_, last = (row["eligible"] for row in read_log(out) if "eligible" in row)
    assert first < last == 1


def test_a_huge_line_is_reported_and_the_rest_train(base, tmp_path, caplog):
    pairs = [*toy_pairs(50), ("; " * 5000, "; " * 5000)]
    huge = write_tsv(tmp_path / "huge.tsv", pairs)
    assert adapt(huge, base, tmp_path / "out", 1, dev=huge, settings={"data.dev_size": 60}).updates
    assert caplog.text.count("left out as longer") == 2  # from training, and from validation


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--latent=word"], "pretrained without a place for them"),
        (["--arch=lstm"], "shape of its own"),
        (["--set=run.storage=int8"], "run.storage"),
        (["--set=adaptation.method=full", "--set=adaptation.rank=4"], "is LoRA's"),
        (["--set=data.max_length=100"], "64 positions"),
        (["--langs=en-fr"], "not en-fr"),
    ],
)
def test_what_cannot_be_adapted_is_refused(base, corpus, tmp_path, flags, message):
    assert_refused(cli("train", corpus, "--from", base, "--out", tmp_path / "out", *flags), message)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["absent.tmx", "absent", "memory.docx"])
def test_a_wrong_corpus_is_refused_before_the_model_is_fetched(name, tmp_path):
    flags = ["--from=someone/large-model", "--langs=en-de", "--out", tmp_path / "out"]
    assert_refused(cli("train", tmp_path / name, *flags), name)


def test_our_own_models_take_no_adapter(corpus, tmp_path):
    flags = ["--from=starter", "--set=adaptation.rank=4"]
    assert_refused(cli("train", corpus, "--out", tmp_path, *flags), "Hugging Face")


@pytest.mark.parametrize("family", FAMILIES)
def test_an_endless_output_stops_at_the_models_last_position(tiny_pretrained, family):
    model = load_model(tiny_pretrained(family), Languages("en", "de"))
    engine = TorchBackend(model.network.eval(), model.tokenizer, inference_hardware("cpu"))
    request = Request(model.tokenizer.encode_source("red dog " * 50)[-30:])
    for settings in (TranslateSettings(beam=2), TranslateSettings(sample="words")):
        ((best, *_),) = engine.generate([request], settings)
        assert 0 < len(best.tokens) <= min(request.max_length, model.network.max_tokens)
