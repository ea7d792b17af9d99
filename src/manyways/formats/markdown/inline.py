"""The inline syntax of Markdown: reading it as tags, and spelling a translation with them.

A spelling is trusted only once the parser has read it back as the same words and tags.
"""

import re
import string
from collections.abc import Iterator, Mapping, Sequence

from markdown_it import MarkdownIt, rules_inline
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from manyways.formats.markdown.blocks import Block, is_one_paragraph
from manyways.formats.tagged import TaggedText
from manyways.formats.units import DraftError
from manyways.text.markup.elements import Piece
from manyways.text.markup.lexer import MarkupToken, TokenKind, lex
from manyways.text.sentences import joint
from manyways.text.words import has_letters

_UNSPELLABLE = "Markdown cannot spell the translation, so the text is left untranslated."

# The extensions, by the kind of token that each is.
_EXTENSION = re.compile(
    r"""(?P<empty>\A\[[ xX]\]\ | \ *+\{(?::|\ ?[.\#]\w)[^{}\n]{0,300}+\}\Z)  # a task; an anchor
    | (?P<other>\[\^[^\s\]]{1,100}+\]                                      # a footnote
        | (?<=[\])*_`:])\{(?::|\ ?[.\#]\w|\ ?[\w-]{1,40}+=)[^{}\n]{0,300}+\})  # attributes
    | (?P<word>\$\$[^$]{1,2000}+\$\$ | (?<!\w)\$(?![\s\d])[^$\n]{1,300}+(?<!\s)\$(?!\d)
        | (?<!\w)\$\d[^$\s]{0,80}+\$(?!\d) | \\\((?=[^)]{0,80}[\\^_=]).{1,300}?\\\)
        | \{\{.{1,300}?\}\} | \{%.{1,300}?%\} | \[\[[^\[\]\n]{1,200}+\]\](?![(\[])
        | \[`[^`\n]{1,200}+`\]\[[\w.]{0,200}+\]                            # a link into an API
        | (?<![\w+])\+\+[\w"-]{1,30}+(?:\+[\w"-]{1,30}+){0,5}\+\+          # keys
        | (?<!\w):[a-z][a-z\d_+-]{1,60}+:(?!\w))                           # an emoji or icon
    | (?P<open>(?<![\w=^])(?P<sign>==|\^\^)(?=\w.{0,300}?(?P=sign)))
    | (?P<close>(?<=[^\s=^])(?:==|\^\^)(?![\w=^]))""",
    re.VERBOSE,
)
_EXTENSION_KINDS: tuple[TokenKind, ...] = ("empty", "other", "word", "open", "close")
_ADDRESS = re.compile(r"((?:https?://|www\.)[!-;=?-~]*[\w/#=])", re.ASCII)
_REST_OF_ADDRESS = re.compile(r"[^\s<\[\]`]{0,2000}[^\W_]")
_BETWEEN_LINKS = re.compile(r"[\s|·•/›»-]*")

_EMPHASIS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "del"}
# Python-Markdown takes a backslash only before some signs. Every dialect takes a reference.
_ESCAPES = {sign: f"&#{ord(sign)};" for sign in string.punctuation}
_ESCAPES |= {sign: f"\\{sign}" for sign in "\\`*_{}[]()>#+-.!"} | {"<": "&lt;", "&": "&amp;"}
_SIGNS = "\\`*_[]<~|"
_RARER_SIGNS = "&!{}$=^+:"
_BLOCK_START = re.compile(
    r"^(\d{1,9}(?=[.)](?:\s|$))|(?=[-+*_]++(?:\s|$)|[#>=:!?/|;]|\$\$))(.)", re.M
)
_CLOSING_HASHES = re.compile(r"(?<!\S)#(?=#*+$)")
_SPACE = "\0"  # at which a line may be wrapped
_NARROWEST = 60  # columns


def read_inline(text: str, env: EnvType) -> TaggedText:
    return TaggedText.of(list(_part_links(_tokens(text, env))))


def _tokens(text: str, env: EnvType) -> list[MarkupToken]:
    tokens = list(_flatten(_PARSER.inline.parse(text, _PARSER, env, [])))
    for at, token in enumerate(tokens):
        if token.raw == "\n" and 0 < at < len(tokens) - 1:
            around = f"{tokens[at - 1].text[-1:]}\n{tokens[at + 1].text[:1]}"
            tokens[at] = token._replace(text=joint(around, (1, 2)))
    return tokens


