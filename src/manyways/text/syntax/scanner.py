"""The order in which a text is read. Each step sees only what the earlier ones left."""

import re
from collections.abc import Callable, Iterable

from manyways.text.syntax import literals, markup
from manyways.text.syntax.accelerators import find_accelerators
from manyways.text.syntax.placeholders import find_placeholders
from manyways.text.syntax.tokens import Token, overwritten

Step = Callable[[str], Iterable[Token]]

_MAY_HAVE_MARKUP = re.compile(r"[%{<@$#\[*_`|&~\\]|:[/A-Za-z]|www\.")
# Each step, after the signs without which it has nothing to find.
_MARKUP: tuple[tuple[re.Pattern[str], Step], ...] = (
    (re.compile("[`|]|]_"), markup.find_code_and_roles),
    (re.compile("<"), markup.find_tags),
    (re.compile(r"\["), markup.find_bbcode),
    (re.compile(r"\[|<<"), markup.find_links),
    (re.compile(r"@|:\S|www\."), literals.find_addresses),
    (re.compile("[*_~]"), markup.find_emphasis),
)
_LITERALS: tuple[Step, ...] = (
    literals.find_markers,
    literals.find_locations,
    literals.find_opaque_tokens,
    find_accelerators,
    literals.find_identifiers,
    literals.find_emoji,
)


def find_markup(text: str) -> list[Token]:
    """Find placeholders, markup and addresses, in order. A tag may have placeholders inside it."""
    if not _MAY_HAVE_MARKUP.search(text):
        return []
    tokens = find_placeholders(text)
    rest = overwritten(text, tokens) if tokens else text
    for signs, step in _MARKUP:
        if signs.search(rest) and (found := list(step(rest))):
            tokens += found
            rest = overwritten(rest, found)
    return _in_order(tokens)


def scan(text: str) -> list[Token]:
    """Find all that is not words, in order. No two tokens overlap."""
    tokens = find_markup(text)
    rest = overwritten(text, _outermost(tokens))
    for step in _LITERALS:
        if found := list(step(rest)):
            tokens += found
            rest = overwritten(rest, found)
    return _outermost(_in_order(tokens))


def _in_order(tokens: Iterable[Token]) -> list[Token]:
    return sorted(tokens, key=lambda token: (token.span[0], -token.span[1]))


def _outermost(tokens: Iterable[Token]) -> list[Token]:
    kept: list[Token] = []
    for token in tokens:
        if not kept or token.span[0] >= kept[-1].span[1]:
            kept.append(token)
        elif token.span[1] > kept[-1].span[1]:
            kept[-1] = kept[-1]._replace(span=(kept[-1].span[0], token.span[1]))
    return kept
