"""Making only some of the changes by which one text differs from another."""

import difflib
import html
import itertools
import re
from collections.abc import Iterator

from manyways.text.placeholders import blank_markup
from manyways.text.spans import Span
from manyways.text.words import word_spans

_MAX_UNDONE = 3
_MAX_CHANGES = 12  # with more, there are too many ways to undo some
_MAX_WORDS = 2000  # comparing two texts takes quadratic time
_WORD = re.compile(r"(?<![&#\w])(?:\w|&(?!amp|[lg]t|nbsp|quot)#?\w+;)++|(?<=&)\w++(?!;)")


def partly_rewritten(original: str, rewrite: str) -> Iterator[tuple[str, list[str]]]:
    """Yield `rewrite` with none, then ever more, of its changes undone, and the words restored.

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
    """Pair them up. What one side has more are its shortest words: pronouns behind their verbs."""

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
