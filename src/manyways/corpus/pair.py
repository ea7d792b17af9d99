"""The unit of every corpus."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Pair:
    """A sentence and its translation."""

    id: str  # the file's own id for it, or else its line number
    source: str
    target: str
    other_targets: tuple[str, ...] = ()  # further right translations

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.other_targets)
