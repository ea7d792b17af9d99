"""What the user asked to have trained."""

from dataclasses import dataclass
from pathlib import Path

from manyways.formats.table import Columns
from manyways.settings import Values
from manyways.text.languages import Languages


@dataclass(frozen=True)
class TrainRequest:
    corpora: list[Path]
    dev: Path | None
    languages: Languages | None
    columns: Columns | None
    base: str | None
    values: Values  # only those that were given
    rewrites: Path | None = None
