"""Word documents. Each paragraph is a unit, wherever it stands.

Only paragraphs that change are built anew, and every other part of the archive is copied. lxml
reads the parts, since python-docx reaches neither footnotes, text boxes nor charts.
"""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lxml import etree

from manyways.atomic import destination
from manyways.errors import InputError
from manyways.files import STANDARD, describe, read_chunks, split_compression
from manyways.formats.docx.language import set_default_language, set_language
from manyways.formats.docx.paragraphs import Paragraph
from manyways.formats.office import OfficePackage, check_archive
from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.tagged import TaggedUnit, changed_text
from manyways.formats.units import PROTECTED, UNTRANSLATED, Edits
from manyways.formats.xml.pieces import Element, name_of

MAX_TEXT_BYTES = 50_000_000  # of the XML that holds text, which takes ten times that in memory

_PARTS = "header footer footnotes endnotes comments chart diagramData diagramDrawing"
_TRACKED = ("ins", "del", "moveFrom", "moveTo", "rPrChange")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # the container of old files, and of encrypted new ones
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_DAMAGE = (zipfile.BadZipFile, zlib.error, etree.LxmlError, EOFError, KeyError, ValueError)


def stated(path: Path) -> list[StatedLanguages]:
    """A proofing language is often that of a template, so it is not relied on."""
    with _opening(path) as (package, parts):
        for part in parts:
            _refuse_tracked_changes(package.read(part), part, path)
    return [StatedLanguages(None, None)]


def units(reading: Reading) -> Iterator[TaggedUnit]:
    with _opening(reading.path) as (package, parts):
        for part in parts:
            for name, paragraph in _paragraphs(package.read(part), part):
                state, tagged = PROTECTED if paragraph.is_code else UNTRANSLATED, paragraph.tagged
                yield TaggedUnit(name, tagged.html, "", state, tagged=tagged)


def write_edits(reading: Reading, out: Path, edits: Edits) -> None:
    if out == STANDARD or split_compression(out)[1]:
        raise InputError("A Word document is an archive, not text. Name a .docx file with --out.")
    languages = reading.required_languages()
    is_translated = languages.source != languages.target
    with _opening(reading.path) as (package, parts):
        styles = [*package.related(parts[0], "styles").values()] if is_translated else []
        has_default = any(set_default_language(package.edit(one), languages) for one in styles)
        for part in parts:
            for name, paragraph in _paragraphs(package.edit(part), part):
                if translation := changed_text(edits.get(name), paragraph.tagged):
                    paragraph.rebuild(paragraph.tagged.read(translation))
                if is_translated and name in edits:
                    set_language(paragraph.element, languages, has_default=has_default)
        with destination(out) as place:
            package.save(place)


def _paragraphs(root: Element, part: str) -> Iterator[tuple[str, Paragraph]]:
    """They are listed first, since rebuilding one moves those of its text boxes."""
    name = part.removeprefix("word/").removesuffix(".xml")
    for number, element in enumerate(list(root.iter("{*}p")), 1):
        if (paragraph := Paragraph(element)).tagged.has_prose:
            yield f"{name}, paragraph {number}", paragraph


@contextmanager
def _opening(path: Path) -> Iterator[tuple[OfficePackage, list[str]]]:
    """Yield the archive and the parts that hold text, of which the first is the body."""
    name = describe(path)
    _refuse_other_files(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if any(entry.flag_bits & 1 for entry in archive.infolist()):
                raise InputError(f"{name} is encrypted. Save it without a password.")
            check_archive(archive, name, "Compress its pictures, or split it")
            package = OfficePackage(archive)
            bodies = list(package.related("", "officeDocument").values())[:1]
            linked = (package.related(body, kind) for body in bodies for kind in _PARTS.split())
            others = {part for parts in linked for part in parts.values()} & {*archive.namelist()}
            parts = [*bodies, *sorted(others)]
            if sum(archive.getinfo(part).file_size for part in parts) > MAX_TEXT_BYTES:
                raise InputError(
                    f"{name} has over {MAX_TEXT_BYTES // 10**6} MB of text and tags. Split it."
                )
            if not bodies or _root_name(archive, bodies[0]) != "document":
                raise InputError(f"{name} is not a Word document. Correct the file's extension.")
            yield package, parts
    except InputError:
        raise
    except (*_DAMAGE, NotImplementedError) as error:
        raise InputError(
            f"Cannot read {name} as a Word document: {error}. Save it again as .docx."
        ) from None


def _root_name(archive: zipfile.ZipFile, part: str) -> str:
    with archive.open(part) as stream:
        return name_of(next(etree.iterparse(stream, ["start"], resolve_entities=False))[1])


def _refuse_other_files(path: Path) -> None:
    name, chunks = describe(path), read_chunks(path)
    start = next(chunks, b"")
    if not start.startswith(_COMPOUND_FILE):
        return
    if _ENCRYPTED in start or any(_ENCRYPTED in chunk for chunk in chunks):
        raise InputError(f"{name} is encrypted. Save it without a password.")
    raise InputError(f"{name} is in the old .doc format of Word 97-2003. Save it as .docx.")


def _refuse_tracked_changes(root: Element, part: str, path: Path) -> None:
    """A translation has no counterpart to the place of a change, and must not decide on one."""
    namespace = etree.QName(root).namespace
    if (
        change := next(root.iter(*(f"{{{namespace}}}{one}" for one in _TRACKED)), None)
    ) is not None:
        paragraph = next(change.iterancestors("{*}p"), change)
        words = "".join(map(str, paragraph.itertext("{*}t", "{*}delText")))[:40].strip()
        raise InputError(
            f"{describe(path)} has tracked changes, the first {f'at “{words}” ' * bool(words)}in "
            f"{part}. Accept or reject them (in Word: Review > Accept > Accept All Changes)."
        )
