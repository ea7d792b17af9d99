"""Web pages. Each passage between block tags is a unit, and so is each attribute that is prose.

The translator sees each tag as its name and a number, and each untranslatable element as one
`<var>`. Whatever is not prose is copied as it is spelled.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import webencodings

from manyways.errors import InputError
from manyways.files import (
    UTF8,
    decode,
    describe,
    encoding_of,
    read_chunks,
    spellable,
    undecodable,
    writing,
)
from manyways.formats.html.nodes import STATEMENT, Attribute, Node, nodes_of
from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.units import (
    PROTECTED,
    UNTRANSLATED,
    Draft,
    DraftError,
    Edits,
    Markup,
    Translations,
    Unit,
)
from manyways.text.markup.elements import BLOCKS
from manyways.text.words import has_letters

_LOST = "No translation kept the tags, so the passage is left untranslated."
_MAX_BYTES = 20_000_000  # a page is held whole
_DECLARED = re.compile(
    rb"""<!--.*?(?:-->|\Z)
    | <(?:meta\s[^<>]*?\bcharset|\?xml\s[^<>]*?\bencoding)\s*=\s*["']?\s*([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_NUMBERED = re.compile(r"<var n=(\d+)>x</var>|</?[^\s<>]+ n=(\d+) ?/?>")
_BETWEEN_LINKS = re.compile(r"[\s|·•/›»>]*")

_Group = list[Node]  # what moves as one


def stated(path: Path) -> list[StatedLanguages]:
    """Templates leave `lang="en"` on pages in any language, so it is not relied on."""
    read_page(path)
    return [StatedLanguages(None, None)]


def units(reading: Reading) -> Iterator[Unit]:
    for number, passage in enumerate(_passages(reading, read_page(reading.path).text)):
        if passage.has_prose or passage.hides_prose:
            state = UNTRANSLATED if passage.has_prose else PROTECTED
            yield _PassageUnit(str(number), passage.text, "", state, passage.line, passage=passage)
        for at, node in enumerate(passage.nodes):
            for attribute in node.prose_attributes:
                name = _attribute_id(number, at, attribute)
                yield _PageUnit(name, attribute.fragment, "", UNTRANSLATED, node.line)


def write_edits(reading: Reading, out: Path, edits: Edits) -> None:
    """A page has no translations to reject, so only drafts change it."""
    page, language = read_page(reading.path), reading.required_languages().target
    with writing(out, page.encoding) as stream:
        for number, passage in enumerate(_passages(reading, page.text)):
            spellings = []
            for at, node in enumerate(passage.nodes):
                values = dict.fromkeys(node.language_attributes, language)
                for attribute in node.prose_attributes:
                    if isinstance(edit := edits.get(_attribute_id(number, at, attribute)), Draft):
                        values[attribute] = edit.text
                spellings.append(node.with_values(values))
            edit = edits.get(str(number)) if passage.has_prose else None
            text = (
                passage.restore(edit.text, spellings)
                if isinstance(edit, Draft)
                else "".join(spellings)
            )
            stream.write(spellable(text, page.encoding))


def _attribute_id(passage: int, node: int, attribute: Attribute) -> str:
    return f"{passage}.{node}.{attribute.start}"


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
        return "".join(itertools.starmap(_mask, enumerate(self._groups)))

    def has_same_tags(self, translation: str) -> bool:
        numbers = [int(found[1] or found[2]) for found in _NUMBERED.finditer(translation)]
        tags = [at for at, group in enumerate(self._groups) if not _is_text(group)]
        return sorted(numbers) == tags

    def restore(self, translation: str, spellings: Iterable[str]) -> str:
        """Put back the nodes as they are now spelled."""
        spelled = iter(spellings)
        groups = ["".join(itertools.islice(spelled, len(group))) for group in self._groups]
        return _NUMBERED.sub(lambda found: groups[int(found[1] or found[2])], translation)


@dataclass(frozen=True)
class _PageUnit(Unit):
    markup: Markup = "html"
    takes_notes: bool = False


@dataclass(frozen=True, kw_only=True)
class _PassageUnit(_PageUnit):
    passage: Passage

    def draft(self, translations: Translations) -> Draft:
        draft = super().draft(translations)
        if not self.passage.has_same_tags(draft.text):
            raise DraftError(_LOST)
        return draft


def _passages(reading: Reading, page: str) -> Iterator[Passage]:
    """Yield passages that join up to the page. A block tag is a passage of its own."""
    settings = reading.markup
    nodes = nodes_of(page, reading.required_languages().source, settings)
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


def _mask(number: int, group: _Group) -> str:
    token = group[0].token
    if _is_text(group):
        return token.raw.replace("<", "&lt;")
    if group[0].is_kept and any(node.token.text.strip() for node in group):
        return f"<var n={number}>x</var>"
    if token.kind == "other" or group[0].is_kept:  # a comment, an icon
        return f"<wbr n={number} />"
    shapes = {"open": "<{} n={}>", "close": "</{} n={}>", "empty": "<{} n={} />"}
    return shapes[token.kind].format(token.name, number)


class Page(NamedTuple):
    text: str  # with any byte-order mark
    encoding: str


def read_page(path: Path) -> Page:
    """Read a page in the encoding that a browser would choose."""
    content = _read_whole(path)
    declared = _declared_encoding(content)
    text, encoding = (
        "".join(decode([content], describe(path), declared)),
        encoding_of(path, declared),
    )
    if "\0" in text:
        line = text.partition("\0")[0].count("\n") + 1
        raise undecodable(path, line, encoding, is_declared=bool(declared))
    return Page(text, encoding)


def _read_whole(path: Path) -> bytes:
    content = bytearray()
    for chunk in read_chunks(path):
        content += chunk
        if len(content) > _MAX_BYTES:
            raise InputError(f"{describe(path)} has over {_MAX_BYTES // 10**6} MB. Split the page.")
    return bytes(content)


def _declared_encoding(content: bytes) -> str | None:
    labels = (found[1].decode() for found in _DECLARED.finditer(content) if found[1])
    if not (known := next(filter(None, map(webencodings.lookup, labels)), None)):
        return None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    is_false = known.name.startswith(("utf-16", "x-user", "replacement"))
    return UTF8 if is_false else known.codec_info.name
