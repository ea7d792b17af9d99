"""What translating a text gives, and how it is written as text, JSONL or a Moses n-best list."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass

from manyways.text.words import Span

MEMORY = "memory"
_IF_ANY = ("doubtful", "match", "suggestions")  # fields that a row of JSON has only if they are set


@dataclass(frozen=True)
class Alternative:
    text: str
    score: float


@dataclass(frozen=True)
class Suggestion:
    """A unit of a memory that is worth a look, but is not the translation."""

    source: str
    text: str
    match: int  # how like the source its own is, from 0 to 100

    def __str__(self) -> str:
        return " ".join(f"Suggestion ({self.match}%): {self.source} → {self.text}".split())


@dataclass(frozen=True)
class Translation:
    source: str
    text: str
    score: float  # the mean log-probability of a token; 0 for a line that was copied
    alternatives: tuple[Alternative, ...] = ()  # best first
    warnings: tuple[str, ...] = ()
    doubtful: tuple[Span, ...] = ()  # the sentences of `text` that have a warning
    origin: str = ""  # MEMORY, or the model's name
    match: int | None = None  # from a memory: 100, or 99 if anything was replaced
    suggestions: tuple[Suggestion, ...] = ()  # closest first


def tally(total: int, from_memory: int, warned: int) -> str:
    """Count lines or units for a summary."""
    counts = {"from the memory": from_memory, "with warnings": warned}
    shares = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"{total:,}, of which {shares}" if shares else f"{total:,}"


def _as_text(index: int, row: Translation) -> str:
    """One line for each line, so alternatives follow on it, behind tabs."""
    return "\t".join([row.text, *(other.text for other in row.alternatives)]) + "\n"


def _as_jsonl(index: int, row: Translation) -> str:
    fields = {name: value for name, value in asdict(row).items() if value or name not in _IF_ANY}
    return json.dumps(fields, ensure_ascii=False) + "\n"


def _as_nbest(index: int, row: Translation) -> str:
    lines = []
    for candidate in (Alternative(row.text, row.score), *row.alternatives):
        text = candidate.text.replace("|", "&#124;")  # as Moses does
        score = f"{candidate.score:.6f}"
        lines.append(f"{index} ||| {text} ||| NMT0= {score} ||| {score}\n")
    return "".join(lines)


# Each takes a row and its index, and ends what it writes with a newline.
FORMATTERS: dict[str, Callable[[int, Translation], str]] = {
    "text": _as_text,
    "jsonl": _as_jsonl,
    "nbest": _as_nbest,
}
