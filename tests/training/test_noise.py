"""The noise score, and the command that trains its models."""

import shutil

import pytest
import torch

import manyways
from manyways import Pair
from manyways.api.models import score
from manyways.corpus.scores import read_score_columns
from manyways.networks.base import padded_batch, sentence_log_probs
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.training.curricula import noise
from manyways.training.optimizer import Optimizer
from tests.support import (
    FIXTURES,
    TINY_FLAGS,
    assert_refused,
    cli,
    read_jsonl,
    toy_pairs,
    write_tsv,
)

OTHER = FIXTURES / "model-v1-lstm-word"  # a latent model, with a vocabulary of its own
PAIRS = [Pair(str(number), *pair) for number, pair in enumerate(toy_pairs(20))]
REFINING_STARTER = ["--trusted=trusted.tsv", "--against=starter", "--refine=1", "--domain=domain"]
QUICK = ["--trusted=trusted.tsv", "--updates=3", "--set=tuning.run.updates=2", *TINY_FLAGS]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tsv(tmp_path / "pairs.tsv", toy_pairs(40))
    write_tsv(tmp_path / "trusted.tsv", toy_pairs(20, seed=1))
    (tmp_path / "domain").write_text("".join(f"{row}\n" for row in range(40)))


def scores_of(pairs, tuned, noisy):
    scored = list(noise.noise_scores(pairs, tuned, noisy, inference_hardware("cpu"), 30))
    assert [pair for pair, _ in scored] == pairs
    return [value for _, value in scored]


def log_prob(model, pair):
    tokenizer = model.tokenizer
    sides = [tokenizer.encode_source(pair.source)], [tokenizer.encode_target(pair.target)]
    with torch.no_grad():
        return sentence_log_probs(model.network, padded_batch(*sides, tokenizer))[0].item()


def test_batched_scores_are_the_equation_for_each_pair_alone(toy_model, monkeypatch):
    monkeypatch.setattr(noise, "_CHUNK_PAIRS", 8)
    tuned, noisy = load_model(toy_model), load_model(OTHER)
    expected = [
        (log_prob(tuned, pair) - log_prob(noisy, pair)) / (len(pair.target.split()) + 1)
        for pair in PAIRS
    ]
    assert scores_of(PAIRS, tuned, noisy) == pytest.approx(expected, abs=1e-4)


def test_a_model_against_itself_gives_0_and_an_unusable_pair_the_worst(toy_model, caplog):
    model = load_model(toy_model)
    unusable = [Pair("a", "dog", " "), Pair("b", "", "Hund"), Pair("c", "dog", "; " * 5000)]
    assert scores_of([*unusable, PAIRS[0]], model, model) == [noise.WORST] * 3 + [0]
    assert scores_of(unusable, model, model) == [noise.WORST] * 3
    assert "many times as long as the other: 3." in caplog.text


def test_a_long_pair_scores_as_its_parts_do(toy_model):
    tuned, noisy = load_model(toy_model), load_model(OTHER)
    short = Pair("a", "red dog " * 8, "rot Hund " * 8)
    long = Pair("b", "red dog " * 64, "rot Hund " * 64)
    unspaced = Pair("c", "reddog" * 64, "rotHund" * 64)
    alone, together, other = scores_of([short, long, unspaced], tuned, noisy)
    assert together == pytest.approx(alone, abs=1e-4)
    assert other > noise.WORST


def test_numbers_and_rows_agree_and_a_curriculum_reads_both(tmp_path, toy_model):
    models = ["score", "pairs.tsv", "--model", toy_model, "--against", OTHER]
    numbers = list(map(float, cli(*models).out.split()))
    assert cli(*models, "--out=rows.jsonl").status == 0
    rows = read_jsonl((tmp_path / "rows.jsonl").read_text(encoding="utf-8"))
    assert [(row["source"], row["target"]) for row in rows] == toy_pairs(40)
    read = read_score_columns([tmp_path / "rows.jsonl"], manyways.read_corpus("pairs.tsv"))
    assert read[:, 0].tolist() == numbers
    assert not list(tmp_path.glob("*.work"))


