"""Measure `check` and `clean`, and print JSON. Time only on an idle machine.

python benchmarks/cleaning.py repair|noise|speed|scaling DATA [--langs en-de] [--detector NAME]
"""

import argparse
import itertools
import json
import os
import random
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from common import Run, run, tatoeba
from common import manyways as command

import manyways
from manyways import Pair
from manyways.divergence.detectors.meaning import DEFAULT_ENCODER
from manyways.divergence.detectors.registry import detector_class
from manyways.files import read_lines

# Every timing is of a whole process: starting, loading, and for `lexical` fitting too.
EMBED = f"""
import sys
from sentence_transformers import SentenceTransformer
rows = [line.rstrip("\\n").split("\\t") for line in open(sys.argv[1], encoding="utf-8")]
encoder = SentenceTransformer("{DEFAULT_ENCODER}", local_files_only=True)
for side in zip(*rows):
    encoder.encode(list(side))
"""
ENCODED_PAIRS = 6000
WRONG_SHARES = (0, 0.1, 0.3, 0.5, 0.7)


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, folder: Path, rounds: int = 1) -> None:
        self.data, self.langs, self.detector = arguments.data, arguments.langs, arguments.detector
        self.folder, self.rounds = folder, rounds
        self.training = tatoeba(self.data, self.langs, "train.tsv.gz")

    def write(self, pairs: list[Pair]) -> Path:
        path = self.folder / f"{len(pairs)}.tsv"
        manyways.write_corpus(pairs, path, langs=self.langs)
        return path

    def shuffled(self) -> list[Pair]:
        pairs = list(manyways.read_corpus(self.training))
        return random.Random(0).sample(pairs, len(pairs))

    def timed(self, corpus: Path, detector: str) -> Run:
        flags = "--langs", self.langs, "--detector", detector, "--set=cache=false"
        return command("check", corpus, *flags)

    def repair(self, size: int | None = None) -> dict[str, object]:
        """Each pair is tried as it is, and with a training sentence before or after one side."""
        right = list(manyways.read_corpus(tatoeba(self.data, self.langs, "dev.tsv")))[:size]
        padded = list(map(with_sentence, right, self.shuffled(), itertools.count()))
        learns = detector_class(self.detector).traits.knows_corpus_only
        options = {"langs": self.langs, "detector": self.detector}
        options["fit_on"] = [self.training] if learns else []

        def flagged(pairs: list[Pair]) -> float:
            return fmean(verdict.divergent for verdict in manyways.check(pairs, **options))

        def repaired(pairs: list[Pair]) -> dict[int, tuple[str, str]]:
            out = self.folder / "out.tsv"
            done = manyways.clean(self.write(pairs), out=out, repair=True, **options)
            rows = map(json.loads, done.changes.read_text("utf-8").splitlines())
            return {row["line"] - 1: tuple(row["after"].values()) for row in rows}

        restored = [t == (right[at].source, right[at].target) for at, t in repaired(padded).items()]
        return {
            "pairs": len(right),
            "right pairs flagged": flagged(right),
            "right pairs altered": len(repaired(right)) / len(right),
            "padded pairs found": flagged(padded),
            "padded pairs restored": sum(restored) / len(right),
            "padded pairs cut wrongly": restored.count(False) / len(right),
        }

    def noise(self) -> dict[str, object]:
        """Multi30k in German, with some targets swapped for another caption of their picture."""
        right = list(manyways.read_corpus(self.data / "multi30k/train", langs="en-de"))
        captions = list(read_lines(self.data / "multi30k/train.comparable.de.gz"))
        figures: dict[str, object] = {}
        for share in WRONG_SHARES:
            wrong = set(random.Random(0).sample(range(len(right)), round(share * len(right))))
            pairs = [
                replace(pair, target=captions[at]) if at in wrong else pair
                for at, pair in enumerate(right)
            ]
            verdicts = manyways.check(pairs, langs="en-de", detector=self.detector)
            kept = defaultdict(list)
            for at, verdict in enumerate(verdicts):
                kept["wrong kept" if at in wrong else "right kept"].append(not verdict.divergent)
            figures[f"{share:.0%} wrong"] = {kind: fmean(flags) for kind, flags in kept.items()}
        return figures

    def speed(self) -> dict[str, object]:
        """On news, unless the detector needs a large corpus to learn from."""
        if detector_class(self.detector).traits.knows_corpus_only:
            pairs = self.shuffled()
            embedded = pairs[:ENCODED_PAIRS]
        else:
            sides = (read_lines(self.data / f"ntrex/{one}.txt") for one in self.langs.split("-"))
            pairs = embedded = [Pair("", *texts) for texts in zip(*sides, strict=True)]
        self.timed(self.write(pairs[:10]), "meaning")  # so that neither waits for the disk
        ours, theirs, rounds = self.write(pairs), self.write(embedded), []
        for _ in range(self.rounds):
            peer = rates(len(embedded), run, sys.executable, "-c", EMBED, theirs)
            rounds.append((peer, rates(len(pairs), self.timed, ours, self.detector)))
        figures: dict[str, object] = {"pairs": len(pairs)}
        for clock in ("second", "processor second"):
            both = [(peer[clock], own[clock]) for peer, own in rounds]
            figures[f"pairs a {clock}: sentence-transformers, {self.detector}"] = both
            figures[f"ratio by the {clock}"] = median(own / peer for peer, own in both)
        return figures

    def scaling(self) -> dict[str, object]:
        """A number on both sides keeps repeats of the corpus distinct."""
        size, pairs = 1000 if self.detector == "meaning" else 100_000, self.shuffled()
        numbered = (
            Pair("", f"{pair.source} {number}", f"{pair.target} {number}")
            for number in itertools.count(100)
            for pair in pairs
        )
        large = list(itertools.islice(numbered, 10 * size))
        one, ten = (self.timed(self.write(part), self.detector) for part in (large[:size], large))
        return {
            "pairs": [size, 10 * size],
            "seconds": [one.seconds, ten.seconds],
            "MB": [one.megabytes, ten.megabytes],
        }


def rates(pairs: int, measure: Callable[..., Run], *arguments: object) -> dict[str, float]:
    before = sum(os.times()[2:4])
    seconds = measure(*arguments).seconds
    return {"second": pairs / seconds, "processor second": pairs / (sum(os.times()[2:4]) - before)}


def with_sentence(pair: Pair, donor: Pair, number: int) -> Pair:
    side = ("source", "target")[number % 2]
    parts = [getattr(pair, side), getattr(donor, side)]
    return replace(pair, **{side: " ".join(parts if number % 4 < 2 else parts[::-1])})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["repair", "noise", "speed", "scaling"])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--langs", default="en-de")
    parser.add_argument("--detector", default="meaning")
    parser.add_argument("--rounds", type=int, default=1, help="of speed")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        benchmark = Benchmark(arguments, Path(folder), arguments.rounds)
        figures = getattr(benchmark, arguments.benchmark)()
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
