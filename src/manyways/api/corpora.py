"""Reading, writing and converting corpora, and selecting from them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from manyways.corpus.domain import SelectSettings, read_domain
from manyways.corpus.output import checked_outputs, convert
from manyways.corpus.selection import Selection, Selector
from manyways.errors import InputError
from manyways.files import STANDARD, describe, spooled, using_encoding, with_encoding
from manyways.formats.registry import (
    files_of,
    named_languages,
    read_pairs,
    reader_of,
    source_files,
    write_pairs,
)
from manyways.formats.strings.names import using_source
from manyways.formats.units import Pair
from manyways.text.languages import parse_languages


def read_corpus(
    path: str | Path,
    *,
    source: str | Path | None = None,
    langs: str | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
) -> Iterator[Pair]:
    """Stream the pairs of a file, or of two aligned files named by their prefix.

    `columns` picks the source and target columns of a table, counting from 1. `encoding` is that
    of a text file that is not UTF-8 and has no byte-order mark. `source` is the original of a
    string file that holds one language.
    """
    with using_source(source, [path]):
        return with_encoding(read_pairs(Path(path), parse_languages(langs), columns), encoding)


def write_corpus(pairs: Iterable[Pair], path: str | Path, *, langs: str | None = None) -> int:
    """Write pairs in the format that `path` names, whole or not at all. Return how many."""
    return write_pairs(pairs, Path(path), parse_languages(langs))


def convert_corpus(
    path: Path,
    out: Path,
    *,
    source: Path | None = None,
    langs: str | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
) -> int:
    with using_encoding(encoding), using_source(source, [path]):
        return convert(path, out, parse_languages(langs), columns)


def select(
    corpus: str | Path,
    *,
    like: str | Path,
    keep: float | None = None,
    out: str | Path | None = None,
    scores_out: str | Path | None = None,
    source: str | Path | None = None,
    langs: str | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Selection:
    """Write the fraction `keep` of a corpus that is most like a text file or another corpus.

    `scores_out` gets a number for each pair kept, or without `keep` for all. Higher is more alike.
    """
    if (keep is None) != (out is None) or (out is None and scores_out is None):
        raise InputError("Give --keep and --out together, or --scores-out, or all three.")
    if keep is not None and not 0 < keep <= 1:
        raise InputError(f"Give --keep a fraction above 0 and up to 1, not {keep:g}.")
    if Path(corpus) == Path(like) == STANDARD:
        raise InputError("The corpus and --like cannot both be standard input. Put one in a file.")
    chosen, languages = SelectSettings.parse(settings or {}), parse_languages(langs)
    out, scores_out = (None if name is None else Path(name) for name in (out, scores_out))
    reader_of(Path(corpus))  # refuses what is no corpus

    with (
        using_encoding(encoding),
        using_source(source, [corpus]),
        spooled(Path(corpus)) as path,
        spooled(Path(like)) as text,
    ):
        if not (known := languages or named_languages(path)):
            raise InputError(
                f"{describe(path)} does not name its languages. Give --langs, as en-de."
            )
        domain = read_domain(text, known, columns, chosen)
        inputs = [*files_of(path, known), *source_files(path), *files_of(text, known)]
        with checked_outputs(inputs, known, out=out, scores_out=scores_out):
            return Selector(path, languages, columns, chosen).select(domain, keep, out, scores_out)
