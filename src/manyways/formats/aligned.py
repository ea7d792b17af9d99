"""Two files with matching lines, named by their common prefix: `train.en` and `train.de`."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from manyways.errors import InputError, SidesError
from manyways.files import read_lines, splicing, split_compression, writing
from manyways.formats.protocol import Reading
from manyways.formats.units import Decide, Pair, Reject, Revision, Trim
from manyways.text.languages import Languages, matches

log = logging.getLogger(__name__)


def files_by_code(prefix: Path) -> dict[str, Path]:
    """Map each extension that follows `prefix` to its file, plain before compressed."""
    siblings = sorted(prefix.parent.iterdir(), reverse=True) if prefix.parent.is_dir() else []
    stem = split_compression(prefix)[0].name
    plain = {path: split_compression(path)[0] for path in siblings}
    return {name.suffix[1:]: path for path, name in plain.items() if name.stem == stem}


def _find(prefix: Path, code: str) -> Path:
    files = files_by_code(prefix)
    found = [path for other, path in files.items() if other.lower() == code.lower()]
    found = found or [path for other, path in files.items() if matches(code, other)]
    if len(found) != 1:
        names = ", ".join(sorted(path.name for path in files.values()))
        raise SidesError(
            f"{prefix}: expected one file like {prefix.name}.{code}, among "
            f"{names}. Check the path and --langs."
        )
    return found[0]


def _required(languages: Languages | None, prefix: Path) -> Languages:
    if languages is None or languages.source == languages.target:
        raise SidesError(
            f"{prefix} stands for two aligned files. Name them with --langs, as en-de."
        )
    return languages


def files_read(prefix: Path, languages: Languages | None) -> list[Path]:
    return [_find(prefix, code) for code in _required(languages, prefix)]


def files_written(prefix: Path, languages: Languages | None) -> list[Path]:
    plain, compression = split_compression(prefix)
    return [Path(f"{plain}.{code}{compression}") for code in _required(languages, prefix)]


def named_languages(prefix: Path) -> Languages | None:
    return None  # the names of two files do not say which is the source


def read(reading: Reading) -> Iterator[Pair]:
    paths = files_read(reading.path, reading.languages)
    rows = enumerate(itertools.zip_longest(*map(read_lines, paths)), 1)
    counts = [0, 0]
    unmatched = False  # blank lines at the end of one file do not count
    for number, lines in rows:
        counts = [n if line is None else number for n, line in zip(counts, lines, strict=True)]
        if any(line and line.strip() for line in lines):
            unmatched = None in lines
            if not unmatched:
                yield Pair(str(number), lines[0], lines[1], line=number)
    if unmatched:
        raise InputError(
            f"{paths[0]} has {counts[0]} lines but {paths[1]} has {counts[1]}. "
            "Aligned files need one line for each pair."
        )


def write(pairs: Iterable[Pair], prefix: Path, languages: Languages | None) -> None:
    paths = files_written(prefix, languages)
    with writing(paths[0]) as sources, writing(paths[1]) as targets:
        for pair in pairs:
            if any("\n" in text or text.endswith("\r") for text in (pair.source, *pair.targets)):
                raise InputError(
                    f"Pair {pair.id} holds a line break, which aligned files cannot. "
                    "Write .jsonl instead."
                )
            for target in pair.targets:
                sources.write(f"{pair.source}\n")
                targets.write(f"{target}\n")
    log.info(f"Wrote the aligned files {paths[0]} and {paths[1]}.")


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    old, new = files_read(reading.path, reading.languages), files_written(out, reading.languages)
    with splicing(old[0], new[0]) as sources, splicing(old[1], new[1]) as targets:
        for pair in read(reading):
            number = int(pair.id)
            match decide(pair):
                case Reject():
                    sources.replace(number, [])
                    targets.replace(number, [])
                case Trim() | Revision() as edit:
                    edited = edit.apply(pair)
                    sources.replace(number, [edited.source])
                    targets.replace(number, [edited.target])
