"""A segment as a report shows it: with its inline codes, cut at its marks, and shortened."""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from manyways.formats.units import Code
from manyways.text.syntax import find_markup
from manyways.text.syntax.tokens import Kind
from manyways.text.words import Span

_SHORTEST = 40  # characters left of a stretch; fewer would say nothing
_LAST_WORD = re.compile(r"(?<=\S)\s\S{0,15}\Z")  # which a cut may have broken
_FIRST_WORD = re.compile(r"\A\S{0,15}\s(?=\S)")


class Stretch(NamedTuple):
    """Text that is all marked or all plain. If it was long, its middle is left out."""

    marked: bool
    head: str
    omitted: int = 0  # characters between the head and the tail
    tail: str = ""
    is_code: bool = False

    @property
    def shown(self) -> int:
        return len(self.head) + len(self.tail)


Excerpt = tuple[Stretch, ...]
PlacedCode = tuple[int, Stretch]  # by its offset in the text


def excerpt(
    text: str, spans: Sequence[Span], limit: int, codes: Sequence[PlacedCode] = ()
) -> Excerpt:
    """Cut `text` at spans that are sorted and apart, keeping at most `limit` characters."""
    waiting, stretches = deque(codes), []
    edges = itertools.pairwise([0, *itertools.chain.from_iterable(spans), len(text)])
    for number, (start, end) in enumerate(edges):
        while waiting and waiting[0][0] <= end:
            offset, code = waiting.popleft()
            stretches += [Stretch(number % 2 == 1, text[start:offset]), code]
            start = offset
        stretches.append(Stretch(number % 2 == 1, text[start:end]))
    return shorten(tuple(stretch for stretch in stretches if stretch.head), limit)


def split_syntax(text: str) -> Iterator[tuple[str, Kind | None]]:
    """Set placeholders and tags apart, since right-to-left text would tear `%s` in two."""
    done = 0
    for (start, end), kind, *_ in find_markup(text):
        if start >= done and text[start:end].isascii():
            yield from [(text[done:start], None), (text[start:end], kind)]
            done = end
    yield text[done:], None


def placed_codes(ours: Sequence[Code], theirs: Sequence[Code], marking: bool) -> list[PlacedCode]:
    """Spell one side's codes. If `marking`, mark those that the other side lacks."""
    odd = _unmatched(ours, theirs) if marking else set()
    # Two codes may hold the same markup and differ in their numbers alone.
    twins = {theirs[at].markup for at in _unmatched(theirs, ours)}
    placed = []
    for at, code in enumerate(ours):
        label = code.name if at in odd and code.markup in twins else code.markup or code.name
        placed.append((code.offset, Stretch(at in odd, label, is_code=True)))
    return placed


def _unmatched(ours: Sequence[Code], theirs: Sequence[Code]) -> set[int]:
    unused, odd = Counter(code.name for code in theirs), set()
    for at, code in enumerate(ours):
        unused[code.name] -= 1
        if unused[code.name] < 0:
            odd.add(at)
    return odd


def shorten(stretches: Excerpt, limit: int) -> Excerpt:
    """Take the middles out of the longest stretches, so that a mark keeps its neighbours."""
    if sum(stretch.shown for stretch in stretches) <= limit:
        return stretches
    if _room(stretches, limit) < len(stretches):  # many codes must not crowd out a mark
        stretches = tuple(_join_unmarked(stretches))
    room = _room(stretches, limit)
    kept, rest = stretches[:room], stretches[room:]
    share = _fair_share([stretch.shown for stretch in kept], limit)
    shortened = tuple(_cut(stretch, share) for stretch in kept)
    if not rest:
        return shortened
    omitted = sum(stretch.shown + stretch.omitted for stretch in rest)
    return (*shortened, Stretch(any(stretch.marked for stretch in rest), "", omitted))


def _room(stretches: Excerpt, limit: int) -> int:
    """Return how many of the stretches fit, if each is made as short as it may be."""
    least = itertools.accumulate(min(stretch.shown, _SHORTEST) for stretch in stretches)
    return sum(total <= limit for total in least)


def _join_unmarked(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    """Join each run of unmarked stretches, codes and all, into one that can be shortened."""
    for marked, group in itertools.groupby(stretches, lambda stretch: stretch.marked):
        run = list(group)
        if marked or len(run) == 1:
            yield from run
        elif cuts := [at for at, stretch in enumerate(run) if stretch.omitted]:
            head = "".join(stretch.head for stretch in run[: cuts[0] + 1])
            tail = run[cuts[-1]].tail + "".join(stretch.head for stretch in run[cuts[-1] + 1 :])
            length = sum(stretch.shown + stretch.omitted for stretch in run)
            yield Stretch(False, head, length - len(head) - len(tail), tail)
        else:
            yield Stretch(False, "".join(stretch.head for stretch in run))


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
    return stretch._replace(head=head, omitted=omitted, tail=tail)
