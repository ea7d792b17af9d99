"""Pairs that people have labelled as equivalent or divergent."""

from pathlib import Path

from manyways.corpus.formats import read_pairs, table_header
from manyways.corpus.pair import Texts
from manyways.corpus.score_rows import as_number
from manyways.errors import InputError
from manyways.text.languages import Languages

# A spreadsheet spells its truth values in the user's language.
_EQUIVALENT = ("equivalent", "yes", "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero")
_DIVERGENT = ("divergent", "no", "false", "falsch", "faux", "falso")


def read_labels(path: Path, languages: Languages) -> list[tuple[Texts, bool]]:
    """Read a table of source, target and label. With a header, the order is free."""
    header = [cell.strip().lower() for cell in table_header(path, languages, None) or ()]
    column = header.index("label") if "label" in header else 2
    labelled = []
    for pair in read_pairs(path, languages, None if header else (1, 2)):
        label = "".join(pair.cells[column : column + 1]).strip().lower()
        number = as_number(label)
        if number not in (0, 1) and label not in _EQUIVALENT + _DIVERGENT:
            raise InputError(
                f"{path}:{pair.line}: expected a label in column {column + 1}, found "
                f"{label[:40]!r}. Give a table with 1 there for equivalent and 0 for divergent."
            )
        labelled.append(((pair.source, pair.target), number == 1 or label in _EQUIVALENT))
    return labelled
