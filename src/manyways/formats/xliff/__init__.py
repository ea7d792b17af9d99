"""XLIFF 1.2, XLIFF 2 and SDLXLIFF. Each segment is a unit, and each translated one is a pair."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from lxml import etree

from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.units import (
    ALTERNATIVE,
    OTHER_LANGUAGES,
    PROTECTED,
    UNTRANSLATED,
    Decide,
    Direction,
    Draft,
    DraftError,
    Edits,
    Pair,
    Reject,
    Revision,
    SourceText,
    Translations,
    Trim,
    Unit,
)
from manyways.formats.xliff import trados
from manyways.formats.xliff.inline import Fragment, Protection, text_of, words_of
from manyways.formats.xliff.segments import (
    UNITS,
    XliffSegment,
    complete_spans,
    segments_of,
    state_of,
    stated_languages,
)
from manyways.formats.xml.inline import keep_only, read_pair
from manyways.formats.xml.output import (
    Editor,
    copy_edited,
    escape_text,
    required_languages,
    write_document,
    xml_text,
)
from manyways.formats.xml.pieces import (
    XML_SPACE,
    Element,
    XmlPiece,
    inherited,
    line_of,
    read_pieces,
)
from manyways.formats.xml.revision import revise
from manyways.text.languages import Languages

_SAMPLE = 1000  # pieces that are read to learn a file's languages
_MOST_PROTECTED = 100  # different stretches of a segment, since each costs a search of its text
_LOST = "No translation kept the inline codes, so the segment is left untranslated."
_SUBFLOW = "The text of a <sub> inside a code was copied, not translated."


@dataclass(frozen=True, kw_only=True)
class _SegmentUnit(Unit):
    segment: XliffSegment
    protection: Protection

    @property
    def place(self) -> str:
        """The line is not enough, because some tools write the whole file on one."""
        return f"{self.line}: unit {self.segment.id}"

    @property
    def needs_review(self) -> bool:
        return bool(self.segment.check_only)

    def texts(self) -> list[SourceText]:
        return [SourceText(self._fragment.text, "xml")]

    def draft(self, translations: Translations) -> Draft:
        translation = translations(*self.texts())
        content, warnings = self.rebuild(translation.text)
        warnings += [*translation.warnings, *_limit_warnings(self.segment, content)]
        alternatives = map(words_of, translation.alternatives)
        return Draft(translation.text, tuple(warnings), tuple(alternatives))

    def rebuild(self, translation: str) -> tuple[Element, list[str]]:
        """Return the translation with the segment's own inline codes, and any warning."""
        content = etree.Element("draft")
        if (warnings := self._fragment.rebuild(translation, content)) is None:
            raise DraftError(_LOST)
        return content, warnings

    @cached_property
    def _fragment(self) -> Fragment:
        keeps_space = inherited(self.segment.source, XML_SPACE) == "preserve"
        return Fragment(self.segment.source, self.protection, keeps_space)


class _SegmentPair(NamedTuple):
    pair: Pair
    segment: XliffSegment
    direction: Direction


def stated(path: Path) -> list[StatedLanguages]:
    return list(dict.fromkeys(map(stated_languages, _unit_elements(path))))


def units(reading: Reading) -> Iterator[Unit]:
    for number, element in enumerate(_unit_elements(reading.path)):
        yield from _units_in(element, number, reading.languages)


def _units_in(element: Element, number: int, languages: Languages | None) -> list[_SegmentUnit]:
    """XLIFF's own ids come again in each `<file>`, so ours count the units and their segments."""
    fits = languages is None or stated_languages(element).fit(languages)
    protection = Protection(element)
    return [
        _SegmentUnit(
            f"{number}.{at}",
            text_of(segment.source),
            "" if segment.target is None else text_of(segment.target),
            state_of(segment, protection) if fits else OTHER_LANGUAGES,
            line_of(segment.source),
            context=_context_of(element),
            notes=tuple(note.text for note in element.iter("{*}note") if note.text),
            markup="xml",
            segment=segment,
            protection=protection,
        )
        for at, segment in enumerate(segments_of(element))
    ]


def _context_of(unit: Element) -> tuple[str, ...]:
    return tuple(filter(None, [unit.get("resname") or unit.get("name")]))


def write_edits(reading: Reading, out: Path, edits: Edits) -> None:
    languages = reading.required_languages()
    comments, numbers = trados.Comments(), itertools.count()

    def edit(pieces: Iterator[XmlPiece]) -> Iterator[XmlPiece]:
        for piece in pieces:
            if piece.kind == "start":
                _name_target_language(piece.element, languages)
            elif piece.is_whole(*UNITS):
                _edit_unit(piece.element, next(numbers), languages, edits, comments)
            yield piece

    _copy(reading.path, edit, comments, out)


def _edit_unit(
    element: Element, number: int, languages: Languages, edits: Edits, comments: trados.Comments
) -> None:
    language, filled = stated_languages(element).target or languages.target, None
    for unit in _units_in(element, number, languages):
        match edits.get(unit.id):
            case Draft() as draft:
                unit.segment.fill(unit.rebuild(draft.text)[0], language, draft, comments)
                filled = unit
            case Reject(note) if unit.target:
                unit.segment.reject(note, comments)
    if filled:
        complete_spans(element, language, filled.protection)


