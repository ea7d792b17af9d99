"""Translation memories in TMX 1.1 to 1.4. A unit gives one pair, whatever else it holds."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from manyways.corpus.edits import Decide, Reject, Trim
from manyways.corpus.pair import Pair
from manyways.corpus.reading import ALTERNATIVE, UNTRANSLATED, Reading
from manyways.corpus.xml.inline import keep_only, read_pair
from manyways.corpus.xml.output import (
    add_note,
    escaped,
    remove_child,
    required,
    write_document,
    write_pieces,
    xml_text,
)
from manyways.corpus.xml.pieces import XML_LANG, Element, Piece, line_of, read_pieces
from manyways.errors import InputError
from manyways.text.languages import Languages, matches, standard_code

_SAMPLE = 1000  # units that are read to learn a memory's languages


class _Variant(NamedTuple):
    code: str
    element: Element
    segment: Element


class _Unit(NamedTuple):
    pair: Pair
    source: _Variant
    target: _Variant


def _pieces(path: Path) -> Iterator[Piece]:
    return read_pieces(path, "tmx", ["body"])


def _variants(unit: Element) -> list[_Variant]:
    return [
        _Variant(variant.get(XML_LANG) or variant.get("lang", ""), variant, segment)
        for variant in unit.iterchildren("{*}tuv")
        for segment in itertools.islice(variant.iterchildren("{*}seg"), 1)
    ]


def named_languages(path: Path) -> Languages | None:
    codes = _first_codes(path)
    return Languages(*codes) if len(codes) == 2 else None


def _first_codes(path: Path) -> list[str]:
    """Return the languages of the first units, that of the source first."""
    source = ""
    spellings: dict[str, None] = {}
    for piece in itertools.islice(_pieces(path), _SAMPLE):
        if piece.is_whole("header"):
            source = piece.element.get("srclang", "")
        elif piece.is_whole("tu"):
            spellings |= {variant.code: None for variant in _variants(piece.element)}
    codes = dict.fromkeys(filter(None, map(standard_code, spellings)))
    return sorted(
        codes, key=lambda code: (code != standard_code(source), not matches(source, code))
    )


def read(reading: Reading) -> Iterator[Pair]:
    return (unit.pair for _, unit in _units(reading) if unit)


def _units(reading: Reading) -> Iterator[tuple[Piece, _Unit | None]]:
    """Yield every piece of the file, with its pair if it has one."""
    languages = reading.languages or _own_languages(reading)
    source_code, has_pairs = "", False
    found: set[str] = set()
    for piece in _pieces(reading.path):
        unit = None
        if piece.is_whole("header"):
            source_code = piece.element.get("srclang", "")
        elif piece.is_whole("tu"):
            variants = _variants(piece.element)
            own_source = piece.element.get("srclang", source_code)
            if sides := _sides(variants, languages, own_source, reading):
                unit, has_pairs = _unit(piece.element, *sides, own_source, reading), True
            elif not has_pairs:
                found.update(variant.code or "unlabelled text" for variant in variants)
            if unit is None:
                reading.skipped[UNTRANSLATED] += 1
        yield piece, unit
    if found and not has_pairs:
        codes = {standard_code(code) or code for code in found}
        raise replace(reading, languages=languages).wrong_languages(sorted(codes))


def _own_languages(reading: Reading) -> Languages:
    codes = _first_codes(reading.path) if reading.path.is_file() else []
    if len(codes) != 2:
        raise InputError(
            f"{reading.name} names {', '.join(codes) or 'no languages'}. "
            "Choose source and target with --langs, as en-de or en-US:pt-BR."
        )
    return Languages(*codes)


def _sides(
    variants: list[_Variant], languages: Languages, own_source: str, reading: Reading
) -> tuple[_Variant, _Variant] | None:
    """Among several regions prefer the very code asked for, then the unit's own source."""

    def candidates(wanted: str) -> list[_Variant]:
        fitting = [variant for variant in variants if matches(wanted, variant.code)]
        preferred = (wanted.lower(), own_source.lower())
        return sorted(fitting, key=lambda v: [v.code.lower() != code for code in preferred])

    sources, targets = map(candidates, languages)
    for source, target in itertools.product(sources, targets):
        if source is not target:
            if unread := len({*sources, *targets}) - 2:
                reading.skipped[ALTERNATIVE] += unread
            return source, target
    return None


def _unit(
    element: Element, source: _Variant, target: _Variant, own_source: str, reading: Reading
) -> _Unit | None:
    pair = read_pair(
        element.get("tuid") or str(line_of(element)),
        source.segment,
        target.segment,
        unit=element,
        file=reading.name,
    )
    others = [variant for variant in _variants(element) if variant not in (source, target)]
    context = [*element.iterchildren("{*}prop"), *(variant.segment for variant in others)]
    if context:
        pair = replace(pair, context=tuple("".join(part.itertext()) for part in context))
    if others:
        is_backward = target.code.lower() == own_source.lower()
        pair = replace(pair, shared="target" if is_backward else "source")
    return _Unit(pair, source, target) if pair.source.strip() or pair.target.strip() else None


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    kept = (
        piece for piece, unit in _units(reading) if not unit or _edit(piece.element, unit, decide)
    )
    write_pieces(kept, out)


def _edit(element: Element, unit: _Unit, decide: Decide) -> bool:
    """Change a unit as decided, and tell whether it stays."""
    match decide(unit.pair):
        case Reject() as reject:
            faulty = unit.source if reject.leaving(unit.pair) == "source" else unit.target
            remove_child(element, faulty.element)
            return unit.pair.shared is not None
        case Trim(source, target, note):
            keep_only(unit.source.segment, source)
            keep_only(unit.target.segment, target)
            add_note(element, element.index(_variants(element)[0].element), note)
    return True


def extract(reading: Reading, out: Path, wanted: Callable[[Pair], bool]) -> None:
    """Copy the header and the wanted units, each with all its languages."""
    units = _units(reading)
    write_pieces(
        (
            piece
            for piece, unit in units
            if (wanted(unit.pair) if unit else not piece.is_whole("tu"))
        ),
        out,
    )


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    codes = required(languages, path)
    head = (
        '<tmx version="1.4">\n'
        f'  <header creationtool="manyways" creationtoolversion="{version("manyways")}" '
        f'segtype="sentence" o-tmf="manyways" adminlang="en" srclang="{codes.source}" '
        'datatype="plaintext"/>\n'
        "  <body>\n"
    )
    units = (
        f"    <tu tuid={quoteattr(xml_text(pair.id, pair))}>\n"
        f'      <tuv xml:lang="{codes.source}"><seg>{escaped(pair.source, pair)}</seg></tuv>\n'
        f'      <tuv xml:lang="{codes.target}"><seg>{escaped(target, pair)}</seg></tuv>\n'
        "    </tu>\n"
        for pair in pairs
        for target in pair.targets
    )
    write_document(path, head, units, "  </body>\n</tmx>\n")
