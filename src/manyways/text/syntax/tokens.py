"""The stretches of a text that are not words."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from manyways.text.words import Span

# What has been read is overwritten with these, so that nothing is read twice and offsets hold.
VALUE = "\0"  # a placeholder, which may be part of a tag, an address or a path
BARRIER = "\1"  # anything else

# For character classes. Chinese or Thai words touch syntax, so `\w` would join them to it.
LETTERS = "A-Za-zÀ-ÖØ-öø-ɏΆ-ӿḀ-ỿ"
ALNUM = f"0-9{LETTERS}"

Kind = Literal[
    "placeholder",  # `%s`, `{name}`: a program puts a value here
    "frame",  # the syntax between the branches of a plural or a condition
    "tag",  # of HTML or XML
    "open",  # this and the next are the two ends of other markup round words, as in `**bold**`
    "close",
    "element",  # such markup with no words to translate, as a footnote's sign
    "code",  # between backticks, with them
    "address",  # a URL or an e-mail address
    "literal",  # a path, an option, an identifier or the like
    "name",  # `C++`, `F5`, `YouTube`: copied too, unless a glossary translates it
    "marker",  # of a list item, a heading or a table's cell
    "key",  # an accelerator's sign, or the whole of `(&F)`
    "emoji",
]


class Token(NamedTuple):
    span: Span
    kind: Kind
    name: str = ""  # what a translation must have too, without its width, spacing or attributes
    position: int | None = None  # of the argument that a printf conversion or a `{}` takes
    is_in_order: bool = False  # it takes the next argument, so it cannot pass another that does
    is_doubtful: bool = False  # prose may look the same, as with `$1` or `:name`
    opening: int | None = None  # where the `open` token of this pair starts


def paired_tokens(opening: Span, closing: Span, names: tuple[str, str]) -> tuple[Token, Token]:
    return (
        Token(opening, "open", names[0], opening=opening[0]),
        Token(closing, "close", names[1], opening=opening[0]),
    )


def overwrite(text: str, tokens: Iterable[Token], filling: str = "") -> str:
    """Fill the tokens' places: by default with `VALUE` or `BARRIER`, as their kinds call for."""
    pieces, done = [], 0
    for token in sorted(tokens, key=lambda token: token.span):
        start, end = max(token.span[0], done), max(token.span[1], done)
        char = filling or (VALUE if token.kind == "placeholder" else BARRIER)
        pieces += [text[done:start], char * (end - start)]
        done = end
    return "".join(pieces) + text[done:]
