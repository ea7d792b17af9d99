"""A segment's inline codes, as the plain tags that the translator moves, and the way back.

`<g>` stands for whatever goes round words: an element, or a start and an end code. `<x/>` stands
for a code alone, or for protected text with its markers. `<br/>` stands for what no word may cross:
a line break, or protected text whose annotation starts or ends elsewhere.
"""

import copy
import itertools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.sax.saxutils import escape

from lxml import etree

from manyways.formats.units import Side
from manyways.formats.xml.inline import TextRun, runs_of
from manyways.formats.xml.output import note_text
from manyways.formats.xml.pieces import Element, inherited, name_of

REORDERED = "The inline codes must keep the source's order, so they may be round the wrong words."

_WRAPPERS = {"g", "pc", "mrk"}
_ENDS = {"bpt": "ept", "bx": "ex", "sc": "ec", "sm": "em"}  # by their starts
_HALVES = {*_ENDS, *_ENDS.values()}
_INDENTED_BREAK = re.compile(r"(?<=\S)[ \t]*\n\s*[ \t](?=\S)")
# XLIFF 1.2 says it with a type. The second is how the W3C's ITS maps to that version.
_TYPES = {"protected": True, "x-its-translate-yes": False}


class _Node(NamedTuple):
    part: Literal["start", "whole", "end"]
    element: Element


_Token = str | _Node
_Tag = tuple[int, bool]  # the id of one of our tags, and whether it is an end tag


class Protection:
    """Which of a unit's text is not for translation.

    A unit inherits `translate` from its groups and file, and the innermost annotation overrides
    that. An `<mrk>` holds for its content. An `<sm>` holds until its `<em>`, which may be in a
    later segment or ignorable.
    """

    def __init__(self, unit: Element, side: Side = "source") -> None:
        self.is_default = inherited(unit, "translate") == "no"
        self._exceptions: set[TextRun] = set()
        markers = unit.iter("{*}mrk", "{*}sm")
        if any(_protects(marker) is not None for marker in markers):
            annotations: dict[object, bool] = {None: self.is_default}
            for content in _contents(unit, side):
                self._follow(content, annotations)

    @property
    def is_annotated(self) -> bool:
        return bool(self._exceptions)

    def covers(self, run: TextRun) -> bool:
        return self.is_default != (run in self._exceptions)

    def excludes(self, source: Element) -> bool:
        """Tell whether a segment is in a protected unit, and no annotation frees any of it."""
        return self.is_default and all(
            self.covers(run) for run in runs_of(source) if run.text.strip()
        )

    def texts(self, segment: Element) -> list[str]:
        """Return the stretches of one side that the other must have as they are."""
        runs = runs_of(segment) if self.is_default or self.is_annotated else []
        return [text for run in runs if self.covers(run) and (text := run.text.strip())]

    def _follow(self, element: Element, annotations: dict[object, bool]) -> None:
        """`annotations` are those that are open, the innermost last."""
        self._note(TextRun(element, "text"), annotations)
        for child in element:
            name = name_of(child)
            if name in ("mrk", "sm") and (protects := _protects(child)) is not None:
                annotations[child.get("id", "") if name == "sm" else child] = protects
            if name:
                self._follow(child, annotations)
            annotations.pop(child.get("startRef", "") if name == "em" else child, None)
            self._note(TextRun(child, "tail"), annotations)

    def _note(self, run: TextRun, annotations: dict[object, bool]) -> None:
        if next(reversed(annotations.values())) != self.is_default:
            self._exceptions.add(run)


def _protects(marker: Element) -> bool | None:
    """Return None for a comment, a term or another annotation that leaves the matter open."""
    stated = marker.get("translate")
    return stated == "no" if stated else _TYPES.get(marker.get("mtype", "").lower())


def _contents(unit: Element, side: Side) -> Iterator[Element]:
    """A part without a target stands in the translation as its source does."""
    for holder in (unit, *unit.iterchildren("{*}segment", "{*}ignorable")):
        targets = holder.findall("{*}target") if side == "target" else []
        yield from targets or holder.iterchildren("{*}source", "{*}seg-source")


