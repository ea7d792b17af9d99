"""What every format's reader is given."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from manyways.errors import InputError
from manyways.files import describe
from manyways.text.languages import Languages

# Why text in a file is no pair, or one to check only. Each label follows a count: "3 fuzzy".
UNTRANSLATED = "untranslated"
FUZZY = "fuzzy"
OBSOLETE = "obsolete"
ALTERNATIVE = "alternative"
PROTECTED = "not for translation"
OTHER_LANGUAGES = "in other languages"


def listed(causes: Counter[str]) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in (+causes).most_common())


class NoPairsError(InputError):
    """A readable corpus that holds nothing to work on."""


@dataclass(frozen=True)
class Reading:
    """One pass over a corpus."""

    path: Path
    languages: Languages | None = None
    columns: tuple[int, int] | None = None
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        return describe(self.path)

    def wrong_languages(self, found: list[str]) -> InputError:
        return NoPairsError(
            f"{self.name} has no pairs in {self.languages}; it holds {', '.join(found)}. "
            "Choose among these with --langs, as en-de or en-US:pt-BR."
        )
