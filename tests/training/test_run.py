"""Whole runs: starting, resuming, stopping, failing and fine-tuning."""

import pytest
import torch

import manyways
from manyways.evaluation.likelihood import Likelihood
from manyways.networks.base import read_tensors
from manyways.networks.hardware import Hardware
from manyways.training.metrics import Validator
from manyways.training.objectives import MaximumLikelihood
from tests.support import TINY_RUN, WORDS, read_log, toy_pairs, weights_of, write_tsv

SMALL = TINY_RUN | {"data.batch_tokens": 128, "model.decoder_layers": 1}
PAPER = {"preset": "paper-sdec", "model.vocabulary": 400}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "toy.tsv", toy_pairs(200))


@pytest.fixture
def train(corpus, tmp_path):
    def run(name="model", corpus=corpus, settings=(), **options):
        settings = SMALL | dict(settings)
        return manyways.train(
            corpus, langs="en-de", out=tmp_path / name, settings=settings, **options
        )

    return run


def tamper(monkeypatch, change):
    """Pass each loss through `change(loss, update)`."""
    original = MaximumLikelihood.__call__

    def changed(self, model, batch, progress):
        loss = original(self, model, batch, progress)
        return loss._replace(total=change(loss.total, progress.update))

    monkeypatch.setattr(MaximumLikelihood, "__call__", changed)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"model.latent": "word"},
        {"model.arch": "lstm", "model.latent": "sentence"},
        PAPER,
        {"objective.name": "scheduled"},
    ],
    ids=["plain", "transformer-word", "lstm-sentence", "paper", "scheduled"],
)
def test_13_updates_resumed_to_30_equal_30(train, settings):
    settings = settings | {"run.validate_every": 4, "run.average": 2}
    whole = train("whole", settings=settings, updates=30).folder
    halfway = weights_of(train("parts", settings=settings, updates=13).folder)
    parts = train("parts", settings=settings, updates=30, resume=True).folder
    assert weights_of(parts) == weights_of(whole) != halfway
    validated = [
        [(r["update"], r["dev_loss"]) for r in read_log(f) if "dev_loss" in r]
        for f in (whole, parts)
    ]
    assert validated[0] == validated[1]


def test_resuming_a_finished_run_changes_nothing(train):
    first = train(updates=5)
    before, log = weights_of(first.folder), read_log(first.folder)
    assert manyways.train(out=first.folder, resume=True).updates == 5
    assert (weights_of(first.folder), read_log(first.folder)) == (before, log)


def test_the_seed_decides_the_weights(train):
    one, same, other = (train(str(n), updates=2, seed=s).folder for n, s in enumerate([1, 1, 2]))
    assert weights_of(one) == weights_of(same) != weights_of(other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "already holds a model"),
        ({"resume": True, "arch": "lstm"}, "started with model.arch transformer, not lstm"),
        ({"resume": True, "corpus": "other.tsv"}, "toy.tsv, not other.tsv"),
        ({"resume": True, "columns": (2, 1)}, "--columns"),
        ({"resume": True, "settings": {"model.vocabulary": 5000}}, "model.vocabulary"),
        ({"resume": True, "updates": 2}, "already had 3 updates"),
    ],
)
def test_a_stored_run_is_never_silently_changed(train, options, message):
    before = weights_of(folder := train(updates=3).folder)
    with pytest.raises(manyways.InputError, match=message):
        train(**options)
    assert weights_of(folder) == before


@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_one_bad_update_is_skipped(train, monkeypatch, caplog, poison):
    pending = [poison]
    tamper(
        monkeypatch, lambda loss, update: loss * pending.pop() if update == 5 and pending else loss
    )
    result = train(updates=10)
    assert "Update 6: skipped" in caplog.text
    assert result.updates == 10
    assert all(
        w.isfinite().all() for w in read_tensors(result.folder / "weights.safetensors").values()
    )


