"""Telling when a model repeats itself or its source, and when that is right."""

import re
from collections import Counter
from difflib import SequenceMatcher

# Group 1 is the unit. The counts leave room for "die, die die", "eigenen" and "1000000".
_RUNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b([^\W\d].{0,60}?)(\W{1,3})\1(?:\2\1)+\b",  # words, three times and evenly spaced
        r"([^\W\d]{2,20}?)\1{3,}",  # letters, four times
        r"(\w)\1{15,}",
    )
]
# Grammar doubles short words, as in "Nous nous" and "sehr, sehr".
_DOUBLED = re.compile(r"\b([^\W\d_]{5,30}(?: [^\W\d_]{1,30}){0,3})[,:]? (?=(?i:\1)\b)(\w+)")
_ALL_DOUBLED = re.compile(r"(\W*+([^\W\d].{1,60}?))[,:.!?]? \2(\W*)", re.IGNORECASE)
_ECHO = re.compile(r"\b(\w{2,30})\W{1,3}(?:\w{1,4} )?\1", re.IGNORECASE)  # as in "more and more"
_WORD = re.compile(r"[^\W\d_]+")
_ASIDE = re.compile(r"\([^\W\d_]{2,}+(?: [^\W\d_]{2,}+)++\)")
_QUOTED = re.compile(r'"[^"]*+"')
_LONG_COPY = 6  # words in lower case


def without_loops(text: str, source: str) -> str:
    """Reduce to one copy whatever repeats more often than anything in `source` does."""
    in_source = [_repeats(run) for pattern in _RUNS for run in pattern.finditer(source)]
    in_source += Counter(re.findall(r"\w+", source.lower())).values()
    allowed = max(in_source, default=0)
    for pattern in _RUNS:
        text = pattern.sub(lambda run: run[0] if _repeats(run) <= allowed else run[1], text)
    if allowed < 2 and (doubled := _ALL_DOUBLED.fullmatch(text)) and len(source.split()) == 1:
        return doubled[1] + doubled[3]
    return text


def doubled_word(text: str, source: str) -> str | None:
    """Find what `text` says twice in a row, unless its source does so too."""
    for found in _DOUBLED.finditer(text):
        # `die Fragen fragen` has a noun and a verb.
        if found.start() == 0 or found[1][0] == found[2][0]:
            return None if _ECHO.search(source) else found[1]
    return None


def is_copied(text: str, source: str) -> bool:
    """Tell whether much of `source` is left as it was. Names and quotations may be."""
    ours, theirs = _WORD.findall(_QUOTED.sub(" ", source)), _WORD.findall(_QUOTED.sub(" ", text))
    if any(aside in text and aside.islower() for aside in _ASIDE.findall(source)):
        return True
    old, new = ([word.lower() for word in side] for side in (ours, theirs))
    start, _, size = SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
    small = sum(word.islower() and len(word) > 1 for word in ours[start : start + size])
    if size == len(ours) == len(theirs):
        return size > 1 and small > 0
    return small >= _LONG_COPY or (small >= 3 and 2 * size >= len(ours))


def _repeats(run: re.Match[str]) -> int:
    return run[0].lower().count(run[1].lower())
