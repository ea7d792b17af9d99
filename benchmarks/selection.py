"""Measure `select` on Multi30k and Tatoeba, and print JSON. Time only on an idle machine.

python benchmarks/selection.py DATA [--only finding|scaling]
"""

import argparse
import itertools
import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from common import Run, tatoeba
from common import manyways as command

import manyways
from manyways import Pair

LANGS = "en-de"
HIDDEN, SEEDS, SCALING_PAIRS = 5000, 3, 100_000
# The sentences given as --like, the side compared and the models' order.
TRIALS = [
    (1000, "source", 5),
    (1000, "target", 5),
    (1000, "both", 5),
    (1000, "both", 1),
    (100, "both", 5),
    (10, "both", 5),
    (10, "both", 1),
]


class Benchmark:
    def __init__(self, data: Path, folder: Path) -> None:
        self.data, self.folder = data, folder

    def everyday(self) -> Iterator[Pair]:
        return manyways.read_corpus(tatoeba(self.data, LANGS, "train.tsv.gz"))

    def captions(self) -> Iterator[Pair]:
        return manyways.read_corpus(self.data / "multi30k" / "train", langs=LANGS)

    def write(self, pairs: Iterable[Pair], name: str) -> Path:
        manyways.write_corpus(pairs, self.folder / name, langs=LANGS)
        return self.folder / name

    def finding(self) -> dict[str, object]:
        """Hide captions among everyday sentences, keep as many pairs, and count the captions."""
        captions = shuffled(self.captions())
        hidden, others = captions[:HIDDEN], captions[HIDDEN:]
        pairs = shuffled([*self.everyday(), *hidden])
        corpus, out = self.write(pairs, "mixed.jsonl"), self.folder / "out.jsonl"
        keep = HIDDEN / len(pairs)
        wanted = {(pair.source, pair.target) for pair in hidden}

        def share(kept: Iterable[Pair]) -> float:
            return fmean((pair.source, pair.target) in wanted for pair in kept)

        def found(sentences: int, side: str, order: int, seed: int) -> float:
            like = self.write(others[seed * sentences :][:sentences], "like.jsonl")
            settings = {"side": side, "order": order, "seed": seed}
            manyways.select(corpus, langs=LANGS, like=like, keep=keep, out=out, settings=settings)
            return share(manyways.read_corpus(out))

        return {
            "pairs": len(pairs),
            "captions among pairs taken at random": keep,
            "among the longest": share(sorted(pairs, key=lambda pair: -pair.characters)[:HIDDEN]),
            "among those selected, for each seed": {
                "{} sentences, {}, order {}".format(*trial): [
                    found(*trial, seed) for seed in range(SEEDS)
                ]
                for trial in TRIALS
            },
        }

    def scaling(self) -> dict[str, object]:
        """Whole processes, on both sides. A number keeps repeats of the corpus distinct.

        No corpus is held here, because a child's peak memory starts at its parent's.
        """
        like = self.write(itertools.islice(self.captions(), 1000), "like.tsv")
        sizes = [SCALING_PAIRS, 10 * SCALING_PAIRS]

        def timed(size: int) -> Run:
            # Tatoeba is sorted by length, so the smaller corpus takes every tenth pair.
            numbered = (
                Pair("", f"{pair.source} {number}", f"{pair.target} {number}")
                for number in itertools.count(100)
                for pair in self.everyday()
            )
            corpus = self.write(itertools.islice(numbered, 0, sizes[1], sizes[1] // size), "in.tsv")
            flags = "--like", like, "--keep", 0.1, "--out", self.folder / "out.tsv"
            return command("select", corpus, "--langs", LANGS, *flags)

        one, ten = map(timed, sizes)
        return {
            "pairs": sizes,
            "seconds": [one.seconds, ten.seconds],
            "MB": [one.megabytes, ten.megabytes],
            "pairs a second": sizes[1] / ten.seconds,
        }


def shuffled(pairs: Iterable[Pair]) -> list[Pair]:
    pairs = list(pairs)
    return random.Random(0).sample(pairs, len(pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and multi30k/")
    parser.add_argument("--only", choices=["finding", "scaling"])
    arguments = parser.parse_args()
    names = [arguments.only] if arguments.only else ["scaling", "finding"]
    with TemporaryDirectory() as folder:
        benchmark = Benchmark(arguments.data, Path(folder))
        print(json.dumps({name: getattr(benchmark, name)() for name in names}, indent=2))


if __name__ == "__main__":
    main()
