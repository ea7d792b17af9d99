"""Giving a segment a person's text, with each inline code where they put it."""

import copy
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from manyways.formats.units import Code
from manyways.formats.xml.inline import InlineTag, TextRun, parts_of, read_content, runs_of
from manyways.formats.xml.pieces import Element, name_of
from manyways.text.diff import moved_offsets


class _Node(NamedTuple):
    offset: int  # in the text
    element: Element
    part: Literal["start", "whole", "end"]
    name: str = ""  # of a code. A marker, such as a comment's `<mrk>`, has none.


def revise(segment: Element, other: Element, text: str, codes: Sequence[Code]) -> None:
    """A code that `segment` lacks is copied from the `other` side. Markers keep to their words."""
    old_text, old_codes = read_content(segment, {})
    if (old_text, _places(old_codes)) == (text, _places(codes)):
        return
    old = list(_nodes(segment))
    placed = list(_placed_codes(codes, old, list(_nodes(copy.deepcopy(other)))))
    _number_copies(placed, old)
    ranked = [(node.offset, rank + 0.5, node) for rank, node in enumerate(placed)]
    edges, rank = [0, *(code.offset for code in codes), len(text)], 0
    moved = moved_offsets(old_text, text, [node.offset for node in old])
    for node, offset in zip(old, moved, strict=True):
        if node.name:
            rank = min(rank + 1, len(codes))
        else:  # it stays between the codes that were round it
            offset = min(max(offset, edges[rank]), edges[rank + 1])
            ranked.append((offset, rank, node._replace(offset=offset)))
    _build(segment, text, [node for *_, node in sorted(ranked, key=lambda row: row[:2])])


def _places(codes: Sequence[Code]) -> list[tuple[int, str]]:
    return [(code.offset, code.name) for code in codes]


def _nodes(segment: Element) -> Iterator[_Node]:
    """Yield every element of a segment in reading order: twice, if it goes round text."""
    holders = {run.element for run in runs_of(segment) if run.place == "text"}
    offset, name = 0, ""
    for part in parts_of(segment, {}):
        if isinstance(part, InlineTag):  # the run that follows is that element's
            name = part.name
            continue
        if part.element is not segment:
            end: Literal["whole", "end"] = "end" if part.element in holders else "whole"
            yield _Node(offset, part.element, "start" if part.place == "text" else end, name)
        offset, name = offset + len(part.text), ""


def _placed_codes(codes: Sequence[Code], own: list[_Node], others: list[_Node]) -> Iterator[_Node]:
    unused: defaultdict[str, deque[_Node]] = defaultdict(deque)
    for node in own + others:
        unused[node.name].append(node)
    opened: list[Element] = []
    for code in codes:
        node = unused[code.name].popleft()._replace(offset=code.offset)
        if node.part == "start":
            opened.append(node.element)
        yield node._replace(element=opened.pop()) if node.part == "end" else node


def _number_copies(placed: list[_Node], own: list[_Node]) -> None:
    """TMX pairs `<bpt>` and `<ept>` by an `i` that may stand only once in a segment."""
    elements = {node.element for node in own}
    taken = {node.element.get("i") for node in placed if node.element in elements} - {None}
    last = max((int(i) for n in placed if (i := n.element.get("i", "")).isdecimal()), default=0)
    numbers: dict[str, int] = {}
    for node in placed:
        if node.element not in elements and (old := node.element.get("i", "")) in taken:
            if name_of(node.element) == "bpt":
                numbers[old] = last = last + 1
            node.element.set("i", str(numbers.get(old, old)))


def _build(segment: Element, text: str, nodes: list[_Node]) -> None:
    """Where a marker and a code would cross, the marker gives way."""
    segment.text, segment[:] = None, []
    opened, ended = [segment], set[Element]()
    run, done = TextRun(segment, "text"), 0
    for offset, element, part, name in [*nodes, _Node(len(text), segment, "end")]:
        setattr(*run, run.text + text[done:offset] or None)
        done = offset
        if part == "end":
            ended.add(element)
            while len(opened) > 1 and (opened[-1] in ended or (name and element in opened)):
                run = TextRun(opened.pop(), "tail")
            continue
        opened[-1].append(element)
        element.tail, run = None, TextRun(element, "tail")
        if part == "start":
            element.text, element[:] = None, []
            opened.append(element)
            run = TextRun(element, "text")
