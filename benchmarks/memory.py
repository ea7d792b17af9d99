"""What a translation memory costs, and how right what it reuses is.

    python benchmarks/memory.py speed DATA [--units 1000000]
    python benchmarks/memory.py reuse DATA [--show]

`speed` fills a memory with Europarl, Tatoeba and LibreOffice in English and French, and beyond
their 590,000 pairs with pairs spliced from halves of two. `reuse` holds out every tenth pair of
LibreOffice, and compares what the others give with the translators' own text. This needs Linux.
"""

import argparse
import itertools
import json
import os
import random
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, quantiles

from manyways.files import read_lines
from manyways.text.languages import Languages
from manyways.translation.memory import Lookup, Query, open_memory

QUERIES = 300  # of each kind


def rows_of(*paths: Path) -> Iterator[list[str]]:
    return (line.split("\t")[:2] for path in paths for line in read_lines(path))


def write(path: Path, rows: Iterator[list[str]]) -> Path:
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines("\t".join(row) + "\n" for row in rows)
    return path


def splice(first: list[str], second: list[str]) -> list[str]:
    halves = zip(map(str.split, first), map(str.split, second), strict=True)
    return [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in halves]


def speed(data: Path, folder: Path, units: int) -> None:
    files = [*data.glob("libreoffice/*.en-fr.tsv.gz"), *data.glob("tatoeba/en-fr/train.tsv*")]
    files += sorted(data.glob("europarl/*.train.*"))
    spliced = itertools.starmap(splice, itertools.pairwise(rows_of(*files[::-1])))
    path = write(
        folder / "m.tsv", itertools.islice(itertools.chain(rows_of(*files), spliced), units)
    )
    languages = Languages("en", "fr")
    for step in ("build", "open"):
        started = time.process_time()
        lookup = Lookup(open_memory(path, languages), languages, 70)
        print(json.dumps({"step": step, "cpu_seconds": round(time.process_time() - started, 1)}))

    generator = random.Random(0)
    stored = [source for source, _ in itertools.islice(rows_of(path), 0, None, units // QUERIES)]
    long = [words for words in map(str.split, stored) if len(words) > 7]
    for words in long:
        words[generator.randrange(len(words))] = "walrus"
    unseen = itertools.islice(rows_of(data / "europarl/en-fr.test.tsv"), QUERIES)
    kinds = {"stored": stored, "one word changed": [*map(" ".join, long)]}
    kinds["unseen"] = [source for source, _ in unseen]
    for text in stored[::10]:  # loads the rules' data
        lookup.find(Query(text))
    for kind, texts in kinds.items():
        times, outcomes = [], Counter[str]()
        for text in texts:
            started = time.process_time()
            reused, suggestions, _ = lookup.find(Query(text))
            times.append(1000 * (time.process_time() - started))
            outcomes["reused" if reused else "suggested" if suggestions else "nothing"] += 1
        cost = {"mean_ms": round(mean(times), 1), "p99_ms": round(quantiles(times, n=100)[98], 1)}
        print(json.dumps({"texts": kind, **cost, **outcomes}))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    size = sum(file.stat().st_size for file in folder.rglob("*.sqlite")) >> 20
    print(json.dumps({"units": sum(1 for _ in rows_of(path)), "peak_mb": peak, "index_mb": size}))


def reuse(data: Path, folder: Path, *, shows: bool) -> None:
    for langs in ("en-de", "en-fr"):
        rows = list(rows_of(*sorted(data.glob(f"libreoffice/*.{langs}.tsv.gz"))))
        path = write(folder / f"{langs}.tsv", (row for at, row in enumerate(rows) if at % 10))
        languages, counts = Languages.parse(langs), Counter[str]()
        lookup = Lookup(open_memory(path, languages), languages, 70)
        for source, reference in rows[::10]:
            reused, suggestions, _ = lookup.find(Query(source))
            kind = f"reused at {reused.match}" if reused else "suggested" if suggestions else "new"
            counts[kind] += 1
            if reused and reused.text == reference:
                counts[f"{kind}, as the translator has it"] += 1
            elif reused and shows:
                print(reused.match, source, reused.text, reference, sep=" | ")
        print(json.dumps({"langs": langs, **dict(sorted(counts.items()))}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "reuse"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--units", type=int, default=1_000_000)
    parser.add_argument("--show", action="store_true", help="print what differs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["MANYWAYS_CACHE"] = name
        if arguments.measure == "speed":
            speed(arguments.data, Path(name), arguments.units)
        else:
            reuse(arguments.data, Path(name), shows=arguments.show)


if __name__ == "__main__":
    main()
