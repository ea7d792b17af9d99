"""Android's string resources: strings, plurals and arrays, with text as aapt2 reads it.

A text keeps its tags, but not those of `<xliff:g>`, which only marks what is not for translation.
expat judges the XML. A tree would forget how entities, quotes and CDATA were spelled, so the
positions come from tokens.
"""

import html
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn
from xml.parsers import expat
from xml.sax.saxutils import escape

from manyways.errors import InputError
from manyways.formats.strings.format import StringFormat
from manyways.formats.strings.tree import (
    CATEGORIES,
    Node,
    PluralKey,
    StringFile,
    escape_non_ascii,
    has_conversion,
    join_surrogates,
    whole_words,
)
from manyways.text.markup.lexer import check_markup, xml_tokens
from manyways.text.syntax.gettext_flags import FORMATS, FormatFlag
from manyways.text.words import Span

_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']((?i:iso-8859-\d+|windows-125\d))""")
_ATTRIBUTE = re.compile(r"""([^\s=<]++)\s*+=\s*+(["'])(.*?)\2""", re.DOTALL)
_NAME = re.compile(r"[^\s</>]++")
_TAG = re.compile(r"</?([A-Za-z][\w:.-]*+)(?:\s[^<>]*+)?/?>")
_CDATA = re.compile(r"<!\[CDATA\[.*?]]>", re.DOTALL)
_PROTECTED = re.compile(r"(<(\w+:g)\b[^<>]*+>)([^<]*+)</\2>")
_NAMESPACE = re.compile(r"""\sxmlns:(\w++)\s*+=\s*+["'][^"']*+["']""")
_PIECE = re.compile(r'\\(?:u(?P<code>[\da-fA-F]{4})|(?P<letter>.?))|"|[ \t\r\n]++|[^\\" \t\r\n]++')
_REFERENCE = re.compile(r"\s*+(?:@null|@empty|[@?][*+]?(?:[\w.]++:)?\w++/[\w.]++|\?[\w.:]++)\s*+")
_SPELLINGS = str.maketrans({"\\": r"\\", '"': r"\"", "'": r"\'", "\n": r"\n", "\t": r"\t"})
_UNSEEN = re.compile("^ | $|(?<= ) |[\0-\x1f\ufffe\uffff]")  # what would be trimmed, or is not XML
_GROUPS = {"plurals": "plurals", "string-array": "array", "array": "array"}


class _Token(NamedTuple):
    kind: str
    raw: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.raw)

    @property
    def name(self) -> str:
        return found[0] if (found := _NAME.search(self.raw)) else ""

    @property
    def is_open(self) -> bool:
        return self.kind == "start" and not self.raw.endswith("/>")


