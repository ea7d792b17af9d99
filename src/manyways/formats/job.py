"""What a format is given while it fills a file, and what it must offer."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from manyways.files import describe
from manyways.formats.store import Store, Text
from manyways.text.languages import Languages, matches
from manyways.translation.settings import TranslateSettings

log = logging.getLogger(__name__)

# Why a unit is left, beside the causes in `corpus.reading`. Each follows a count: "3 locked".
TRANSLATED = "already translated"
COPIED = "with the source as their target"
LOCKED = "locked"
FINAL = "final"
EMPTY = "empty"
FAILED = "whose codes could not be kept"


class Stated(NamedTuple):
    """The languages that a file names."""

    source: str | None
    target: str | None

    def fit(self, wanted: Languages) -> bool:
        """A region or script that only one side names is no conflict."""
        sides = zip(self, wanted, strict=True)
        return all(not one or matches(one, other) or matches(other, one) for one, other in sides)

    def __str__(self) -> str:
        named = zip(("from", "into"), self, strict=True)
        return " ".join(f"{word} {code}" for word, code in named if code)


@dataclass
class Job:
    path: Path
    languages: Languages
    settings: TranslateSettings
    translations: Store
    filled: int = 0
    warnings: list[str] = field(default_factory=list)
    left: Counter[str] = field(default_factory=Counter)  # by cause

    def report(
        self, place: int | str, warnings: Iterable[str], alternatives: Iterable[str] = ()
    ) -> list[str]:
        """Tell the user of a unit's warnings, and return the notes to keep beside it."""
        warnings = list(dict.fromkeys(warnings))
        for warning in warnings:
            self.warnings.append(f"{describe(self.path)}:{place}: {warning}")
            log.warning(self.warnings[-1])
        notes = [*warnings, *(f"Alternative: {text}" for text in dict.fromkeys(alternatives))]
        return [f"manyways: {note}" for note in notes]


class Format(Protocol):
    """Each call reads the file anew, so that a bilingual file need not be held whole."""

    def stated(self, path: Path, /) -> list[Stated]:
        """Return each pair of languages in the file, having checked that it can be read."""

    def texts(self, job: Job, /) -> Iterator[Text]:
        """Yield everything that `write` will look up."""

    def write(self, job: Job, out: Path, /) -> None: ...
