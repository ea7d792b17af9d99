"""Filling XLIFF 1.2, XLIFF 2 and SDLXLIFF, segment by segment."""

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from manyways.formats.job import FAILED, Job, Stated
from manyways.formats.store import Text
from manyways.formats.units import OTHER_LANGUAGES
from manyways.formats.xliff import trados
from manyways.formats.xliff.inline import Fragment, text_of, words_of
from manyways.formats.xliff.protection import Protection
from manyways.formats.xliff.segment import XliffSegment
from manyways.formats.xliff.states import why_left
from manyways.formats.xliff.targets import complete_spans, mark, target_of
from manyways.formats.xliff.units import VERSIONS, copy_commented, stated_languages, xliff_pieces
from manyways.formats.xml.pieces import XML_SPACE, Element, XmlPiece, inherited, line_of, name_of

_LOST = "No translation kept the inline codes, so the segment is left untranslated."
_SUBFLOW = "The text of a <sub> inside a code was copied, not translated."


def stated(path: Path) -> list[Stated]:
    units = (piece.element for piece in xliff_pieces(path) if piece.is_whole(*VERSIONS))
    return list(dict.fromkeys(Stated(*stated_languages(unit)) for unit in units))


def texts(job: Job) -> Iterator[Text]:
    for piece in xliff_pieces(job.path):
        if piece.is_whole(*VERSIONS):
            protection = Protection(piece.element)
            for segment, left in _segments(piece.element, protection, job):
                if not left:
                    yield Text(_fragment(segment, protection).text, "xml")


def write(job: Job, out: Path) -> None:
    comments: trados.Comments = {}
    copy_commented(job.path, lambda pieces: _filled(pieces, job, comments), comments, out)


def _segments(
    unit: Element, protection: Protection, job: Job
) -> list[tuple[XliffSegment, str | None]]:
    """Return a unit's segments, each with why it is left, all judged before any is changed."""
    fits = Stated(*stated_languages(unit)).fit(job.languages)
    segments = VERSIONS[name_of(unit)].segments(unit)
    return [(each, why_left(each, protection) if fits else OTHER_LANGUAGES) for each in segments]


def _fragment(segment: XliffSegment, protection: Protection) -> Fragment:
    keeps_space = inherited(segment.source, XML_SPACE) == "preserve"
    return Fragment(segment.source, protection, keeps_space)


def _filled(pieces: Iterator[XmlPiece], job: Job, comments: trados.Comments) -> Iterator[XmlPiece]:
    for piece in pieces:
        if piece.kind == "start":
            _name_target_language(piece.element, job)
        elif piece.is_whole(*VERSIONS):
            _fill_unit(piece.element, job, comments)
        yield piece


def _fill_unit(unit: Element, job: Job, comments: trados.Comments) -> None:
    protection, before = Protection(unit), job.filled
    for segment, left in _segments(unit, protection, job):
        if left or not _fill(segment, _fragment(segment, protection), job, comments):
            job.left[left or FAILED] += 1
    if job.filled > before:
        complete_spans(unit, stated_languages(unit)[1] or job.languages.target, protection)


def _name_target_language(container: Element, job: Job) -> None:
    for source, target in (("source-language", "target-language"), ("srcLang", "trgLang")):
        code = container.get(source)
        if code and not container.get(target) and Stated(code, None).fit(job.languages):
            container.set(target, job.languages.target)


def _fill(segment: XliffSegment, fragment: Fragment, job: Job, comments: trados.Comments) -> bool:
    # The line is not enough, because some tools write the whole file on one.
    place = f"{line_of(segment.source)}: unit {segment.id}"
    translation = job.translations[Text(fragment.text, "xml")]
    if (warnings := fragment.rebuild(translation.text, draft := etree.Element("draft"))) is None:
        job.report(place, [_LOST])
        return False
    target = target_of(segment, stated_languages(segment.unit)[1] or job.languages.target)
    target.text, target[:] = draft.text, list(draft)
    warnings += [*translation.warnings, *_limits(segment, target)]
    alternatives = [words_of(other.text) for other in translation.alternatives]
    mark(segment, target, job.report(place, warnings, alternatives), comments)
    job.filled += 1
    return True


def _limits(segment: XliffSegment, target: Element) -> Iterator[str]:
    if any(sub.text and sub.text.strip() for sub in target.iter("{*}sub")):
        yield _SUBFLOW
    most, length = inherited(segment.unit, "maxwidth") or "", len(text_of(target))
    if inherited(segment.unit, "size-unit") == "char" and most.isdecimal() and length > int(most):
        yield f"The translation has {length} characters, and the unit allows {most}."
