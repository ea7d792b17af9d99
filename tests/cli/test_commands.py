import gzip
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import manyways
from tests.support import (
    COMMAND,
    TINY_FLAGS,
    assert_refused,
    cli,
    read_jsonl,
    spawn,
    toy_pairs,
    write_tsv,
)


def test_both_networks_learn_a_toy_task_one_from_a_compressed_pipe(
    toy_corpus, toy_model, tmp_path, pipe_in
):
    out = tmp_path / "model"
    pipe_in(gzip.compress(toy_corpus.read_bytes()))
    flags = ["--out", out, "--arch=lstm", "--updates=300", "--set=model.dropout=0", *TINY_FLAGS]
    trained = cli("train", "-", *flags)
    assert (trained.status, trained.out) == (0, "")
    for said in ("Held out", "vocabulary", "dropout", "warm-up", "perplexity", "left"):
        assert said in trained.err
    test = write_tsv(tmp_path / "test.tsv", toy_pairs(50, seed=9))
    scored = cli("evaluate", test, "--model", out, "--model", toy_model, "--format", "json")
    lstm, transformer = (system["bleu"]["score"] for system in json.loads(scored.out)["systems"])
    assert lstm > 90 and transformer > 90


def test_one_line_comes_out_for_each_line_in_and_no_needless_library_is_loaded():
    lines, environment = b"Good night.\r\n\n  \t\nSee you soon.", {"PYTHONPROFILEIMPORTTIME": "1"}
    result = spawn("translate", stdin=lines, env=os.environ | environment)
    assert re.fullmatch(".*Nacht.*\n\n  \t\n.*bald.*\n", result.out)
    imported = set(re.findall(r"(?m)\| +(\w+)", result.err))
    assert "ctranslate2" in imported
    assert not imported & {"huggingface_hub", "openpyxl", "scipy", "sklearn", "transformers"}


def test_a_typed_line_is_answered_before_the_next(toy_model):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "translate", f"--model={toy_model}"], **pipes) as process:
        for line, answer in [(b"red dog\n", b"rot Hund\n"), (b"old cat\n", b"alt Katze\n")]:
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline() == answer
        process.stdout.close()  # as `head` does, while the input is still open
        process.stdin.write(b"red cat\n")
        process.stdin.flush()
        assert process.stderr.read() == b""


def test_the_three_output_formats_agree(tmp_path):
    (source := tmp_path / "in.txt").write_text("Where do you live?\n|||\n")
    text, jsonl, nbest = (
        cli("translate", source, "--alternatives=2", "--format", name).out
        for name in ("text", "jsonl", "nbest")
    )
    row, copied = read_jsonl(jsonl)
    assert copied == {
        "source": "|||",
        "text": "|||",
        "score": 0,
        "alternatives": [],
        "warnings": [],
        "origin": "starter",
    }
    texts = [row["text"], *(other["text"] for other in row["alternatives"])]
    assert text.splitlines() == ["\t".join(texts), "|||"]
    fields = [line.split(" ||| ") for line in nbest.splitlines()]
    assert [f[:2] for f in fields] == [*(["0", one] for one in texts), ["1", "&#124;" * 3]]
    assert float(fields[0][3]) == pytest.approx(row["score"], abs=1e-5)


def test_evaluate_prints_each_system_and_the_signatures(toy_model, tmp_path):
    test = write_tsv(tmp_path / "test.tsv", toy_pairs(20))
    (copy := tmp_path / "copy.txt").write_text("".join(f"{s}\n" for s, _ in toy_pairs(20)))
    out = cli("evaluate", test, "--model", toy_model, "--hypotheses", copy, "--alternatives=1").out
    for said in ("perplexity", "coverage", "p = 0.001", "tok:13a", "chrF nrefs:1"):
        assert said in out


@pytest.mark.parametrize("output_format", ["text", "jsonl"])
def test_scoring_what_translate_wrote_equals_scoring_the_model(toy_model, tmp_path, output_format):
    test = write_tsv(tmp_path / "test.tsv", toy_pairs(20))
    (source := tmp_path / "in").write_text("".join(f"{s}\n\n" for s, _ in toy_pairs(20)))
    search = ["--model", toy_model, "--alternatives=2", "--set=margin=50"]
    cli("translate", source, *search, "--format", output_format, "--out", tmp_path / "out")
    scored = cli("evaluate", test, *search, "--hypotheses", tmp_path / "out", "--format=json")
    model, file = json.loads(scored.out)["systems"]
    assert (file["bleu"]["score"], file["coverage"]) == (model["bleu"]["score"], model["coverage"])
    assert file["coverage"]["outputs"] > 2


