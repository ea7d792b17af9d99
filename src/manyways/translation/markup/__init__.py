"""Parting a text into the words that a model sees and the marks that are kept for it."""

from manyways.translation.markup.lexing import check_markup, escaper
from manyways.translation.markup.marks import SLOT, Escape, Mark, Marked
from manyways.translation.markup.parsing import parse

__all__ = ["SLOT", "Escape", "Mark", "Marked", "check_markup", "escaper", "parse"]
