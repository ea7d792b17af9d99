"""One reading of a text's syntax: what in it is words, and what a translation must keep.

Checks compare the tokens of two texts, and translation hides them from the model. No text says
which format it is in, so all formats are looked for at once, and doubt goes in favour of prose.
Repeats in the patterns are bounded or possessive, which keeps time linear on any line.
"""

from manyways.text.syntax.scanner import find_markup, scan
from manyways.text.syntax.tokens import BARRIER, Kind, Token

__all__ = ["BARRIER", "Kind", "Token", "find_markup", "scan"]
