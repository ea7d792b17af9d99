"""Turning a chosen candidate back into text with everything that its source held."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

from manyways.text.casing import with_capitals
from manyways.text.markup import Escape, Mark, Marked
from manyways.translation.aligning import Alignment
from manyways.translation.masking import Masked
from manyways.translation.normalisation import Sentence
from manyways.translation.placing import Insertion, place

Edit = tuple[int, int, str]  # what replaces a stretch, as it is to be written

_TOKEN = re.compile(r"\w+|\s+|.")
_KEY_LETTER = re.compile("[0-9A-Za-zÀ-ɏͰ-ӿ]")  # of the scripts that are typed a letter to a key


def needs_alignment(masked: Masked) -> bool:
    return any(mark.kind != "key" for mark in masked.marks)


def finished(
    text: str, masked: Masked, alignment: Alignment | None, sentence: Sentence, language: str
) -> str:
    tags = [mark for mark in masked.marks if mark.kind != "key"]
    edits = [(at, at, raw) for at, raw in (place(tags, alignment) if alignment and tags else [])]
    keys = [mark for mark in masked.marks if mark.kind == "key"]
    edits += [(at, at, raw) for at, raw in _keys(keys, text, masked)]
    letters = with_capitals(text, sentence.capitals(text, alignment), language)
    return _edited(letters, edits + _fillers(text, masked), sentence.escape)


def rewritten(text: str, masked: Masked, escape: Escape) -> str:
    """Make in the sentence itself the changes that a rewrite made, so that all else stays put."""
    old, new = _TOKEN.findall(masked.text), _TOKEN.findall(text)
    offsets = list(itertools.accumulate(map(len, old), initial=0))
    # What a model cannot tell apart is no change.
    ours, theirs = (
        [unicodedata.normalize("NFC", one).strip() for one in side] for side in (old, new)
    )
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    changes = [
        ((offsets[start], offsets[end]), "".join(new[first:last]))
        for kind, start, end, first, last in matcher.get_opcodes()
        if kind != "equal" and any(ours[start:end] + theirs[first:last])
    ]
    text, marks = Marked(masked.text, masked.marks).replaced(changes)
    edits = [(mark.offset, mark.offset, mark.raw) for mark in marks]
    return _edited(text, edits + _fillers(text, masked), escape)


def _fillers(text: str, masked: Masked) -> list[Edit]:
    edits = []
    in_order = iter(masked.by_position(masked.text))
    by_position = set(masked.by_position(text))
    for found in masked.stand_ins(text):
        name = next(in_order) if found[0] in by_position else found[0]
        edits.append((*found.span(), masked.fillers[name]))
    return edits


def _edited(letters: Sequence[str], edits: Sequence[Edit], escape: Escape) -> str:
    pieces, done = [], 0
    for start, end, raw in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [escape("".join(letters[done:start])), raw]
        done = max(done, end)
    return "".join(pieces) + escape("".join(letters[done:]))


def _keys(keys: Sequence[Mark], text: str, masked: Masked) -> list[Insertion]:
    """Keep each accelerator's letter if the translation has it, best at the start of a word."""
    if not keys:
        return []
    free = [found.start() for found in _KEY_LETTER.finditer(masked.blanked(text))]
    insertions = []
    for key in keys:
        letter = masked.text[key.offset : key.offset + 1].lower()

        def unfitness(at: int, letter: str = letter) -> tuple[bool, bool, bool]:
            char = text[at].lower()
            return char != letter, not char.isascii(), text[at - 1 : at].isalpha()

        if usable := [at for at in free if not text[at].isdigit() or text[at] == letter]:
            free.remove(at := min(usable, key=unfitness))
            insertions.append((at, key.raw))
        else:  # as Chinese and Japanese menus have it
            ending = re.search(r"(?:\.\.\.|[…:：])?\Z", text)
            insertions.append((ending.start() if ending else 0, f"({key.raw}{letter.upper()})"))
    return insertions
