"""Markdown. Each paragraph, heading, table cell and title is a unit, as is the prose of HTML.

Only the text of a unit is ever written anew, so all else stays as it is spelled.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from markdown_it.utils import EnvType

from manyways.formats.markdown.blocks import Block, blocks_of
from manyways.formats.markdown.inline import read_inline, spell_inline
from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.tagged import TaggedText, TaggedUnit, changed_text, read_whole, write_changed
from manyways.formats.units import UNTRANSLATED, Draft, Edits, Translations
from manyways.text.markup.elements import Piece
from manyways.text.markup.lexer import escaper, lex
from manyways.text.words import Span

_FRAGMENT = re.compile(r"""(?:\]\(<?|\]: *+|href=["'])#([^\s"'<>()]++)""")
_OTHER_PAGE = re.compile(r"(?:\]\(|\]: *+)[\w./-]{1,200}\.md\b")
_OWN_ANCHOR = re.compile(r"\{:? ?#[^{}]++\}\Z")
_CODE = re.compile(r"<(?:pre|script|style|textarea)\b", re.IGNORECASE)
_NAMED = re.compile(r"""\b(?:id|name)=["']([^"'<>]++)""")


def stated(path: Path) -> list[StatedLanguages]:
    read_whole(path)
    return [StatedLanguages(None, None)]


def units(reading: Reading) -> Iterator["_MarkdownUnit"]:
    return _units(read_whole(reading.path))


def write_edits(reading: Reading, out: Path, edits: Edits) -> None:
    text = read_whole(reading.path)
    write_changed(reading.path, text, _changes(text, edits), out)


@dataclass(frozen=True, kw_only=True)
class _MarkdownUnit(TaggedUnit):
    block: Block
    span: Span  # in the block's text
    env: EnvType

    def draft(self, translations: Translations) -> Draft:
        draft = super().draft(translations)
        if changed_text(draft, self.tagged):
            self.spell(draft.text)
        return draft

    def spell(self, translation: str) -> str:
        pieces = self.tagged.read(translation)
        if self.block.kind != "html":
            return spell_inline(pieces, self.block, self.env)
        escape = escaper(self.block.text[slice(*self.span)], "html")
        text = "".join(escape(raw) if kind == "text" else raw for kind, raw, _ in pieces)
        return re.sub(r"[\r\n]\s*", "\n", text.strip())  # an empty line would end the HTML


def _units(text: str) -> Iterator[_MarkdownUnit]:
    env: EnvType = {}
    for block in blocks_of(text, env):
        whole = (0, len(block.text))
        is_html = block.kind == "html"
        for span, tagged in _html(block) if is_html else [(whole, read_inline(block.text, env))]:
            if tagged.has_prose:
                name, line = str(block.offset(span[0])), block.line_at(span[0])
                yield _MarkdownUnit(
                    *(name, tagged.html, "", UNTRANSLATED, line),
                    tagged=tagged,
                    block=block,
                    span=span,
                    env=env,
                )


def _html(block: Block) -> Iterator[tuple[Span, TaggedText]]:
    """Yield the passages between block tags, without the spaces round them."""
    tokens = [token for token in lex(block.text, "html") if token.raw]
    sizes = (len(token.raw) for token in tokens)
    ends = dict(itertools.pairwise(itertools.accumulate(sizes, initial=0)))  # by their starts
    run: list[Piece] = []
    start = end = 0
    for piece in [*TaggedText.of(tokens).pieces, Piece("break", "")]:
        if piece.kind != "break" or piece.raw.startswith("<br"):
            run.append(piece)
            end = ends[end] if piece.kind == "text" else end + len(piece.raw)
            continue
        raw = block.text[start:end]
        span = (end - len(raw.lstrip()), start + len(raw.rstrip()))
        if any(one.kind == "text" and one.raw.strip() for one in run):
            passage = block.text[slice(*span)]
            yield span, TaggedText.of([token for token in lex(passage, "html") if token.raw])
        if _CODE.match(piece.raw) and "</" not in piece.raw:  # it goes on after an empty line
            return
        run, start = [], end + len(piece.raw)
        end = start


def _changes(text: str, edits: Edits) -> Iterator[tuple[Span, str]]:
    anchors = _Anchors(text)
    for unit in _units(text):
        block, translation = unit.block, changed_text(edits.get(unit.id), unit.tagged)
        new = unit.spell(translation) if translation else block.text
        lead = anchors.keeping(block, new, unit.env) if block.kind == "heading" else ""
        if translation:
            start, end = map(block.offset, unit.span)
            yield (start, end), lead + new.replace("\n", f"\n{block.indent}")


class _Anchors:
    """A heading's anchor is made from its words, so translating them would break links to it."""

    def __init__(self, text: str) -> None:
        self._linked: dict[str, set[str]] = {}
        for fragment in map(unquote, _FRAGMENT.findall(text)):
            self._linked.setdefault(_letters(fragment), set()).add(fragment)
        self._named = set(_NAMED.findall(text))
        # A page that links to other pages is likely to be linked from them.
        self._is_one_of_many = bool(_OTHER_PAGE.search(text))
        self._seen = Counter[str]()

    def keeping(self, heading: Block, new: str, env: EnvType) -> str:
        """Return the HTML that gives a heading its old anchors. Call it for each, in order."""
        old = _slug(heading.text, env)
        slug = f"{old}-{self._seen[old]}" if self._seen[old] else old
        self._seen[old] += 1
        if _OWN_ANCHOR.search(heading.text) or _slug(new, env) == old:
            return ""
        names = {name for name in self._linked.get(_letters(slug), ()) if _is_slug(name)}
        if self._is_one_of_many and heading.level > 1:
            names |= {slug, re.sub("--+", "-", slug)}  # GitHub's, and MkDocs'
        return "".join(f'<a id="{name}"></a>' for name in sorted(names - self._named))


def _slug(heading: str, env: EnvType) -> str:
    pieces = read_inline(heading, env).pieces
    shown = (raw for kind, raw, _ in pieces if kind == "text" or raw.startswith("`"))
    return re.sub(r"[^\w -]", "", "".join(shown).strip().lower()).replace(" ", "-")


def _is_slug(name: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+", name))


def _letters(slug: str) -> str:
    """Sites differ in what they do with signs."""
    return re.sub(r"[\W_]", "", slug.lower())
