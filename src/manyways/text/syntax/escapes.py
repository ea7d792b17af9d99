r"""Ordinary characters that a file's format has escaped, as in `Don\'t` or `caf&eacute;`.

They are not syntax: a model must read the character, or `Don` and `t` would lose their negation.
"""

import html
import re
import unicodedata

from manyways.text.syntax.scanner import find_markup
from manyways.text.syntax.tokens import ALNUM, overwrite
from manyways.text.words import Span

ESCAPE = re.compile(
    rf"""
      &(?:\#\d{{1,7}}|\#[xX][\da-fA-F]{{1,6}}|[A-Za-z]\w{{1,30}}+);
    | \\(?:u(?P<code>[\da-fA-F]{{4}}) | ['"’\\] | [.,:;!?](?![\w\\]))
    | (?<=[{ALNUM}])''(?=[{ALNUM}]) | (?<!')''(?=\{{\d) | (?<=\d\}})''(?!')     # MessageFormat
    """,
    re.VERBOSE,
)
# Other signs of ASCII are escaped so as not to be syntax, and must stay as they are written.
_PUNCTUATION = "'\"&.,:;!?"
_SOFT_HYPHEN = "\u00ad"


def find_escapes(text: str) -> list[tuple[Span, str]]:
    """Find the escapes that are part of the words, each with the character that it stands for."""
    if not ESCAPE.search(text):
        return []
    prose = overwrite(text, [token for token in find_markup(text) if token.kind != "address"])
    bare = set(ESCAPE.sub("", prose))
    escapes = []
    for found in ESCAPE.finditer(text):
        (start, end), char = found.span(), _character(found)
        around = text[start - 1 : start] + text[end : end + 1]
        if prose[start:end] == found[0] and len(char) == 1 and _is_prose(char, around, bare):
            escapes.append((found.span(), "" if char == _SOFT_HYPHEN else char))
    return escapes


def _character(escape: re.Match[str]) -> str:
    if escape["code"]:
        return chr(int(escape["code"], 16))
    if escape[0][0] != "&":
        return escape[0][-1]
    return html.unescape(escape[0])


def _is_prose(char: str, around: str, bare: set[str]) -> bool:
    in_word = len(around) == 2 and around.isalnum()
    if char.isalpha() or (in_word and char in f"'’\u00a0{_SOFT_HYPHEN}"):
        return True
    # In `Write &amp; for &` or `Type \" there`, the escape itself is what the text is about.
    if char in bare or (char in "'\"" and not around.strip()):
        return False
    return char in _PUNCTUATION if char.isascii() else unicodedata.category(char)[0] in "PSN"
