"""Linking the equal words of two texts in one language, and undoing some of their differences."""

import difflib
import html
import itertools
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from rapidfuzz.distance import LCSseq, Levenshtein

from manyways.text.prose import blank_markup
from manyways.text.words import Span, word_spans

Link = tuple[int, int]  # a place in one text and a place in the other

_MAX_LINKED = 20_000  # words of a text that are linked at once, in 50 MB
_MAX_UNDONE = 3
_MAX_CHANGES = 12  # with more, there are too many ways to undo some
_MAX_WORDS = 2000  # comparing two texts takes quadratic time
_WORD = re.compile(r"(?<![&#\w])(?:\w|&(?!amp|[lg]t|nbsp|quot)#?\w+;)++|(?<=&)\w++(?!;)")


def link_words(one: Sequence[str], other: Sequence[str]) -> list[Link]:
    """Link as many equal words as can be, with few crossings, in the order of `one`."""
    links = extend_links(common_subsequence(one, other), one, other)
    # Linking the chosen occurrences of a word in their order never adds a crossing.
    partners: defaultdict[str, list[int]] = defaultdict(list)
    for j in sorted((j for _, j in links), reverse=True):
        partners[other[j]].append(j)
    return [(i, partners[one[i]].pop()) for i, _ in links]


def common_subsequence(one: Sequence[str], other: Sequence[str]) -> list[Link]:
    """Return the longest run of links that do not cross.

    That takes quadratic memory, so huge texts are cut at the same shares and linked piece by piece.
    """
    count = max(len(one), len(other)) // _MAX_LINKED + 1
    cuts = [(len(one) * n // count, len(other) * n // count) for n in range(count + 1)]
    return [
        (i + block.a + at, j + block.b + at)
        for (i, j), (i_end, j_end) in itertools.pairwise(cuts)
        for block in LCSseq.editops(one[i:i_end], other[j:j_end]).as_matching_blocks()
        for at in range(block.size)
    ]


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


def moved_offsets(old: str, new: str, offsets: Sequence[int]) -> list[int]:
    """Say where these places of `old` are in `new`, so that each stays beside its words."""
    words = [re.findall(r"\w+|\W", text) for text in (old, new)]
    here, there = ([0, *itertools.accumulate(map(len, side))] for side in words)
    places = {0: 0}
    for change in Levenshtein.opcodes(*words):
        for at in range(change.src_start, change.src_end):
            partner = change.dest_start + at - change.src_start
            start, end = (there[min(partner + step, change.dest_end)] for step in (0, 1))
            for step in range(1, len(words[0][at])):
                places[here[at] + step] = min(start + step, end)
            places[here[at + 1]] = end
    places[len(old)] = len(new) if old else 0
    return [places[offset] for offset in offsets]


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


def partial_rewrites(original: str, rewrite: str) -> Iterator[tuple[str, list[str]]]:
    """Yield `rewrite`, then with one, two or three changes undone, each with the words restored.

    At least one change always stays. Spacing and apostrophes are the original's.
    """
    stretches = list(_stretches(_parts(original), _parts(rewrite)))
    changes = [at for at, (old, new) in enumerate(stretches) if _plain(old) != _plain(new)]
    most = min(_MAX_UNDONE, len(changes) - 1) if 0 < len(changes) <= _MAX_CHANGES else 0
    for count in range(most + 1):
        for undone in itertools.combinations(changes, count):
            made = set(changes).difference(undone)
            text = "".join(new if at in made else old for at, (old, new) in enumerate(stretches))
            yield text, [stretches[at][0].strip() for at in undone]


def _parts(text: str) -> list[str]:
    """Cut a text before the spacing that leads each word."""
    ends = [end for _, end in word_spans(text)][:-1]
    return [text[start:end] for start, end in itertools.pairwise([0, *ends, len(text)])]


def _stretches(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Pair up the two texts, word by word where that is possible."""
    matcher = difflib.SequenceMatcher(None, [*map(_plain, old)], [*map(_plain, new)], False)
    for _, start, end, first, last in matcher.get_opcodes():
        if end - start != last - first:
            yield "".join(old[start:end]), "".join(new[first:last])
            continue
        for was, now in zip(old[start:end], new[first:last], strict=True):
            spacing = was.removesuffix(was.lstrip())
            yield was, spacing + now.lstrip() if spacing and now[:1].isspace() else now


def _plain(text: str) -> str:
    return re.sub(r"\s+", " ", text).replace("’", "'")


def with_words_of(rewrite: str, original: str) -> str:
    """Put the words that `rewrite` changed into `original`, whose spacing and markup stay put.

    Return `rewrite` itself if more than words changed, as when "t'aime" became "vous aime".
    """
    old, new = (list(_WORD.finditer(blank_markup(text))) for text in (original, rewrite))
    if len(old) > _MAX_WORDS:
        return rewrite
    was, now = ([html.unescape(word[0]) for word in side] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, was, now, False)
    pieces, done = [], 0
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind != "equal":
            spans = [word.span() for word in old[start:end]]
            # A word that is only added follows the one before it.
            spans = spans or [(old[start - 1].end(),) * 2 if start else (0, 0)]
            for (left, right), text in _word_edits(spans, [word[0] for word in new[first:last]]):
                kept = original[done:left]
                if not (text or kept[-1:].isspace()):  # dropping it would leave empty markup
                    return rewrite
                pieces += [kept, text] if text else [kept[:-1]]
                done = right
    result = "".join(pieces) + original[done:]
    return result if _wording(result) == _wording(rewrite) else rewrite


def _word_edits(spans: list[Span], words: list[str]) -> Iterator[tuple[Span, str]]:
    """Pair old words with new ones. The longer side's shortest, mostly pronouns, stay unpaired."""

    def spare(lengths: list[int], count: int) -> set[int]:
        ranked = sorted(range(len(lengths)), key=lambda at: (at == 0, lengths[at]))
        return set(ranked[: max(count, 0)])

    dropped = spare([end - start for start, end in spans], len(spans) - len(words))
    added = spare([*map(len, words)], len(words) - len(spans))
    groups: list[str] = []
    for at, word in enumerate(words):
        groups.append(f"{groups.pop()} {word}" if at in added else word)
    paired = iter(groups)
    for at, (start, end) in enumerate(spans):
        yield (start, end), "" if at in dropped else " " * (start == end) + next(paired)


def _wording(text: str) -> list[str]:
    return re.findall(r"\w+|\S", html.unescape(blank_markup(text)))
