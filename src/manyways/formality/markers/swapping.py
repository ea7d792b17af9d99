"""Telling whether a formal sentence is an informal one with only its address changed."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from manyways.formality.markers.grammar import Swap
from manyways.formality.markers.reading import Reading, Word

# An elided word keeps its apostrophe, so that "t'" can become "vous".
_TOKEN = re.compile(r"\w+(?:'(?=\w))?|\S")
_FORM_TOKEN = re.compile(r"\w+'?|\S")


def swaps_into(informal: Reading, formal: Reading, swaps: Sequence[Swap]) -> bool:
    """Tell whether keeping or swapping each token of `informal` can spell `formal`."""
    wanted = _TOKEN.findall(formal.text)
    words = {word.span[0]: word for word, _ in informal.words()}
    reached = {0}  # how many of the wanted tokens can be spelt so far
    for token in _TOKEN.finditer(informal.text):
        kept = {at + 1 for at in reached if wanted[at : at + 1] == [token[0]]}
        if word := words.get(token.start()):
            for form in _formal_forms(token[0], word, informal, swaps):
                kept |= {
                    at + len(form)
                    for at in reached
                    if _spells(form, wanted[at : at + len(form)], word, formal.has_case)
                }
        if not (reached := kept):
            return False
    return len(wanted) in reached


def _formal_forms(
    token: str, word: Word, reading: Reading, swaps: Sequence[Swap]
) -> Iterator[list[str]]:
    token = unicodedata.normalize("NFC", token).lower()
    for swap in swaps:
        if reading.holds((*swap.when, "!capital") if swap.verbs else swap.when, word):
            for pattern, templates in swap.forms:
                if found := pattern.fullmatch(token):
                    yield from map(_FORM_TOKEN.findall, found.expand(templates).split("|"))


def _spells(form: list[str], tokens: list[str], word: Word, has_case: bool) -> bool:
    """Capitals count: "Sie" is not "sie", and "Ihr" is not "ihr"."""
    if form == tokens:
        return True
    if word.start and form and [form[0].capitalize(), *form[1:]] == tokens:
        return True
    return not has_case and [*map(str.casefold, form)] == [*map(str.casefold, tokens)]