class AndroidFile(StringFile):
    @classmethod
    def declared_encoding(cls, path: Path, content: bytes) -> str | None:
        return found[1].decode() if (found := _DECLARED.match(content)) else None

    def parse(self) -> Node:
        self._check_well_formed()
        tokens = self._tokens()
        start = next(token for token in tokens if token.kind == "start")
        if start.name != "resources":
            raise self.error(
                start.start,
                f"expected Android's <resources>, found <{start.name}>. Give strings.xml.",
            )
        root = Node("", "group", start.start, (start.start, start.end))
        self._read_children(root, start, tokens)
        return root

    def _check_well_formed(self) -> None:
        parser, depth = expat.ParserCreate("utf-8"), 0

        def refuse_entity(name: str, *_: object) -> NoReturn:
            raise InputError(
                f"{self.name}:{parser.CurrentLineNumber}: the DTD declares the entity {name}, and "
                "entities are never loaded. Write out their text, and remove the declarations."
            )

        def count(step: int) -> None:
            nonlocal depth
            depth += step
            if step > 0:
                self.count_node(self.start_of_line(parser.CurrentLineNumber), depth)

        parser.EntityDeclHandler = refuse_entity
        parser.StartElementHandler = lambda *_: count(1)
        parser.EndElementHandler = lambda _: count(-1)
        try:
            parser.Parse(self.text.encode(), True)
        except expat.ExpatError as error:
            at = self.start_of_line(error.lineno)
            raise self.malformed(at, "XML", expat.ErrorString(error.code)) from None

    def _tokens(self) -> Iterator[_Token]:
        at = 0
        for kind, raw in xml_tokens(iter([self.text])):
            yield _Token(kind, raw, at)
            at += len(raw)

    def _read_children(self, parent: Node, start: _Token, tokens: Iterator[_Token]) -> None:
        comments: list[Span] = []
        children, token = parent.children, start
        while start.is_open and (token := next(tokens)).kind != "end":
            if token.kind == "start":
                children.append(self._element(token, tokens, parent))
                self.attach(children[-1], comments)
            elif token.kind == "other":
                if children and self.line_of(children[-1].end) == self.line_of(token.start):
                    children[-1].end = token.end
                else:
                    comments.append((token.start, token.end))
        if comments and not children:
            children.append(Node("", "source only", comments[-1][0], comments[-1]))
        parent.value, parent.end = (start.start, token.end), token.end

    def _element(self, start: _Token, tokens: Iterator[_Token], parent: Node) -> Node:
        found = {one[1]: one for one in _ATTRIBUTE.finditer(start.raw)}
        values = {name: one[3] for name, one in found.items()}
        name = ".".join(filter(None, (values.get("name"), values.get("product"))))
        is_resource, is_wanted = not parent.key, values.get("translatable") != "false"
        if is_resource and is_wanted and start.name in _GROUPS:
            key = f"{_GROUPS[start.name]}/{name}"
            kind = "group" if start.name == "plurals" else "list"
            node = Node(key, kind, start.start, (0, 0), label=name)  # type: ignore[arg-type]
            self._read_children(node, start, tokens)
            if node.children and not any(child.kind == "text" for child in node.children):
                node.kind, node.children = "source only", []
            return node
        node = self._text(start, tokens)
        if is_resource:
            node.key, node.label = f"string/{name}", name
            is_string = values.get("type", start.name) == "string"
            node.kind = "text" if is_string and is_wanted and node.kind == "text" else "source only"
        elif parent.kind == "list":
            node.key = str(len(parent.children))
        else:
            node.key = values.get("quantity", "")
            if node.key in CATEGORIES:
                first, last = found["quantity"].span(3)
                node.plural = PluralKey("", node.key)
                node.variable = start.start + first, start.start + last
        return node

    def _text(self, start: _Token, tokens: Iterator[_Token]) -> Node:
        """The value runs from the end of the start tag, which may need another attribute."""
        content, depth, token = [], int(start.is_open), start
        while depth:
            token = next(tokens)
            depth += token.is_open - (token.kind == "end")
            content.append(token)
        first = start.start + len(start.raw[:-1].rstrip("/").rstrip())
        raw = "".join(token.raw for token in content[:-1])
        kind = "constant" if _REFERENCE.fullmatch(raw) else "text"
        node = Node("", kind, start.start, (first, token.end), _read(raw))  # type: ignore[arg-type]
        node.protected = tuple(_protected(raw))
        return node

    def spell(self, text: str, node: Node, is_ascii: bool, markup: str) -> str:
        start, markup = self.text[node.head : node.value[0]], markup + self.text[slice(*node.value)]
        outside = _CDATA.sub("", markup)
        names = {found[1] for found in _TAG.finditer(outside)} - {"string", "item"}
        if outside != markup and not names:
            content = _quoted(text, is_ascii).replace("]]>", r"]]\u003E")
            content = f"<![CDATA[{content}]]>"
        else:
            content = _with_tags(text, names, markup, is_ascii)
        # aapt2 takes two bare percent signs for arguments that lack their numbers.
        bare = re.findall(r"%(?!\d+\$|n)", text.replace("%%", ""))
        is_refused = bare and text.replace("%%", "").count("%") > 1 and "formatted" not in start
        name = _Token("start", start, 0).name
        flag = ' formatted="false"' if is_refused and name == "string" else ""
        return f"{flag}>{content}</{name}>"

    def finish(self, text: str, source: StringFile) -> str:
        """Declare the prefixes that came with the source's strings, such as `xliff`."""
        end = source.root.body[0]
        for declaration in _NAMESPACE.finditer(source.text, source.root.head, end):
            prefix, at = declaration[1], self.root.head + len("<resources")
            root = text[at : text.index(">", at)]
            if re.search(rf"[<\s]{prefix}:\w", text) and f"xmlns:{prefix}" not in root:
                text = f"{text[:at]} {declaration[0].strip()}{text[at:]}"
        return text

    def format_of(self, text: str) -> tuple[str, FormatFlag] | None:
        return ("java-printf-format", FORMATS["java-printf"]) if has_conversion(text) else None


