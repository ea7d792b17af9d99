"""Plain text, and what was taken out of it."""

import bisect
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from manyways.settings import Settings
from manyways.text.words import Span

SLOT = "\ufffc"  # holds the place of a mark that counts as a word

Escape = Callable[[str], str]
MarkupKind = Literal["auto", "xml", "html", "none"]
MarkKind = Literal[
    "word",  # a placeholder or the like, which the model must move as it would a word
    "open",  # this and the next are the two tags of an element
    "close",
    "aside",  # stays beside a word, as an emoji or the ending in `file%s` does
    "break",  # ends a sentence
    "key",  # an accelerator, before its letter
]


class MarkupSettings(Settings):
    markup: MarkupKind = "auto"  # auto is plain text that may hold tags and placeholders
    ignore_tags: tuple[str, ...] = ()  # copied, with their content
    splitting_tags: tuple[str, ...] = ()  # they end a sentence
    non_splitting_tags: tuple[str, ...] = ()  # they never do


class Mark(NamedTuple):
    offset: int
    raw: str  # as it is written in the input and the output
    kind: MarkKind
    element: int = 0  # the same for the two tags of an element


class Marked(NamedTuple):
    text: str
    marks: Sequence[Mark] = ()  # in order

    def written(self, escape: Escape) -> str:
        """Put the marks back."""
        pieces, done = [], 0
        for mark in self.marks:
            pieces += [escape(self.text[done : mark.offset]), mark.raw]
            done = mark.offset + (mark.kind == "word")
        return "".join(pieces) + escape(self.text[done:])

    def replaced(self, changes: Iterable[tuple[Span, str]]) -> "Marked":
        """Replace ordered stretches of the text. A mark inside one moves to its edge."""
        pieces, done, length = [], 0, 0
        moves: list[tuple[Span, Span]] = []
        for (start, end), text in changes:
            pieces += [self.text[done:start], text]
            length += start - done + len(text)
            moves.append(((start, end), (length - len(text), length)))
            done = end

        def moved(mark: Mark) -> Mark:
            if not (passed := bisect.bisect_left(moves, mark.offset, key=lambda one: one[0][0])):
                return mark
            (_, end), (new_start, new_end) = moves[passed - 1]
            if mark.offset >= end:
                return mark._replace(offset=mark.offset - end + new_end)
            return mark._replace(offset=new_start if mark.kind == "open" else new_end)

        return Marked("".join(pieces) + self.text[done:], list(map(moved, self.marks)))
