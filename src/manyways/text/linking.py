"""One-to-one links between the equal words of two texts in one language."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

Link = tuple[int, int]  # a place in one text and a place in the other

_REACH = 32  # occurrences of a word, either side of the likeliest, that it may be chained to


class _Chain(NamedTuple):
    link: Link
    before: "_Chain | None"


def link_words(one: Sequence[str], other: Sequence[str]) -> list[Link]:
    """Link as many equal words as can be, with few crossings, in the order of `one`."""
    links = extend_links(common_subsequence(one, other), one, other)
    # Linking the chosen occurrences of a word in their order never adds a crossing.
    partners: defaultdict[str, list[int]] = defaultdict(list)
    for j in sorted((j for _, j in links), reverse=True):
        partners[other[j]].append(j)
    return [(i, partners[one[i]].pop()) for i, _ in links]


def common_subsequence(one: Sequence[str], other: Sequence[str]) -> list[Link]:
    """Return the longest run of links that do not cross (Hunt and Szymanski, 1977).

    `_REACH` keeps the time at n log n. It plays no part unless a word occurs more often than that.
    """
    here, there = _places(one), _places(other)
    ends: list[int] = []  # for each length, the earliest place in `other` where a chain ends
    chains: list[_Chain] = []
    for i, word in enumerate(one):
        likeliest = bisect_left(here[word], i) * len(there[word]) // len(here[word])
        for j in reversed(there[word][max(likeliest - _REACH, 0) : likeliest + _REACH + 1]):
            length = bisect_left(ends, j)
            if length == len(ends) or j < ends[length]:
                ends[length : length + 1] = [j]
                chains[length : length + 1] = [
                    _Chain((i, j), chains[length - 1] if length else None)
                ]
    links, chain = [], chains[-1] if chains else None
    while chain:
        links.append(chain.link)
        chain = chain.before
    return links[::-1]


def extend_links(links: Sequence[Link], one: Sequence[str], other: Sequence[str]) -> list[Link]:
    """Add links between equal words that have none, each past few of the existing links."""
    taken = sorted(i for i, _ in links), sorted(j for _, j in links)
    here, there = _places(one, set(taken[0])), _places(other, set(taken[1]))
    extended = list(links)
    for word, places in here.items():
        ours = [bisect_left(taken[0], i) for i in places]  # the links before each place
        theirs = [bisect_left(taken[1], j) for j in there[word]]
        extended += [(places[a], there[word][b]) for a, b in _nearest(ours, theirs)]
    return sorted(extended)


def _places(words: Sequence[str], without: Collection[int] = ()) -> defaultdict[str, list[int]]:
    places = defaultdict(list)
    for place, word in enumerate(words):
        if place not in without:
            places[word].append(place)
    return places


def _nearest(ours: list[int], theirs: list[int]) -> Iterator[Link]:
    """Pair each of the shorter ascending list with a near one of the longer, by index, in order."""
    if len(ours) > len(theirs):
        yield from ((a, b) for b, a in _nearest(theirs, ours))
        return
    b = 0
    for a, value in enumerate(ours):
        last = len(theirs) - len(ours) + a  # leaves one for each that follows
        while b < last and value - theirs[b] > theirs[b + 1] - value:
            b += 1
        yield a, b
        b += 1
