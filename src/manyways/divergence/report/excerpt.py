"""A segment cut at its marks, and shortened round them."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from manyways.text.spans import Span

_SHORTEST = 40  # characters left of a stretch; fewer would say nothing
_LAST_WORD = re.compile(r"(?<=\S)\s\S{0,15}\Z")  # which a cut may have broken
_FIRST_WORD = re.compile(r"\A\S{0,15}\s(?=\S)")


class Stretch(NamedTuple):
    """Text that is all marked or all plain. If it was long, its middle is left out."""

    marked: bool
    head: str
    omitted: int = 0  # characters between the head and the tail
    tail: str = ""

    @property
    def shown(self) -> int:
        return len(self.head) + len(self.tail)


Excerpt = tuple[Stretch, ...]


def excerpt(text: str, spans: Sequence[Span], limit: int) -> Excerpt:
    """Cut `text` at spans that are sorted and apart, keeping at most `limit` characters."""
    edges = itertools.pairwise([0, *itertools.chain.from_iterable(spans), len(text)])
    parts = (text[start:end] for start, end in edges)
    return shorten(tuple(Stretch(i % 2 == 1, part) for i, part in enumerate(parts) if part), limit)


def shorten(stretches: Excerpt, limit: int) -> Excerpt:
    """Take the middles out of the longest stretches, so that a mark keeps its neighbours."""
    if sum(stretch.shown for stretch in stretches) <= limit:
        return stretches
    least = itertools.accumulate(min(stretch.shown, _SHORTEST) for stretch in stretches)
    room = sum(total <= limit for total in least)
    kept, rest = stretches[:room], stretches[room:]
    share = _fair_share([stretch.shown for stretch in kept], limit)
    shortened = tuple(_cut(stretch, share) for stretch in kept)
    if not rest:
        return shortened
    omitted = sum(stretch.shown + stretch.omitted for stretch in rest)
    return (*shortened, Stretch(any(stretch.marked for stretch in rest), "", omitted))


def _fair_share(lengths: list[int], total: int) -> int:
    """Return the cap on each length that brings their sum down to `total`."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := total // (len(lengths) - done)):
            return share
        total -= length
    return max(lengths, default=0)


def _cut(stretch: Stretch, length: int) -> Stretch:
    if stretch.shown <= length:
        return stretch
    head = _LAST_WORD.sub("", stretch.head[: length // 2])
    tail = _FIRST_WORD.sub("", (stretch.tail or stretch.head)[-(length // 2) :])
    omitted = stretch.omitted + stretch.shown - len(head) - len(tail)
    return Stretch(stretch.marked, head, omitted, tail)
