"""Cutting a long text where the translator would, so that others get turns, and joining it."""

import itertools
from collections.abc import Iterator, Sequence

from manyways.api.translating import Translation
from manyways.text.placeholders import blank_markup
from manyways.text.sentences import split_sentences
from manyways.translation.markup import elements, lexing
from manyways.translation.settings import TranslateSettings

PIECE_CHARACTERS = 1000


def cut(text: str, language: str, settings: TranslateSettings) -> list[str]:
    """Return pieces that join up to `text`. XML stays whole: a piece would not be well formed."""
    if settings.markup == "xml":
        return [text]
    cuts = [0]
    for place in _boundaries(text, language, settings):
        if place - cuts[-1] >= PIECE_CHARACTERS:
            cuts.append(place)
    return [text[start:end] for start, end in itertools.pairwise([*cuts, len(text)])]


def _boundaries(text: str, language: str, settings: TranslateSettings) -> Iterator[int]:
    """Yield where block tags and plain sentences start, outside any inline or copied element."""
    by_sentence = settings.markup == "auto" and settings.splitting == "all"
    tokens = [token for token in lexing.lex(text, settings.markup) if token.raw]
    done = depth = 0
    for kind, raw, _ in elements.pieces(tokens, settings):
        if kind == "text":  # with its entities decoded, so it cannot be searched for
            if by_sentence and not depth:
                yield from (done + start for start in _sentence_starts(raw, language))
            continue
        start = text.index(raw, done)
        if kind == "break" and not depth:
            yield start
        depth += (kind == "open") - (kind == "close")
        done = start + len(raw)


def _sentence_starts(text: str, language: str) -> Iterator[int]:
    visible = blank_markup(text)  # a sentence may seem to end inside an address or placeholder
    ends = itertools.accumulate(map(len, split_sentences(text, language)))
    return (end for end in ends if visible[end : end + 1].isalnum())


def joined(pieces: Sequence[Translation]) -> str:
    return "".join(piece.text for piece in pieces)


def joined_alternatives(pieces: Sequence[Translation], count: int) -> list[str]:
    """Each changes one piece. Every piece's best comes before any piece's second."""
    changes = sorted(
        (rank, piece.score - other.score, at, other.text)
        for at, piece in enumerate(pieces)
        for rank, other in enumerate(piece.alternatives)
    )
    return [
        joined(pieces[:at]) + text + joined(pieces[at + 1 :]) for *_, at, text in changes[:count]
    ]
