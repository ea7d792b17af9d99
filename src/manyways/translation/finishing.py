"""Turning a chosen candidate back into text with everything that its source held."""

import re
from collections.abc import Sequence

from manyways.translation.aligning import Alignment
from manyways.translation.markup import Escape, Mark
from manyways.translation.masking import Masked
from manyways.translation.placing import Insertion, place

_OPEN_END = re.compile(r"(?:\.\.\.|…|:)\Z")
_FULL_STOP = re.compile(r"(?<![.!])[.!]?\Z")
_LABEL_WORDS = 5
_UNBROKEN = re.compile(r"(?<![\w{}])[\w{}]++(?:[\u00a0\u202f][\w{}]++)++")
_KEY_LETTER = re.compile("[A-Za-zÀ-ɏͰ-ӿ]")  # of the scripts that are typed a letter to a key


def needs_alignment(masked: Masked) -> bool:
    return any(mark.kind != "key" for mark in masked.marks)


def with_source_ending(translation: str, source: str) -> str:
    """Models end everything as a sentence, but `Save` and `Save as…` are labels."""
    if (ending := _OPEN_END.search(source)) and not re.search(r"(\.\.\.|[…:：])\Z", translation):
        return _FULL_STOP.sub(ending[0], translation, count=1)
    is_label = len(source.split()) <= _LABEL_WORDS and (source[-1:].isalnum() or source[-1:] == "}")
    return (_FULL_STOP.sub("", translation, count=1) if is_label else "") or translation


def with_no_break_spaces(translation: str, source: str) -> str:
    """A model reads them as spaces. They return where the words that they tie do, as in `10 km`."""
    for tied in _UNBROKEN.findall(source):
        spaced = re.escape(" ".join(tied.split()))
        for found in re.finditer(spaced, translation, re.IGNORECASE):
            chars = (old if old.isspace() else new for old, new in zip(tied, found[0], strict=True))
            translation = translation[: found.start()] + "".join(chars) + translation[found.end() :]
    return translation


def finished(text: str, masked: Masked, alignment: Alignment | None, escape: Escape) -> str:
    tags = [mark for mark in masked.marks if mark.kind != "key"]
    edits = [(at, at, raw) for at, raw in (place(tags, alignment) if alignment else [])]
    keys = [mark for mark in masked.marks if mark.kind == "key"]
    edits += [(at, at, raw) for at, raw in _keys(keys, text, masked)]
    in_order = iter(masked.by_position(masked.text))
    by_position = set(masked.by_position(text))
    for found in masked.stand_ins(text):
        name = next(in_order) if found[0] in by_position else found[0]
        edits.append((*found.span(), masked.fillers[name]))
    pieces, done = [], 0
    for start, end, raw in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [escape(text[done:start]), raw]
        done = end
    return "".join(pieces) + escape(text[done:])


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

        if free:
            free.remove(at := min(free, key=unfitness))
            insertions.append((at, key.raw))
        else:  # as Chinese and Japanese menus have it
            ending = re.search(r"(?:\.\.\.|[…:：])?\Z", text)
            insertions.append((ending.start() if ending else 0, f"({key.raw}{letter.upper()})"))
    return insertions