def test_trusted_pairs_lower_the_scores_of_wrong_translations(tmp_path, toy_model):
    right = toy_pairs(200, seed=2)
    wrong = [(source, target.replace("Hund", "Baum")) for source, target in right]
    wrong = [pair for pair in wrong if pair not in right]
    write_tsv(tmp_path / "pairs.tsv", wrong + right)
    write_tsv(tmp_path / "trusted.tsv", toy_pairs(90, seed=3))
    settings = {"run.precision": "fp32", "data.batch_tokens": 256}
    faster = settings | {"optimizer.learning_rate": 0.01}
    manyways.train("pairs.tsv", from_model=toy_model, out="noisy", updates=30, settings=faster)
    done = score("pairs.tsv", out="s", against="noisy", trusted="trusted.tsv", settings=settings)
    scores = list(map(float, (tmp_path / "s").read_text().split()))
    lowest = sorted(range(done.pairs), key=scores.__getitem__)[: len(wrong)]
    assert sum(row < len(wrong) for row in lowest) > 0.8 * len(wrong)


def test_refining_rescores_resumes_and_redoes_only_what_changed(tmp_path, monkeypatch):
    step, steps = Optimizer.step, []

    def counted(*arguments, **options):
        steps.append(1)
        if len(steps) == stop_at:
            raise KeyboardInterrupt
        return step(*arguments, **options)

    def run(*flags):
        steps.clear()
        result = cli("score", "pairs.tsv", "--out=s", *QUICK, *flags)
        return result.status, len(steps)

    monkeypatch.setattr(Optimizer, "step", counted)
    refine, stop_at = ["--refine=2", "--domain=domain"], None
    assert run(*refine) == (0, 3 + 2 + 3 + 3)
    whole = (tmp_path / "s").read_text()
    earlier = {path.read_text() for path in (tmp_path / "s.work").glob("*.scores")}
    assert len(earlier | {whole}) == 3

    shutil.rmtree(next((tmp_path / "s.work").glob("refined-2-*")))
    stop_at = 2
    assert run(*refine) == (130, 2)
    stop_at = None
    assert run(*refine) == (0, 3)
    assert (tmp_path / "s").read_text() == whole

    write_tsv(tmp_path / "trusted.tsv", toy_pairs(20, seed=2))
    assert run() == (0, 2)


def test_a_job_with_a_plugin_can_be_repeated(tmp_path):
    plugin = f"objective.name={FIXTURES.parents[1] / 'examples' / 'focal_loss.py'}:FocalLoss"
    command = ["score", "pairs.tsv", "--out=s", *QUICK, f"--set={plugin}", f"--set=tuning.{plugin}"]
    assert cli(*command).status == 0
    first = (tmp_path / "s").read_text()
    assert cli(*command).status == 0
    assert (tmp_path / "s").read_text() == first


def test_without_a_work_folder_nothing_is_left(tmp_path):
    before = set(tmp_path.iterdir())
    assert len(cli("score", "pairs.tsv", *QUICK).out.split()) == 40
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ([], "compares two models"),
        (["--model=starter"], "compares two models"),
        (["--model=starter", *QUICK], "only one of them"),
        (["--model=starter", "--against=starter", "--updates=3"], "run.updates is for training"),
        (["--trusted=absent.tsv", "--langs=en-de"], "absent.tsv: no such file"),
        (["--trusted=trusted.tsv"], "--langs"),
        ([*QUICK, "--refine=1"], "--domain FILE"),
        ([*QUICK, "--refine=-1"], "0 or more"),
        ([*QUICK, "--domain=domain"], "for --refine"),
        ([*QUICK, "--refine=1", "--domain=trusted.tsv"], "expected a score"),
        ([*QUICK, "--refine=1", "--domain=domain", "--set=curriculum.name=shards"], "cascaded"),
        ([*QUICK, "--set=tuning.run.update=3"], "Did you mean"),
        ([*QUICK, "--set=tuning.model.width=8"], "tuning.model.width"),
        ([*QUICK, "--set=tuning.objective.gamma=1"], "`tuning.`: Objective ml has no use"),
        (["--trusted=trusted.tsv", "--against=starter", "--updates=3"], "tuning.run.updates"),
        (["--trusted=trusted.tsv", "--against=starter", "--set=model.width=8"], "model.width"),
        ([*REFINING_STARTER, "--set=model.width=8"], "model.width is not for it"),
        ([*REFINING_STARTER, "--set=preset=paper-baseline"], "preset is not for it"),
        ([*QUICK, "--out=pairs.tsv"], "an input too"),
        ([*QUICK, "--work=domain"], "a file is in the way"),
    ],
)
def test_bad_requests_are_refused_before_any_training(tmp_path, flags, phrase):
    before = set(tmp_path.iterdir())
    assert_refused(cli("score", "pairs.tsv", "--out=s", *flags), phrase)
    assert set(tmp_path.iterdir()) == before
