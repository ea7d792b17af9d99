import json
import shutil

import pytest
from transformers import AutoModelForSeq2SeqLM

import manyways
from manyways.models.folder import load_model
from manyways.text.languages import Languages
from manyways.text.registers import REGISTERS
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
UNGUARDED = {"adaptation.guard": False}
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
def base(tiny_pretrained, polite_corpus, tmp_path_factory):
    """A folder of transformers, whose model translates the toy language in either register."""
    out = tmp_path_factory.mktemp("base")
    settings = FAST | {"adaptation.method": "full", "data.batch_tokens": 384}
    adapt(polite_corpus, tiny_pretrained("marian"), out, 300, settings)
    (out / "manyways.json").unlink()
    return out


@pytest.mark.parametrize("family", FAMILIES)
def test_the_merged_folder_scores_as_the_adapter_did(tiny_pretrained, corpus, tmp_path, family):
    start, dev = tiny_pretrained(family), write_tsv(tmp_path / "dev.tsv", toy_pairs(3, seed=1))
    result = adapt(corpus, start, tmp_path / "out", 3, FAST | UNGUARDED, dev=dev)
    (evaluation,) = manyways.evaluate(dev, models=result.folder, beam=1)
    assert evaluation.likelihood.perplexity == pytest.approx(result.development.perplexity, 1e-4)
    trained = changed(start, result.folder)
    assert trained and not any("embed" in name or "norm" in name for name in trained)


def test_an_adapted_folder_stands_alone(base, tmp_path):
    start = shutil.copytree(base, tmp_path / "base")
    pairs = [(source, target.replace("Hund", "Katze")) for source, target in toy_pairs(300)]
    out = adapt(write_tsv(tmp_path / "terms.tsv", pairs), start, tmp_path / "out", 40, FAST).folder
    shutil.rmtree(start)
    shutil.rmtree(out / "run")
    texts = [manyways.load(model).translate("big red dog").text for model in (base, out)]
    assert texts == ["groß rot Hund", "groß rot Katze"]
    assert len({file.stat().st_mode for file in out.iterdir()}) == 1  # as readable as any file
    _, loading = AutoModelForSeq2SeqLM.from_pretrained(out, output_loading_info=True)
    assert not any(loading.values())


def test_a_stored_model_still_gives_its_translation():
    folder = FIXTURES / "model-v1-pretrained"
    expected = json.loads((folder / "expected.json").read_bytes())
    row = manyways.load(folder, device="cpu").translate(expected["source"], formality="informal")
    assert (row.text, row.score) == (expected["text"], pytest.approx(expected["score"], abs=1e-4))


def test_a_worse_model_is_never_handed_back_unless_asked_for(base, corpus, tmp_path):
    harmful = ["--set=optimizer.learning_rate=0.5", "--updates=6"]
    result = cli("train", corpus, "--from", base, "--out", tmp_path, *harmful, *FLAGS)
    assert result.status == 0
    assert "warning: The corpus is small: 120 pairs" in result.err
    assert "no improvement" in result.err
    assert not changed(base, tmp_path)
    assert "unchanged copy" in (tmp_path / "MODEL_CARD.md").read_text("utf-8")
    assert cli("train", "--resume", "--out", tmp_path, "--set=adaptation.guard=false").status == 0
    assert changed(base, tmp_path)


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
    taught = adapt(polite, base, tmp_path / "taught", 150, FAST, formality=True).folder
    again = adapt(corpus, taught, tmp_path / "again", 2, UNGUARDED).folder
    for translator in map(manyways.load, (taught, again)):
        for register, verb in {"formal": "Haben Sie", "informal": "Hast du"}.items():
            unchecked = {"formality": register, "settings": {"check_formality": False}}
            text = translator.translate("Do you have red dog", **unchecked).text
            assert text == f"{verb} rot Hund"


@pytest.mark.parametrize("family", ["t5", "m2m100", "nllb"])
def test_every_family_takes_tags_on_both_sides(tiny_pretrained, tmp_path, family):
    polite = write_tsv(tmp_path / "polite.tsv", polite_pairs(100))
    settings = UNGUARDED | {"formality.recipe": "ds-tag", "data.dev_size": 2}
    adapt(polite, tiny_pretrained(family), tmp_path / "out", 1, settings, formality=True)
    translator, unchecked = manyways.load(tmp_path / "out"), {"check_formality": False, "beam": 1}
    rows = [translator.translate("red", formality=r, settings=unchecked) for r in REGISTERS]
    assert rows[0].score != rows[1].score


@pytest.mark.parametrize("objective", ["scheduled", "differentiable", "soft-aligned"])
def test_the_objectives_train_an_adapter(base, corpus, tmp_path, objective):
    adapt(corpus, base, tmp_path, 3, UNGUARDED, objective=objective)
    assert changed(base, tmp_path)


def test_a_curriculum_feeds_an_adapter(base, corpus, tmp_path):
    scores = tmp_path / "scores.txt"
    scores.write_text("".join(f"{row}\n" for row in range(120)))
    adapt(corpus, base, tmp_path / "out", 10, UNGUARDED, curriculum="shards", scores=scores)
    assert any("shards" in row for row in read_log(tmp_path / "out"))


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


def test_our_own_models_take_no_adapter(corpus, tmp_path):
    flags = ["--from=starter", "--set=adaptation.rank=4"]
    assert_refused(cli("train", corpus, "--out", tmp_path, *flags), "Hugging Face")
