"""The zip archive of an Office file. In a copy, only the edited XML parts are written anew."""

import posixpath
import zipfile
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from manyways.errors import InputError
from manyways.formats.xml.pieces import Element

MAX_UNPACKED = 200_000_000  # bytes


def check_archive(archive: zipfile.ZipFile, name: str, remedy: str) -> None:
    """Refuse one that unpacks to too much, and raise `ValueError` for a DTD."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise InputError(f"{name} unpacks to over {MAX_UNPACKED // 10**6} MB. {remedy}.")
    for entry in archive.infolist():
        if entry.filename.endswith(".xml") and entry.file_size:
            with archive.open(entry) as part:
                _, root = next(etree.iterparse(part, events=["start"], resolve_entities=False))
            if root.getroottree().docinfo.doctype:
                raise ValueError(f"{entry.filename} has a DTD, which is never loaded")


class OfficePackage:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._edited: dict[str, Element] = {}
        self._dropped: set[str] = set()

    def read(self, part: str) -> Element:
        if part in self._edited:
            return self._edited[part]
        parser = etree.XMLParser(resolve_entities=False)
        return etree.fromstring(self._archive.read(part), parser, base_url=part)

    def edit(self, part: str) -> Element:
        """Return the root of a part, which will be saved with whatever is done to it."""
        return self._edited.setdefault(part, self.read(part))

    def related(self, part: str, kind: str) -> dict[str, str]:
        """Return the parts of one kind that `part` links to, by the id of the link."""
        if relationships_of(part) not in self._archive.NameToInfo:
            return {}
        folder = posixpath.join("/", posixpath.dirname(part))
        return {
            link.get("Id", ""): posixpath.normpath(
                posixpath.join(folder, unquote(link.get("Target", "")))
            )[1:]
            for link in self.read(relationships_of(part))
            if link.get("Type", "").endswith(f"/{kind}")
        }

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as copy:
            for entry in self._archive.infolist():
                if (part := entry.filename) in self._dropped:
                    continue
                if part in self._edited:
                    content = etree.tostring(self._edited[part], encoding="UTF-8", standalone=True)
                else:
                    content = self._archive.read(part)
                copy.writestr(zipfile.ZipInfo(part, entry.date_time), content, zipfile.ZIP_DEFLATED)


def relationships_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")
