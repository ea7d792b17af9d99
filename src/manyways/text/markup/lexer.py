"""Cutting XML, HTML or plain text into tags and text, each with its own spelling."""

import html
import itertools
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Literal, NamedTuple
from xml.parsers import expat

from manyways.errors import InputError
from manyways.text.markup.marks import Escape, MarkupKind
from manyways.text.prose import find_tags

# A "word" comes only from a document's own syntax: a span of code, a field, an equation.
TokenKind = Literal["text", "open", "close", "empty", "other", "word"]

_VOID = re.compile("area|base|[bh]r|col|embed|img|input|link|meta|param|source|track|wbr")
_QUOTED = r"""(?:"[^"]*+"|'[^']*+')"""
_COMMENT_OR_INSTRUCTION = r"<!--.*?-->|<\?.*?\?>"
_XML_TOKEN = re.compile(
    rf"""
      (?P<text>[^<&]++ | &(?:\#\w++|lt|gt|amp|quot|apos);)
    | (?P<entity>&[^;]++;)
    | (?P<cdata><!\[CDATA\[.*?\]\]>)
    | (?P<other>{_COMMENT_OR_INSTRUCTION}
        | <!DOCTYPE(?:[^>\["']++|{_QUOTED})*+
          (?:\[(?:[^\]"'<]++|{_QUOTED}|{_COMMENT_OR_INSTRUCTION}|<(?!!--|\?))*+\]\s*+)?>)
    | (?P<end></[^>]++>)
    | (?P<start><[^!?/](?:[^>"']++|{_QUOTED})*+>)
    """,
    re.VERBOSE | re.DOTALL,
)
_TAG_NAME = re.compile(r"[^\s</>]++")
_XML_PROLOGUE = re.compile(r"\ufeff?\s*+(?:<\?xml\s[^>]*+>\s*+)?(?:<!DOCTYPE[^>\[]*+>)?")
_UNTRANSLATED = re.compile(r"""\stranslate\s*=\s*["']?no\b|\sclass\s*=[^=]*\bnotranslate\b""", re.I)
_ENTITY = re.compile(r"&(?:#[xX]?[\da-fA-F]{1,7}|\w{2,31});")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class MarkupToken(NamedTuple):
    kind: TokenKind
    raw: str
    name: str = ""  # in lower case
    is_firm: bool = False  # a tag of a well-formed document, which must stay well nested
    text: str = ""  # of a text token, with its entities decoded

    @property
    def forbids_translation(self) -> bool:
        return self.kind == "open" and bool(_UNTRANSLATED.search(self.raw))


def check_markup(text: str, markup: MarkupKind) -> None:
    """Refuse XML that is not well formed. Any text is HTML, as it is to a browser."""
    if markup != "xml":
        return
    body = _XML_PROLOGUE.sub(lambda prologue: re.sub(".", " ", prologue[0]), text, count=1)
    parser = expat.ParserCreate()
    parser.UseForeignDTD(True)  # so that entities such as &nbsp; pass; nothing is fetched
    try:
        parser.Parse(f"<_>\n{body}</_>".encode(errors="surrogatepass"), True)
    except expat.ExpatError as error:
        raise InputError(
            f"The XML is broken at line {error.lineno - 1}, column {error.offset + 1}: "
            f"{expat.ErrorString(error.code)}. Close each tag, and write & as &amp; and < as &lt;."
        ) from None


def escaper(source: str, markup: MarkupKind) -> Escape:
    """Escape as `source` does, so that its `&nbsp;` does not come back as a bare character."""
    if markup not in ("xml", "html"):
        return str
    spelt = {html.unescape(entity): entity for entity in _ENTITY.findall(source)}
    kept = {char: entity for char, entity in spelt.items() if len(char) == 1 and not char.isalnum()}
    kept.pop(" ", None)
    table = str.maketrans(_ESCAPES | kept)
    return lambda text: text.translate(table)


