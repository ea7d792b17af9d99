"""The unit of every corpus."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from manyways.text.languages import Languages

Texts = tuple[str, str]  # a source and a target alone
Side = Literal["source", "target"]


class Code(NamedTuple):
    """A file's own inline element, such as XLIFF's `<g>` or TMX's `<ph>`, left out of the text."""

    offset: int  # in code points of the text
    name: str  # the same for a code and its counterpart on the other side
    markup: str = ""  # what it stands for in the original document, if the file says


@dataclass(frozen=True, slots=True)
class Pair:
    """A sentence and its translation."""

    id: str  # the file's own id for it, or else its line number
    source: str
    target: str
    other_targets: tuple[str, ...] = ()  # further right translations
    # The rest says how one file held the pair, so it plays no part in equality.
    line: int | None = field(default=None, compare=False, kw_only=True)
    source_codes: tuple[Code, ...] = field(default=(), compare=False, kw_only=True)
    target_codes: tuple[Code, ...] = field(default=(), compare=False, kw_only=True)
    cells: tuple[str, ...] = field(default=(), compare=False, kw_only=True)  # a table's whole row
    is_plural_form: bool = field(default=False, compare=False, kw_only=True)
    # The counts from 0 to 200 that a plural form serves, if the file states its plural rule.
    plural_counts: tuple[int, ...] = field(default=(), compare=False, kw_only=True)
    # In a multilingual unit or row, the side that the other languages translate too.
    shared: Side | None = field(default=None, compare=False, kw_only=True)
    # What tells it from a pair with the same texts: a key, properties, other languages.
    context: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    # The codes that a TMX or XLIFF file gives these very texts, such as de-CH.
    languages: Languages | None = field(default=None, compare=False, kw_only=True)
    # Stretches that are marked as not for translation, and so belong on both sides.
    protected: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    # Why it is checked but not learnt from: it is fuzzy, say, or a unit's second variant.
    check_only: str | None = field(default=None, compare=False, kw_only=True)
    # Equal for the variants of a TMX unit, and for pairs that can only be marked fuzzy together.
    unit_number: int | None = field(default=None, compare=False, kw_only=True)

    @property
    def characters(self) -> int:
        return len(self.source) + len(self.target)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.other_targets)
