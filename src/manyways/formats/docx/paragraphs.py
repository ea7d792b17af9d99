"""A paragraph of a Word document as words and tags, and its runs built again from a translation.

The formatting that most of the words have needs no tag. Each stretch with another has one, as has
each link and bookmark. A field, picture or equation moves as one word. The text of charts and
diagrams has runs of the same shape, in another namespace.
"""

import copy
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from lxml import etree

from manyways.formats.tagged import TaggedText
from manyways.formats.xml.pieces import XML_SPACE, Element, name_of
from manyways.text.markup.elements import Piece
from manyways.text.markup.lexer import MarkupToken, TokenKind

_FRAME = ("pPr", "endParaRPr", "smartTagPr", "customXmlPr")  # stay first or last in their parent
_STALE = ("proofErr", "lastRenderedPageBreak", "softHyphen", "rPr")  # or part of their run
_WRAPPERS = ("hyperlink", "smartTag", "customXml", "dir", "bdo")
_CHOSEN = ("date", "dropDownList", "comboBox", "checkbox", "picture", "citation", "equation")
_BREAKS = ("tab", "ptab", "br", "cr", "oMathPara", "fldChar", "instrText")
_WORDS = ("oMath", "sym", "object", "fldSimple", "fld", "sdt", "pgNum", "ruby")
_RANGE = re.compile("(bookmark|commentRange|perm)(Start|End)")
# What differs between runs that look alike, at least in the script of the source.
_UNSEEN = ("lang", "noProof", "kern", "webHidden", "snapToGrid", "szCs", "bCs", "iCs", "rtl", "cs")
_UNSEEN_ATTRIBUTES = ("hint", "cs", "cstheme", "lang", "altLang", "dirty", "err")
_ON_SPACES = ("u", "highlight", "strike")  # all that shows on a space
_KERNING = re.compile(r"-?1?\d")  # spacing under a point comes from a conversion, not an author
_CODE_STYLE = re.compile(
    r"(?:Source|HTML|Inline)?(?:Code(?:Block|Char)?|Preformatted(?:Text)?)|Verb"
)
_LINK_FIELD = re.compile(r"\s*HYPERLINK\b")
_SYMBOL = re.compile(r"(?<!\w)(?:[A-Z\d][A-Za-z\d]?[A-Z\d]*|[ckmd]m|ft|[b-z])\Z")  # as in CO₂, m²
_ORDINAL = re.compile("st|nd|rd|th|e|er|re|ème")


class _Item(NamedTuple):
    """Text or an element, with the run that it stood in, if any."""

    content: str | Element
    run: Element | None = None

    @property
    def name(self) -> str:
        return "" if isinstance(self.content, str) else name_of(self.content)


class _Tag(NamedTuple):
    """What a tag stands for."""

    items: Sequence[_Item] = ()  # which it writes
    format: Element | None = None  # a run like those that follow, until the tag is closed
    inside: Element | None = None  # the element that takes what follows
    opens: bool = False
    closes: bool = False


