"""Each guide's own commands and files, in order, on toy data and with tiny budgets."""

import contextlib
import gzip
import json
import re
import shlex
import subprocess
from pathlib import Path

import polib
import pytest

import manyways
from tests.divergence.corpora import ENCODER, PADDED, UNRELATED, as_pairs, invented, mismatched
from tests.support import COMMAND, TINY_FLAGS, cli, polite_pairs, read_log, toy_pairs, write_tsv

GUIDES = Path(__file__).parents[1] / "docs" / "guides"
TINY_MODEL = " ".join(flag for flag in TINY_FLAGS if flag.startswith("--set"))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(guide, smaller):
    """Return each command's output. `smaller` maps the guide's words to their replacements."""
    text = (GUIDES / guide).read_text(encoding="utf-8")
    for words, replacement in smaller.items():
        assert words in text
        text = text.replace(words, replacement)
    printed = {}
    with contextlib.ExitStack() as stack:
        for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
            if language != "sh":
                name = block.partition("\n")[0].removeprefix("# ")
                Path(name).write_text(block, encoding="utf-8")
                continue
            for program, *words in map(shlex.split, block.splitlines()):
                if program == "curl":
                    url = printed["serve"] + words[0].removeprefix("127.0.0.1:8000")
                    command = ["curl", "--noproxy", "*", "--fail", url, *words[1:]]
                    printed["curl"] = subprocess.check_output(command, timeout=60)
                else:
                    printed[words[0]] = start(words, stack) if words[0] == "serve" else run(words)
    return printed


def run(words):
    *arguments, sign, file = words
    result = cli(*(arguments if sign == ">" else words))
    assert result.status == 0, (words, result.err)
    if sign == ">":
        Path(file).write_text(result.out, encoding="utf-8")
    return result.out


def start(words, stack):
    """Return the server's URL."""
    server = subprocess.Popen([*COMMAND, *words, "--port=0"], stderr=subprocess.PIPE, text=True)
    stack.enter_context(server)
    stack.callback(server.kill)
    return next(url[0] for line in server.stderr if (url := re.search(r"http://[\d.:]+", line)))


def test_from_a_memory_to_a_server(tiny_pretrained):
    pairs = [*dict.fromkeys(polite_pairs(80)), PADDED, UNRELATED]
    manyways.write_corpus(as_pairs(pairs), "memory.tmx", langs="en-de")
    write_tsv(Path("test.tsv"), polite_pairs(4, seed=1))
    Path("de.po").write_text('msgid "Do you have red dog"\nmsgstr ""\n', encoding="utf-8")
    smaller = {
        "memory.tmx --langs en-de": f"memory.tmx --langs en-de --encoder {ENCODER}",
        "google-t5/t5-small": tiny_pretrained("t5").as_posix(),
        "--minutes 20": "--updates 5 --set adaptation.guard=false",
    }
    printed = follow("memory.md", smaller)
    assert UNRELATED[0] in Path("report.html").read_text(encoding="utf-8")
    assert UNRELATED[0] in {pair.source for pair in manyways.read_corpus("rejected.xlsx")}
    kept = {pair.source: pair.target for pair in manyways.read_corpus("clean.tmx")}
    assert kept[PADDED[0]] == "Wir pflanzen Apfelbäume."
    assert "adapted" in printed["evaluate"]
    assert polib.pofile("de.filled.po").fuzzy_entries()
    (answer,) = json.loads(printed["curl"])["translations"]
    expected = manyways.load("adapted").translate("Do you have a red dog?", formality="formal")
    assert answer["text"] == expected.text


def test_from_a_crawl_to_an_exported_model():
    right = invented(1500)
    crawl = write_tsv(Path("crawl.tsv"), right + mismatched(invented(1500, seed=1)))
    Path("crawl.tsv.gz").write_bytes(gzip.compress(crawl.read_bytes()))
    write_tsv(Path("dev.tsv"), invented(20, seed=2))
    write_tsv(Path("test.tsv"), invented(10, seed=3))
    Path("text.en").write_text(f"{right[0][0]}\n{right[1][0]}\n", encoding="utf-8")
    smaller = {"en-de": "qaa-qab", "--minutes 20": f"--updates 60 {TINY_MODEL}"}
    printed = follow("crawl.md", smaller)
    best = [(pair.source, pair.target) for pair in manyways.read_corpus("best.tsv.gz")]
    assert len(best) == 1500 and len(set(best) & set(right)) > 1400
    eligible = [row["eligible"] for row in read_log(Path("model")) if "eligible" in row]
    assert eligible[0] < eligible[-1] == 1
    assert "fast" in printed["evaluate"]
    assert len(Path("text.de").read_text(encoding="utf-8").splitlines()) == 2


def test_from_an_idea_to_a_table():
    Path("data").mkdir()
    for seed, (name, count) in enumerate({"train": 300, "dev": 20, "test": 20}.items()):
        write_tsv(Path(f"data/{name}.tsv"), toy_pairs(count, seed))
    smaller = {
        "--updates 50": f"--updates 10 {TINY_MODEL}",
        "updates = 800": "updates = 10",
        "--jobs 2": f"--seeds 1 --results results {TINY_MODEL}",
    }
    follow("objective.md", smaller)
    assert read_log(Path("trial"))[0]["entropy"] > 0
    table = Path("results/penalty.md").read_text(encoding="utf-8")
    assert re.search(r"\| Confidence penalty \|.*\d", table) and "failed" not in table
    assert Path("results/penalty.png").exists()
