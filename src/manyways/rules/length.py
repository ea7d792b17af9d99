"""Sides that are empty, and translations that are much too short."""

import re

from manyways.formats.units import Pair, Side
from manyways.rules.findings import Fault
from manyways.text.languages import Languages
from manyways.text.words import rough_word_count

_VISIBLE = re.compile(r"[^\s\u200b-\u200f\u2060\ufeff]")
_SHORT = 0.45  # of the source, in words and in bytes, since languages differ widely in either
_MIN_JUDGED_WORDS = 5


def find_empty_side(pair: Pair, languages: Languages) -> Fault | None:
    has_source, has_target = _VISIBLE.search(pair.source), _VISIBLE.search(pair.target)
    if has_source and has_target:
        return None
    has_other = (pair.source or pair.source_codes) and (pair.target or pair.target_codes)
    if has_other and not (has_source or has_target):
        return None  # spacing or an image on both sides, with nothing to translate
    side: Side = "source" if has_target else "target"
    return Fault(f"The {side} is empty.", side=side)


def find_short_target(pair: Pair, languages: Languages) -> Fault | None:
    words = rough_word_count(pair.source)
    if (
        words >= _MIN_JUDGED_WORDS
        and rough_word_count(pair.target) < _SHORT * words
        and len(pair.target.encode()) < _SHORT * len(" ".join(pair.source.split()).encode())
    ):
        return Fault(
            "The translation is much shorter than its source, and may leave something out."
        )
    return None
