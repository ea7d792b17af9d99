"""One reading of a text's syntax: what in it is words, and what a translation must keep.

`scan` gives a `Token` for each stretch that is not words. The rules compare the tokens of two
texts, `text.prose` blanks them out, and `text.markup` takes them out for a model to translate.

No text says which format it is in, so all formats are looked for at once, and doubt goes in favour
of prose. A new syntax is a pattern in `placeholders`, `inline` or `literals`; `scanner` lists
their steps. Repeats in the patterns are bounded or possessive, which keeps time linear. `escapes`
finds what only looks like syntax, such as the `&#39;` of `Don&#39;t`.
"""

from manyways.text.syntax.scanner import find_accelerators, find_markup, scan
from manyways.text.syntax.tokens import BARRIER, Token, overwrite

__all__ = ["BARRIER", "Token", "find_accelerators", "find_markup", "overwrite", "scan"]
