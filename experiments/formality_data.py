"""Data preparation for the two formality tables."""

import json
from collections.abc import Iterable
from pathlib import Path

from manyways.corpus.contrastive import read_contrastive
from manyways.errors import InputError
from manyways.files import writing
from manyways.formality.markers import markers_for
from manyways.formality.rewrites import Rewrite, mine_siblings
from manyways.formats.registry import read_pairs, write_pairs
from manyways.formats.units import Pair
from manyways.text.languages import REGISTERS, Languages, opposite


def split_contrastive(out: Path, corpus: Path, langs: str, dev_every: int) -> None:
    """Keep every nth row as `dev.jsonl`. In `train.jsonl`, each other row is two plain pairs."""
    rows = list(enumerate(read_contrastive(corpus, Languages.parse(langs))))
    held = {row.source for number, row in rows if number % dev_every == 0}
    dev = (json.dumps(row._asdict(), ensure_ascii=False) for _, row in rows if row.source in held)
    _write_lines(out / "dev.jsonl", dev)
    pairs = (
        Pair(f"{number}-{register}", row.source, row.reference(register))
        for number, row in rows
        if row.source not in held
        for register in REGISTERS
    )
    write_pairs(pairs, out / "train.jsonl")


def mine_rewrites(out: Path, train: list[Path], test: list[Path], langs: str) -> None:
    """Write the siblings of some corpora in GYAFC's layout.

    Two sources can share a translation, so a test sentence is taken out of the training part.
    """
    testing = _siblings(test, Languages.parse(langs))
    held = {text for rewrite in testing for text in rewrite}
    training = [one for one in _siblings(train, Languages.parse(langs)) if held.isdisjoint(one)]
    for register in REGISTERS:
        _write_lines(out / "train" / register, (getattr(one, register) for one in training))
        _write_lines(out / "test" / register, (getattr(one, register) for one in testing))
        references = (getattr(one, opposite(register)) for one in testing)
        _write_lines(out / "test" / f"{opposite(register)}.ref0", references)


def _siblings(corpora: list[Path], languages: Languages) -> list[Rewrite]:
    if (markers := markers_for(languages.target, languages.source)) is None:
        raise InputError(
            f"Siblings cannot be mined in {languages.target}, which has no markers of address. "
            "Give a folder in GYAFC's layout: --set rewrites=FOLDER."
        )
    pairs = (pair for corpus in corpora for pair in read_pairs(corpus, languages))
    if not (siblings := list(dict.fromkeys(mine_siblings(pairs, markers)))):
        raise InputError(f"{corpora[0]} has no du and Sie siblings. Use --set rewrites=FOLDER.")
    return siblings


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    with writing(path) as stream:
        stream.writelines(f"{line}\n" for line in lines)
