"""Cutting a long text between sentences, so that other requests get turns, and joining it again."""

import itertools
from collections.abc import Sequence

from manyways.api.translating import Translation
from manyways.text.placeholders import blank_markup
from manyways.text.sentences import split_sentences

PIECE_CHARACTERS = 1000


def cut(text: str, language: str) -> list[str]:
    """Return pieces of whole sentences that join up to `text`, at least one."""
    if len(text) <= PIECE_CHARACTERS:
        return [text]
    visible, cuts = blank_markup(text), [0]
    for end in itertools.accumulate(map(len, split_sentences(text, language))):
        # A sentence may seem to end inside a tag or placeholder, where letters are blanked.
        in_prose = end < len(text) and text[end].isalnum() and visible[end] == text[end]
        if in_prose and end - cuts[-1] >= PIECE_CHARACTERS:
            cuts.append(end)
    return [text[start:end] for start, end in itertools.pairwise([*cuts, len(text)])]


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
