"""Training by a curriculum, through the command."""

import json
import shutil

import pytest
import safetensors.torch

import manyways
from manyways.training.optimizer import Optimizer
from tests.support import (
    FIXTURES,
    TINY_FLAGS,
    assert_refused,
    cli,
    read_log,
    toy_pairs,
    weights_of,
    write_tsv,
)

PAIRS = toy_pairs(80)
SHARDS = ["--curriculum=shards", "--scores=noise"]
CASCADED = ["--curriculum=cascaded", "--scores", "noise", "domain"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tsv(tmp_path / "pairs.tsv", PAIRS)
    for name, step in (("noise", 7), ("domain", 13)):
        (tmp_path / name).write_text("".join(f"{row * step % 80}\n" for row in range(80)))


def train(*flags, out="model", updates=4):
    small = "--set=data.batch_tokens=40"
    return cli(
        "train", "pairs.tsv", f"--out={out}", f"--updates={updates}", *TINY_FLAGS, small, *flags
    )


def stored_curriculum(folder):
    return json.loads((folder / "run" / "run.json").read_text())["settings"]["curriculum"]


@pytest.mark.parametrize("flags", [SHARDS, CASCADED])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, flags):
    flags = [*flags, "--set=run.validate_every=3"]
    assert train(*flags, out="whole", updates=12).status == 0
    step, steps = Optimizer.step, iter(range(4, -1, -1))

    def stop_in_the_fifth(*arguments, **options):
        if not next(steps):
            raise KeyboardInterrupt
        return step(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Optimizer, "step", stop_in_the_fifth)
        assert train(*flags, updates=12).status == 130
    for name in ("noise", "domain"):
        (tmp_path / name).unlink()
    assert "from update 3" in train(*flags, "--resume", updates=12).err
    assert weights_of(tmp_path / "model") == weights_of(tmp_path / "whole")
    assert_refused(cli("train", "--resume", "--out=model", "--scores=other"), "--scores", "other")


def test_the_model_learns_what_the_pool_holds(tmp_path):
    write_tsv(tmp_path / "pairs.tsv", [("dog", "Hund"), ("dog", "Katze")] * 40)
    (tmp_path / "noise").write_text("1\n0\n" * 40)
    narrow = ["--curriculum=mixed", "--scores=noise", "--scores=noise", "--set=model.dropout=0"]
    for order, word in (("descending", "Hund"), ("ascending", "Katze")):
        orders = [f"--set=curriculum.{name}={order}" for name in ("order", "domain_order")]
        assert train(*narrow, *orders, out=order, updates=30).status == 0
        assert manyways.load(order, device="cpu").translate("dog").text == word


def test_early_stopping_and_halving_wait_for_the_last_stage(tmp_path):
    stuck = ["optimizer.learning_rate=1e-30", "optimizer.schedule=plateau", "optimizer.warmup=0"]
    stuck += ["run.validate_every=1", "run.patience=2", "curriculum.shards=3", "curriculum.phase=4"]
    result = train(*SHARDS, *(f"--set={setting}" for setting in stuck), updates=50)
    rows = [row for row in read_log(tmp_path / "model") if "stage" in row]
    assert [row["stage"] for row in rows] == [0] * 4 + [1] * 4 + [2] * 2
    assert [row["eligible"] for row in rows[::4]] == pytest.approx([1 / 3, 2 / 3, 1], abs=0.02)
    assert {row["learning_rate"] for row in rows} == {1e-30}
    assert "stage 1 of 2" in result.err
    assert "Stopped early" in result.err


def test_too_many_shards_and_too_long_a_schedule_are_scaled(tmp_path):
    result = train(*SHARDS, "--set=curriculum.shards=500", "--set=curriculum.phase=1000")
    assert "curriculum.shards goes from 500 to 80" in result.err
    assert "would take 79,000 updates and the run has 4" in result.err
    assert read_log(tmp_path / "model")[0]["eligible"] == 1


