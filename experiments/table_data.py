"""Data preparation for the tables of selection, curricula and exposure bias."""

import random
from pathlib import Path

from manyways.errors import InputError
from manyways.files import read_lines
from manyways.formats.registry import read_pairs, write_pairs
from manyways.formats.units import Pair
from manyways.text.languages import Languages


def mix_targets(
    out: Path, sources: Path, translations: Path, comparable: Path, trusted: int, seed: int
) -> None:
    """Write `corpus.jsonl`, half of whose targets are only comparable, and `trusted.jsonl`.

    The trusted pairs are translations, and their sources are not in the corpus.
    """
    columns = [list(read_lines(path)) for path in (sources, translations, comparable)]
    if len(set(map(len, columns))) > 1:
        raise InputError(f"{translations} and {comparable} need a line for each of {sources}.")
    rows = [row for row in zip(*columns, strict=True) if all(map(str.strip, row))]
    distinct = list(dict.fromkeys(row[0] for row in rows))
    if not 0 < trusted < len(distinct):
        raise InputError(f"{sources} has {len(distinct)} sentences. Trust some, but not all.")
    generator = random.Random(seed)
    held = set(generator.sample(distinct, trusted))
    _write(out / "trusted.jsonl", [row[:2] for row in rows if row[0] in held])
    rows = [row for row in rows if row[0] not in held]
    divergent = set(generator.sample(range(len(rows)), len(rows) // 2))
    mixed = [(row[0], row[2 if at in divergent else 1]) for at, row in enumerate(rows)]
    _write(out / "corpus.jsonl", mixed)


def sample(out: Path, corpus: Path, langs: str, keep: float, seed: int | str) -> None:
    """Write a random fraction of a corpus, in its order, as `corpus.jsonl`."""
    if not 0 < keep <= 1:
        raise InputError(f"Give keep a fraction above 0 and up to 1, not {keep:g}.")
    languages = Languages.parse(langs)
    total = sum(1 for _ in read_pairs(corpus, languages))
    kept = set(random.Random(seed).sample(range(total), max(round(keep * total), 1)))
    pairs = (pair for at, pair in enumerate(read_pairs(corpus, languages)) if at in kept)
    write_pairs(pairs, out / "corpus.jsonl")


def reverse(out: Path, train: Path, dev: Path, test: Path, langs: str) -> None:
    """Swap the sides of three corpora, into `train.jsonl`, `dev.jsonl` and `test.jsonl`.

    They were split by their other side, so training loses the sources that the other two have.
    """
    languages = Languages.parse(langs)
    training, development, testing = (
        [(pair.target, pair.source) for pair in read_pairs(path, languages)]
        for path in (train, dev, test)
    )
    held = {source for source, _ in development + testing}
    _write(out / "train.jsonl", [row for row in training if row[0] not in held])
    _write(out / "dev.jsonl", development)
    _write(out / "test.jsonl", testing)


def _write(path: Path, rows: list[tuple[str, ...]]) -> None:
    write_pairs((Pair(str(number), *row) for number, row in enumerate(rows, 1)), path)
