"""The real table files, made tiny."""

import gzip
import itertools
import json
import sys
from pathlib import Path

import pytest

from manyways.experiments.job import open_experiments
from tests.support import TINY, cli, read_jsonl, write_tsv

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
TABLES = [EXPERIMENTS / f"formality-{name}.toml" for name in ("transfer", "translation")]
SMALL = TINY | {"decoder_layers": 1}
TINY_TABLE = [f"--set=model.{name}={value}" for name, value in SMALL.items()]
TINY_TABLE += ["--set=run.precision=fp32", "--set=data.batch_tokens=128", "--set=seeds=1"]
TINY_TABLE += ["--set=baseline_updates=2", "--set=updates=2"]

NAMES = ["Tom", "Anna", "Paul", "Ida", "Max", "Eva", "Ben", "Lea", "Kai", "Mia", "Jan", "Uwe"]
VERBS = [("know", "Kennen", "Kennst"), ("see", "Sehen", "Siehst"), ("hear", "Hören", "Hörst")]
ROWS = [
    (f"Do you {verb} {name}?", f"{formal} Sie {name}?", f"{informal} du {name}?")
    for name, (verb, formal, informal) in itertools.product(NAMES, VERBS)
]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def pairs_of(rows):
    return [(source, target) for source, *targets in rows for target in targets]


def runs_of(work, table):
    return json.loads((work / "results" / f"{table.stem}.json").read_bytes())["runs"]


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setitem(sys.modules, "manyways.experiments.plot", None)  # drawing is slow


@pytest.fixture
def data(tmp_path):
    tatoeba, cocoa = (tmp_path / name / "en-de" for name in ("tatoeba", "cocoa"))
    tatoeba.mkdir(parents=True)
    leak = ("Know Tom?", *ROWS[0][1:])  # another source for a test sentence
    plain = write_tsv(tmp_path / "train.tsv", pairs_of([leak, *ROWS[8:]]))
    (tatoeba / "train.tsv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    write_tsv(tatoeba / "dev.tsv", pairs_of(ROWS[:1]))
    write_tsv(tatoeba / "test.tsv", pairs_of(ROWS[1:2]))
    row = {"source": ROWS[1][0], "references": ROWS[1][1:]}
    write_lines(tatoeba / "test.multi.jsonl", [json.dumps(row)])
    for split, rows in {"test": ROWS[2:4], "train": ROWS[4:8]}.items():
        sources, *references = zip(*rows, strict=True)
        write_lines(cocoa / f"{split}.en-de.en", sources)
        for register, texts in zip(("formal", "informal"), references, strict=True):
            marked = ("[F]{} {}[/F] {}".format(*text.split()) for text in texts)
            write_lines(cocoa / f"{split}.en-de.{register}.annotated.de", marked)
    return tmp_path


def test_both_tables_run_from_one_baseline(data):
    work = data / "work"
    result = cli("experiment", *TABLES, "--data", data, "--work", work, *TINY_TABLE)
    assert result.status == 0, result.err
    assert "not run" not in result.out
    assert len(list(work.glob("baseline-*"))) == len(list(work.glob("tags-*/manyways.json"))) == 1
    runs = runs_of(work, TABLES[1])
    assert runs["plain/test/1"]["figures"]["led"]["value"] == 0
    assert runs["phrase-based/test/1"]["figures"]["matched_accuracy"]["value"] == 100

    (siblings,), (split,) = work.glob("siblings-*"), work.glob("cocoa_split-*")
    train, test = ((siblings / part / "formal").read_text("utf-8") for part in ("train", "test"))
    assert test.splitlines() == [row[1] for row in ROWS[:2]]
    assert sorted(train.splitlines()) == sorted(row[1] for row in ROWS[5:])
    (held,) = read_jsonl((split / "dev.jsonl").read_text("utf-8"))
    assert held["source"] == ROWS[4][0] not in (split / "train.jsonl").read_text("utf-8")


def test_every_fine_tuned_system_gets_the_same_updates(tmp_path):
    def updates(step):
        before = sum(updates(need) for need in step.needs if need.action == "train")
        return before + step.arguments.get("updates", 0)

    experiments = open_experiments(TABLES, {"updates": 40, "baseline_updates": 100}, tmp_path, None)
    cells = [cell for experiment in experiments for cell in experiment.cells]
    cells = [cell for cell in cells if cell.system not in ("copy", "phrase-based")]
    assert {updates(cell.step) for cell in cells} == {140}


def test_the_same_files_accept_gyafc_and_other_languages(tmp_path):
    words = list(itertools.product(NAMES, ["left", "won"]))
    sides = {
        "informal": [f"lol {name} {verb} dude" for name, verb in words],
        "formal": [f"Indeed, {name} has {verb}." for name, verb in words],
    }
    domain, work = tmp_path / "Family_Relationships", tmp_path / "work"
    for register, other in itertools.permutations(sides):
        write_lines(domain / "train" / register, sides[register])
        write_lines(domain / "test" / register, sides[register][:2])
        for number in range(4):  # only the last reference is the input itself
            references = sides[other if number == 3 else register][:2]
            write_lines(domain / "test" / f"{register}.ref{number}", references)
    french = [f"{name} est {verb}" for name, verb in words]
    pairs = [pair for side in sides.values() for pair in zip(french, side, strict=True)]
    corpus, test = write_tsv(tmp_path / "a.tsv", pairs), write_tsv(tmp_path / "b.tsv", pairs[:2])
    variables = {"source": "fr", "target": "en", "rewrites": domain, "corpora": corpus}
    variables |= dict.fromkeys(["dev", "plain_test", "contrastive_test", "contrastive_dev"], test)
    flags = [f"--set={name}={value}" for name, value in variables.items()]
    only = "--only=copy,one-direction,both-directions,multi-task,select,phrase-based"
    result = cli("experiment", *TABLES, "--work", work, *TINY_TABLE, *flags, only)
    assert result.status == 0, result.err
    assert "| Copy the input | 1 | 100.0 [100.0, 100.0] | 100.0 " in result.out
    figures = runs_of(work, TABLES[1])["phrase-based/test/1"]["figures"]
    assert figures["matched_accuracy"] is None and figures["formal_bleu"] is not None