class Paragraph:
    def __init__(self, element: Element) -> None:
        self.element = element
        self.is_code = bool(_CODE_STYLE.match(_value(element.find("{*}pPr/{*}pStyle"))))
        self._tags: list[_Tag] = []
        items = list(_items(element))
        self._format = _usual_run(items)
        self.tagged = TaggedText.of(list(self._tokens(items, self._format)))

    def _token(self, kind: TokenKind, tag: _Tag, name: str = "", firm: bool = False) -> MarkupToken:
        """A token is spelled as its number, so that joined tokens are a list of numbers."""
        self._tags.append(tag)
        return MarkupToken(kind, f"{len(self._tags) - 1} ", name, firm)

    def _tokens(self, items: Sequence[_Item], usual: Element | None) -> Iterator[MarkupToken]:
        plain = current = _look(usual)
        waiting: list[MarkupToken] = []  # they split no stretch of formatting, and extend none
        for group in _groups(items):
            first = group[0]
            if len(group) > 1 or not isinstance(first.content, str) or _is_kept(first):
                waiting += self._other_tokens(group)
                continue
            text = MarkupToken("text", first.content, text=first.content)
            if first.content.isspace() and not any(_is_on(first.run, one) for one in _ON_SPACES):
                waiting.append(text)
                continue
            look = _look(first.run)
            is_cut = look != current or any(one.is_firm for one in waiting)
            if is_cut and current != plain:
                yield self._token("close", _Tag(closes=True), "span", True)
            yield from waiting
            if is_cut and look != plain:
                yield self._token("open", _Tag(format=first.run, opens=True), "span", True)
            yield text
            current, waiting = look, []
        if current != plain:
            yield self._token("close", _Tag(closes=True), "span", True)
        yield from waiting

    def _other_tokens(self, group: Sequence[_Item]) -> Iterator[MarkupToken]:
        first, name = group[0], group[0].name
        if name == "fldChar" and (start := _start_of_link_text(group)):
            yield from self._wrapped(group[:start], group[start:-1], group[-1:], None)
        elif isinstance(first.content, str) or len(group) > 1:
            is_unseen = _is_on(first.run, "vanish") or (len(group) == 1 and _is_raised(first))
            is_mark = name == "fldChar" and not any(isinstance(one.content, str) for one in group)
            yield self._token("other" if is_unseen or is_mark else "word", _Tag(group))
        elif (inside := _inside(first.content)) is not None:
            yield from self._wrapped(group, list(_items(inside)), (), inside)
        elif edge := _RANGE.fullmatch(name):
            kind: TokenKind = "open" if edge[2] == "Start" else "close"
            yield self._token(kind, _Tag(group), f"{edge[1]} {_value(first.content, 'id')}")
        elif name in _BREAKS:
            yield self._token("empty", _Tag(group), "br")
        else:
            is_word = name in _WORDS or first.content.find(".//{*}inline") is not None
            yield self._token("word" if is_word else "other", _Tag(group))

    def _wrapped(
        self,
        opening: Sequence[_Item],
        items: Sequence[_Item],
        closing: Sequence[_Item],
        inside: Element | None,
    ) -> Iterator[MarkupToken]:
        usual = _usual_run(items)
        yield self._token("open", _Tag(opening, usual, inside, opens=True), "a", True)
        yield from self._tokens(items, usual)
        yield self._token("close", _Tag(closing, closes=True), "a", True)

    def rebuild(self, pieces: Sequence[Piece]) -> None:
        """Put a translation, whose tags are well nested, in place of the paragraph's content."""
        stack = [(self.element, self._format)]
        _empty(self.element)
        for piece in pieces:
            if piece.kind == "text":
                _append(stack[-1][0], _Item(piece.raw, stack[-1][1]))
                continue
            for tag in (self._tags[int(number)] for number in piece.raw.split()):
                if tag.closes:
                    stack.pop()
                parent, run = stack[-1]
                for item in tag.items:
                    _append(parent, item)
                if tag.inside is not None:
                    _empty(parent := tag.inside)
                if tag.opens:
                    stack.append((parent, run if tag.format is None else tag.format))
        for last in self.element.findall("{*}endParaRPr"):
            self.element.append(last)
        # Word would fill a bound control again from the document's properties, in the old language.
        for holder in (self.element, *(tag.inside for tag in self._tags if tag.inside is not None)):
            for control in holder.iterancestors("{*}sdt"):
                if control.find("{*}sdtPr/{*}showingPlcHdr") is None:
                    etree.strip_elements(control[0], "{*}dataBinding")


def _items(parent: Element) -> Iterator[_Item]:
    """Yield what a paragraph or a link holds. Neighbouring texts that look alike are joined."""
    texts: list[_Item] = []
    for item in _contents(parent):
        is_text = isinstance(item.content, str)
        if texts and not (is_text and _look(item.run) == _look(texts[0].run)):
            yield _Item("".join(str(one.content) for one in texts), texts[0].run)
            texts = []
        if is_text:
            texts.append(item)
        else:
            yield item
    if texts:
        yield _Item("".join(str(one.content) for one in texts), texts[0].run)


def _contents(parent: Element) -> Iterator[_Item]:
    for child in parent:
        if (name := name_of(child)) == "r":
            for part in child:
                if (name := name_of(part)) in ("t", "noBreakHyphen"):
                    text = re.sub("[\r\n]", " ", part.text or "") if name == "t" else "-"
                    yield from [_Item(text, child)] * bool(text)
                elif name and name not in _STALE:
                    yield _Item(part, child)
        elif name and name not in _FRAME + _STALE:
            yield _Item(child)


