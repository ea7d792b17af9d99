"""A page's tags and texts, each with what it inherits from the elements round it."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyways.formats.html.attributes import ABSENT, Attribute, attributes_of, prose_attributes
from manyways.text.languages import matches
from manyways.text.markup.elements import BLOCKS, COPIED
from manyways.text.markup.lexer import MarkupToken, lex
from manyways.text.markup.marks import MarkupSettings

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


class Node(NamedTuple):
    token: MarkupToken
    line: int
    is_kept: bool
    prose_attributes: Sequence[Attribute] = ()
    language_attributes: Sequence[Attribute] = ()  # that will no longer be true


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
            attributes = attributes_of(token.raw)
            scope = _entered(scopes[-1], token.name, attributes, language)
            # The `placeholder` of a `textarea` is prose, although its content is copied.
            is_seen = not scope.is_kept
            scope = scope._replace(is_code=scope.is_code or token.name in copied)
            scopes += [scope] * (token.kind == "open")
            prose = prose_attributes(token.name, attributes) if is_seen else []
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


def _entered(outer: _Scope, name: str, attributes: dict[str, Attribute], language: str) -> _Scope:
    translates = outer.translates
    if "notranslate" in attributes.get("class", ABSENT).keyword.split():
        translates = False
    if "translate" in attributes:
        meanings = {"": True, "yes": True, "no": False}
        translates = meanings.get(attributes["translate"].keyword, translates)
    is_foreign = outer.is_foreign
    if (codes := _language_attributes(attributes)) and name not in ("html", "body"):
        is_foreign = not matches(language.partition("-")[0], codes[0].keyword)
    return _Scope(name, translates, is_foreign, outer.is_code)


def _language_attributes(attributes: dict[str, Attribute]) -> list[Attribute]:
    found = (attributes.get(name, ABSENT) for name in ("lang", "xml:lang"))
    return [each for each in found if re.fullmatch(r"[a-z]{2,3}(?:[-_]\w+)*", each.keyword)]
