"""Taking a text's syntax out for translation, and putting it back.

`lexer` cuts XML or HTML into tags and text, and `elements` says what each tag means for its
sentence. `parser` has `text.syntax` scan the text between the tags. Tags and tokens alike become
the `Mark`s of a `Marked` text, which holds only the words that a model is to see.
"""

from manyways.text.markup.lexer import check_markup
from manyways.text.markup.marks import SLOT, Escape, Mark, Marked
from manyways.text.markup.parser import escaper, parse

__all__ = ["SLOT", "Escape", "Mark", "Marked", "check_markup", "escaper", "parse"]
