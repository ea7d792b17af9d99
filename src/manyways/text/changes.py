"""Making only some of the changes by which one text differs from another."""

import difflib
import itertools
import re
from collections.abc import Iterator

from manyways.text.words import word_spans

_MAX_UNDONE = 3
_MAX_CHANGES = 12  # with more, there are too many ways to undo some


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
