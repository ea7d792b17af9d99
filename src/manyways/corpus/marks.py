"""The `[F]..[/F]` around the words of a reference that show its register."""

import re
from collections.abc import Callable, Collection, Sequence

from manyways.text.languages import base_language
from manyways.text.linking import common_subsequence
from manyways.text.spans import Span
from manyways.text.words import marked_spans, word_spans

OPEN, CLOSE = "[F]", "[/F]"
UNSPACED_LANGUAGES = frozenset({"zh", "ja", "th", "km", "lo", "my"})

_TOKEN = re.compile("[^ ]+")


def strip_marks(reference: str) -> str:
    return reference.replace(OPEN, "").replace(CLOSE, "")


def marked_phrases(reference: str) -> list[str]:
    closed = reference.split(CLOSE)[:-1]
    return [part.partition(OPEN)[2] for part in closed if OPEN in part]


def phrase_test(text: str, language: str | None) -> Callable[[str], bool]:
    """Return CoCoA-MT's test of whether `text` holds a phrase: all its tokens, in any order."""
    if _is_unspaced(language):
        return text.__contains__
    tokens = set(text.strip().split(" "))
    return lambda phrase: tokens.issuperset(phrase.split(" "))


def mark_differences(one: str, other: str, language: str | None) -> tuple[str, str]:
    """Mark in each text the runs of words by which it can be told from the other."""
    ours, theirs = _token_spans(one, language), _token_spans(other, language)
    links = common_subsequence(
        [one[start:end] for start, end in ours], [other[start:end] for start, end in theirs]
    )
    return (
        _marked(one, ours, {i for i, _ in links}, phrase_test(other, language)),
        _marked(other, theirs, {j for _, j in links}, phrase_test(one, language)),
    )


def _is_unspaced(language: str | None) -> bool:
    return language is not None and base_language(language) in UNSPACED_LANGUAGES


def _token_spans(text: str, language: str | None) -> list[Span]:
    if _is_unspaced(language):
        return word_spans(text)
    return [token.span() for token in _TOKEN.finditer(text)]


def _marked(
    text: str, tokens: Sequence[Span], shared: Collection[int], in_other: Callable[[str], bool]
) -> str:
    parts, done = [], 0
    for start, end in marked_spans(tokens, (at not in shared for at in range(len(tokens)))):
        if not in_other(text[start:end]):  # words that only moved would match both references
            parts += [text[done:start], OPEN, text[start:end], CLOSE]
            done = end
    return "".join([*parts, text[done:]])
