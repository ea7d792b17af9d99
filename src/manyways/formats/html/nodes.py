"""A page's tags and texts, each with its attributes and what it inherits from its ancestors."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyways.text.languages import matches
from manyways.text.markup.elements import BLOCKS, COPIED
from manyways.text.markup.lexer import MarkupToken, lex
from manyways.text.markup.marks import MarkupSettings
from manyways.text.words import has_letters

STATEMENT = "%"  # stands as the element's name for a template's statement
_STATEMENT = re.compile(r"(\{%.{0,2000}?%\}|\{#.{0,2000}?#\}|<%.{0,2000}?%>)", re.DOTALL)

_WITHIN_PARAGRAPHS = {"br", "button", "link", "meta", "noscript", "script", "select", "textarea"}
_TABLE_PARTS = {"tbody", "tfoot", "thead"}
# The start tags that end an element whose own end tag may be left out.
_ENDED_BY = {
    "p": {*BLOCKS.split()} - _WITHIN_PARAGRAPHS - {"option", "optgroup"},
    "li": {"li"},
    **dict.fromkeys(("dd", "dt"), frozenset({"dd", "dt"})),
    **dict.fromkeys(("td", "th", "caption"), _TABLE_PARTS | {"td", "th", "tr"}),
    "tr": _TABLE_PARTS | {"tr"},
    **dict.fromkeys(_TABLE_PARTS, _TABLE_PARTS),
    "option": {"option", "optgroup"},
    "optgroup": {"optgroup"},
    "head": {"body"},
}

_TAG_NAME = re.compile(r"<[^\s/>]*")
_ATTRIBUTE = re.compile(r"""([^\s/>=]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]*+))?""")
# The attributes that a reader sees.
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

    def put_in(self, tag: str, fragment: str) -> str:
        if fragment == self.fragment:
            return tag
        quote = self.quote or '"'
        value = quote + fragment.replace(quote, html.escape(quote)) + quote
        return tag[: self.start] + value + tag[self.start + len(self.raw) :]


_ABSENT = Attribute(0, "")


class Node(NamedTuple):
    token: MarkupToken
    line: int
    is_kept: bool
    prose_attributes: Sequence[Attribute] = ()
    language_attributes: Sequence[Attribute] = ()  # that will no longer be true

    def with_values(self, values: dict[Attribute, str]) -> str:
        """Spell the node with new values for some attributes."""
        tag = self.token.raw
        for attribute in sorted(values, reverse=True):
            tag = attribute.put_in(tag, values[attribute])
        return tag


class _Scope(NamedTuple):
    name: str = ""
    translates: bool = True
    is_foreign: bool = False  # by its `lang`
    is_code: bool = False

    @property
    def is_kept(self) -> bool:
        return self.is_code or self.is_foreign or not self.translates


def nodes_of(page: str, language: str, settings: MarkupSettings) -> Iterator[Node]:
    copied = {*COPIED.split(), *settings.ignore_tags}
    scopes, line = [_Scope()], 1
    for token in _tokens(page):
        if token.kind in ("open", "empty"):
            while token.name in _ENDED_BY.get(scopes[-1].name, ()):
                scopes.pop()
            attributes = _attributes_of(token.raw)
            scope = _inner_scope(scopes[-1], token.name, attributes, language)
            # The `placeholder` of a `textarea` is prose, although its content is copied.
            is_seen = not scope.is_kept
            scope = scope._replace(is_code=scope.is_code or token.name in copied)
            scopes += [scope] * (token.kind == "open")
            prose = _prose_attributes(token.name, attributes) if is_seen else []
            codes = _language_attributes(attributes) if not scope.is_kept else []
            yield Node(token, line, scope.is_kept, prose, codes)
        else:
            names = [scope.name for scope in reversed(scopes)] if token.kind == "close" else []
            ended = names.index(token.name) + 1 if token.name in names else 0
            yield Node(token, line, scopes[-(ended or 1)].is_kept)
            del scopes[len(scopes) - ended :]
        line += token.raw.count("\n")


def _tokens(page: str) -> Iterator[MarkupToken]:
    for token in lex(page, "html"):
        for at, raw in enumerate(_STATEMENT.split(token.raw) if token.kind == "text" else ()):
            if at % 2:
                yield MarkupToken("other", raw, STATEMENT)
            elif raw:
                yield MarkupToken("text", raw, text=html.unescape(raw))
        if token.kind != "text":
            yield token


def _inner_scope(
    outer: _Scope, name: str, attributes: dict[str, Attribute], language: str
) -> _Scope:
    translates = outer.translates
    if "notranslate" in attributes.get("class", _ABSENT).keyword.split():
        translates = False
    if "translate" in attributes:
        meanings = {"": True, "yes": True, "no": False}
        translates = meanings.get(attributes["translate"].keyword, translates)
    is_foreign = outer.is_foreign
    if (codes := _language_attributes(attributes)) and name not in ("html", "body"):
        is_foreign = not matches(language.partition("-")[0], codes[0].keyword)
    return _Scope(name, translates, is_foreign, outer.is_code)


def _language_attributes(attributes: dict[str, Attribute]) -> list[Attribute]:
    found = (attributes.get(name, _ABSENT) for name in ("lang", "xml:lang"))
    return [each for each in found if re.fullmatch(r"[a-z]{2,3}(?:[-_]\w+)*", each.keyword)]


def _attributes_of(tag: str) -> dict[str, Attribute]:
    """Of two with one name the first holds, as in a browser."""
    name = _TAG_NAME.match(tag)
    found = reversed(list(_ATTRIBUTE.finditer(tag, name.end()))) if name else ()
    return {each[1].lower(): Attribute(each.start(2), each[2] or "") for each in found}


def _prose_attributes(element: str, attributes: dict[str, Attribute]) -> list[Attribute]:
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
        names = (attributes.get(key, _ABSENT).keyword for key in ("name", "property"))
        return "content" if any(map(_PROSE_METADATA.fullmatch, names)) else None
    if element == "input":
        kind = attributes.get("type", _ABSENT).keyword
        # A submit button with a name sends its value to the server, which may depend on it.
        is_label = kind in ("button", "reset") or (kind == "submit" and "name" not in attributes)
        return "value" if is_label else None
    return _PROSE_BY_ELEMENT.get(element)