class Fragment:
    """A segment's source as the translator gets it, in `text`."""

    def __init__(self, source: Element, protection: Protection, keeps_space: bool) -> None:
        parts = list(_flatten(source))
        self._tokens = tokens = [part.text if isinstance(part, TextRun) else part for part in parts]
        self._partners = _partners(tokens)
        self._protected = _protected(parts, protection)
        self._covered = {
            at for first, last in self._protected.items() for at in range(first, last + 1)
        }
        self._open = {
            first for first, last in self._protected.items() if _has_half(tokens[first : last + 1])
        }
        self._codes: dict[_Tag, list[_Token]] = {}  # in the source's order
        text = "".join(self._spell(0, len(tokens)))
        self.text = text if keeps_space else _INDENTED_BREAK.sub(" ", text)

    def _spell(self, at: int, stop: int) -> Iterator[str]:
        while at < stop:
            token, number = self._tokens[at], len(self._codes)
            last = self._protected[at] if at in self._protected else self._last_of(at, stop)
            if at in self._protected:
                self._codes[number, False] = self._tokens[at : last + 1]
                yield f'<{"br" if at in self._open else "x"} id="{number}"/>'
            elif isinstance(token, str):
                yield escape(token, {"\r": "&#13;"})
            elif last > at:
                self._codes[number, False] = [token]
                yield f'<g id="{number}">'
                yield from self._spell(at + 1, last)
                self._codes[number, True] = [self._tokens[last]]
                yield "</g>"
            else:
                self._codes[number, False] = [token]
                yield f'<{"br" if _is_line_break(token.element) else "x"} id="{number}"/>'
            at = last + 1

    def _last_of(self, at: int, stop: int) -> int:
        """Return where a code ends. One that overlaps anything else stands alone."""
        last = self._partners.get(at, at)
        if last in self._covered:
            return at
        parts = [each.part for each in self._tokens[at : last + 1] if isinstance(each, _Node)]
        return last if last < stop and parts.count("start") == parts.count("end") else at

    def rebuild(self, translation: str, target: Element) -> list[str] | None:
        """Make a translated fragment the content of `target`.

        Return any warning or, with `target` as it was, None if a code is lost or new.
        """
        parts = list(_parts(etree.fromstring(f"<t>{note_text(translation)}</t>")))
        tags = [part for part in parts if not isinstance(part, str)]
        if sorted(tags) != sorted(self._codes):
            return None
        is_allowed = self._allows([token for tag in tags for token in self._codes[tag]])
        order = iter(tags if is_allowed else self._codes)
        content = ([part] if isinstance(part, str) else self._codes[next(order)] for part in parts)
        _build([token for tokens in content for token in tokens], target)
        return [] if is_allowed else [REORDERED]

    def _allows(self, tokens: list[_Token]) -> bool:
        """Every start comes before its end, and codes that may not be reordered are not."""
        old, new = ([t for t in each if isinstance(t, _Node)] for each in (self._tokens, tokens))
        if self._open:
            return tokens == [token for code in self._codes.values() for token in code]
        if any(node.element.get("canReorder") in ("no", "firstNo") for node in old):
            return new == old
        places = {node: at for at, node in enumerate(new)}
        pairs = ((self._tokens[start], self._tokens[end]) for start, end in self._partners.items())
        return all(places[start] < places[end] for start, end in pairs)  # type: ignore[index]


def words_of(fragment: str) -> str:
    return "".join(etree.fromstring(f"<t>{note_text(fragment)}</t>").itertext())


def text_of(element: Element) -> str:
    """Return a segment's words, without the native code that `<ph>` and its like may hold."""
    return "".join(part.text for part in _flatten(element) if isinstance(part, TextRun))


def _flatten(element: Element) -> Iterator[TextRun | _Node]:
    """Runs and nodes alternate, with a run first and last."""
    yield TextRun(element, "text")
    for child in element:
        if name_of(child) in _WRAPPERS and child.get("mtype") != "x-sdl-deleted":
            yield from (_Node("start", child), *_flatten(child), _Node("end", child))
        else:
            yield _Node("whole", child)
        yield TextRun(child, "tail")


def _protected(parts: list[TextRun | _Node], protection: Protection) -> dict[int, int]:
    """Map the first position of each protected stretch, markers included, to its last."""
    runs = {
        at for at, part in enumerate(parts) if isinstance(part, TextRun) and protection.covers(part)
    }
    beside = {at + step for at in runs for step in (-1, 0, 1) if 0 <= at + step < len(parts)}
    groups = itertools.groupby(range(len(parts)), beside.__contains__)
    stretches = (list(group) for is_protected, group in groups if is_protected)
    return {stretch[0]: stretch[-1] for stretch in stretches}


def _has_half(tokens: list[_Token]) -> bool:
    """Tell whether a start or an end among these tokens has its partner elsewhere."""
    nodes = [token for token in tokens if isinstance(token, _Node)]
    halves = sum(node.part != "whole" or name_of(node.element) in _HALVES for node in nodes)
    return halves > 2 * len(_partners(tokens))


def _partners(tokens: list[_Token]) -> dict[int, int]:
    """Map the position of each start to that of its end."""
    partners: dict[int, int] = {}
    waiting: dict[object, int] = {}
    for at, token in enumerate(tokens):
        if isinstance(token, str):
            continue
        element, name = token.element, name_of(token.element)
        label = element.get("startRef") or element.get("rid") or element.get("id")
        key = (_ENDS.get(name, name), label) if token.part == "whole" else element
        if token.part == "start" or name in _ENDS:
            waiting[key] = at
        elif key in waiting:
            partners[waiting.pop(key)] = at
    return partners


def _is_line_break(code: Element) -> bool:
    return code.get("ctype") == "lb" or code.get("subType") == "xlf:lb"


def _parts(element: Element) -> Iterator[str | _Tag]:
    yield element.text or ""
    for child in element:
        number = int(child.get("id", -1))
        yield number, False
        if child.tag == "g":
            yield from _parts(child)
            yield number, True
        yield child.tail or ""


def _build(tokens: list[_Token], target: Element) -> None:
    target.text, target[:] = None, []
    parents = [target]
    for token in tokens:
        parent = parents[-1]
        if isinstance(token, str) and len(parent):
            parent[-1].tail = (parent[-1].tail or "") + token
        elif isinstance(token, str):
            parent.text = (parent.text or "") + token
        elif token.part == "start":
            parents.append(etree.SubElement(parent, token.element.tag, token.element.attrib))
        elif token.part == "end":
            parents.pop()
        else:
            parent.append(copy.deepcopy(token.element))
            parent[-1].tail = None
