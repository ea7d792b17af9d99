"""Filling XLIFF 1.2, XLIFF 2 and SDLXLIFF, segment by segment."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from manyways.corpus.reading import OTHER_LANGUAGES
from manyways.corpus.xliff import trados
from manyways.corpus.xliff.segment import Segment
from manyways.corpus.xliff.units import VERSIONS, inherited, stated_languages, xliff_pieces
from manyways.corpus.xml.pieces import XML_SPACE, Element, Piece, line_of, name_of
from manyways.corpus.xml.verbatim import copy_edited
from manyways.documents.job import FAILED, Job, Stated
from manyways.documents.store import Text
from manyways.documents.xliff.inline import Fragment, text_of, words_of
from manyways.documents.xliff.states import why_left
from manyways.documents.xliff.targets import mark, target_of

_LOST = "No translation kept the inline codes, so the segment is left untranslated."
_SUBFLOW = "The text of a <sub> inside a code was copied, not translated."


def stated(path: Path) -> list[Stated]:
    units = (piece.element for piece in xliff_pieces(path) if piece.is_whole(*VERSIONS))
    return list(dict.fromkeys(Stated(*stated_languages(unit)) for unit in units))


def texts(job: Job) -> Iterator[Text]:
    for piece in xliff_pieces(job.path):
        for segment, left in _segments(piece, job):
            if not left:
                yield Text(_fragment(segment).text, "xml")


def write(job: Job, out: Path) -> None:
    comments: trados.Comments = {}
    # Studio's comments are defined at the top of the file, and known only at its end.
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft.xlf")
        copy_edited(job.path, xliff_pieces(job.path), lambda p: _filled(p, job, comments), draft)
        copy_edited(draft, xliff_pieces(draft), lambda p: trados.with_comments(p, comments), out)


def _segments(piece: Piece, job: Job) -> list[tuple[Segment, str | None]]:
    """Return a unit's segments, each with why it is left, all judged before any is changed."""
    if not piece.is_whole(*VERSIONS):
        return []
    fits = Stated(*stated_languages(piece.element)).fit(job.languages)
    segments = VERSIONS[name_of(piece.element)].segments(piece.element)
    return [(segment, why_left(segment) if fits else OTHER_LANGUAGES) for segment in segments]


def _fragment(segment: Segment) -> Fragment:
    return Fragment(segment.source, inherited(segment.source, XML_SPACE) == "preserve")


def _filled(pieces: Iterator[Piece], job: Job, comments: trados.Comments) -> Iterator[Piece]:
    for piece in pieces:
        if piece.kind == "start":
            _name_target_language(piece.element, job)
        for segment, left in _segments(piece, job):
            if left or not _fill(segment, job, comments):
                job.left[left or FAILED] += 1
        yield piece


def _name_target_language(container: Element, job: Job) -> None:
    for source, target in (("source-language", "target-language"), ("srcLang", "trgLang")):
        code = container.get(source)
        if code and not container.get(target) and Stated(code, None).fit(job.languages):
            container.set(target, job.languages.target)


def _fill(segment: Segment, job: Job, comments: trados.Comments) -> bool:
    # The line is not enough, because some tools write the whole file on one.
    fragment, place = _fragment(segment), f"{line_of(segment.source)}: unit {segment.id}"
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


def _limits(segment: Segment, target: Element) -> Iterator[str]:
    if any(sub.text and sub.text.strip() for sub in target.iter("{*}sub")):
        yield _SUBFLOW
    most, length = inherited(segment.unit, "maxwidth") or "", len(text_of(target))
    if inherited(segment.unit, "size-unit") == "char" and most.isdecimal() and length > int(most):
        yield f"The translation has {length} characters, and the unit allows {most}."
