"""What each tag means for the sentence round it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from manyways.text.markup.lexer import MarkupToken
from manyways.text.markup.marks import MarkKind, MarkupSettings

BLOCKS = """address article aside blockquote body br button caption dd details dialog div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li link main
    meta nav noscript ol optgroup option p pre script section select style summary table tbody td
    textarea tfoot th thead title tr ul"""
COPIED = "code kbd math pre samp script style svg textarea tt var"


class Piece(NamedTuple):
    """A stretch of text, or a mark that has no offset yet."""

    kind: Literal["text"] | MarkKind
    raw: str
    element: int = 0


def to_pieces(tokens: Sequence[MarkupToken], settings: MarkupSettings) -> Iterator[Piece]:
    """Give each tag its kind of mark. An element that is copied whole becomes one piece."""
    partners = _partners(tokens)
    blocks = {*BLOCKS.split(), *settings.splitting_tags} - set(settings.non_splitting_tags)
    is_html = settings.markup == "html"
    # In XML, these names may mean anything.
    copied = {*settings.ignore_tags, *(() if settings.markup == "xml" else COPIED.split())}
    at = 0
    while at < len(tokens):
        token, last = tokens[at], partners.get(at, at)
        kind, raw, name = token[:3]
        is_whole = last > at and (last == at + 1 or name in copied or token.forbids_translation)
        if is_whole:
            raw = "".join(one.raw for one in tokens[at : last + 1])
        if kind == "text":
            yield Piece("text", token.text)
        elif kind == "word":
            yield Piece("word", raw)
        elif name in blocks:
            yield Piece("break", raw)
        elif is_whole or kind == "empty":
            # Outside HTML, an empty element is most often a variable.
            yield Piece("aside" if is_html and last <= at + 1 else "word", raw)
        elif last == at:
            yield Piece("aside", raw)
        else:
            if kind == "open" and _starts_a_field(tokens, at, settings):
                yield Piece("break", "")
            yield Piece("open" if last > at else "close", raw, min(at, last))
        at = (last if is_whole else at) + 1


def _starts_a_field(tokens: Sequence[MarkupToken], at: int, settings: MarkupSettings) -> bool:
    """Tell `<name>Tom</name><role>Cook</role>` from two styled stretches of one sentence."""
    before = tokens[max(at - 3, 0) : at]
    on_new_line = bool(before) and before[-1].text.isspace() and "\n" in before[-1].text
    closing = before[:-1] if on_new_line else before
    if not tokens[at].is_firm or len(closing) < 2 or closing[-1].kind != "close":
        return False
    if tokens[at].name in settings.non_splitting_tags:
        return False
    return on_new_line or (closing[-2].text[-1:].isalnum() and tokens[at + 1].text[:1].isupper())


def _partners(tokens: Sequence[MarkupToken]) -> dict[int, int]:
    """Map each tag to its counterpart, as far as they nest."""
    partners: dict[int, int] = {}
    waiting: list[int] = []
    names: Counter[tuple[str, bool]] = Counter()
    for at, token in enumerate(tokens):
        key = token.name, token.is_firm
        if token.kind == "open":
            waiting.append(at)
            names[key] += 1
        while token.kind == "close" and names[key]:
            opening = tokens[waiting[-1]]
            if opening.is_firm and not token.is_firm:
                break
            names[opening.name, opening.is_firm] -= 1
            start = waiting.pop()
            if (opening.name, opening.is_firm) == key:
                partners |= {start: at, at: start}
                break
    return partners
