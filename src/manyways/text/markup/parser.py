"""From a text as it is written to plain text and marks."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import regex

from manyways.text.markup.elements import Piece, to_pieces
from manyways.text.markup.lexer import escaper, lex
from manyways.text.markup.marks import SLOT, Escape, Mark, Marked, MarkKind, MarkupSettings
from manyways.text.prose import takes_next_argument
from manyways.text.syntax import BARRIER, Token, overwrite, scan
from manyways.text.words import Span, merge_spans, word_spans

Knows = Callable[[str], bool]

# A letter of a script with spaces, where a token that touches it belongs to its word.
_SPACED_LETTER = regex.compile(
    r"(?V1)[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
)
_JOINT = re.compile(r"[-/:.,_=+*@#\\x]{1,2}")  # as in `%H:%M`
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


def parse(text: str, settings: MarkupSettings, knows: Knows) -> Marked:
    """Take out tags and all that must be copied, with any word that the model cannot read."""
    if settings.markup == "none":
        return Marked(text)
    parts = list(to_pieces([token for token in lex(text, settings.markup) if token.raw], settings))
    # The text is read whole, since a plural's branches or a link's words may have tags in them.
    texts = [part.raw if part.kind == "text" else BARRIER for part in parts]
    starts = itertools.accumulate(map(len, texts), initial=0)
    tags = {at: part for at, part in zip(starts, parts, strict=False) if part.kind != "text"}
    outline = "".join(texts)
    tokens = _tokens(outline, knows, has_keys=settings.markup != "html")
    parts = list(_cut(outline, tokens, tags, escaper(text, settings.markup)))
    return _to_marked(_unpair_crossing(parts))


def _tokens(text: str, knows: Knows, *, has_keys: bool) -> list[Token]:
    """Scan the text, and join what the model is to move as one word."""
    tokens = [token for token in scan(text) if has_keys or token.kind != "key"]
    words = [token.span for token in tokens if token.kind not in _MARK_KINDS]
    rest = overwrite(text, tokens, BARRIER)
    if not knows(prose := rest.replace(BARRIER, " ")):
        words += [span for span in word_spans(prose) if not knows(prose[slice(*span)])]
    others = [token for token in tokens if token.kind in _MARK_KINDS]
    joined = [Token(span, "literal") for span in _compounds(rest, words)]
    return sorted([*others, *joined], key=lambda token: token.span)


def _compounds(text: str, words: Sequence[Span]) -> tuple[Span, ...]:
    """Make one word of those that only a sign parts, and give each its unit."""
    starts, more = {start for start, _ in words}, []
    for _, end in words:
        joint = _JOINT.match(text, end)
        if glue := joint if joint and joint.end() in starts else _UNIT.match(text, end):
            more.append(glue.span())
    return merge_spans([*words, *more])


def _cut(
    text: str, tokens: Sequence[Token], tags: dict[int, Piece], escape: Escape
) -> Iterator[Piece]:
    """Cut the text at its tokens, and put the tags back in their places."""

    def stretch(start: int, end: int, like: Piece) -> Iterator[Piece]:
        places = [at for at in range(start, end) if at in tags] if tags else []
        if places and like.kind in ("open", "close"):
            like = Piece("aside", "")
        for after, before in itertools.pairwise([start - 1, *places, end]):
            if raw := text[after + 1 : before]:
                yield like._replace(raw=raw if like.kind == "text" else escape(raw))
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


def _to_marked(parts: Sequence[Piece]) -> Marked:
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
    return Marked("".join(texts), _keep_argument_order(marks))


def _keep_argument_order(marks: list[Mark]) -> list[Mark]:
    """End the sentence where attention could carry one `%s` past another, as in `<a href="%s">`."""
    in_order = {at for at, mark in enumerate(marks) if takes_next_argument(mark.raw)}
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
