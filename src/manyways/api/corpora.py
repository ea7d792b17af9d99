"""Reading, writing and converting corpora."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from manyways.corpus.output import convert
from manyways.files import using_encoding, with_encoding
from manyways.formats.registry import read_pairs, write_pairs
from manyways.formats.units import Pair
from manyways.text.languages import parse_languages

__all__ = ["Pair", "read_corpus", "write_corpus"]


def read_corpus(
    path: str | Path,
    *,
    langs: str | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
) -> Iterator[Pair]:
    """Stream the pairs of a file, or of two aligned files named by their prefix.

    `columns` picks the source and target columns of a table, counting from 1. `encoding` is that
    of a text file that is not UTF-8 and has no byte-order mark.
    """
    return with_encoding(read_pairs(Path(path), parse_languages(langs), columns), encoding)


def write_corpus(pairs: Iterable[Pair], path: str | Path, *, langs: str | None = None) -> int:
    """Write pairs in the format that `path` names, whole or not at all. Return how many."""
    return write_pairs(pairs, Path(path), parse_languages(langs))


def convert_corpus(
    path: Path,
    out: Path,
    *,
    langs: str | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
) -> int:
    with using_encoding(encoding):
        return convert(path, out, parse_languages(langs), columns)
