"""Spearman's correlation between the lexical formality score and people's ratings of English.

    python benchmarks/lexical_formality.py DATA [--vectors FILE]... [--encoder MODEL]...

Every fifth rated sentence is for development (--dev); the figures to report are from the rest.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import get_args

from common import tatoeba
from scipy.stats import spearmanr

from manyways.files import read_lines
from manyways.formality.lexical import (
    LexicalSettings,
    Method,
    choose_seeds,
    choose_vectors,
    fit_scorer,
)
from manyways.formality.word_vectors import words_of

ENCODERS = ["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/LaBSE"]
METHODS = get_args(Method)


def read_ratings(data: Path) -> list[tuple[float, str]]:
    files = sorted((data / "formality-scores").glob("en.*.tsv"))
    rows = (line.split("\t") for file in files for line in read_lines(file))
    return [(float(rating), text) for rating, text in rows]


def word_paraphrases(pairs: list[list[str]]) -> Iterator[tuple[str, str]]:
    """Find the one word in which two English sentences with the same translation differ."""
    siblings = defaultdict(list)
    for english, translation in pairs:
        siblings[translation].append(words_of(english))
    for group in siblings.values():
        for one, other in combinations(group, 2):
            if len(one) == len(other):
                changes = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
                yield from changes if len(changes) == 1 else ()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--vectors", type=Path, action="append", default=[])
    parser.add_argument("--encoder", action="append")
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()

    rated = read_ratings(arguments.data)
    part = [row for at, row in enumerate(rated) if (at % 5 == 0) == arguments.dev]
    ratings, texts = zip(*part, strict=True)
    corpus = tatoeba(arguments.data, "en-de", "train.tsv.gz")
    pairs = [line.split("\t") for line in read_lines(corpus)]

    def report(name: str, corpus: Sequence[str] = (), **values: object) -> None:
        settings = LexicalSettings.parse(values)
        vectors, seeds = choose_vectors(settings, corpus), choose_seeds(settings, "en")
        figures = []
        for method in METHODS:
            scorer = fit_scorer(vectors, seeds, LexicalSettings.parse(values, method=method), "en")
            figures.append(f"{spearmanr(scorer.score(texts), ratings).statistic:.3f}")
        print(f"| {name} | {' | '.join(figures)} |", flush=True)

    print(f"{len(texts):,} sentences\n\n| Vectors | {' | '.join(METHODS)} |")
    print("|---" * (len(METHODS) + 1) + "|")
    report("LSA of Tatoeba's English", list(dict.fromkeys(english for english, _ in pairs)))
    report("LSA of the sentences to score, without ratings", [text for _, text in rated])
    for name in arguments.encoder or ENCODERS:
        report(name, encoder=name)
    with tempfile.TemporaryDirectory() as folder:
        paraphrases = Path(folder, "paraphrases.tsv")
        lines = sorted({"\t".join(sorted(pair)) for pair in word_paraphrases(pairs)})
        paraphrases.write_text("\n".join(lines), encoding="utf-8")
        for file in arguments.vectors:
            report(file.name, vectors=file)
            name = f"{file.name}, projected on {len(lines):,} of Tatoeba's paraphrases"
            report(name, vectors=file, paraphrases=paraphrases)


if __name__ == "__main__":
    main()
