"""XLIFF 1.2, XLIFF 2 and SDLXLIFF. Each translated segment is a pair."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from manyways.formats.units import (
    ALTERNATIVE,
    OTHER_LANGUAGES,
    PROTECTED,
    UNTRANSLATED,
    Decide,
    Direction,
    Pair,
    Reading,
    Trim,
)
from manyways.formats.xliff import trados, version2
from manyways.formats.xliff.protection import Protection
from manyways.formats.xliff.segment import XliffSegment
from manyways.formats.xliff.units import VERSIONS, copy_commented, stated_languages, xliff_pieces
from manyways.formats.xml.inline import keep_only, read_pair
from manyways.formats.xml.output import escaped, required, write_document, xml_text
from manyways.formats.xml.pieces import Element, XmlPiece, line_of, name_of
from manyways.text.languages import Languages

_SAMPLE = 1000  # pieces that are read to learn a file's languages
_MOST_PROTECTED = 100  # different stretches of a segment, since each costs a search of its text


class _Found(NamedTuple):
    pair: Pair
    segment: XliffSegment
    direction: Direction


def named_languages(path: Path) -> Languages | None:
    for piece in itertools.islice(xliff_pieces(path), _SAMPLE):
        if piece.is_whole(*VERSIONS):
            source, target = stated_languages(piece.element)
            if source and target:
                return Languages(source, target)
    return None


def read(reading: Reading) -> Iterator[Pair]:
    return (each.pair for _, found in _units(reading, xliff_pieces(reading.path)) for each in found)


def _units(reading: Reading, pieces: Iterable[XmlPiece]) -> Iterator[tuple[XmlPiece, list[_Found]]]:
    """Yield every piece of the file with its pairs, all read before any is changed."""
    wanted, has_languages = reading.languages, False
    others: dict[str, None] = {}
    for number, piece in enumerate(pieces):
        found = []
        if piece.is_whole(*VERSIONS):
            source, target = stated_languages(piece.element)
            if wanted is None and source and target:  # a later <file> may be in other languages
                wanted = Languages(source, target)
            if direction := Direction.of(wanted, source, target):
                codes = Languages(source, target) if source and target else None
                found = [
                    _Found(direction.orient(pair), segment, direction)
                    for pair, segment in _pairs(piece.element, number, codes, reading)
                ]
                has_languages = True
            else:
                reading.skipped[OTHER_LANGUAGES] += 1
                others |= dict.fromkeys(filter(None, (source, target)))
        yield piece, found
    if others and not has_languages:
        raise reading.wrong_languages(list(others))


def _pairs(
    unit: Element, number: int, languages: Languages | None, reading: Reading
) -> Iterator[tuple[Pair, XliffSegment]]:
    reading.skipped.update(ALTERNATIVE for _ in unit.iter("{*}alt-trans", "{*}match"))
    protection, in_targets = Protection(unit), Protection(unit, "target")
    data = version2.original_data(unit)
    for segment in VERSIONS[name_of(unit)].segments(unit):
        is_excluded = protection.excludes(segment.source)
        if is_excluded or segment.target is None:
            reading.skipped[PROTECTED if is_excluded else UNTRANSLATED] += 1
            continue
        protected = protection.texts(segment.source)
        if in_targets.is_annotated:  # many tools drop annotations from a target
            protected += in_targets.texts(segment.target)
        pair = read_pair(
            segment.id or str(line_of(unit)),
            segment.source,
            segment.target,
            unit=unit if segment.label is None else segment.source,
            file=reading.name,
            data=data,
            languages=languages,
            protected=tuple(dict.fromkeys(protected))[:_MOST_PROTECTED],
            # In a protected unit most of the text is a copy, which would teach copying.
            check_only=segment.unfit or (PROTECTED if protection.is_default else None),
            unit_number=number if segment.shares_state else None,
        )
        is_copy = segment.unfit and pair.target.split() == pair.source.split()
        if not pair.target.strip() or (is_copy and segment.is_new):
            reading.skipped[UNTRANSLATED] += 1
        else:
            yield pair, segment


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    comments: trados.Comments = {}
    copy_commented(reading.path, partial(_edited, reading, decide, comments), comments, out)


def _edited(
    reading: Reading, decide: Decide, comments: trados.Comments, pieces: Iterator[XmlPiece]
) -> Iterator[XmlPiece]:
    earlier: trados.Comments = {}
    for piece, found in _units(reading, pieces):
        if piece.is_whole("doc-info"):
            earlier = trados.own_comments(piece.element)
        for pair, segment, direction in found:
            if (edit := decide(pair)) is None:
                continue
            if isinstance(edit, Trim) and segment.target is not None:
                keep_only(segment.target, direction.translation_span(edit, pair, reading.name))
            if trados.mark(segment, edit.note, comments, earlier):
                continue
            version = VERSIONS[name_of(segment.unit)]
            if not segment.unfit:  # or its state asks for review already, and says what kind
                version.mark(segment)
            version.add_notes(segment, edit.note)
        yield piece


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    """Write version 1.2, which every tool opens."""
    source, target = required(languages, path)
    head = (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n'
        f'  <file original="corpus" datatype="plaintext" source-language="{source}" '
        f'target-language="{target}">\n'
        "    <body>\n"
    )
    write_document(path, head, _new_units(pairs), "    </body>\n  </file>\n</xliff>\n")


def _new_units(pairs: Iterable[Pair]) -> Iterator[str]:
    taken: set[str] = set()
    for pair in pairs:
        for target in pair.targets:
            name = xml_text(pair.id, pair)
            while name in taken:  # XLIFF's ids must differ, and ours need not
                name = f"{name}-{len(taken) + 1}"
            taken.add(name)
            yield (
                f'      <trans-unit id={quoteattr(name)} xml:space="preserve">\n'
                f"        <source>{escaped(pair.source, pair)}</source>\n"
                f'        <target state="translated">{escaped(target, pair)}</target>\n'
                "      </trans-unit>\n"
            )
