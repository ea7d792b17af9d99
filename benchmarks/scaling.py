"""Measure start-up, and what ten times the input costs each command, and print JSON.

python benchmarks/scaling.py start-up|tenfold DATA

Every timing is of a whole process, so use an idle machine.
"""

import argparse
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from common import manyways as command
from common import run, spread, tatoeba

import manyways

PAIRS, LINES, ROUNDS = 30_000, 300, 5


def start_up(_: Path, folder: Path) -> dict[str, object]:
    """Give the median, least and greatest ratio to importing torch, in interleaved rounds."""
    (line := folder / "line.txt").write_text("Can you help me?\n", "utf-8")
    ratios: dict[str, list[float]] = {"--help": [], "the first line": []}
    for _round in range(ROUNDS):
        importing = run(sys.executable, "-c", "import torch").seconds
        ratios["--help"].append(command("--help").seconds / importing)
        ratios["the first line"].append(command("translate", line).seconds / importing)
    return {name: spread(each) for name, each in ratios.items()}


def endless(data: Path) -> Iterator[manyways.Pair]:
    """A number on both sides keeps repeats of the corpus distinct."""
    for number in itertools.count(100):
        for pair in manyways.read_corpus(tatoeba(data, "en-de", "train.tsv.gz")):
            yield manyways.Pair("", f"{pair.source} {number}", f"{pair.target} {number}")


def commands(data: Path, folder: Path, times: int) -> dict[str, list[object]]:
    folder.mkdir()
    corpus, lines, dev = folder / "in.tsv", folder / "in.txt", tatoeba(data, "en-de", "dev.tsv")
    manyways.write_corpus(itertools.islice(endless(data), times * PAIRS), corpus)
    sources = [f"{pair.source}\n" for pair in itertools.islice(manyways.read_corpus(dev), LINES)]
    lines.write_text("".join(sources * times), "utf-8")
    lexical = ["--detector=lexical", "--set=cache=false"]
    return {
        "check": [corpus, *lexical],
        "clean": [corpus, *lexical, "--keep=0.5", "--out", folder / "clean.tsv"],
        "select": [corpus, "--like", dev, "--keep=0.5", "--out", folder / "selected.tsv"],
        "convert": [corpus, folder / "converted.tmx"],
        "translate": [lines],
        "train": [corpus, "--updates=1", "--set=model.width=128", "--out", folder / "model"],
    }


def tenfold(data: Path, folder: Path) -> dict[str, object]:
    small, large = (commands(data, folder / str(times), times) for times in (1, 10))
    figures = {}
    for name in small:
        runs = [command(name, *size[name], "--langs=en-de") for size in (small, large)]
        figures[name] = {
            "seconds": [one.seconds for one in runs],
            "MB": [one.megabytes for one in runs],
        }
    return figures


def main() -> None:
    benchmarks = {"start-up": start_up, "tenfold": tenfold}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        print(json.dumps(benchmarks[arguments.benchmark](arguments.data, Path(folder)), indent=2))


if __name__ == "__main__":
    main()
