"""A start tag's attributes, and which of them a reader sees."""

import html
import re
from typing import NamedTuple

from manyways.text.words import has_letters

_TAG_NAME = re.compile(r"<[^\s/>]*")
_ATTRIBUTE = re.compile(r"""([^\s/>=]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]*+))?""")

_PROSE = re.compile(
    "title|alt|placeholder|aria-(?:label|description|placeholder|roledescription|valuetext)"
)
_PROSE_BY_ELEMENT = {"th": "abbr", "optgroup": "label", "option": "label", "track": "label"}
_PROSE_METADATA = re.compile(
    "description|keywords|(?:og|twitter):(?:title|description|image:alt)", re.IGNORECASE
)
_HAS_CODE = re.compile(r"\{%|<[%?]")


class Attribute(NamedTuple):
    start: int  # of the value, in the tag
    raw: str  # the value as it is written, with any quotes

    @property
    def quote(self) -> str:
        return self.raw[0] if self.raw.startswith(('"', "'")) else ""

    @property
    def fragment(self) -> str:
        """The value as HTML text."""
        return self.raw.removeprefix(self.quote).removesuffix(self.quote).replace("<", "&lt;")

    @property
    def keyword(self) -> str:
        return self.fragment.strip().lower()

    def replaced(self, tag: str, fragment: str) -> str:
        if fragment == self.fragment:
            return tag
        quote = self.quote or '"'
        value = quote + fragment.replace(quote, html.escape(quote)) + quote
        return tag[: self.start] + value + tag[self.start + len(self.raw) :]


ABSENT = Attribute(0, "")


def attributes_of(tag: str) -> dict[str, Attribute]:
    """Of two with one name the first holds, as in a browser."""
    name = _TAG_NAME.match(tag)
    found = reversed(list(_ATTRIBUTE.finditer(tag, name.end()))) if name else ()
    return {each[1].lower(): Attribute(each.start(2), each[2] or "") for each in found}


def prose_attributes(element: str, attributes: dict[str, Attribute]) -> list[Attribute]:
    own = _own_prose(element, attributes)
    return [
        attribute
        for name, attribute in attributes.items()
        if (name == own or _PROSE.fullmatch(name))
        and element not in ("link", "style")  # their title is the name of a set of styles
        and has_letters(html.unescape(attribute.fragment))
        and not _HAS_CODE.search(attribute.raw)
    ]


def _own_prose(element: str, attributes: dict[str, Attribute]) -> str | None:
    if element == "meta":
        names = (attributes.get(key, ABSENT).keyword for key in ("name", "property"))
        return "content" if any(map(_PROSE_METADATA.fullmatch, names)) else None
    if element == "input":
        kind = attributes.get("type", ABSENT).keyword
        # A submit button with a name sends its value to the server, which may depend on it.
        is_label = kind in ("button", "reset") or (kind == "submit" and "name" not in attributes)
        return "value" if is_label else None
    return _PROSE_BY_ELEMENT.get(element)