def _flatten(tokens: Sequence[Token]) -> Iterator[MarkupToken]:
    for token in tokens:
        raw = token.meta.get("raw", token.markup)
        match token.type:
            case "text":
                for at, part in enumerate(_ADDRESS.split(token.content)):
                    if part:
                        yield MarkupToken("word" if at % 2 else "text", part, text=part)
            case "text_special":
                yield MarkupToken("text", token.markup, text=token.content)
            case "softbreak":
                yield MarkupToken("text", "\n", text=" ")
            case "hardbreak":
                yield MarkupToken("empty", "\\\n" if raw[0] == "\\" else "  \n", "br")
            case "html_inline":
                yield from (tag for tag in lex(raw, "html") if tag.raw)
            case "extension":
                yield token.meta["token"]
            case "image" if token.children and has_letters(token.content):
                yield MarkupToken("open", "![", "img", is_firm=True)
                yield from _flatten(token.children)
                yield MarkupToken("close", token.meta["end"], "img", is_firm=True)
            case "link_open":
                yield MarkupToken("open", "[", "a", is_firm=True)
            case "link_close":
                yield MarkupToken("close", token.meta["end"], "a", is_firm=True)
            case _ if token.nesting:
                yield MarkupToken("open" if token.nesting > 0 else "close", raw, token.tag, True)
            case _:
                yield MarkupToken("word", raw)


def _part_links(tokens: Sequence[MarkupToken]) -> Iterator[MarkupToken]:
    """Badges, and the links of a menu, stand side by side but make no sentence."""
    after_link = False
    for token in tokens:
        is_link = token.name in ("a", "img")
        if after_link and is_link and token.kind == "open":
            yield MarkupToken("empty", "", "br")
        is_gap = token.kind == "text" and bool(_BETWEEN_LINKS.fullmatch(token.text))
        after_link = (is_link and token.kind == "close") or (after_link and is_gap)
        yield token


def spell_inline(pieces: Sequence[Piece], block: Block, env: EnvType) -> str:
    """Write a translation with as few escapes as will do, or raise `DraftError`."""
    source = _tokens(block.text, env)
    texts = [token for token in source if token.kind == "text"]
    bare = {char for token in texts if token.raw == token.text for char in token.text}
    spelt = {one.text: one.raw for one in texts if one.raw != one.text and len(one.text) == 1}
    few = {sign: _ESCAPES[sign] for sign in _SIGNS} | spelt
    few = {char: escape for char, escape in few.items() if char not in bare and char != " "}
    many = {sign: _ESCAPES[sign] for sign in _SIGNS + _RARER_SIGNS} | few
    pieces = _tidy(pieces)
    starts_line = block.kind == "paragraph" or is_one_paragraph(block.text)
    # Emphasis in mid-word, or between a letter and a sign, may have no spelling but HTML's.
    for tags in (pieces, [*map(_with_stars, pieces)], [*map(_as_html, pieces)]):
        for escapes in (few, many):
            text = _write(tags, escapes, block, is_wrapped=any(one.raw == "\n" for one in texts))
            is_same = _meaning(TaggedText.of(_tokens(text, env)).pieces) == _meaning(tags)
            if is_same and (is_one_paragraph(text) or not starts_line):
                return text
    raise DraftError(_UNSPELLABLE)


def _tidy(pieces: Sequence[Piece]) -> list[Piece]:
    """Emphasis cannot be empty, nor start or end with a space."""
    tidy: list[Piece] = []
    for piece in pieces:
        if piece.kind == "text" and piece.raw[0].isspace():
            at = len(tidy)
            while at and tidy[at - 1].kind == "open" and tidy[at - 1].raw in _EMPHASIS:
                at -= 1
            words = piece.raw.lstrip()
            tidy.insert(at, Piece("text", piece.raw.removesuffix(words)))
            tidy += [Piece("text", words)] * bool(words)
        elif piece.kind == "close" and piece.raw in _EMPHASIS:
            space = ""
            while tidy[-1].kind == "text" and tidy[-1].raw[-1].isspace():
                last = tidy.pop().raw
                space = last[len(last.rstrip()) :] + space
                tidy += [Piece("text", last.rstrip())] * bool(last.strip())
            if tidy[-1].kind == "open":
                tidy.pop()
            else:
                tidy.append(piece)
            tidy += [Piece("text", space)] * bool(space)
        else:
            tidy.append(piece)
    return tidy


def _with_stars(piece: Piece) -> Piece:
    is_underscore = piece.kind != "text" and piece.raw in ("_", "__")
    return piece._replace(raw="*" * len(piece.raw)) if is_underscore else piece


def _as_html(piece: Piece) -> Piece:
    if piece.kind == "text" or piece.raw not in _EMPHASIS:
        return piece
    return piece._replace(raw=f"<{'/' * (piece.kind == 'close')}{_EMPHASIS[piece.raw]}>")