def test_lasting_bad_updates_fail_and_leave_a_good_checkpoint(train, monkeypatch):
    options = {"updates": 12, "settings": {"run.validate_every": 2}}
    with monkeypatch.context() as patch:
        tamper(patch, lambda loss, update: loss * torch.nan if update >= 5 else loss)
        with pytest.raises(manyways.JobError, match="diverged at update 6"):
            train(**options)
    assert weights_of(train(resume=True).folder) == weights_of(train("clean", **options).folder)


def test_without_waiting_for_a_gpu_bad_gradients_still_do_no_harm(train, monkeypatch, caplog):
    monkeypatch.setattr(Hardware, "runs_ahead", True)
    tamper(
        monkeypatch,
        lambda loss, update: loss * torch.nan if update in (2, *range(14, 99)) else loss,
    )
    folder = train(updates=12).folder
    assert "Update 3: skipped" in caplog.text
    assert all(0 < row["loss"] < 10 for row in read_log(folder) if "loss" in row)
    with pytest.raises(manyways.JobError, match="diverged"):
        train("longer", updates=60)


def test_40_pairs_shrink_the_vocabulary_with_a_notice(tmp_path, caplog):
    corpus = write_tsv(tmp_path / "few.tsv", toy_pairs(40))
    result = manyways.train(corpus, langs="en-de", out=tmp_path / "model", updates=2)
    assert "vocabulary shrinks from 4,000" in caplog.text
    assert manyways.load(result.folder).translate("red dog").text


def test_overlong_pairs_in_training_and_validation_are_reported(train, tmp_path, caplog):
    corpus = write_tsv(tmp_path / "long.tsv", [*toy_pairs(50), ("; " * 5000, "; " * 5000)])
    assert train(corpus=corpus, dev=corpus, updates=2).development.tokens < 500
    assert caplog.text.count("first at 51") == 2


def test_a_run_stops_early_and_keeps_better_weights_than_its_last(train, tmp_path, caplog):
    dev = write_tsv(tmp_path / "dev.tsv", [(target, source) for source, target in toy_pairs(20)])
    result = train(dev=dev, updates=500, settings={"run.validate_every": 5, "run.patience": 3})
    losses = [row["dev_loss"] for row in read_log(result.folder) if "dev_loss" in row]
    assert result.updates < 100
    assert "Stopped early" in caplog.text
    assert result.development.loss <= min(losses) + 1e-4 < losses[-1]
    assert len(list(result.folder.glob("run/update-*"))) <= 4


def test_a_budget_in_minutes_ends_and_one_spent_on_reading_is_reported(train, caplog):
    first = train(minutes=1e-5)
    assert first.updates == 1
    assert "Preparing the corpus took" in caplog.text
    minutes = (first.seconds + 0.5) / 60
    assert train(minutes=minutes, resume=True).seconds >= 60 * minutes


def test_extending_a_run_keeps_its_model_until_a_better_one_comes(train, monkeypatch):
    before = weights_of(folder := train(updates=40, settings={"run.validate_every": 2}).folder)
    tamper(monkeypatch, lambda loss, update: loss * torch.nan if update > 24 else loss)
    with pytest.raises(manyways.JobError):
        train(updates=100, resume=True)
    assert weights_of(folder) == before


@pytest.mark.parametrize("name", ["tokenizer.model", "log.jsonl", "MODEL_CARD.md", "run/notes.txt"])
def test_files_that_are_not_ours_are_never_overwritten(train, tmp_path, name):
    (theirs := tmp_path / "model" / name).parent.mkdir(parents=True)
    theirs.write_text("theirs")
    with pytest.raises(manyways.InputError, match="would overwrite"):
        train(updates=1)
    assert theirs.read_text() == "theirs"


def test_lack_of_memory_is_explained_and_a_smaller_batch_resumes(train, monkeypatch):
    with monkeypatch.context() as patch:
        tamper(patch, lambda loss, update: torch.empty(2**60, dtype=torch.uint8))
        with pytest.raises(manyways.JobError, match=r"Out of memory.*batch_tokens"):
            train(updates=2)
    assert train(resume=True, settings={"data.batch_tokens": 64}).updates == 2