def lex(text: str, markup: MarkupKind) -> Iterator[MarkupToken]:
    if markup == "auto":
        yield from _lex_plain(text, str)
        return
    check_markup(text, markup)
    escape = escaper(text, markup)
    for token in _lex_xml(text) if markup == "xml" else _HtmlLexer(text).tokens():
        decoded = html.unescape(token.raw) if token.kind == "text" else ""
        if markup == "xml" and find_tags(decoded):  # XLIFF and TMX often hold escaped HTML
            yield from _lex_plain(decoded, escape)
        else:
            yield token._replace(text=decoded)


def xml_tokens(chunks: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Yield the kind and spelling of each token of XML that a parser has found well formed."""
    buffer, at = "", 0
    while True:
        if found := _XML_TOKEN.match(buffer, at):
            at = found.end()
            yield str(found.lastgroup), found[0]
        # A token that spans many chunks doubles the buffer, so that time stays linear.
        elif more := "".join(itertools.islice(chunks, 1 + (len(buffer) - at) // (1 << 16))):
            buffer, at = buffer[at:] + more, 0
        else:
            return


def _lex_plain(text: str, escape: Escape) -> Iterator[MarkupToken]:
    done = 0
    for tag in find_tags(text):
        start, end = tag.span
        raw, name = text[start:end], tag.name.strip("</>")
        yield MarkupToken("text", escape(text[done:start]), text=text[done:start])
        yield MarkupToken("empty" if _VOID.fullmatch(name) else _kind(raw), escape(raw), name)
        done = end
    yield MarkupToken("text", escape(text[done:]), text=text[done:])


def _lex_xml(text: str) -> Iterator[MarkupToken]:
    start = len(text) - len(_XML_PROLOGUE.sub("", text, count=1))
    if prologue := text[:start]:
        yield MarkupToken("other" if "<" in prologue else "text", prologue)
    tokens = xml_tokens(iter([text[start:]]))
    for is_text, run in itertools.groupby(tokens, lambda token: token[0] in ("text", "entity")):
        if is_text:
            yield from _with_unknown_entities("".join(raw for _, raw in run))
            continue
        for kind, raw in run:
            if kind in ("start", "end") and (name := _TAG_NAME.search(raw)):
                yield MarkupToken(_kind(raw), raw, name[0].lower(), is_firm=True)
            else:
                yield MarkupToken("other", raw)


def _with_unknown_entities(text: str) -> Iterator[MarkupToken]:
    """Decoding would leave `&product;` as text, and its & would then be escaped."""
    done = 0
    for entity in _ENTITY.finditer(text):
        if len(html.unescape(entity[0])) > 2:
            yield from (
                MarkupToken("text", text[done : entity.start()]),
                MarkupToken("empty", entity[0]),
            )
            done = entity.end()
    yield MarkupToken("text", text[done:])


def _kind(tag: str) -> TokenKind:
    return "close" if tag.startswith("</") else "empty" if tag.endswith("/>") else "open"


class _HtmlLexer(HTMLParser):
    """Notes where each token starts, since the parser hands them over respelt."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text
        self._lines = [0, *(found.end() for found in re.finditer("\n", text))]
        self._starts: list[tuple[int, TokenKind, str]] = [(0, "text", "")]

    def tokens(self) -> Iterator[MarkupToken]:
        self.feed(self._text)
        self.close()
        self._starts.append((len(self._text), "other", ""))
        for (start, kind, name), (end, *_) in itertools.pairwise(self._starts):
            yield MarkupToken(kind, self._text[start:end], name)

    def _note(self, kind: TokenKind, name: str = "") -> None:
        line, column = self.getpos()
        if kind != "text" or self._starts[-1][1] != "text":
            self._starts.append((self._lines[line - 1] + column, kind, name))

    def parse_html_declaration(self, i: int) -> int:
        """A browser takes `<![anything]>` for a comment, where older Pythons raise."""
        if self.rawdata.startswith("<![", i) and not self.rawdata.startswith("<![CDATA[", i):
            return self.parse_bogus_comment(i)
        return super().parse_html_declaration(i)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._note("empty" if _VOID.fullmatch(tag) else "open", tag)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._note("empty", tag)

    def handle_endtag(self, tag: str) -> None:
        self._note("close", tag)

    def handle_data(self, data: str) -> None:
        self._note("other" if self.cdata_elem in ("script", "style") else "text")

    def handle_comment(self, data: str) -> None:
        self._note("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]
