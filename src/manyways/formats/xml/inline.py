"""The text of a segment, apart from the inline elements in it."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from lxml import etree

from manyways.files import MAX_LINE
from manyways.formats.units import Code, Pair
from manyways.formats.xml.pieces import Element, MarkupError, line_of, name_of
from manyways.text.words import Span

_WRAPPERS = {"g", "pc"}  # codes round text
# What these hold is the original document's markup. Any other element is a mere marker.
_STARTS, _ENDS = {"bpt", "bx", "sc"}, {"ept", "ex", "ec"}
_CODES = {*_STARTS, *_ENDS, "it", "ph", "x", "ut", "cp"}
_LONGEST_MARKUP = 40


class TextRun(NamedTuple):
    """Where lxml keeps one stretch of the text."""

    element: Element
    place: Literal["text", "tail"]

    @property
    def text(self) -> str:
        return getattr(self.element, self.place) or ""


class InlineTag(NamedTuple):
    """A code, or one end of a code that goes round text."""

    element: Element
    name: str
    end: Literal["", "Start", "End"] = ""  # as XLIFF 2 spells it in `dataRefStart`

    def markup(self, data: Mapping[str, str]) -> str:
        code, end = self.element, self.end
        held = "" if end else "".join(code.itertext())
        shown = (code.get(name) for name in (f"disp{end}", f"equiv{end}", "equiv-text"))
        text = data.get(code.get(f"dataRef{end}", "")) or held or next(filter(None, shown), "")
        if len(text := text.strip()) > _LONGEST_MARKUP:
            return f"{text[: _LONGEST_MARKUP - 4]}...{text[-1]}"
        return text


def read_pair(
    identifier: str,
    source: Element,
    target: Element,
    *,
    unit: Element,
    file: str,
    data: Mapping[str, str] | None = None,
    **details: Any,
) -> Pair:
    """`data` is the markup that XLIFF 2 keeps apart from its codes. `details` go to the pair."""
    try:
        source_text, source_codes = read_content(source, data or {})
        target_text, target_codes = read_content(target, data or {})
    except MarkupError as error:
        raise error.placed(file) from None
    return Pair(
        identifier,
        source_text,
        target_text,
        line=line_of(unit),
        source_codes=source_codes,
        target_codes=target_codes,
        **details,
    )


def runs_of(segment: Element) -> list[TextRun]:
    return [part for part in parts_of(segment, {}) if isinstance(part, TextRun)]


def keep_only(segment: Element, span: Span) -> None:
    """Cut the text outside `span`. Every element stays, so paired codes still match."""
    start, end = span
    for run in runs_of(segment):
        text = run.text
        if (kept := text[max(start, 0) : max(end, 0)]) != text:
            setattr(run.element, run.place, kept)
        start, end = start - len(text), end - len(text)


def read_content(segment: Element, data: Mapping[str, str]) -> tuple[str, tuple[Code, ...]]:
    if len(segment) == 0 and len(text := segment.text or "") <= MAX_LINE:
        return text, ()  # as most segments are
    text, codes = "", []
    for part in parts_of(segment, {}):
        if isinstance(part, InlineTag):
            codes.append(Code(len(text), part.name, part.markup(data)))
        elif isinstance(entity := part.element, etree._Entity):
            raise MarkupError(
                line_of(next(entity.iterancestors())),
                f"{entity.text} is an entity, and entities are never loaded. Write out its text.",
            )
        else:
            text += part.text
    if len(text) > MAX_LINE:
        raise MarkupError(
            line_of(segment), f"a segment has more than {MAX_LINE:,} characters. Split it."
        )
    return text, tuple(codes)


def parts_of(element: Element, starts: dict[str, Element]) -> Iterator[TextRun | InlineTag]:
    """Yield the runs of text and the codes, in reading order.

    `starts` gathers the `<bpt>` elements passed so far, by number.
    """
    yield TextRun(element, "text")
    for child in element:
        name = name_of(child)
        if name in _WRAPPERS:
            yield InlineTag(child, f"<{_label(child)}>", "Start")
            yield from parts_of(child, starts)
            yield InlineTag(child, f"</{_label(child)}>", "End")
        elif name in _CODES:
            yield InlineTag(child, _code_name(child, starts))
        elif name and child.get("mtype") != "x-sdl-deleted":  # a tracked deletion
            yield from parts_of(child, starts)
        yield TextRun(child, "tail")


def _code_name(code: Element, starts: dict[str, Element]) -> str:
    """Name a code `<1>`, `</1>` or `<1/>`, so that a wrapper equals a start and an end."""
    name, position, number = name_of(code), code.get("pos"), code.get("i")
    if name == "bpt" and number:
        starts[number] = code
    if name in _STARTS or position in ("begin", "open"):
        return f"<{_label(code)}>"
    if name == "ept" and number:  # TMX labels only the start
        code = starts.get(number, code)
    if name in _ENDS or position in ("end", "close"):
        return f"</{_label(code)}>"
    return f"<{_label(code)}/>"


def _label(code: Element) -> str:
    """Return what a code has in common with its counterpart in the other language."""
    if code.get("xid", "").startswith("lockTU"):  # Trados numbers locked content anew on each side
        return "locked"
    for attribute in ("x", "rid", "startRef", "id", "hex", "type"):
        if label := code.get(attribute):
            return label
    # Beyond its first word, markup may be translated: <img alt="...">.
    return next(iter((code.text or "").split()), "").strip("</>") or name_of(code)