def test_convert_passes_through_every_format(tmp_path, pipe_in):
    rows = "None\tAucun\nzero\tnull\n"
    pipe_in(rows.encode())
    assert cli("convert", "-", tmp_path / "a.jsonl.gz").status == 0
    assert cli("convert", tmp_path / "a.jsonl.gz", tmp_path / "b", "--langs=en-fr").status == 0
    assert cli("convert", tmp_path / "b", "-", "--langs=en-fr").out == rows


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.tsv --langs en-de --out new", "absent.tsv: no such file"),
        ("train empty.tsv --langs en-de --out new", "holds no pairs"),
        ("train a.tsv --langs en-de --out new --dev absent.tsv", "absent.tsv"),
        ("train a.tsv --out new", "--langs"),
        ("train --out new --resume", "no run to resume"),
        ("train a.tsv --langs en-de --out a.tsv", "a file is in the way"),
        ("train a.tsv --langs en-de --out new --set model.depth=3", "Unknown setting"),
        ("train a.tsv --langs en-de --out new --set preset=x", "paper-sdec"),
        ("train a.tsv --langs en-de --out new --set width", "name=value"),
        ("train a.tsv --langs en-de --out new --set data.weights=1,2", "one for each"),
        ("train a.tsv --langs en-de --out new --config absent.toml", "absent.toml"),
        ("train a.tsv --langs en-de --out new --updates 0", "greater than 0"),
        ("train a.tsv --langs en-de --out new --updates 1 --minutes 1", "not both"),
        ("train a.tsv --langs en-de --out new --from absent", "absent"),
        ("train a.tsv --langs en-de --out new --device tpu", "tpu"),
        ("train a.tsv --langs en-de --out new --set data.dev_size=1e22", "data.dev_size"),
        ("train a.tsv --langs en-de --out new --set optimizer.learning_rate=1e300", "less than"),
        ("check a.tsv --langs en-de --device tpu", "tpu"),
        ("clean a.tsv --langs en-de --out b.tsv --device tpu", "tpu"),
        ("translate absent.txt", "no such file"),
        ("translate .", "give --out a folder"),
        ("translate a.txt --out a.txt", "an input too"),
        ("translate a.txt --out absent/b", "folder that exists"),
        ("translate a.txt --model starter --langs en-fr", "translates en-de"),
        ("translate a.txt --sample latent", "no latent variables"),
        ("translate a.txt --beam 0", "beam"),
        ("evaluate absent.tsv --model unknown", "absent.tsv: no such file"),
        ("evaluate a.tsv --hypotheses empty.tsv", "0 lines"),
        ("convert a.tsv b --columns 0,1 --langs en-de", "counted from 1"),
        ("convert a.tsv b.tsv --columns x", "as 3,4"),
        ("convert a.tsv b", "--langs"),
        ("convert a.tsv . --langs en-de", "is a folder"),
        ("translate a.txt --sample words --set temperature=1e-50", "temperature"),
        ("convert a.tsv b.xls", "not a supported format"),
    ],
)
def test_bad_input_is_one_line_status_2_and_leaves_nothing(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    write_tsv(Path("a.tsv"), toy_pairs(3))
    Path("a.txt").write_text("red dog\n")
    Path("empty.tsv").touch()
    result = cli(*command.split())
    assert_refused(result, message)
    assert result.err.count("\n") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tsv", "a.txt", "empty.tsv"]


@pytest.mark.parametrize(
    "command",
    [
        "translate loop --out b.txt",
        "translate a.txt --glossary loop.tsv --out b.txt",
        "translate a.txt --out loop",
        "convert a.tsv loop.tsv",
        "clean a.tsv --langs en-de --detector rules --out b.tsv --rejected loop.tsv",
        "clean a.tsv --langs en-de --scores loop --out b.tsv",
        "check a.tsv --langs en-de --detector loop.py:name",
        "score loop.tsv --langs en-de --model starter --against starter --out loop",
        "export starter --out loop",
        "train a.tsv --langs en-de --out loop",
        "experiment loop",
    ],
)
def test_a_link_to_itself_is_reported_or_replaced(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_tsv(Path("a.tsv"), toy_pairs(3))
    Path("a.txt").write_text("red dog\n")
    for name in ("loop", "loop.tsv", "loop.py"):
        Path(name).symlink_to(name)
    result = cli(*command.split())
    written = [path for path in tmp_path.glob("loop*") if path.is_file()]
    assert written if result.status == 0 else re.search("error: .*loop", result.err)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_not_overwritten_under_another_name(tmp_path, link):
    link(tmp_path / "b.tsv", write_tsv(tmp_path / "a.tsv", toy_pairs(3)))
    assert_refused(cli("convert", tmp_path / "a.tsv", tmp_path / "b.tsv"), "an input too")
    (tmp_path / "a.txt").write_text("Good night.\n")
    link(tmp_path / "b.txt", tmp_path / "a.txt")
    assert_refused(cli("translate", tmp_path / "a.txt", "--out", tmp_path / "b.txt"), "input too")


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["convert", "-", "-"]])
def test_light_commands_never_import_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "manyways", *arguments]
    done = subprocess.run(command, input=b"a\tb\n", capture_output=True, check=True)
    assert b"typer" in done.stderr
    assert b"torch" not in done.stderr


def test_every_public_name_resolves():
    assert [getattr(manyways, name).__name__ for name in manyways.__all__] == manyways.__all__


def test_the_demo_shows_both_registers_and_alternatives_as_the_readme_says(capsys):
    demo = Path(__file__).parents[2] / "examples" / "demo.py"
    runpy.run_path(str(demo))
    first, *others = capsys.readouterr().out.strip().split("\n\n")
    assert re.search(r"formal .*\bSie\b.*\n *informal .*\bdu\b", first)
    assert first in (demo.parents[1] / "README.md").read_text("utf-8")
    assert sum("\n  or " in block for block in others) >= 2


@pytest.mark.parametrize(
    "command", [["translate"], ["check", "-", "--langs=en-de", "--detector=rules"]]
)
def test_a_closed_standard_input_is_named(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)  # as Python starts under `<&-`
    assert_refused(cli(*command), "Standard input is closed")


def test_settings_of_another_kind_of_network_are_pointed_out(toy_corpus, tmp_path):
    result = cli("train", toy_corpus, *TINY_FLAGS, "--updates=1", "--out", tmp_path / "model")
    assert "no use for model.attention, model.hidden, model.latent_size." in result.err
