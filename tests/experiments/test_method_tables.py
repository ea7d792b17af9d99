"""The tables of training methods: their real files, made tiny."""

import gzip
import itertools
import json
import runpy
import sys
from pathlib import Path

import pytest

from manyways import InputError, read_corpus
from manyways.experiments.job import open_experiments
from manyways.experiments.runner import priorities
from manyways.training.settings import PRESETS, expand_preset
from tests.support import WORDS, cli, read_log, toy_pairs, write_tsv

ROOT = Path(__file__).parents[2]
NAMES = ["stochastic-decoder", "variation", "selection", "curricula", "exposure-bias"]
TABLES = {name: ROOT / "experiments" / f"{name}.toml" for name in NAMES}
FULL_SIZE = [path.parent / "full-size" / path.name for path in TABLES.values()]
CONVERGED = [ROOT / "experiments" / f"converged-{name}.toml" for name in ("decoder", "objectives")]
LATENT = [ROOT / "experiments" / f"latent-{name}.toml" for name in ("defaults", "converged")]
DATA = runpy.run_path(str(ROOT / "experiments" / "table_data.py"))

TINY = {"model.width": 8, "model.hidden": 8, "model.encoder_layers": 1, "model.decoder_layers": 1}
TINY |= {"model.vocabulary": 320, "data.batch_tokens": 64, "run.precision": "fp32", "updates": 2}
# The lexical detector needs 200 pairs, even in a random half.
SENTENCES = list(itertools.permutations(WORDS, 3)) + list(itertools.permutations(WORDS, 4))[::20]
PAIRS = [(" ".join(words), " ".join(map(WORDS.get, words))) for words in SENTENCES]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(f"{line}\n" for line in lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def texts(path):
    return [(pair.source, pair.target) for pair in read_corpus(path, langs="en-de")]


def needed(step):
    return {step}.union(*map(needed, step.needs))


def trainings(experiment, system):
    steps = (need for cell in experiment.cells if cell.system == system for need in cell.step.needs)
    return [step for step in steps if step.action == "train"]


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setitem(sys.modules, "manyways.experiments.plot", None)  # drawing is slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    sources, targets = zip(*PAIRS, strict=True)
    for language in ("en", "de", "fr", "cs"):
        lines = sources if language == "en" else targets
        write_lines(data / "multi30k" / f"train.{language}.gz", lines)
        for split in ("val", "test2016"):
            write_lines(data / "multi30k" / f"{split}.{language}", lines[:1])
    write_lines(data / "multi30k" / "train.comparable.de.gz", targets[::-1])
    for language in ("de", "fr", "ar", "vi"):
        folder = data / "tatoeba" / f"en-{language}"
        for name, count in {"train.tsv.gz": 60, "dev.tsv": 1, "test.tsv": 1}.items():
            write_lines(folder / name, map("\t".join, toy_pairs(count, seed=len(name))))
        row = {"source": sources[0], "references": targets[:2]}
        write_lines(folder / "test.multi.jsonl", [json.dumps(row)])
    for name, count in {"train.0.tsv.gz": 400, "dev.tsv": 2, "test.tsv": 1}.items():
        write_lines(data / "europarl" / f"en-fr.{name}", map("\t".join, toy_pairs(count)))
    for name, line in {"src.en": "dog", "ref0.de": "Hund", "ref1.de": "ein Hund"}.items():
        write_lines(data / "wmt14-multiref" / "en-de" / name, [line])
    return data


def run(table, data, *flags, **overrides):
    """Tables share one work folder, and so their trainings."""
    settings = [f"--set={name}={value}" for name, value in (TINY | overrides).items()]
    places = ["--data", data, "--work", data / "work"]
    result = cli("experiment", table, *places, "--seeds=1", *settings, *flags)
    assert result.status == 0, result.err
    assert flags or "not run" not in result.out
    return json.loads((data / "work" / "results" / f"{table.stem}.json").read_bytes())["runs"]


def folder_of(data, step):
    return max((data / "work").glob(f"{step}-{'?' * 12}"), key=lambda path: path.stat().st_mtime)


def test_stochastic_decoder(data):
    runs = run(TABLES["stochastic-decoder"], data, langs="en-de")  # one model for three columns
    kl = {key: run["figures"]["kl"]["value"] for key, run in runs.items()}
    assert kl["baseline/de/1"] == 0 < kl["sent/de/1"] < kl["sdec/de/1"] < kl["sdec-256/de/1"]
    assert len({kl[f"{system}/de/1"] for system in ("sdec", "factors", "flow")}) == 3


def test_variation(data):
    runs = run(TABLES["variation"], data, outputs=2, alternatives=1)
    assert runs["words/test/1"]["figures"]["distinct"]["value"] == 2
    assert all(len(run["examples"]) == 3 for run in runs.values())


def test_selection(data):
    runs = run(TABLES["selection"], data, trusted_pairs=10, **{"run.validate_every": 2})
    assert all(run["training"]["curve"] for key, run in runs.items() if "/in-domain/" in key)
    half, best = (texts(folder_of(data, step) / "corpus.jsonl") for step in ("half", "selection"))
    assert len(half) == len(best) == (len(PAIRS) - 10) // 2
    assert len(set(best) & set(PAIRS)) > 1.3 * len(set(half) & set(PAIRS))
    models = [folder_of(data, step) for step in ("on_all", "on_half", "least-divergent")]
    assert len({next(model.glob("tokenizer*")).read_bytes() for model in models}) == 1


def test_curricula(data):
    budget = {"tuning_updates": 2, "trusted_updates": 1, "run.validate_every": 2}
    run(TABLES["curricula"], data, trusted_pairs=10, **budget)
    for system, last in {"half-divergence-order": 1, "domain-order": 1, "refined": 0.4}.items():
        rows = [row for row in read_log(folder_of(data, system)) if "eligible" in row]
        assert rows[-1]["eligible"] == pytest.approx(last, abs=0.01)


def test_exposure_bias(data):
    run(TABLES["exposure-bias"], data, tuning_updates=1, langs="en-de")
    logs = {name: read_log(folder_of(data, name))[0] for name in ("unannealed", "soft-aligned")}
    assert logs["unannealed"]["teacher_forcing"] == 0.5
    assert logs["soft-aligned"]["soft_aligned"] > 0


def test_a_table_can_name_a_plug_in_objective_and_detector(data, tmp_path):
    table = tmp_path / "mine.toml"
    table.write_text(
        f"""
        include = "{TABLES["selection"].as_posix()}"
        variables.detector = "{ROOT.as_posix()}/examples/length_detector.py:length_ratio"
        systems.least-divergent.train.objective = "mine:Counted(by=3)"
        """,
        encoding="utf-8",
    )
    source = [
        "from manyways.training.objectives import MaximumLikelihood",
        "def Counted(settings, tokenizer, by):",
        "    def objective(*arguments):",
        "        loss = MaximumLikelihood(settings)(*arguments)",
        "        return loss._replace(statistics={'counted': by * loss.count})",
        "    return objective",
    ]
    write_lines(tmp_path / "mine.py", source)
    run(table, data, "--only=least-divergent", trusted_pairs=10, **{"run.validate_every": 2})
    assert read_log(folder_of(data, "least-divergent"))[0]["counted"] == 3
    kept = texts(folder_of(data, "selection") / "corpus.jsonl")
    assert min(min(map(len, pair)) / max(map(len, pair)) for pair in kept) > 0.8


def test_the_real_sizes_are_valid_and_find_their_data(data, tmp_path):
    places = ["--data", data, "--work", tmp_path, "--results", tmp_path]
    tables = [*TABLES.values(), *CONVERGED, *LATENT]
    result = cli("experiment", *tables, *places, "--seeds=1", "--minutes=1e-9")
    assert result.status == 0 and "Steps to run" in result.err, result.err


def test_the_full_size_files_are_valid_and_read_the_documented_folders(tmp_path):
    folders = [f"iwslt16/en-{language}" for language in ("de", "fr", "cs", "ar")]
    folders += ["iwslt14/de-en", "iwslt15/vi-en", "iwslt15/en-fr"]
    folders += ["opensubtitles/en-fr", "mslt/en-fr"]
    for folder, split in itertools.product(folders, ["train", "dev", "test"]):
        write_lines(tmp_path / folder / f"{split}.en", [])
    places = ["--data", tmp_path, "--work", tmp_path, "--results", tmp_path]
    result = cli("experiment", *FULL_SIZE, *places, "--seeds=1", "--minutes=1e-9")
    assert result.status == 0 and "Steps to run" in result.err, result.err

    stochastic, variation = open_experiments(FULL_SIZE[:2], {}, tmp_path, None)
    assert set(trainings(variation, "sdec")) < set(trainings(stochastic, "sdec"))
    for step in trainings(stochastic, "baseline"):
        assert (
            expand_preset(step.arguments["settings"]).items() >= PRESETS["paper-baseline"].items()
        )


def test_systems_have_equal_updates_and_tables_share_a_baseline(tmp_path):
    def updates(step):
        base = step.arguments.get("from_model") or step.arguments.get("model") or ""
        before = sum(updates(need) for need in step.needs if base.endswith(need.folder))
        return before + step.arguments.get("updates", 0)

    experiments = dict(
        zip(NAMES, open_experiments(list(TABLES.values()), {}, tmp_path, None), strict=True)
    )
    for experiment in experiments.values():
        for test in experiment.table.tests:
            assert len({updates(cell.step) for cell in experiment.cells if cell.test == test}) == 1
    assert set(trainings(experiments["selection"], "all")) < set(
        trainings(experiments["curricula"], "none")
    )
    bases = {need for step in trainings(experiments["exposure-bias"], "ml") for need in step.needs}
    assert bases.intersection(trainings(experiments["stochastic-decoder"], "baseline"))


def test_the_converged_decoders_have_dropout_and_stop_early(tmp_path):
    (experiment,) = open_experiments(CONVERGED[:1], {}, tmp_path, None)
    for system in experiment.table.systems:
        for step in trainings(experiment, system):
            settings = step.arguments["settings"]
            assert settings["run.patience"] and settings["model.dropout"]


def test_every_objective_and_seed_fine_tunes_one_model(tmp_path):
    (experiment,) = open_experiments(CONVERGED[1:], {}, tmp_path, None)
    tunings = [step for name in experiment.table.systems for step in trainings(experiment, name)]
    assert [step.arguments["seed"] for step in tunings] == [1, 2, 3] * 4
    assert len({need for step in tunings for need in step.needs if need.action == "train"}) == 1


@pytest.mark.parametrize("table", LATENT, ids=lambda table: table.stem)
def test_latent_models_differ_from_their_baseline_by_one_flag(table, tmp_path):
    (experiment,) = open_experiments([table], {}, tmp_path, None)
    baselines = [step.arguments for step in trainings(experiment, "baseline")]
    assert [set(each["settings"]) for each in baselines] == [{"run.device"}] * 6  # the runner's own
    latent = [step.arguments for step in trainings(experiment, "sdec")]
    assert latent == [{**each, "latent": "word"} for each in baselines]


def test_first_seeds_go_first_and_then_the_longest_chains(tmp_path):
    (experiment,) = open_experiments([TABLES["exposure-bias"]], {}, tmp_path, None)
    steps = set().union(*(needed(cell.step) for cell in experiment.cells))
    seed_ranks = [(cell.step, cell.seeds[0]) for cell in experiment.cells]
    priority = priorities(sorted(steps, key=lambda step: len(needed(step))), seed_ranks)
    order = sorted((step for step in steps if step.action == "train"), key=priority.get)
    seeds = [step.arguments["seed"] for step in order]
    assert seeds == sorted(seeds)
    assert [step.arguments.get("updates") for step in order[:3]] == [700, 700, 400]
    assert order.index(trainings(experiment, "soft-aligned")[0]) < order.index(
        trainings(experiment, "ml")[0]
    )
    assert min(steps, key=priority.get).action == "measure"  # as soon as its model is there


def test_half_the_targets_are_replaced_and_trusted_sources_are_kept_out(tmp_path):
    sources = [f"source {number // 2}" for number in range(40)]  # each twice
    columns = {"en": sources, "right": ["right"] * 40, "other": ["other"] * 40}
    files = [write_lines(tmp_path / name, lines) for name, lines in columns.items()]
    DATA["mix_targets"](tmp_path, *files, trusted=3, seed=1)
    corpus, trusted = (texts(tmp_path / f"{name}.jsonl") for name in ("corpus", "trusted"))
    assert sorted(target for _, target in corpus) == ["other"] * 17 + ["right"] * 17
    assert {target for _, target in trusted} == {"right"}
    assert len(dict(trusted)) == 3 and dict(trusted).keys().isdisjoint(dict(corpus))
    with pytest.raises(InputError, match="a line for each"):
        DATA["mix_targets"](tmp_path, *files[:2], write_lines(tmp_path / "x", ["a"]), 3, 1)


def test_every_random_half_is_as_divergent_as_its_corpus(tmp_path):
    columns = {"en": range(4000), "right": ["right"] * 4000, "other": ["other"] * 4000}
    files = [write_lines(tmp_path / name, lines) for name, lines in columns.items()]
    (experiment,) = open_experiments([TABLES["selection"]], {}, tmp_path, None)
    steps = set().union(*(needed(cell.step) for cell in experiment.cells))
    (mixture,) = (step for step in steps if step.action.endswith(":mix_targets"))
    DATA["mix_targets"](tmp_path, *files, trusted=10, seed=mixture.arguments["seed"])
    seeds = [step.arguments["seed"] for step in steps if step.action.endswith(":sample")]
    assert len(seeds) == 3
    (out := tmp_path / "half").mkdir()
    for seed in seeds:
        DATA["sample"](out, tmp_path / "corpus.jsonl", "en-de", 0.5, seed)
        targets = [target for _, target in texts(out / "corpus.jsonl")]
        assert targets.count("other") / len(targets) == pytest.approx(0.5, abs=0.04)


def test_a_reversed_corpus_does_not_train_on_test_sources(tmp_path):
    splits = {
        "train": [("Hello", "Hallo"), ("Yes", "Ja")],
        "dev": [("No", "Nein")],
        "test": [("Hi", "Hallo")],
    }
    files = [write_tsv(tmp_path / f"{name}.tsv", pairs) for name, pairs in splits.items()]
    DATA["reverse"](tmp_path, *files, langs="en-de")
    assert texts(tmp_path / "train.jsonl") == [("Ja", "Yes")]
    assert texts(tmp_path / "test.jsonl") == [("Hallo", "Hi")]