def test_shards_too_small_to_fill_a_batch_give_a_warning():
    assert "pairs to 2. Lower curriculum.shards" in train(*SHARDS, "--set=curriculum.shards=40").err
    assert "batches shrink" not in train(*SHARDS, "--set=curriculum.shards=2", out="full").err


def test_scaled_half_lives_keep_their_ratio(tmp_path):
    assert "is scaled" in train(*CASCADED, "--set=curriculum.half_life=400000").err
    kept = stored_curriculum(tmp_path / "model")
    assert kept["domain_half_life"] / kept["half_life"] == pytest.approx(9 / 4)
    assert 0.5 ** (2 / kept["half_life"]) == pytest.approx(0.2)  # the floor, halfway through


def test_a_run_that_ends_before_its_last_shard_says_so():
    assert "ended before its curriculum" in train(*SHARDS, "--set=curriculum.timing=pass").err


def test_checked_rows_order_the_last_corpus_and_the_first_is_shard_0(tmp_path):
    write_tsv(tmp_path / "general.tsv", toy_pairs(120, seed=1))
    rows = [{"source": s, "target": t, "score": len(s)} for s, t in toy_pairs(120, seed=1)]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["general.tsv", "--dev=pairs.tsv", "--curriculum=shards", "--scores=rows.jsonl"]
    result = train(*flags, "--set=curriculum.shards=4")
    assert "pairs.tsv has no scores, so it is in the first shard" in result.err
    assert "4 shards, of 80 pairs (first) to 40 (last)" in result.err


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("1\n" * 79, "79 scores for 80 pairs"),
        ("1\n" * 81, "81 scores for 80 pairs"),
        ("", "0 scores for 80 pairs"),
        ("1\n" * 40 + "NaN\n" * 40, "domain:41: expected a score"),
        ('{"score": NaN}\n' * 80, "domain:1: score"),
        ('{"source": "a", "target": "b", "score": 1}\n' * 80, "another corpus"),
    ],
)
def test_a_score_file_that_does_not_fit_is_refused_before_training(tmp_path, content, phrase):
    (tmp_path / "domain").write_text(content)
    assert_refused(train(*CASCADED), phrase)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--scores=noise"], "Name one with --curriculum"),
        (["--curriculum=shards"], "needs --scores"),
        (["--curriculum=mixed", "--scores", "noise"], "--scores NOISE --scores DOMAIN"),
        ([*SHARDS, "--scores=domain"], "for 2 corpora, and only 1"),
        (["--curriculum=shards", "--scores=absent"], "absent: no such file"),
        ([*SHARDS, "--set=data.weights=[2]"], "data.weights"),
        ([*SHARDS, "--set=curriculum.floor=0.3"], "only to --curriculum mixed or cascaded"),
        (["--set=curriculum.shards=3"], "only to --curriculum shards"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(flags, phrase):
    assert_refused(train(*flags), phrase)


@pytest.fixture
def stored_run(tmp_path):
    out = shutil.copytree(FIXTURES / "run-v1", tmp_path / "model")
    shutil.copytree(FIXTURES / "curriculum-v1", out / "run", dirs_exist_ok=True)
    return out


def test_a_stored_curriculum_resumes(stored_run):
    assert manyways.train(out=stored_run, resume=True, updates=8).updates == 8
    shares = [row["eligible"] for row in read_log(stored_run) if "eligible" in row]
    assert shares[0] > shares[-1] == pytest.approx(0.1)


def test_a_damaged_or_newer_ranking_is_one_line(stored_run):
    path = stored_run / "run" / "ranking.safetensors"
    tensors = safetensors.torch.load(path.read_bytes())
    newer = safetensors.torch.save(tensors | {"format_version": tensors["format_version"] + 1})
    for content, phrase in ((path.read_bytes()[:-8], "damaged"), (newer, "Upgrade")):
        path.write_bytes(content)
        assert_refused(cli("train", "--resume", "--out=model"), phrase)
