"""From a text as it is written to plain text and marks."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import regex

from manyways.text.markup import lexer
from manyways.text.markup.elements import Piece, to_pieces
from manyways.text.markup.marks import (
    SLOT,
    Escape,
    Mark,
    Marked,
    MarkKind,
    MarkupKind,
    MarkupSettings,
)
from manyways.text.prose import takes_next_argument
from manyways.text.syntax import BARRIER, Token, overwrite, scan
from manyways.text.syntax.escapes import ESCAPE, find_escapes
from manyways.text.typography import with_quotes
from manyways.text.words import Span, merge_spans, overlapping, word_spans

T = TypeVar("T")
Knows = Callable[[str], bool]
Pause = Callable[[], None]  # called often, so that a server can turn to other requests

# A letter of a script with spaces, where a token that touches it belongs to its word.
_SPACED_LETTER = regex.compile(
    r"(?V1)[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
)
_JOINT = re.compile(r"[-/:.,_=+*@#\\x]{1,2}")  # as in `%H:%M`
_QUOTED_BRACES = re.compile(r"(?<!')'[{}][^'\n]{0,80}+'")
_UNIT = re.compile(r"[A-Za-z]{1,2}\b")  # as in `%dms`
# The mark that each kind of token becomes. Every other kind counts as a word.
_MARK_KINDS: dict[str, MarkKind] = {
    "frame": "break",
    "marker": "break",
    "open": "open",
    "close": "close",
    "key": "key",
    "emoji": "aside",
}

# With a letter for each piece: words between two texts, perhaps in a row or inside elements.
_BETWEEN_TEXTS = re.compile("(?<=t)(o{0,3})w++(?:sw++)*+(c{0,3})(?=t)")
_SHAPES = {"text": "t", "word": "w", "open": "o", "close": "c"}
_SEPARATOR = re.compile("[ ,:;/-]{1,3}")
_PAIRS = """() [] <> "" '' `' “” „“ „” ”” «» »« 「」 ‘’ ‚‘ ‹›"""
_ENCLOSURES = [*map(tuple, _PAIRS.split()), *((f"«{gap}", f"{gap}»") for gap in " \u00a0\u202f")]
_MOST_ENCLOSING = 4  # characters, as `("` has two
_STRAIGHT = str.maketrans("“”„«»「」‘’‚‹›", '"' * 7 + "'" * 5, " \u00a0\u202f")


def parse(
    text: str,
    settings: MarkupSettings,
    knows: Knows,
    *,
    language: str = "",  # whose typographic quotes are to go round placeholders
    in_glossary: Knows = lambda _: False,  # such words are not copied as names
    pause: Pause = lambda: None,
) -> Marked:
    """Take out tags and all that must be copied, with any word that the model cannot read."""
    if settings.markup == "none":
        return Marked(text)
    outline = _Outline(text, settings, pause)
    pause()
    tokens = _tokens(outline, knows, in_glossary, has_keys=settings.markup != "html")
    parts = _unpair_crossing(_collect(_cut(outline, tokens), pause))
    return _to_marked(_join_enclosed(parts, outline.escape, language), pause)


def escaper(source: str, markup: MarkupKind) -> Escape:
    """Return what writes a translation's characters as `source` writes them."""
    if markup == "none" or not ESCAPE.search(source):
        return lexer.escaper(source, markup)
    return _Outline(source, MarkupSettings(markup=markup)).escape


def _collect(items: Iterable[T], pause: Pause) -> list[T]:
    collected = []
    for item in items:
        pause()
        collected.append(item)
    return collected


class _Outline:
    """A text with its escapes decoded and one character for each tag.

    It is read whole, since a plural's branches or a link's words may have tags in them.
    """

    def __init__(self, source: str, settings: MarkupSettings, pause: Pause = lambda: None) -> None:
        lexed = [
            token for token in _collect(lexer.lex(source, settings.markup), pause) if token.raw
        ]
        parts = _collect(to_pieces(lexed, settings), pause)
        texts = [part.raw if part.kind == "text" else BARRIER for part in parts]
        self._undecoded = "".join(texts)
        self._escape_markup = lexer.escaper(source, settings.markup)
        escapes = find_escapes(self._undecoded)
        self._spellings = {ord(c): self._undecoded[slice(*span)] for span, c in escapes if c}

        # Marks move with the text, so they tell where each tag and each escape's end now is.
        starts = itertools.accumulate(map(len, texts), initial=0)
        tags = {at: part for at, part in zip(starts, parts, strict=False) if part.kind != "text"}
        old = sorted({0, *tags, *(end for (_, end), _ in escapes)})
        moved = Marked(self._undecoded, [Mark(at, "", "aside") for at in old]).replaced(escapes)
        self._offsets = [(mark.offset, at) for mark, at in zip(moved.marks, old, strict=True)]
        self.text = moved.text
        self.tags = {new: tags[at] for new, at in self._offsets if at in tags}

    def escape(self, text: str) -> str:
        return self._escape_markup(text.translate(self._spellings))

    def raw(self, start: int, end: int) -> str:
        """Return a stretch that holds no tag, as the source spells it."""
        return self._escape_markup(self._undecoded[self._old_offset(start) : self._old_offset(end)])

    def quoted_braces(self) -> list[Span]:
        """Where an apostrophe is written twice, a single one makes braces text, as in `'{'`."""
        if self._spellings.get(ord("'")) != "''":
            return []
        spans = (found.span() for found in _QUOTED_BRACES.finditer(self.text))
        return [(start, end) for start, end in spans if self.raw(start, start + 1) == "'"]

    def _old_offset(self, offset: int) -> int:
        new, old = self._offsets[bisect.bisect_left(self._offsets, (offset + 1, 0)) - 1]
        return old + offset - new


def _tokens(outline: _Outline, knows: Knows, in_glossary: Knows, *, has_keys: bool) -> list[Token]:
    """Scan the text, and join what the model is to move as one word."""
    text, quoted = outline.text, outline.quoted_braces()
    tokens = [token for token in scan(text) if has_keys or token.kind != "key"]
    if quoted:
        inside = overlapping([token.span for token in tokens], quoted)
        tokens = [*itertools.compress(tokens, ~inside), *(Token(one, "literal") for one in quoted)]
        tokens.sort(key=lambda token: token.span)
    key_edges = {edge for token in tokens if token.kind == "key" for edge in token.span}

    def is_for_the_model(name: Span) -> bool:
        """What stands beside an accelerator is only part of its word."""
        spelt = text[slice(*name)]
        is_term = all(in_glossary(spelt[start:end]) for start, end in word_spans(spelt))
        return is_term or not key_edges.isdisjoint(name)

    tokens = [one for one in tokens if one.kind != "name" or not is_for_the_model(one.span)]
    words = [token.span for token in tokens if token.kind not in _MARK_KINDS]
    rest = overwrite(text, tokens, BARRIER)
    if not knows(prose := rest.replace(BARRIER, " ")):
        words += [span for span in word_spans(prose) if not knows(prose[slice(*span)])]
    others = [token for token in tokens if token.kind in _MARK_KINDS]
    breaks = {end for _, end in words if text.endswith(("\\n", "\\r", "\\t"), 0, end)}
    joined = [Token(span, "literal") for span in _compounds(rest, words, breaks)]
    return sorted([*others, *joined], key=lambda token: token.span)


def _compounds(text: str, words: Sequence[Span], breaks: set[int]) -> tuple[Span, ...]:
    """Make one word of those that only a sign parts, and give each but a line break its unit."""
    starts, more = {start for start, _ in words}, []
    for _, end in words:
        joint = _JOINT.match(text, end)
        unit = None if end in breaks else _UNIT.match(text, end)
        if glue := joint if joint and joint.end() in starts else unit:
            more.append(glue.span())
    return merge_spans([*words, *more])


def _cut(outline: _Outline, tokens: Sequence[Token]) -> Iterator[Piece]:
    """Cut the text at its tokens, and put the tags back in their places."""
    text, tags = outline.text, outline.tags

    def stretch(start: int, end: int, like: Piece) -> Iterator[Piece]:
        places = [at for at in range(start, end) if at in tags] if tags else []
        if places and like.kind in ("open", "close"):
            like = Piece("aside", "")
        for after, before in itertools.pairwise([start - 1, *places, end]):
            if read := text[after + 1 : before]:
                raw = read if like.kind == "text" else outline.raw(after + 1, before)
                yield like._replace(raw=raw)
            if before < end:
                yield tags[before]

    done = 0
    for token in tokens:
        start, end = token.span
        kind = _MARK_KINDS.get(token.kind, "word")
        if kind == "key" and end - start > 1:  # `(&F)`
            kind = "aside"
        # Tags number their elements from 0 up.
        element = 0 if token.opening is None else -2 - token.opening
        yield from stretch(done, start, Piece("text", ""))
        yield from stretch(start, end, Piece(kind, "", element))
        done = end
    yield from stretch(done, len(text), Piece("text", ""))


def _unpair_crossing(parts: Sequence[Piece]) -> list[Piece]:
    """Unpair the markup that crosses a tag or other markup, as in `*a <b>b* c</b>`."""
    stack: list[int] = []
    nesting: set[int] = set()
    for kind, _, element in parts:
        if kind == "open":
            stack.append(element)
        elif kind == "close" and (element >= 0 or stack[-1:] == [element]):
            while stack and stack.pop() != element:
                pass
            nesting.add(element)
    return [
        Piece("aside", part.raw) if part.element < 0 and part.element not in nesting else part
        for part in parts
    ]


def _join_enclosed(parts: list[Piece], escape: Escape, language: str) -> list[Piece]:
    """Make one word of `"%s"` or `(%d)`, since models drop the signs beside a stand-in."""
    shape = "".join(
        "s" if kind == "text" and _SEPARATOR.fullmatch(raw) else _SHAPES.get(kind, "-")
        for kind, raw, _ in parts
    )
    for found in _BETWEEN_TEXTS.finditer(shape):
        if len(found[1]) != len(found[2]):
            continue
        start, end = found.span()
        before, after, opening, closing = parts[start - 1].raw, parts[end].raw, "", ""
        while len(opening) < _MOST_ENCLOSING and (pair := _enclosure(before, after)):
            before, after = before.removesuffix(pair[0]), after.removeprefix(pair[1])
            left, right = _typeset(pair[0], pair[1], language)
            opening, closing = left + opening, closing + right
        if opening:
            inside = "".join(part.raw for part in parts[start:end])
            # The count in `Books (%d)` is no part of the phrase, and stays at its end.
            is_note = opening == "(" and end == len(parts) - 1 and not after.strip()
            word = Piece("aside" if is_note else "word", escape(opening) + inside + escape(closing))
            emptied = [Piece("text", "")] * (end - start - 1)
            parts[start - 1 : end + 1] = [
                Piece("text", before),
                word,
                *emptied,
                Piece("text", after),
            ]
    return parts


def _enclosure(before: str, after: str) -> tuple[str, ...] | None:
    if before.endswith(tuple("'’")) and before[-2:-1].isalpha():  # as in `l'%s`
        return None
    pairs = (one for one in _ENCLOSURES if before.endswith(one[0]) and after.startswith(one[1]))
    return next(pairs, None)


def _typeset(opening: str, closing: str, language: str) -> list[str]:
    quoted = f"{opening}x{closing}"
    if language and not quoted.isascii():
        quoted = with_quotes(quoted.translate(_STRAIGHT), quoted, language)
    return quoted.split("x")


def _to_marked(parts: Sequence[Piece], pause: Pause) -> Marked:
    parts = [*_join_words(part for part in parts if part.raw or part.kind != "text")]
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
    return Marked("".join(texts), _keep_argument_order(marks, pause))


def _keep_argument_order(marks: list[Mark], pause: Pause) -> list[Mark]:
    """End the sentence where attention could carry one `%s` past another, as in `<a href="%s">`."""
    takes = _collect((takes_next_argument(mark.raw) for mark in marks), pause)
    in_order = set(itertools.compress(range(len(marks)), takes))
    kinds = {marks[at].kind for at in in_order}
    if len(in_order) < 2 or kinds in ({"word"}, {"aside"}):
        return marks
    return [
        mark._replace(kind="break") if at in in_order and mark.kind != "word" else mark
        for at, mark in enumerate(marks)
    ]


def _join_words(parts: Iterable[Piece]) -> Iterator[Piece]:
    for are_words, run in itertools.groupby(parts, lambda part: part.kind == "word"):
        alike = list(run)
        yield from [Piece("word", "".join(part.raw for part in alike))] if are_words else alike


def _has_letter(part: Piece | None, at: int) -> bool:
    return bool(part and part.kind == "text" and _SPACED_LETTER.match(part.raw[at]))
