"""The zip archive of a workbook, copied with only the XML parts that were edited written anew.

openpyxl is of no use here, since it saves only what it understands.
"""

import html
import re
import zipfile
from functools import cached_property

from lxml import etree

from manyways.formats.office import OfficePackage, relationships_of
from manyways.formats.xml.pieces import Element

_CONTENT_TYPES = "[Content_Types].xml"
_CELLS = r"!\$?(?:[a-z]{1,3}[$:\d]|\d)"  # what follows the name in Menu!A1, Menu!A:A and Menu!1:1
_RUN_OF_SHEETS = re.compile(rf":[\w .-]{{1,31}}{_CELLS}")  # as in Jan:Dec!A1
# Excel defines these names for a filter and for a header that is printed on every page.
_HEADER_NAMES = re.compile(r'name="_xlnm\.(?:_filterdatabase|print_titles)"[^<]*')


class Package(OfficePackage):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        super().__init__(archive)
        (self._workbook,) = self.related("", "officeDocument").values()

    @cached_property
    def sheets(self) -> dict[str, str]:
        """The part of each worksheet, by its title."""
        parts = self.related(self._workbook, "worksheet")
        return {
            sheet.get("name", ""): parts[link]
            for sheet in self.read(self._workbook).iterfind("{*}sheets/{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id") and link in parts
        }

    @cached_property
    def strings(self) -> list[Element]:
        """The table of texts that cells of type `s` hold an index into."""
        parts = self.related(self._workbook, "sharedStrings").values()
        return [item for part in parts for item in self.edit(part).iterfind("{*}si")]

    def refers_to(self, title: str) -> bool:
        """Tell whether a formula, name, chart, link or pivot table may point into a sheet."""
        name, markup = title.casefold().replace("'", ""), self._markup
        return bool(
            re.search(re.escape(name) + _CELLS, markup)
            or f' sheet="{name}"' in markup  # the source of a pivot table
            or "indirect(" in markup  # which computes its address
            or _RUN_OF_SHEETS.search(markup)
        )

    @cached_property
    def _markup(self) -> str:
        """All the XML as plain text, so that references are found without each part's schema."""
        strings = self.related(self._workbook, "sharedStrings").values()
        text = "".join(
            self._archive.read(part).decode(errors="replace")
            for part in self._archive.namelist()
            if part.endswith((".xml", ".rels", ".vml")) and part not in strings
        )
        return _HEADER_NAMES.sub("", html.unescape(text).casefold()).replace("'", "")

    def finish(self, released: set[int]) -> None:
        """Follow up the edits of cells, which gave up these shared strings."""
        if any(part in self._edited for part in self.sheets.values()):
            self._erase_strings(released)
            self._recalculate_on_opening()

    def _erase_strings(self, indices: set[int]) -> None:
        """Blank these texts unless a cell still shows them, so that none lingers in the file."""
        if not indices:
            return
        for part in self.sheets.values():
            indices = indices - shared_indices(self.read(part))
        for index in indices:
            item = self.strings[index]
            item[:] = [item.makeelement(etree.QName(etree.QName(item).namespace, "t"))]

    def _recalculate_on_opening(self) -> None:
        """Stored results stay for programs that only read, though their inputs have changed."""
        roots = map(self.read, self.sheets.values())
        if any(next(root.iter("{*}f"), None) is not None for root in roots):
            for settings in self.edit(self._workbook).iterfind("{*}calcPr"):
                settings.set("fullCalcOnLoad", "1")

    def drop_calculation_chain(self) -> None:
        """Excel takes a chain that lists a lost formula for damage, and rebuilds a missing one."""
        for link, part in self.related(self._workbook, "calcChain").items():
            self._dropped.add(part)
            links, types = self.edit(relationships_of(self._workbook)), self.edit(_CONTENT_TYPES)
            links[:] = [one for one in links if one.get("Id") != link]
            types[:] = [one for one in types if one.get("PartName") != f"/{part}"]


def shared_indices(holder: Element) -> set[int]:
    """Return the shared strings that a cell, a row or a sheet uses."""
    values = (cell.findtext("{*}v") for cell in holder.iter("{*}c") if cell.get("t") == "s")
    return {int(value) for value in values if value}
