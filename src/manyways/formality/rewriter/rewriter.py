"""The rewriter's interface: the markers find the address, and a language's rules change it."""

import unicodedata
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import NamedTuple

from manyways.formality.markers import Markers, markers_for
from manyways.formality.rewriter.sentence import Sentence
from manyways.text.languages import Register, opposite

# Functions that edit a `Sentence`. Most texts need no rewriting, so they are imported when used.
_RULES: dict[str, dict[Register, str]] = {
    "de": {"formal": "german:to_formal", "informal": "german:to_informal"},
    "fr": {"formal": "french_to_vous:rewrite", "informal": "french_to_tu:rewrite"},
}
_MAX_LENGTH = 5000  # characters; the rules look along a sentence from each pronoun


class Rewrite(NamedTuple):
    text: str
    warning: str = ""  # names the words that the rules were not sure of
    failed: bool = False  # forms of the other register remain, so `text` is the original


@dataclass(frozen=True)
class Rewriter:
    markers: Markers

    def rewrite(
        self, text: str, register: Register, source: str | None = None, previous: str = ""
    ) -> Rewrite:
        """Change pronouns, possessives and their verbs, and no other character.

        The `source` of a translation tells "you" from "they", and a command from a statement.
        Without one, the `previous` sentence may show whom a pronoun stands for.
        """
        other = opposite(register)
        if len(text) > _MAX_LENGTH:
            return Rewrite(text, failed=self.markers.find(text, source).has(other))
        sentence = Sentence(unicodedata.normalize("NFC", text), self.markers, source, previous)
        resolve_name(f"{__package__}.{_RULES[self.markers.language][register]}")(sentence)
        rewritten = sentence.render()
        is_same = rewritten == sentence.text
        result = sentence if is_same else Sentence(rewritten, self.markers, source)
        if any(token.mark == other for token in result.tokens):
            return Rewrite(text, failed=True)
        return Rewrite(text if is_same else rewritten, sentence.warning)


def rewriter_for(language: str, source_language: str | None = None) -> Rewriter | None:
    markers = markers_for(language, source_language)
    return Rewriter(markers) if markers and markers.language in _RULES else None
