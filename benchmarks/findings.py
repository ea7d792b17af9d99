"""Measure what the rules find in right translations and in wrong ones. Prints a Markdown table.

python benchmarks/findings.py DATA [--pairs N] [--findings FILE]

People's translations hold real errors too, so read the findings before calling them false alarms.
"""

import argparse
import gzip
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from manyways.formats.units import Pair
from manyways.rules.findings import Finding
from manyways.rules.registry import Rules
from manyways.text.languages import Languages

# These need a glossary or the rest of the file.
ACROSS_A_FILE = {"register", "glossary", "same-source-two-ways"}
CRAWL_LABELS = {"valid or free": {"V", "F"}, "misaligned or in a wrong language": {"A", "L"}}


class Sample(NamedTuple):
    name: str
    rows: list[tuple[str, str, str]]  # the target's language, the English source, the target


def read_rows(path: Path) -> list[list[str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").split("\t") for line in lines]


def professional(data: Path) -> Iterator[Sample]:
    english = read_rows(data / "ntrex/en.txt")
    for path in sorted(set(data.glob("ntrex/??.txt")) - {data / "ntrex/en.txt"}):
        lines = zip(english, read_rows(path), strict=True)
        yield Sample(f"NTREX, {path.stem}", [(path.stem, *map(" ".join, two)) for two in lines])
    for path in sorted(data.glob("libreoffice/*.tsv.gz")):
        part, language = path.name.split(".")[0], path.name.split(".")[1].removeprefix("en-")
        rows = [(language, row[0], row[1]) for row in read_rows(path)]
        yield Sample(f"LibreOffice {part}, {language}", rows)


def labelled(data: Path) -> Iterator[Sample]:
    found = read_rows(data / "catalogues/findings.tsv")[1:]
    for name, label in (("false alarms", "false-alarm"), ("real errors", "error")):
        rows = [(row[4].replace("_", "-"), row[0], row[1]) for row in found if row[2] == label]
        yield Sample(f"Catalogues, earlier {name}", rows)
    seeded = [
        (language, *row)
        for language in ("de", "fr")
        for row in read_rows(data / f"catalogues/seeded.en-{language}.tsv")[1:]
        if row[3] not in ACROSS_A_FILE
    ]
    yield Sample("Catalogues, originals", [row[:3] for row in seeded if row[4] == "original"])
    yield Sample("Catalogues, seeded errors", [row[:3] for row in seeded if row[4] != "original"])
    crawl = read_rows(data / "paracrawl/en-fr.tsv")
    for name, labels in CRAWL_LABELS.items():
        rows = [("fr", row[0], row[1]) for row in crawl if row[2] in labels]
        yield Sample(f"ParaCrawl, {name}", rows)


def by_rules(rows: list[tuple[str, str, str]]) -> list[tuple[Finding, ...]]:
    rules = {language: Rules(Languages("en", language)) for language in {row[0] for row in rows}}
    return [rules[language].find([Pair("", *texts)])[0] for language, *texts in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="holds ntrex/, libreoffice/, catalogues/, paracrawl/"
    )
    parser.add_argument("--pairs", type=int, help="sample at most so many from each set")
    parser.add_argument("--findings", type=Path, help="write every finding to this table")
    arguments = parser.parse_args()

    listed = []
    print("| Data | Pairs | With an error | With any finding |\n|---|---|---|---|")
    for name, rows in (*professional(arguments.data), *labelled(arguments.data)):
        sample = random.Random(0).sample(rows, min(len(rows), arguments.pairs or len(rows)))
        found = by_rules(sample)
        errors = sum(any(one.severity == "error" for one in each) for each in found)
        shares = (f"{count / len(sample):.1%}" for count in (errors, sum(map(bool, found))))
        print(f"| {name} | {len(sample):,} | {' | '.join(shares)} |", flush=True)
        listed += [
            "\t".join((name, one.severity, one.reason, one.message, source, target)) + "\n"
            for (_, source, target), each in zip(sample, found, strict=True)
            for one in each
        ]
    if arguments.findings:
        arguments.findings.write_text("".join(listed), encoding="utf-8")


if __name__ == "__main__":
    main()