def _meaning(pieces: Sequence[Piece]) -> str:
    """Spell pieces so that a tag differs from any text. An address or emoji is as good as text."""
    parts = (
        raw
        if kind == "text" or _ADDRESS.match(raw) or raw[:1] in ("", ":", "=", "^")
        else f"\0{raw}"
        for kind, raw, _ in pieces
    )
    # `***` may be read as either emphasis inside the other.
    return re.sub(r"\s+|(?<=[*_])\0(?=[*_])", "", "".join(parts))


def _write(
    pieces: Sequence[Piece], escapes: Mapping[str, str], block: Block, *, is_wrapped: bool
) -> str:
    table = str.maketrans({**escapes, " ": _SPACE} | ({"|": r"\|"} if block.kind == "cell" else {}))
    text = "".join(raw.translate(table) if kind == "text" else raw for kind, raw, _ in pieces)
    width = max(_NARROWEST, *map(len, block.text.split("\n"))) if is_wrapped else len(text)
    text = "\n".join(_wrap(line.strip(_SPACE), width) for line in text.split("\n"))
    if block.kind == "heading":
        text = _CLOSING_HASHES.sub(r"\\#", text)
    # Python-Markdown needs no space after the # of a heading.
    starts_block = not is_one_paragraph(text) or (text[:1] == "#" and block.text[0] != "#")
    if starts_block and is_one_paragraph(block.text):
        text = _BLOCK_START.sub(lambda found: found[1] + _ESCAPES[found[2]], text)
    return text


def _wrap(line: str, width: int) -> str:
    """Break only before what cannot start a block."""
    words = re.split(rf"(?<![{_SPACE}\\]){_SPACE}(?=[*_`\[(\"„“«]{{0,2}}[^\W\d_])", line)
    lines = [[words[0]]]
    length = len(words[0])
    for word in words[1:]:
        length += 1 + len(word)
        if length > width:
            lines.append([])
            length = len(word)
        lines[-1].append(word)
    return "\n".join(map(" ".join, lines)).replace(_SPACE, " ")


def _extension(state: StateInline, silent: bool) -> bool:
    if not (found := _EXTENSION.match(state.src, state.pos, state.posMax)):
        return False
    if silent and found[0][0] == "[":  # the parser would take it for a link inside a link
        return False
    kind = next(kind for kind in _EXTENSION_KINDS if found[kind])
    if not silent:
        raw = found[0]
        if kind == "empty":  # it takes along the space before it
            words = state.pending.rstrip(" ")
            state.pending, raw = words, state.pending[len(words) :] + raw
        name = "br" if kind == "empty" else raw
        state.push("extension", "", 0).meta["token"] = MarkupToken(kind, raw, name)
    state.pos = found.end()
    return True


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Pass over the rest of an address, whose `_` and `*` are no emphasis."""
    if silent or state.linkLevel or not state.src.startswith("://", state.pos):
        return False
    if not (found := _REST_OF_ADDRESS.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += found[0]
    state.pos = found.end()
    return True


def _keeping_source(rule: RuleFuncInlineType) -> RuleFuncInlineType:
    """markdown-it forgets how a token was spelled, so note it on the last one that a rule makes."""

    def noting(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if silent or len(state.tokens) == count:
            return True
        if rule is rules_inline.autolink:
            state.tokens[-3].type = state.tokens[-2].type = "text"
            state.tokens[-2].content = ""
            state.tokens[-1].type, state.tokens[-1].nesting = "autolink", 0
        meta = state.tokens[-1].meta
        meta["raw"] = state.src[start : state.pos]
        if rule in (rules_inline.link, rules_inline.image):
            bracket = state.src.index("[", start)
            end = state.md.helpers.parseLinkLabel(state, bracket)
            label, meta["end"] = state.src[bracket + 1 : end], state.src[end : state.pos]
            # The words of `[guide]` are its label too, which must outlast their translation.
            if meta["end"] in ("]", "][]") and has_letters(re.sub("`[^`]*`", "", label)):
                meta["end"] = f"][{' '.join(label.split())}]"
        return True

    return noting


_PARSER = MarkdownIt("commonmark").enable("strikethrough")
_PARSER.inline.ruler.after("text", "extension", _extension)
_PARSER.inline.ruler.after("text", "address", _bare_address)
for _name in ("newline", "escape", "link", "image", "autolink", "html_inline"):
    _PARSER.inline.ruler.at(_name, _keeping_source(getattr(rules_inline, _name)))
_PARSER.inline.ruler.at("backticks", _keeping_source(rules_inline.backtick))
