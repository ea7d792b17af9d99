"""Translation memories in TMX 1.1 to 1.4.

A unit gives one pair, and one more to check for each further variant of the two languages.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from manyways.errors import SidesError
from manyways.formats.protocol import Reading
from manyways.formats.units import (
    ALTERNATIVE,
    UNTRANSLATED,
    Decide,
    Pair,
    Reject,
    Revision,
    Side,
    Trim,
)
from manyways.formats.xml.inline import keep_only, read_pair
from manyways.formats.xml.output import (
    add_note,
    copy_edited,
    escape_text,
    remove_child,
    required_languages,
    write_document,
    xml_text,
)
from manyways.formats.xml.pieces import XML_LANG, Element, XmlPiece, line_of, read_pieces
from manyways.formats.xml.revision import revise
from manyways.text.languages import Languages, base_language, matches, standard_code

_SAMPLE = 1000  # units that are read to learn a memory's languages

_Sides = tuple[int, int]  # the places of a source and a target among the variants of a unit


class _Variant(NamedTuple):
    code: str
    element: Element
    segment: Element


class _VariantPair(NamedTuple):
    pair: Pair
    source: _Variant
    target: _Variant


def _pieces(path: Path) -> Iterator[XmlPiece]:
    return read_pieces(path, "tmx", ["body"])


def _variants(unit: Element) -> list[_Variant]:
    return [
        _Variant(variant.get(XML_LANG) or variant.get("lang", ""), variant, segment)
        for variant in unit.iterchildren("{*}tuv")
        for segment in itertools.islice(variant.iterchildren("{*}seg"), 1)
    ]


def named_languages(path: Path) -> Languages | None:
    return _two_languages(_first_codes(path))


def _two_languages(codes: list[str]) -> Languages | None:
    """Several regions of one language are read together, under its plain code."""
    if len(codes) > 2:
        regions = Counter(map(base_language, codes))
        sole = {base_language(code): code for code in codes}
        codes = [sole[base] if count == 1 else base for base, count in regions.items()]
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
    return (each.pair for _, pairs in _units(reading, _pieces(reading.path)) for each in pairs)


def _units(
    reading: Reading, pieces: Iterable[XmlPiece]
) -> Iterator[tuple[XmlPiece, list[_VariantPair]]]:
    """Yield every piece of the file with its pairs, all read before any is changed."""
    languages = reading.languages or _own_languages(reading)
    source_code, has_languages = "", False
    others: set[str] = set()
    for number, piece in enumerate(pieces):
        pairs = []
        if piece.is_whole("header"):
            source_code = piece.element.get("srclang", "")
        elif piece.is_whole("tu"):
            variants = _variants(piece.element)
            own_source = piece.element.get("srclang", source_code)
            codes = tuple(variant.code for variant in variants)
            if places := _sides(codes, languages, own_source):
                sides = [(variants[source], variants[target]) for source, target in places]
                pairs = _pairs(piece.element, number, variants, sides, own_source, reading.name)
                has_languages = True
            elif not has_languages:
                others.update(variant.code or "unlabelled text" for variant in variants)
            if not pairs:
                reading.skipped[UNTRANSLATED] += 1
        yield piece, pairs
    if others and not has_languages:
        found = {standard_code(code) or code for code in others}
        raise replace(reading, languages=languages).wrong_languages(sorted(found))


def _own_languages(reading: Reading) -> Languages:
    codes = _first_codes(reading.path) if reading.path.is_file() else []
    if not (languages := _two_languages(codes)):
        raise SidesError(
            f"{reading.name} names {', '.join(codes) or 'no languages'}. "
            "Choose source and target with --langs, as en-de or en-US:pt-BR."
        )
    return languages


@lru_cache(maxsize=256)  # most units of a memory have the same codes
def _sides(codes: tuple[str, ...], languages: Languages, own_source: str) -> tuple[_Sides, ...]:
    """Return the main source and target, and then each further variant with one of those.

    Among several regions the main one has the very code asked for, or else the unit's own source.
    """

    def candidates(wanted: str) -> list[int]:
        fitting = [at for at, code in enumerate(codes) if matches(wanted, code)]
        preferred = (wanted.lower(), own_source.lower())
        return sorted(fitting, key=lambda at: [codes[at].lower() != code for code in preferred])

    sources, targets = map(candidates, languages)
    for source, target in itertools.product(sources, targets):
        if source != target:
            further = [(source, each) for each in targets if each not in (source, target)]
            taken = {source, *targets}
            further += [(each, target) for each in sources if each not in taken]
            return ((source, target), *further)
    return ()


@lru_cache(maxsize=256)
def _standard_languages(source: str, target: str) -> Languages | None:
    codes = standard_code(source), standard_code(target)
    return Languages(codes[0], codes[1]) if codes[0] and codes[1] else None


def _pairs(
    unit: Element,
    number: int,
    variants: list[_Variant],
    sides: list[tuple[_Variant, _Variant]],
    own_source: str,
    file: str,
) -> list[_VariantPair]:
    name, (main_source, _) = unit.get("tuid") or str(line_of(unit)), sides[0]
    is_multilingual = len(variants) > 2
    parts = [*unit.iterchildren("{*}prop"), *(v.segment for v in variants if is_multilingual)]
    context = tuple("".join(part.itertext()) for part in parts)
    is_original = [matches(own_source, variant.code) for variant in sides[0] if is_multilingual]
    pairs: list[_VariantPair] = []
    codes: dict[str, int] = {}
    for source, target in sides:
        label = name
        shared: Side = "target" if is_original == [False, True] else "source"
        if pairs:
            further = target if source is main_source else source
            shared = "source" if source is main_source else "target"
            codes[further.code] = codes.get(further.code, 0) + 1
            repeat = f"/{codes[further.code]}" if codes[further.code] > 1 else ""
            label = f"{name}/{further.code}{repeat}"
        pair = read_pair(
            label,
            source.segment,
            target.segment,
            unit=unit,
            file=file,
            context=context,
            shared=shared if is_multilingual else None,
            languages=_standard_languages(source.code, target.code),
            check_only=ALTERNATIVE if pairs else None,
            unit_number=number,
        )
        if not (pairs or pair.source.strip() or pair.target.strip()):
            return []
        pairs.append(_VariantPair(pair, source, target))
    return pairs


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    _copy(reading, out, lambda unit, pairs: not pairs or _edit(unit, pairs, decide))


def _copy(
    reading: Reading, out: Path, stays: Callable[[Element, list[_VariantPair]], bool]
) -> None:
    def kept(pieces: Iterator[XmlPiece]) -> Iterator[XmlPiece]:
        for piece, pairs in _units(reading, pieces):
            if not piece.is_whole("tu") or stays(piece.element, pairs):
                yield piece

    copy_edited(reading.path, _pieces(reading.path), kept, out)


def _edit(unit: Element, pairs: list[_VariantPair], decide: Decide) -> bool:
    """Change a unit as decided, and tell whether it stays."""
    removed: set[_Variant] = set()
    for pair, source, target in pairs:
        edit = decide(pair)
        if removed & {source, target}:  # it was compared with a faulty text, which proves nothing
            continue
        match edit:
            case Reject():
                faulty = source if edit.leaving(pair) == "source" else target
                remove_child(unit, faulty.element)
                removed.add(faulty)
            case Trim():
                keep_only(source.segment, edit.source)
                keep_only(target.segment, edit.target)
                add_note(unit, unit.index(next(unit.iterchildren("{*}tuv"))), edit.note)
            case Revision():  # a side that it leaves may have been revised with another variant
                if (edit.source, edit.source_codes) != (pair.source, pair.source_codes):
                    revise(source.segment, target.segment, edit.source, edit.source_codes)
                if (edit.target, edit.target_codes) != (pair.target, pair.target_codes):
                    revise(target.segment, source.segment, edit.target, edit.target_codes)
    return len(_variants(unit)) > 1


def extract(reading: Reading, out: Path, wanted: Callable[[Pair], bool]) -> None:
    """Copy the header and the units that have a wanted pair, each with all its languages."""
    _copy(reading, out, lambda _, pairs: sum(wanted(each.pair) for each in pairs) > 0)


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    codes = required_languages(languages, path)
    head = (
        '<tmx version="1.4">\n'
        f'  <header creationtool="manyways" creationtoolversion="{version("manyways")}" '
        f'segtype="sentence" o-tmf="manyways" adminlang="en" srclang="{codes.source}" '
        'datatype="plaintext"/>\n'
        "  <body>\n"
    )
    units = (
        f"    <tu tuid={quoteattr(xml_text(pair.id, pair))}>\n"
        f'      <tuv xml:lang="{codes.source}"><seg>{escape_text(pair.source, pair)}</seg></tuv>\n'
        f'      <tuv xml:lang="{codes.target}"><seg>{escape_text(target, pair)}</seg></tuv>\n'
        "    </tu>\n"
        for pair in pairs
        for target in pair.targets
    )
    write_document(path, head, units, "  </body>\n</tmx>\n")