def _read(content: str) -> str:
    """Undo XML's escapes and then Android's. Outside double quotes, white space collapses."""
    parts: list[str] = []
    is_quoted, has_space = False, False
    for kind, raw in _runs(content):
        pieces = [] if kind == "tag" else _PIECE.finditer(raw)
        if kind == "tag":
            parts += [" " * has_space, raw]
            has_space = False
        for piece in pieces:
            if piece[0] == '"':
                is_quoted = not is_quoted
            elif piece[0][0] in " \t\r\n" and not is_quoted:
                has_space = bool(parts)
            else:
                letter = piece["letter"]
                text = piece[0] if letter is None else {"n": "\n", "t": "\t"}.get(letter, letter)
                parts += [" " * has_space, chr(int(piece["code"], 16)) if piece["code"] else text]
                has_space = False
    return join_surrogates("".join(parts))


def _runs(content: str) -> Iterator[tuple[str, str]]:
    """Yield the tags, and the characters between them."""
    run: list[str] = []
    for kind, raw in xml_tokens(iter([content])):
        if kind == "cdata":
            run.append(raw[len("<![CDATA[") : -len("]]>")])
        elif kind in ("text", "entity"):
            run.append(html.unescape(raw) if raw[0] == "&" else raw)
        elif kind != "other" and not _Token(kind, raw, 0).name.endswith(":g"):
            yield from (("text", "".join(run)), ("tag", raw))
            run.clear()
    yield "text", "".join(run)


def _protected(markup: str) -> dict[str, re.Match[str]]:
    found = {_read(one[3]): one for one in _PROTECTED.finditer(markup)}
    return {text: found[text] for text in sorted(found, key=len, reverse=True) if text.strip()}


def _quoted(text: str, is_ascii: bool, *, has_edges: bool = True) -> str:
    """Spell a text with Android's escapes. At its start, `@` and `?` would make a reference."""
    spelled = text.translate(_SPELLINGS) if has_edges else f"|{text.translate(_SPELLINGS)}|"
    spelled = _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04X}", spelled)
    spelled = re.sub("^[@?]", r"\\\g<0>", spelled) if has_edges else spelled[1:-1]
    return escape_non_ascii(spelled) if is_ascii else spelled


def _with_tags(text: str, names: set[str], markup: str, is_ascii: bool) -> str:
    """Tags with these names stay tags, if they nest. All else is text."""
    tags = [found.span() for found in _TAG.finditer(text) if found[1] in names]
    try:
        check_markup("".join(text[slice(*span)] for span in tags), "xml")
    except InputError:
        tags = []
    protected = _protected(markup)
    pattern = re.compile(f"({'|'.join(map(whole_words, protected)) or '(?!)'})")
    edges = [0, *(edge for span in tags for edge in span), len(text)]
    parts = []
    for at, stretch in enumerate(text[a:b] for a, b in itertools.pairwise(edges)):
        for index, piece in enumerate([stretch] if at % 2 else pattern.split(stretch)):
            if at % 2:
                parts.append(piece)
                continue
            spelled = escape(_quoted(piece, is_ascii, has_edges=False))
            found = protected[piece] if index % 2 else None
            parts.append(f"{found[1]}{spelled}</{found[2]}>" if found else spelled)
    spelled = re.sub("^ | $", r"\\u0020", "".join(parts))
    return re.sub(r"^(<\w+:g\b[^>]*>)?([@?])", r"\1\\\2", spelled)


FORMAT = StringFormat(AndroidFile)