def test_a_header_can_name_the_languages_and_the_heads_follow_the_width(tmp_path):
    corpus = write_tsv(tmp_path / "a.tsv", [("English", "de-AT"), *toy_pairs(9)])
    result = manyways.train(corpus, out=tmp_path / "a", updates=1, settings={"model.width": 30})
    assert manyways.load(result.folder).languages == ("en", "de-AT")


def test_fine_tuning_makes_new_updates_and_keeps_what_was_learnt(toy_model, tmp_path):
    pairs = [(source, target.replace("Hund", "Katze")) for source, target in toy_pairs(500, 1)]
    corpus = write_tsv(tmp_path / "new.tsv", pairs)
    settings = {"optimizer.learning_rate": 3e-3, "run.precision": "fp32", "data.batch_tokens": 256}
    result = manyways.train(
        corpus, out=tmp_path / "a", from_model=toy_model, updates=60, settings=settings
    )
    assert result.updates == 60
    assert manyways.load(result.folder).translate("old red dog").text == "alt rot Katze"
    with pytest.raises(manyways.InputError, match="fine-tuning cannot change"):
        manyways.train(corpus, out=tmp_path / "b", from_model=toy_model, arch="lstm")


@pytest.mark.parametrize(("arch", "updates"), [("lstm", 200), ("transformer", 120)])
def test_latent_samples_give_all_three_right_targets(train, tmp_path, caplog, arch, updates):
    targets = {w: {f"{start} {WORDS[w]}" for start in ("so", "sehr", "ganz")} for w in WORDS}
    pairs = [(word, target) for word in WORDS for target in sorted(targets[word])]
    corpus = write_tsv(tmp_path / "three.tsv", pairs * 4)
    settings = {"model.dropout": 0, "data.batch_tokens": 512}
    result = train(corpus=corpus, arch=arch, latent="word", updates=updates, settings=settings)
    translator = manyways.load(result.folder)
    for word in WORDS:
        rows = translator.translate_all([word] * 40, sample="latent", seed=0)
        assert {row.text for row in rows} >= targets[word]
    assert "KL per token" in caplog.text
    assert "collapsed" not in caplog.text


def test_a_checkpoint_gains_nothing_by_leaving_its_latents_unused(train, monkeypatch):
    scores = iter([(-0.5, 0.05), (-0.6, 0.3), (-0.6, 0.3)])  # the last is the final choice's
    monkeypatch.setattr(Validator, "score", lambda _: Likelihood(2, 10, *next(scores)))
    settings = {"run.validate_every": 1, "run.average": 1, "objective.kl_floor": 0.3}
    assert train(latent="word", updates=2, settings=settings).development.kl == 0.3
    assert next(scores, None) is None


def test_a_resumed_run_replaces_a_model_that_left_its_latents_unused(train, monkeypatch):
    settings = {"run.validate_every": 1, "objective.kl_floor": 0.3}
    monkeypatch.setattr(Validator, "score", lambda _: Likelihood(2, 10, -0.5, 0.05))
    before = weights_of(folder := train(latent="word", updates=1, settings=settings).folder)
    scores = iter([(-0.6, 0.3), (-0.5, 0.05)])  # of the new weights, and then of the folder's
    monkeypatch.setattr(Validator, "score", lambda _: Likelihood(2, 10, *next(scores)))
    tamper(monkeypatch, lambda loss, update: loss * torch.nan if update > 1 else loss)
    with pytest.raises(manyways.JobError):
        train(updates=9, resume=True)
    assert weights_of(folder) != before


def test_collapse_is_warned_of(train, caplog):
    settings = {"objective.kl_floor": 0, "objective.kl_ramp": 0}
    result = train(arch="lstm", latent="sentence", updates=60, settings=settings)
    assert "have collapsed" in caplog.text
    assert any("kl" in row for row in read_log(result.folder))
