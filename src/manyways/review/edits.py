"""A side as the editor has it, in texts and codes, and the guard on what comes back."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from manyways.checking.report.excerpt import split_syntax
from manyways.errors import InputError
from manyways.files import MAX_LINE, encoding_of
from manyways.formats import aligned, csv, jsonl, po, tsv, xlsx
from manyways.formats.po.header import read_header
from manyways.formats.registry import reader_of
from manyways.formats.units import Code, Pair, Revision, Side
from manyways.formats.xlsx.workbook import MAX_CELL
from manyways.review.project import ReviewedFile

# A stretch of text, or a code's `name` and `markup`. Syntax in the text, such as `%s`, has no name.
Part = str | dict[str, str]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def side_of(pair: Pair | Revision, side: Side) -> tuple[str, tuple[Code, ...]]:
    return (
        (pair.source, pair.source_codes) if side == "source" else (pair.target, pair.target_codes)
    )


def with_side(pair: Pair, side: Side, text: str, codes: Sequence[Code]) -> Revision:
    if side == "source":
        return replace(Revision.of(pair), source=text, source_codes=tuple(codes))
    return replace(Revision.of(pair), target=text, target_codes=tuple(codes))


def to_parts(text: str, codes: Sequence[Code]) -> list[Part]:
    parts: list[Part] = []
    done = 0
    for offset, name, markup in codes:
        parts += [text[done:offset], {"name": name, "markup": markup}]
        done = offset
    return [part for part in (*parts, text[done:]) if part]


def editor_parts(pair: Pair, side: Side) -> list[Part]:
    parts: list[Part] = []
    for part in to_parts(*side_of(pair, side)):
        if isinstance(part, str):
            pieces = (piece for piece in split_syntax(part) if piece[0])
            parts += ({"markup": text, "kind": kind} if kind else text for text, kind in pieces)
        else:
            parts.append(part)
    return parts


def from_parts(parts: Sequence[Part]) -> tuple[str, tuple[Code, ...]]:
    text, codes = "", []
    for part in parts:
        if isinstance(part, str):
            text += part
        elif "name" in part:
            codes.append(Code(len(text), part["name"], part.get("markup", "")))
        else:
            text += part.get("markup", "")
    return text, tuple(codes)


def check_revision(file: ReviewedFile, pair: Pair, revision: Revision) -> None:
    """Refuse a revision of the file's `pair` that breaks a code, or could not be saved."""
    sides: list[tuple[Side, Side]] = [("source", "target"), ("target", "source")]
    for side, other in sides:
        (old, old_codes), (text, codes) = side_of(pair, side), side_of(revision, side)
        if (text, codes) == (old, old_codes):
            continue
        if side not in file.editable(pair):
            raise InputError(f"The {side} is the file's original, and cannot be changed here.")
        _check_text(file, old, text)
        _check_codes(old_codes, codes, side_of(pair, other)[1])


def _check_text(file: ReviewedFile, old: str, text: str) -> None:
    kind: object = reader_of(file.path)
    if not text.strip():
        raise InputError("The text is empty. To be rid of the unit, drop it.")
    if len(text) > (longest := MAX_CELL if kind is xlsx else MAX_LINE // 10):
        raise InputError(f"The text has over {longest:,} characters. Shorten it.")
    if controls := set(_CONTROL.findall(text)) - set(old):
        raise InputError(f"The text has the control character U+{ord(min(controls)):04X}.")
    breaks = "\n\t" if kind is tsv else "\n" if kind is aligned else ""
    if any(text.count(one) > old.count(one) for one in breaks):
        raise InputError("This file has one unit a line. Remove the line break or tab.")
    if kind in (aligned, csv, jsonl, po, tsv):  # the others have escapes for any character
        paths = file.corpus.files
        for encoding in (
            [read_header(file.path).encoding] if kind is po else map(encoding_of, paths)
        ):
            try:
                text.encode(encoding)
            except UnicodeEncodeError as error:
                raise InputError(
                    f"The file is in {encoding}, which has no {text[error.start]}. Use another "
                    "character, or convert the file to UTF-8."
                ) from None


def _check_codes(old: Sequence[Code], new: Sequence[Code], others: Sequence[Code]) -> None:
    """A code may be moved, or be added or removed so that the two sides agree better."""
    was, now, theirs = (Counter(code.name for code in side) for side in (old, new, others))
    labels = {code.name: code.markup or code.name for code in (*new, *others, *old)}
    if lost := (was & theirs) - now:
        raise InputError(f"Put back {' and '.join(labels[name] for name in lost)}.")
    if extra := now - (was | theirs):
        raise InputError(f"There is one {labels[next(iter(extra))]} too many. Remove it.")
    # A code whose partner is in another segment stands alone here.
    both = {name for side in (was, theirs) for name in side if _partner(name) in side}
    if crossed := _unnested([code.name for code in new if code.name in both]):
        if [code.name for code in new] in ([code.name for code in side] for side in (old, others)):
            return  # TMX lets pairs overlap
        start, end = sorted([crossed, _partner(crossed)], key=lambda name: name.startswith("</"))
        raise InputError(
            f"{labels[start]} must come before {labels[end]}, and cross no other pair."
        )


def _partner(name: str) -> str:
    if name.endswith("/>"):
        return ""
    return f"<{name[2:]}" if name.startswith("</") else f"</{name[1:]}"


def _unnested(names: Sequence[str]) -> str | None:
    """Return a start or an end that is out of place."""
    opened = []
    for name in names:
        if not name.startswith("</"):
            opened.append(name)
        elif not opened or opened.pop() != _partner(name):
            return name
    return next(iter(opened), None)


def nested_codes(codes: Sequence[Code]) -> bool:
    """Tell whether every start has its end, and no two pairs cross."""
    return not _unnested([code.name for code in codes if _partner(code.name)])