def _groups(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    """Yield what moves as one: a whole field, a symbol with its indices, or a single item."""
    items, ends, opened = list(items), {}, []
    for at, item in enumerate(items):
        if _field_mark(item) == "begin":
            opened.append(at)
        elif _field_mark(item) == "end" and opened:
            ends[opened.pop()] = at
    at = 0
    while at < len(items):
        item, end = items[at], ends.get(at, at) + 1
        text = item.content if isinstance(item.content, str) else ""
        if text and end < len(items) and _is_raised(items[end]):
            index = str(items[end].content)
            if text[-1].isdigit() and _ORDINAL.fullmatch(index):  # it has no counterpart to raise
                items[end] = item._replace(content=text + index)
                at, end = end, end + 1
            elif symbol := _SYMBOL.search(text[-10:]):
                if before := text.removesuffix(symbol[0]):
                    yield [item._replace(content=before)]
                items[at], end = item._replace(content=symbol[0]), end + 1
        yield items[at:end]
        at = end


def _field_mark(item: _Item) -> str:
    return "" if isinstance(item.content, str) else _value(item.content, "fldCharType")


def _start_of_link_text(field: Sequence[_Item]) -> int | None:
    marks = [_field_mark(item) for item in field]
    start = marks.index("separate") + 1 if "separate" in marks else 0
    code = (item.content for item in field[:start] if not isinstance(item.content, str))
    is_link = _LINK_FIELD.match("".join(element.text or "" for element in code))
    return start if is_link and marks[:start].count("begin") == 1 else None


def _inside(element: Element) -> Element | None:
    """Return the element that holds the words of a link or the like, if they are prose."""
    name = name_of(element)
    if name == "sdt" and not any(name_of(one) in _CHOSEN for one in element.iterfind("{*}sdtPr/*")):
        return element.find("{*}sdtContent")
    is_link = name == "fldSimple" and _LINK_FIELD.match(_value(element, "instr"))
    return element if is_link or name in _WRAPPERS else None


def _is_kept(text: _Item) -> bool:
    is_code = _CODE_STYLE.match(_value(_property(text.run, "rStyle")))
    return bool(is_code) or _is_on(text.run, "vanish") or _is_raised(text)


def _is_raised(item: _Item) -> bool:
    """Tell an index, an exponent or the number of a citation."""
    if not isinstance(item.content, str) or re.search(r"[^\W\d]{4}|^\s*$", item.content):
        return False
    return _value(_property(item.run, "vertAlign")) in ("superscript", "subscript")


def _usual_run(items: Sequence[_Item]) -> Element | None:
    """Return a run with the formatting that needs no tag: none if possible, else the commonest."""
    texts = [one for one in items if isinstance(one.content, str) and not _is_kept(one)]
    sizes = Counter[Hashable]()
    for text in texts:
        sizes[_look(text.run)] += sum(map(str.isalnum, str(text.content)))
    if not texts:
        return None
    return max((one.run for one in texts), key=lambda run: _rank(_look(run), sizes))


def _rank(look: Hashable, sizes: Counter[Hashable]) -> tuple[bool, int]:
    return bool(sizes[look] and not look), sizes[look]


def _look(run: Element | None) -> frozenset[Hashable]:
    """Return what a reader sees of a run's formatting."""
    if run is None or (properties := run.find("{*}rPr")) is None:
        return frozenset()
    seen = set[Hashable]()
    for element in properties.iter(etree.Element):
        name = name_of(element)
        values = [one for one in element.items() if _local(one[0]) not in _UNSEEN_ATTRIBUTES]
        is_kerning = name == "spacing" and _KERNING.fullmatch(_value(element))
        if not (name in _UNSEEN or is_kerning or (name in ("rPr", "rFonts") and not values)):
            seen.add((name, *sorted(values)))
    return frozenset(seen)


def _property(run: Element | None, name: str) -> Element | None:
    properties = None if run is None else run.find("{*}rPr")
    return None if properties is None else properties.find(f"{{*}}{name}")


def _is_on(run: Element | None, name: str) -> bool:
    switch = _property(run, name)
    return switch is not None and _value(switch) not in ("0", "false", "off")


def _value(element: Element | None, attribute: str = "val") -> str:
    values = () if element is None else element.items()
    return next((value for name, value in values if _local(name) == attribute), "")


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _empty(parent: Element) -> None:
    parent[:] = [child for child in parent if name_of(child) in _FRAME]


def _append(parent: Element, item: _Item) -> None:
    """Add an item, in a run of its own if it needs one."""
    content, namespace = item.content, etree.QName(parent).namespace or ""
    if isinstance(content, str) or item.run is not None:
        parent = etree.SubElement(parent, etree.QName(namespace, "r"))
        if item.run is not None:
            parent.extend(map(copy.deepcopy, item.run.iterfind("{*}rPr")))
    if isinstance(content, str):
        spacing = {} if "drawingml" in namespace else {XML_SPACE: "preserve"}
        etree.SubElement(parent, etree.QName(namespace, "t"), spacing).text = content
    else:
        parent.append(content)