def _name_target_language(container: Element, languages: Languages) -> None:
    for source, target in (("source-language", "target-language"), ("srcLang", "trgLang")):
        code = container.get(source)
        if code and not container.get(target) and StatedLanguages(code, None).fit(languages):
            container.set(target, languages.target)


def _limit_warnings(segment: XliffSegment, target: Element) -> Iterator[str]:
    if any(sub.text and sub.text.strip() for sub in target.iter("{*}sub")):
        yield _SUBFLOW
    most, length = inherited(segment.unit, "maxwidth") or "", len(text_of(target))
    if inherited(segment.unit, "size-unit") == "char" and most.isdecimal() and length > int(most):
        yield f"The translation has {length} characters, and the unit allows {most}."


def named_languages(path: Path) -> Languages | None:
    for piece in itertools.islice(_pieces(path), _SAMPLE):
        if piece.is_whole(*UNITS):
            source, target = stated_languages(piece.element)
            if source and target:
                return Languages(source, target)
    return None


def read(reading: Reading) -> Iterator[Pair]:
    pieces = _pairs_by_piece(reading, _pieces(reading.path))
    return (each.pair for _, found in pieces for each in found)


def _pairs_by_piece(
    reading: Reading, pieces: Iterable[XmlPiece]
) -> Iterator[tuple[XmlPiece, list[_SegmentPair]]]:
    """Yield every piece of the file with its pairs, all read before any is changed."""
    wanted, has_languages = reading.languages, False
    others: dict[str, None] = {}
    for number, piece in enumerate(pieces):
        found = []
        if piece.is_whole(*UNITS):
            source, target = stated_languages(piece.element)
            if wanted is None and source and target:  # a later <file> may be in other languages
                wanted = Languages(source, target)
            if direction := Direction.of(wanted, source, target):
                codes = Languages(source, target) if source and target else None
                found = [
                    _SegmentPair(direction.orient(pair), segment, direction)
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
    data = _original_data(unit)
    for segment in segments_of(unit):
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
            context=_context_of(unit),
            languages=languages,
            protected=tuple(dict.fromkeys(protected))[:_MOST_PROTECTED],
            # In a protected unit most of the text is a copy, which would teach copying.
            check_only=segment.check_only or (PROTECTED if protection.is_default else None),
            unit_number=number if segment.shares_state else None,
        )
        is_copy = pair.target.split() == pair.source.split()
        if not pair.target.strip() or (is_copy and segment.is_new):
            reading.skipped[UNTRANSLATED] += 1
        else:
            yield pair, segment


def _original_data(unit: Element) -> dict[str, str]:
    elements = unit.iterfind("{*}originalData/{*}data")
    return {element.get("id", ""): "".join(element.itertext()) for element in elements}


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    comments = trados.Comments()

    def edit(pieces: Iterator[XmlPiece]) -> Iterator[XmlPiece]:
        for piece, found in _pairs_by_piece(reading, pieces):
            changes = [decide(each.pair) for each in found]
            is_rejected = any(isinstance(change, Reject | Trim) for change in changes)
            for (pair, segment, direction), change in zip(found, changes, strict=True):
                if change is None or segment.target is None:
                    continue
                if isinstance(change, Revision):
                    new = direction.orient(change.apply(pair))
                    revise(segment.target, segment.source, new.target, new.target_codes)
                    if not (is_rejected and segment.shares_state):
                        segment.confirm()
                    continue
                if isinstance(change, Trim):
                    span = direction.translation_span(change, pair, reading.name)
                    keep_only(segment.target, span)
                segment.reject(change.note, comments)
            yield piece

    _copy(reading.path, edit, comments, out)


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    """Write version 1.2, which every tool opens."""
    source, target = required_languages(languages, path)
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
                f"        <source>{escape_text(pair.source, pair)}</source>\n"
                f'        <target state="translated">{escape_text(target, pair)}</target>\n'
                "      </trans-unit>\n"
            )


def _pieces(path: Path) -> Iterator[XmlPiece]:
    return read_pieces(path, "xliff", ["file", "body", "group", "bin-unit"])


def _unit_elements(path: Path) -> Iterator[Element]:
    return (piece.element for piece in _pieces(path) if piece.is_whole(*UNITS))


def _copy(path: Path, edit: Editor, comments: trados.Comments, out: Path) -> None:
    """`edit` may add to Studio's `comments`. They are defined at the top, in a second pass."""
    if trados.NAMESPACE not in next(_pieces(path)).element.nsmap.values():
        copy_edited(path, _pieces(path), edit, out)
        return
    with tempfile.TemporaryDirectory() as folder:
        edited = Path(folder, "edited.xlf")
        copy_edited(path, comments.read_earlier(_pieces(path)), edit, edited)
        copy_edited(edited, _pieces(edited), comments.define, out)
