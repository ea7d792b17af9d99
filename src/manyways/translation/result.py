"""What translating a text gives, and how it is written as text, JSONL or a Moses n-best list."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Alternative:
    text: str
    score: float


@dataclass(frozen=True)
class Translation:
    source: str
    text: str
    score: float  # the mean log-probability of a token; 0 for a line that was copied
    alternatives: tuple[Alternative, ...] = ()  # best first
    warnings: tuple[str, ...] = ()


def _as_text(index: int, row: Translation) -> str:
    """One line for each line, so alternatives follow on it, behind tabs."""
    return "\t".join([row.text, *(other.text for other in row.alternatives)]) + "\n"


def _as_jsonl(index: int, row: Translation) -> str:
    return json.dumps(asdict(row), ensure_ascii=False) + "\n"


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
