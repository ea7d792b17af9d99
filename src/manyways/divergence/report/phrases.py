"""Numbers and users' text, put the same way in the terminal and on the page."""

import math
import re

from manyways.corpus.reading import FUZZY, listed
from manyways.divergence.summary import Summary

# Controls and lone surrogates; then what breaks a line or reorders the rest of it.
_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff"
_LAYOUT = "\t\n\u2028-\u202e\u2066-\u2069"
_UNSAFE_IN_A_BLOCK = re.compile(f"[{_UNPRINTABLE}]")
_UNSAFE_IN_A_LINE = re.compile(f"[{_UNPRINTABLE}{_LAYOUT}]")


def harmless(text: str, *, in_own_block: bool = False) -> str:
    r"""Spell out, as `\x1b` or `\n`, the characters that would act and not be seen."""
    unsafe = _UNSAFE_IN_A_BLOCK if in_own_block else _UNSAFE_IN_A_LINE
    return unsafe.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(part: int, whole: int) -> str:
    """Give a share that is 0% only for none, and 100% only for all."""
    if part in (0, whole):
        return "100%" if part else "0%"
    share = part / whole
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def score_text(score: float) -> str:
    """Round down, so that a score just below the threshold is not shown as equal to it."""
    return f"{math.floor(score * 1000 + 1e-9) / 1000:.3f}"


def headline(summary: Summary) -> str:
    pairs, divergent = counted(summary.pairs, "pair"), summary.divergent
    if not summary.pairs:
        return "No pairs to check"
    if not divergent:
        return f"{pairs} checked, none divergent"
    return f"{divergent:,} of {pairs} {'is' if divergent == 1 else 'are'} divergent"


def skipped_kinds(summary: Summary) -> str:
    return harmless(listed(summary.skipped))


def fuzzy_pairs(summary: Summary) -> str:
    fuzzy = summary.check_only[FUZZY]
    return f"{fuzzy:,} fuzzy or awaiting review" if fuzzy else ""
