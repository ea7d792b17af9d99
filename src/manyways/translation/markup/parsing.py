"""From a text as it is written to plain text and marks."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import regex

from manyways.text.placeholders import accelerator_offsets, message_syntax
from manyways.text.spans import Span, merge_spans
from manyways.text.verbatim import emoji_spans, verbatim_spans
from manyways.text.words import word_spans
from manyways.translation.markup.elements import Piece, pieces
from manyways.translation.markup.lexing import escaper, lex
from manyways.translation.markup.marks import SLOT, Escape, Kind, Mark, Marked
from manyways.translation.settings import TranslateSettings

Knows = Callable[[str], bool]

# Only where spaces part words does it mean something that there is none.
_SPACED_LETTER = regex.compile(
    r"(?V1)[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
)
_NOT_BLANK = re.compile("[^\0]+")
_JOINT = re.compile(r"[-/:.,_=+*@#|\\x]{1,2}")  # as in `%H:%M`
_UNIT = re.compile(r"[A-Za-z]{1,2}\b")  # as in `%dms`
_PROSE = re.compile(r"[A-Za-zÀ-ɏА-я ,'?!]*+\.?")  # most sentences, with nothing to look for


def parse(text: str, settings: TranslateSettings, knows: Knows) -> Marked:
    """Take out tags and all that must be copied, with any word that the model cannot read."""
    if settings.markup == "none" or (_PROSE.fullmatch(text) and knows(text)):
        return Marked(text)
    escape, has_keys = escaper(text, settings.markup), settings.markup != "html"
    parts: list[Piece] = []
    for piece in pieces([token for token in lex(text, settings.markup) if token.raw], settings):
        is_text = piece.kind == "text"
        parts += _cut(piece.raw, escape, knows, has_keys=has_keys) if is_text else [piece]
    return _marked(parts)


def _cut(text: str, escape: Escape, knows: Knows, *, has_keys: bool) -> Iterator[Piece]:
    found: list[tuple[Span, Kind]] = [(span, "break") for span in message_syntax(text)]
    rest = _blanked(text, [span for span, _ in found])
    words = [span for whole in verbatim_spans(text) for span in _unblanked(rest, whole)]
    rest = _blanked(rest, words)
    keys = merge_spans((at, at + 1) for at in accelerator_offsets(rest)) if has_keys else ()
    found += [(span, "key" if span[1] - span[0] == 1 else "aside") for span in keys]
    found += [(span, "aside") for span in emoji_spans(rest)]
    rest = _blanked(rest, [span for span, _ in found])
    if not knows(prose := rest.replace("\0", " ")):
        words += [span for span in word_spans(prose) if not knows(prose[slice(*span)])]
    found += [(span, "word") for span in _compounds(rest, words)]
    done = 0
    for (start, end), kind in sorted(found):
        yield from (Piece("text", text[done:start]), Piece(kind, escape(text[start:end])))
        done = end
    yield Piece("text", text[done:])


def _blanked(text: str, spans: Sequence[Span]) -> str:
    chars = list(text)
    for start, end in spans:
        chars[start:end] = "\0" * (end - start)
    return "".join(chars)


def _unblanked(text: str, span: Span) -> list[Span]:
    return [found.span() for found in _NOT_BLANK.finditer(text, *span)]


def _compounds(text: str, words: Sequence[Span]) -> tuple[Span, ...]:
    """Make one word of those that only a sign parts, and give each its unit."""
    starts, more = {start for start, _ in words}, []
    for _, end in words:
        joint = _JOINT.match(text, end)
        if glue := joint if joint and joint.end() in starts else _UNIT.match(text, end):
            more.append(glue.span())
    return merge_spans([*words, *more])


def _marked(parts: Sequence[Piece]) -> Marked:
    parts = [*_fused(part for part in parts if part.raw or part.kind != "text")]
    # A tag takes no room, so the words on its two sides touch.
    solid = [at for at, part in enumerate(parts) if part.kind not in ("open", "close")]
    ahead = {at: parts[other] for at, other in itertools.pairwise(solid)}
    behind = {other: parts[at] for at, other in itertools.pairwise(solid)}
    texts: list[str] = []
    marks: list[Mark] = []
    length = 0
    for at, (kind, raw, element) in enumerate(parts):
        text = raw if kind == "text" else ""
        if kind != "text":
            before, after = _has_letter(behind.get(at), -1), _has_letter(ahead.get(at), 0)
            if before and after and (kind == "word" or (kind == "aside" and raw[0] != "<")):
                text = " "  # or the two words would become one
            if kind == "word" and (before or after):
                kind = "aside"
            marks.append(Mark(length, raw, kind, element))
            text = SLOT if kind == "word" else text
        texts.append(text)
        length += len(text)
    return Marked("".join(texts), marks)


def _fused(parts: Iterable[Piece]) -> Iterator[Piece]:
    for are_words, run in itertools.groupby(parts, lambda part: part.kind == "word"):
        alike = list(run)
        yield from [Piece("word", "".join(part.raw for part in alike))] if are_words else alike


def _has_letter(part: Piece | None, at: int) -> bool:
    return bool(part and part.kind == "text" and _SPACED_LETTER.match(part.raw[at]))
