"""Telling a model's repetition loop from repetition that the source has too."""

import re
from collections import Counter

# Group 1 is the unit. The counts leave room for "die, die die", "eigenen" and "1000000".
_RUNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b([^\W\d].{0,60}?)(\W{1,3})\1(?:\2\1)+\b",  # words, three times and evenly spaced
        r"([^\W\d]{2,20}?)\1{3,}",  # letters, four times
        r"(\w)\1{15,}",
    )
]


def without_loops(text: str, source: str) -> str:
    """Reduce to one copy whatever repeats more often than anything in `source` does."""
    in_source = [_repeats(run) for pattern in _RUNS for run in pattern.finditer(source)]
    in_source += Counter(re.findall(r"\w+", source.lower())).values()
    allowed = max(in_source, default=0)
    for pattern in _RUNS:
        text = pattern.sub(lambda run: run[0] if _repeats(run) <= allowed else run[1], text)
    return text


def _repeats(run: re.Match[str]) -> int:
    return run[0].lower().count(run[1].lower())
