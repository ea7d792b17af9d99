"""Cutting a page into the passages between its block tags, and the way back from a translation.

The translator sees each tag as its name and a number, and each kept element as one `<var>`.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from manyways.formats.html.nodes import STATEMENT, Node
from manyways.text.markup.elements import BLOCKS
from manyways.text.markup.marks import MarkupSettings
from manyways.text.words import has_letters

_NUMBERED = re.compile(r"<var n=(\d+)>x</var>|</?[^\s<>]+ n=(\d+) ?/?>")
_BETWEEN_LINKS = re.compile(r"[\s|·•/›»>]*")

_Group = list[Node]  # what moves as one


class Passage:
    def __init__(self, groups: Sequence[_Group]) -> None:
        self._groups = groups
        self.nodes = [node for group in groups for node in group]
        worded = [node for node in self.nodes if has_letters(node.token.text)]
        self.has_prose = not all(node.is_kept for node in worded)
        self.hides_prose = bool(worded) and not self.has_prose
        self._first = (worded or self.nodes)[0]

    @property
    def line(self) -> int:
        """Where the words start."""
        raw = self._first.token.raw
        return self._first.line + raw.count("\n", 0, len(raw) - len(raw.lstrip()))

    @property
    def text(self) -> str:
        return "".join(itertools.starmap(_shown, enumerate(self._groups)))

    def restore(self, translation: str, spellings: Iterable[str]) -> str | None:
        """Put back the nodes as they are now spelled. Return None if a tag is lost or new."""
        numbers = [int(found[1] or found[2]) for found in _NUMBERED.finditer(translation)]
        if sorted(numbers) != [at for at, group in enumerate(self._groups) if not _is_text(group)]:
            return None
        spelled = iter(spellings)
        groups = ["".join(itertools.islice(spelled, len(group))) for group in self._groups]
        return _NUMBERED.sub(lambda found: groups[int(found[1] or found[2])], translation)


def passages_of(nodes: Iterable[Node], settings: MarkupSettings) -> Iterator[Passage]:
    """Yield passages that join up to the page. What parts two is a passage of its own."""
    # The translator breaks at `br` itself, and can carry an element across it.
    blocks = {*BLOCKS.split(), *settings.splitting_tags, STATEMENT} - {"br"}
    blocks -= set(settings.non_splitting_tags)
    run: list[_Group] = []
    for group in _groups(nodes):
        is_boundary = any(node.token.name in blocks for node in group) or not _is_whole(group)
        if is_boundary:
            yield from map(Passage, filter(None, (run, [group])))
            run = []
        elif end := _end_of_previous_link(run, group):
            yield from map(Passage, filter(None, (run[:end], run[end:])))
            run = [group]
        else:
            run.append(group)
    if run:
        yield Passage(run)


def _groups(nodes: Iterable[Node]) -> Iterator[_Group]:
    for is_kept, run in itertools.groupby(nodes, lambda node: node.is_kept):
        alike = list(run)
        yield from [alike] if is_kept else ([node] for node in alike)


def _is_whole(group: _Group) -> bool:
    """A kept element is not, if `translate="yes"` inside it cuts it in two."""
    kinds = [node.token.kind for node in group]
    return not group[0].is_kept or kinds.count("open") == kinds.count("close")


def _end_of_previous_link(run: list[_Group], group: _Group) -> int | None:
    """The links of a menu stand side by side, but make no sentence."""
    token, end = group[0].token, len(run)
    if run and _is_text(run[-1]) and _BETWEEN_LINKS.fullmatch(run[-1][0].token.text):
        end -= 1
    if not end or token.kind != "open" or token.name not in ("a", "label"):
        return None
    previous = run[end - 1][-1].token
    return end if (previous.kind, previous.name) == ("close", token.name) else None


def _is_text(group: _Group) -> bool:
    return group[0].token.kind == "text" and not group[0].is_kept


def _shown(number: int, group: _Group) -> str:
    token = group[0].token
    if _is_text(group):
        return token.raw.replace("<", "&lt;")
    if group[0].is_kept and any(node.token.text.strip() for node in group):
        return f"<var n={number}>x</var>"
    if token.kind == "other" or group[0].is_kept:  # a comment, an icon
        return f"<wbr n={number} />"
    shapes = {"open": "<{} n={}>", "close": "</{} n={}>", "empty": "<{} n={} />"}
    return shapes[token.kind].format(token.name, number)
