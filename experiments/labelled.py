"""The English-French pairs that people have labelled."""

from dataclasses import dataclass, field
from pathlib import Path

from manyways import Pair
from manyways.files import read_lines


@dataclass
class LabelledSet:
    pairs: list[Pair] = field(default_factory=list)
    equivalent: list[bool] = field(default_factory=list)

    def add(self, source: str, target: str, equivalent: bool) -> None:
        self.pairs.append(Pair(str(len(self.pairs)), source.strip(), target.strip()))
        self.equivalent.append(equivalent)


def rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in read_lines(path) if line.strip()]


def labelled_sets(data: Path, development_only: bool) -> dict[str, LabelledSet]:
    sets: dict[str, LabelledSet] = {}
    tests = {"OpenSubtitles": "opensubs", "Common Crawl": "commoncrawl"}
    for name, file in ({} if development_only else tests).items():
        sets[name] = LabelledSet()
        for source, target, label, _ in rows(data / f"semdiverge/{file}.tsv"):
            sets[name].add(source, target, label.strip() == "1")
    sets["REFreSD"], sets["ParaCrawl"] = LabelledSet(), LabelledSet()
    for label, _, source, target in rows(data / "refresd/sentences.tsv"):
        sets["REFreSD"].add(source, target, label == "equivalent")
    for source, target, label, _ in rows(data / "paracrawl/en-fr.tsv"):
        if label in ("V", "A"):  # valid, misaligned
            sets["ParaCrawl"].add(source, target, label == "V")
    return sets


def rated_words(data: Path) -> list[tuple[Pair, list[bool]]]:
    """REFreSD's partly different pairs, and which tokens two raters of three marked."""
    return [
        (Pair(str(number), source, target), [int(n) >= 2 for n in " ".join(counts).split()])
        for number, (_, kind, source, target, *counts) in enumerate(
            rows(data / "refresd/rationales.tsv")
        )
        if kind == "some_meaning_difference"
    ]
