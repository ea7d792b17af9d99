"""Finding the units of an XLIFF file, and their languages."""

from collections.abc import Iterator
from pathlib import Path

from manyways.corpus.xliff import version1, version2
from manyways.corpus.xml.pieces import XML_LANG, Element, Piece, inherited, read_pieces
from manyways.text.languages import standard_code

VERSIONS = {"trans-unit": version1, "unit": version2}  # by the name of a unit


def xliff_pieces(path: Path) -> Iterator[Piece]:
    return read_pieces(path, "xliff", ["file", "body", "group", "bin-unit"])


def stated_languages(unit: Element) -> tuple[str | None, str | None]:
    source = inherited(unit, "source-language", "srcLang")
    target = inherited(unit, "target-language", "trgLang")
    if target is None and (element := unit.find("{*}target")) is not None:
        target = element.get(XML_LANG)
    return standard_code(source or ""), standard_code(target or "")
