"""Telling a document from plain text, and both from what `translate` cannot take."""

import logging
import re
from pathlib import Path

from manyways.corpus.formats import XLIFF_SUFFIXES
from manyways.documents import html, po, xliff
from manyways.documents.job import Format
from manyways.errors import InputError
from manyways.files import marked_encoding, read_chunks, split_compression

log = logging.getLogger(__name__)

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".po", ".pot"), po),
    **dict.fromkeys(XLIFF_SUFFIXES, xliff),
    **dict.fromkeys((".html", ".htm", ".xhtml"), html),
}
CHOICES = "a PO, XLIFF or HTML file"

_MEMORY = "is a translation memory, which has nothing to fill"
_EXPORT = "is an office document. Export it as XLIFF from your translation tool"
_REFUSED = {
    **dict.fromkeys((".tmx", ".sdltm"), _MEMORY),
    **dict.fromkeys((".doc", ".docx", ".xls", ".xlsx", ".xlsm", ".ppt", ".pptx"), _EXPORT),
    **dict.fromkeys((".odt", ".ods", ".odp", ".rtf", ".pdf", ".idml"), _EXPORT),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "is JSON. Write its texts one on each line"),
    ".mo": "is a compiled catalogue. Get its PO file with msgunfmt",
    ".sdlppx": "is a package. Take its .sdlxliff files out of it",
}
_XML_ROOT = re.compile(r"\s*(?=<\?xml|<!DOCTYPE html).*?<(?:\w+:)?(\w+)", re.DOTALL | re.IGNORECASE)
_PO_HEADER = re.compile(r'(?:\s*+#.*+)*+\s*+msgid ""\s++msgstr "')


def format_of(path: Path) -> Format | None:
    """Return a document's format, by its name or else its start, and None for plain text."""
    if (suffix := _suffix(path)) in FORMATS:
        return FORMATS[suffix]
    if suffix in _REFUSED:
        raise _refusal(path, _REFUSED[suffix])
    if suffix in (".csv", ".tsv"):
        log.warning(f"{path} is read as plain text, with every column and any header.")
    start = next(read_chunks(path), b"") if path.is_file() else b""
    text = start.decode(marked_encoding(start) or "latin-1", "replace").removeprefix("\ufeff")
    if "\0" in text.partition("\n")[0] and not text.replace("\0", "").split("\n")[0].isprintable():
        raise _refusal(path, "is not text")
    if root := _XML_ROOT.match(re.sub(r"(?s)<!--.*?-->", "", text)):
        if (name := root[1].lower()) == "xliff":
            return xliff
        if name == "html" or text.lstrip().lower().startswith("<!doctype html"):
            return html
        raise _refusal(path, _MEMORY if name == "tmx" else "is XML, but not XLIFF")
    return po if _PO_HEADER.match(text) else None


def document_format(path: Path, out: Path) -> Format:
    """Nothing is converted, so an `out` whose name promises another format is a mistake."""
    if (kind := format_of(path)) is None:
        raise InputError(f"{path} is not {CHOICES}. Give plain text to Translator.translate_all.")
    if _suffix(out) in _REFUSED or FORMATS.get(_suffix(out), kind) is not kind:
        raise InputError(f"{out} would be in the format of {path}. Give it the same extension.")
    return kind


def _suffix(path: Path) -> str:
    return split_compression(path)[0].suffix.lower()


def _refusal(path: Path, reason: str) -> InputError:
    return InputError(f"{path} {reason}. Give plain text, or for translate {CHOICES}.")
