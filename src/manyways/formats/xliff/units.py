"""Finding the units of an XLIFF file and their languages, and copying it with some changed."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from manyways.formats.xliff import trados, version1, version2
from manyways.formats.xml.pieces import XML_LANG, Element, XmlPiece, inherited, read_pieces
from manyways.formats.xml.verbatim import Editor, copy_edited
from manyways.text.languages import standard_code

VERSIONS = {"trans-unit": version1, "unit": version2}  # by the name of a unit


def xliff_pieces(path: Path) -> Iterator[XmlPiece]:
    return read_pieces(path, "xliff", ["file", "body", "group", "bin-unit"])


def copy_commented(path: Path, edit: Editor, comments: trados.Comments, out: Path) -> None:
    """`edit` may add to Studio's `comments`, which are defined at the top of the file."""
    if trados.NAMESPACE not in next(xliff_pieces(path)).element.nsmap.values():
        copy_edited(path, xliff_pieces(path), edit, out)
        return
    with tempfile.TemporaryDirectory() as folder:
        copy_edited(path, xliff_pieces(path), edit, draft := Path(folder, "draft.xlf"))
        copy_edited(draft, xliff_pieces(draft), lambda p: trados.with_comments(p, comments), out)


def stated_languages(unit: Element) -> tuple[str | None, str | None]:
    source = inherited(unit, "source-language", "srcLang")
    target = inherited(unit, "target-language", "trgLang")
    if target is None and (element := unit.find("{*}target")) is not None:
        target = element.get(XML_LANG)
    return standard_code(source or ""), standard_code(target or "")
