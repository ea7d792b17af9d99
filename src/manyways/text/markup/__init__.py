"""Parting a text into the words that a model sees and the marks that are kept for it."""

from manyways.text.markup.lexer import check_markup, escaper
from manyways.text.markup.marks import SLOT, Escape, Mark, Marked
from manyways.text.markup.parser import parse

__all__ = ["SLOT", "Escape", "Mark", "Marked", "check_markup", "escaper", "parse"]
