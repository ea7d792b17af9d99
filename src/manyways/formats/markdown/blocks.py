"""The text of a Markdown file's blocks: CommonMark, with GitHub's and MkDocs' extensions."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.utils import EnvType
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from manyways.formats.tagged import line_spans

BlockKind = Literal["paragraph", "heading", "cell", "title", "html"]

_FRONT_MATTER = re.compile(
    r"---[ \t]*+\n(?!\s*\n[^\w#])(?s:.*?)^(?:---|\.\.\.)[ \t]*+$|\+\+\+\n(?s:.*?)^\+\+\+$", re.M
)
# An admonition or a tab of MkDocs, whose content is indented.
_INDENTING = re.compile(
    r"""(?:(?:!!!|\?\?\?\+?)\ ?[\w-]++(?:\ [\w-]++){0,5}+ | ===[!+]{0,2}(?=\ +"))
    (?:\ ++"(?P<title>.*)")?$ | !!!\ [\w-]++\ ++(?P<bare>.++)""",
    re.VERBOSE,
)
# A line that is syntax, but for any title.
_DIRECTIVE = re.compile(
    r"""(?:\[![A-Za-z]++\][+-]?(?:\ ++(?P<alert>.++))?
    | :{3,}+\ ?(?:[a-z]++(?:\[(?P<label>.*)\]|\ ++(?P<title>\w[^=]*+)) | .*+)
    | /{3,}+(?:\ [\w-]++(?:\ \|\ (?P<caption>(?<!html\ \|\ ).++)|.*+))?
    | \*\[[^\]]++\]:\ *+(?P<meaning>.*+)                 # an abbreviation
    | \[\[?_?(?:TOC|toc)_?\]?\] | ;?-++8<-++.*+ | \{[:.\#!][^{}]*+\}
    | \{%.*%\} | \{\{[<%].*[>%]\}\})$""",
    re.VERBOSE,
)
# What opens lines that hold no prose, and what ends them: formulas, snippets, template code.
_VERBATIM = [
    (re.compile(opening), re.compile(closing))
    for opening, closing in (
        (r"\$\$(?!.*\$\$)", r".*\$\$"),
        (r"\\\[$", r".*\\\]"),
        (r"\\begin\{", r"\\end\{"),
        (r"-++8<-++$", r"-++8<-++$"),
        (r"\{\{?[%<]-? *+(?:highlight|code)\b", r"\{\{?[%<]-? *+(?:end|/)(?:highlight|code)"),
    )
]
_LONGEST_VERBATIM = 200  # lines; it bounds the search for an end that is missing
_HEADING_MARK = re.compile(r"#+[ \t]+")


class Block(NamedTuple):
    """The text of a block, without the indentation and quote marks that start its lines."""

    kind: BlockKind
    line: int
    text: str
    starts: Sequence[tuple[int, int]]  # of each line: in the text, and in the file
    indent: str  # what starts a line that continues the block
    level: int = 0  # of a heading

    def offset(self, at: int) -> int:
        """Return the place in the file of a place in the text."""
        in_text, in_file = self.starts[self.line_at(at) - self.line]
        return in_file + at - in_text

    def line_at(self, at: int) -> int:
        return self.line + bisect.bisect_left(self.starts, (at + 1, 0)) - 1


def blocks_of(text: str, env: EnvType) -> Iterator[Block]:
    """Yield the blocks in order, once `env` has been given the file's link references."""
    spans = line_spans(text)
    lines = [text[start:end] for start, end in spans]
    body = "\n".join(lines)
    if front := _FRONT_MATTER.match(body):
        body = "\n" * front[0].count("\n") + body[front.end() :]
    tokens, column = _PARSER.parse(body, env), 0
    for before, token in itertools.pairwise([Token("", "", 0), *tokens]):
        column = 0 if token.type == "tr_open" else column
        if token.type not in ("inline", "html_block", "title") or not token.content.strip():
            continue
        assert token.map
        kind, first = _kind(before, token), token.map[0]
        parts = [part.lstrip(" \t") for part in token.content.rstrip("\n").split("\n")]
        if kind == "cell":
            parts = [parts[0].replace("|", r"\|")]
            columns = [lines[first].find(parts[0], column)]
            column = columns[0] + len(parts[0])
        elif before.markup.startswith("#") and (mark := _HEADING_MARK.search(lines[first])):
            columns = [lines[first].find(parts[0], mark.end())]
        else:
            columns = [lines[at].rfind(part) for at, part in enumerate(parts, first)]
        assert min(columns) >= 0
        in_text = itertools.accumulate((len(part) + 1 for part in parts), initial=0)
        in_file = [spans[at][0] + start for at, start in enumerate(columns, first)]
        indent = lines[first + 1][: columns[1]] if parts[1:] else ""
        level = int(before.tag[1]) if kind == "heading" else 0
        starts = list(zip(in_text, in_file, strict=False))
        yield Block(kind, first + 1, "\n".join(parts), starts, indent, level)


def _kind(before: Token, token: Token) -> BlockKind:
    if token.type != "inline":
        return "title" if token.type == "title" else "html"
    kinds: dict[str, BlockKind] = {"heading_open": "heading", "th_open": "cell", "td_open": "cell"}
    return kinds.get(before.type, "paragraph")


def is_one_paragraph(text: str) -> bool:
    """It is tried after another paragraph, since `: text` would then be a definition."""
    blocks = [(token.type, token.map) for token in _PARSER.parse(f"x\n\n{text}")[3::3]]
    return blocks == [("paragraph_open", [2, 3 + text.count("\n")])]


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _extension(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The block rule of markdown-it for all of the extensions above."""
    line = _line(state, start)
    if state.is_code_block(start) or line[:1].isalnum():
        return False
    if after := _end_of_verbatim(state, start, end):
        state.line = state.line if silent else after
        return True
    found = _INDENTING.match(line) or _DIRECTIVE.match(line)
    if silent or not found:
        return bool(found)
    title = state.push("title", "", 0)
    title.content, title.map = found[found.lastgroup] if found.lastgroup else "", [start, start + 1]
    indent, after = state.sCount[start], start + 1
    if found.re is _INDENTING:
        while after < end and (state.isEmpty(after) or state.sCount[after] >= indent + 4):
            after += 1
        outer = state.blkIndent, state.lineMax
        state.blkIndent, state.lineMax = indent + 4, after
        state.level += 1  # which the parser bounds
        state.md.block.tokenize(state, start + 1, after)
        state.level -= 1
        state.blkIndent, state.lineMax = outer
    elif line.startswith(("::: ", "/// ")):  # options follow, indented
        while after < end and not state.isEmpty(after) and state.sCount[after] > indent:
            after += 1
    state.line = after
    return True


def _end_of_verbatim(state: StateBlock, start: int, end: int) -> int | None:
    for opening, closing in _VERBATIM:
        if opening.match(_line(state, start)):
            following = range(start + 1, min(end, start + _LONGEST_VERBATIM))
            return next((at + 1 for at in following if closing.match(_line(state, at))), None)
    return None


_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
_PARSER.use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
_PARSER.block.ruler.before("table", "extension", _extension, {"alt": ["paragraph", "reference"]})
_PARSER.core.ruler.enableOnly(["block"])
