"""Telling whether a formal sentence is an informal one with only its address changed."""

import re
from collections.abc import Container, Iterator, Sequence

from manyways.formality.markers.grammar import Swap
from manyways.formality.markers.reading import Reading, Word
from manyways.text.registers import Register

# An elided word keeps its apostrophe, so that "t'" can become "vous".
_TOKEN = re.compile(r"\w+(?:'(?=\w))?|\S")
_FORM_TOKEN = re.compile(r"\w+'?|\S")


def swaps_into(
    informal: Reading, formal: Reading, swaps: Sequence[Swap], must_change: Container[Register]
) -> bool:
    """Tell whether keeping or swapping each token of `informal` can spell `formal`.

    No token may be merely kept if it has the mark of a register in `must_change`. Reading the
    other sentence is not enough: beside "Sie", a kept "Warte" no longer counts as an imperative.
    """
    tokens = list(_TOKEN.finditer(formal.text))
    wanted = [token[0] for token in tokens]
    if wanted == _TOKEN.findall(informal.text) or formal.shows("garbled"):
        return False
    informal_only = informal.starts_of("informal") if "informal" in must_change else set()
    formal_only = formal.starts_of("formal") if "formal" in must_change else set()
    shared = {at: one[0] for at, one in enumerate(tokens) if one.start() not in formal_only}
    words = {word.span[0]: word for word, _ in informal.words()}
    # How many tokens are spelt so far, and whether a verb must still change with its subject.
    reached = {(0, informal.count("subject") > formal.count("subject"))}
    for token in _TOKEN.finditer(informal.text):
        may_stay = token.start() not in informal_only
        further = {
            (at + 1, owed) for at, owed in reached if may_stay and shared.get(at) == token[0]
        }
        if word := words.get(token.start()):
            further |= {
                (at + len(form), owed and not is_verb)
                for form, is_verb in _formal_forms(token[0], word, informal, swaps)
                for at, owed in reached
                if _spells(form, wanted[at : at + len(form)], word.start, formal.has_case)
            }
        if not (reached := further):
            return False
    return (len(wanted), False) in reached


def _formal_forms(
    token: str, word: Word, reading: Reading, swaps: Sequence[Swap]
) -> Iterator[tuple[list[str], bool]]:
    for swap in swaps:
        if (swap.verbs and reading.is_capital(word)) or not reading.meets(swap, word):
            continue
        for pattern, templates in swap.forms:
            if found := pattern.fullmatch(token.lower()):
                for form in found.expand(templates).split("|"):
                    yield _FORM_TOKEN.findall(form), swap.verbs


def _spells(form: list[str], tokens: list[str], at_start: bool, has_case: bool) -> bool:
    """Capitals count: "Sie" is not "sie", and "Ihr" is not "ihr"."""
    if form == tokens or (at_start and [form[0].capitalize(), *form[1:]] == tokens):
        return True
    return not has_case and [*map(str.casefold, form)] == [*map(str.casefold, tokens)]
