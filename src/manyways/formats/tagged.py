"""What the formats of prose share: a paragraph as the translator sees it, and a file held whole.

Whatever a format's own syntax is, the translator gets HTML in which each piece of it is a numbered
tag. So only the format ever spells its syntax, and only the format escapes a translation.
"""

import html
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from manyways.errors import InputError
from manyways.files import UTF8, describe, encoding_of, read_raw_lines, writing
from manyways.formats.units import Draft, DraftError, Markup, Translations, Unit
from manyways.text.markup.elements import Piece, to_pieces
from manyways.text.markup.lexer import MarkupToken
from manyways.text.markup.marks import MarkupSettings
from manyways.text.words import Span, has_letters

log = logging.getLogger(__name__)

MAX_CHARACTERS = 5_000_000  # of a text file that is held whole

_LOST = "No translation kept the formatting, so the text is left untranslated."
_EMPTY = "The translation was empty, so the text is left untranslated."
_TAGS = {
    "open": "<span n={}>",
    "close": "</span n={}>",
    "word": "<var n={}>x</var>",
    "aside": "<wbr n={} />",
    "break": "<br n={} />",
}
_TAG = re.compile(r"(<var n=\d+>x</var>|</?span n=\d+>|<w?br n=\d+ />)")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile(r" ?[\r\n\x85\u2028\u2029]\s*+")


class TaggedText:
    """A text with the tags of its format."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.pieces = list(pieces)
        self._tags: dict[str, Piece] = {}
        self.html = "".join(map(self._mask, self.pieces))
        self.words = words_of(self.pieces)

    @classmethod
    def of(cls, tokens: Sequence[MarkupToken]) -> "TaggedText":
        """Pair the tags that nest. Their names mean what they do in HTML."""
        return cls(to_pieces(tokens, MarkupSettings(markup="html")))

    def _mask(self, piece: Piece) -> str:
        if piece.kind == "text":
            return html.escape(piece.raw, quote=False)
        self._tags[tag := _TAGS[piece.kind].format(len(self._tags))] = piece
        return tag

    def read(self, translation: str) -> list[Piece]:
        """Cut a translation into pieces. Raise `DraftError` if a tag is lost or crosses one."""
        parts = _TAG.split(translation)
        if sorted(parts[1::2]) != sorted(self._tags):
            raise DraftError(_LOST)
        pieces = [
            self._tags[part] if at % 2 else Piece("text", self._text(part))
            for at, part in enumerate(parts)
            if part
        ]
        opened: list[int] = []
        for kind, _, element in pieces:
            if kind == "open":
                opened.append(element)
            elif kind == "close" and (not opened or opened.pop() != element):
                raise DraftError(_LOST)
        if not words_of(pieces).strip():
            raise DraftError(_EMPTY)
        return pieces

    def _text(self, escaped: str) -> str:
        """A line break means something in every format, so a translation may not bring one."""
        text = _CONTROL.sub(" ", html.unescape(escaped))
        return text if "\n" in self.words else _LINE_BREAK.sub(" ", text)

    @property
    def has_prose(self) -> bool:
        return has_letters(self.words)


def words_of(pieces: Iterable[Piece]) -> str:
    return "".join(piece.raw for piece in pieces if piece.kind == "text")


@dataclass(frozen=True, kw_only=True)
class TaggedUnit(Unit):
    """Its source is `tagged.html`, and its draft is one that `tagged` can read."""

    tagged: TaggedText
    markup: Markup = "html"
    takes_notes: bool = False

    def draft(self, translations: Translations) -> Draft:
        draft = super().draft(translations)
        self.tagged.read(draft.text)
        return draft


def changed_text(edit: object, tagged: TaggedText) -> str | None:
    """Return a draft's text, unless it is the source's, whose own spelling is then to stay."""
    return edit.text if isinstance(edit, Draft) and edit.text != tagged.html else None


def read_whole(path: Path) -> str:
    """Read a text file with its line ends and any byte-order mark."""
    lines, size = [], 0
    for line in read_raw_lines(path):
        lines.append(line)
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise InputError(
                f"{describe(path)} has over {MAX_CHARACTERS:,} characters. Split the file."
            )
    return "".join(lines)


def line_spans(text: str) -> list[Span]:
    """Find the lines, without their ends or a byte-order mark."""
    edges = [int(text.startswith("\ufeff"))]
    for ending in re.finditer(r"\r{0,2}\n|\r", text):
        edges += ending.span()
    return list(zip(edges[::2], [*edges[1::2], len(text)], strict=True))


def write_changed(path: Path, text: str, changes: Iterable[tuple[Span, str]], out: Path) -> None:
    """Write the `text` of `path` with ordered stretches replaced, in its line ends and encoding."""
    ending = found[0] if (found := re.search(r"\r?\n|\r(?![\r\n])", text)) else "\n"
    parts, done = [], 0
    for (start, end), new in changes:
        parts += [text[done:start], new.replace("\n", ending)]
        done = end
    text, encoding = "".join(parts) + text[done:], encoding_of(path)
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        log.info(f"{describe(out)} is in UTF-8, since {encoding} cannot spell the translation.")
        encoding = UTF8
    with writing(out, encoding) as stream:
        stream.write(text)
