"""Inline markup: tags, Markdown, reStructuredText, AsciiDoc, BBCode, wikis and games' colours."""

import itertools
import re
from collections.abc import Iterator

from manyways.text.syntax.tokens import ALNUM, LETTERS, VALUE, Token, paired_tokens

_TAG = re.compile(
    r"""<(?P<closing>/?)(?P<name>[A-Za-z][\w:.-]{0,40}+|\d{1,3}|(?=\#[\dA-Fa-f]{6}))
    (?P<attributes>(?:=(?:\\?"[^"<]*+"|'[^'<]*+'|[^\s<>]++)|\#[\dA-Fa-f]{6,8})?  # Unity's <size=20>
      (?:\s*+\0++|\s++[\w:.@-]++
        (?:\s*+=\s*+(?:\\?"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?)*+)
    \s*+(?P<empty>/?)>""",
    re.VERBOSE,
)
# Tags even when nothing closes them. `<input>` or `<title>` alone is more often a word to replace.
_HTML = re.compile("[abipu]|br|hr|em|strong|li|[ou]l|div|span|t[drt]|su[bp]|h[1-6]|qt|html")

_BACKTICKS = re.compile(
    rf"""(?=[`:{{|\[~])(?:
      (?P<fence>^(?P<bars>```|~~~)[^`\n]*+\n(?s:.){{0,20000}}?^(?P=bars))
    | (?P<role>:[a-z][a-z0-9:+.-]{{0,40}}:|(?<![{ALNUM}`]))(?<![`\\])(?P<ticks>`{{1,3}}+)
      (?!(?<!``)[^\s`']{{1,60}}+(?<=\w)'[\s.,;:)])                         # not GNU's `quotation'
      (?P<inside>[^\s`](?:[^`]|(?!(?P=ticks))`){{0,400}}+)(?<!\s)(?P=ticks)
      (?P<link>__?(?![{ALNUM}]))?(?![\0`])
    | (?<![{ALNUM}|])\|[A-Za-z][\w.-]{{0,40}}+\|_{{0,2}}+(?![{ALNUM}|])        # a substitution
    | \[(?:\d++|[\#*]|\#?[\w-]{{1,40}}+)\]_(?![{ALNUM}])                      # a footnote
    )""",
    re.VERBOSE | re.MULTILINE,
)
_TITLED = re.compile(r"(?<=\S)\s++<([^<>]++)>\Z")
_WORDED_ROLES = {":guilabel:", ":menuselection:", ":dfn:", ":emphasis:", ":strong:"}
_ADAPTED_ROLES = {":abbr:", ":kbd:", ":file:", ":samp:", ":term:", ":index:", ":sub:", ":sup:"}

_BBCODE = re.compile(
    r"\[(?P<closing>/?)(?P<name>[A-Za-z][\w-]{0,30}+)"
    r"(?P<attributes>=[^\[\]\n]{1,300}+|(?: [\w-]++=(?:\"[^\"\n]{0,200}+\"|[^\s\[\]]++))*+)\]"
)
_BBCODE_COPIED = {"code", "img", "url", "email", "youtube"}  # unless they have an attribute

_BRACKETS = re.compile(
    rf"""
      \\[\[\]]
    | (?P<whole>
          \[\^[\w-]{{1,40}}+\] | \[\[[^\[\]|\n]{{1,200}}+\]\]
        | <<[A-Za-z_][\w.\#/-]{{0,80}}+>>
        | \b(?:kbd|pass|stem|icon|include|anchor):[^\s\[\]]{{0,200}}+\[[^\[\]\n]{{0,200}}+\])
    | (?P<definition>^\ {{0,3}}\[[^\[\]\n]{{1,80}}+\]:\ ++(?:[a-z]++://|[./\#])\S++)
    | (?P<titled>\[\[[^\[\]|\n]{{1,200}}+\||<<[A-Za-z_][\w.\#/-]{{0,80}}+,\ ?)
      [^\[\]<>\n]{{1,200}}+(?P<end>\]\]|>>)
    | (?P<macro>
          (?<![{ALNUM}])(?:link|xref|image|mailto|btn|menu|footnote|https?):[^\s\[\]]{{0,300}}+\[
        | \[https?://[^\s\[\]]{{1,300}}+\ )
    | !?\[
    | \](?:\((?P<target><[^<>\n]{{1,300}}+>|(?:[^\s()]|\([^\s()]*+\)){{1,2000}}+)
            (?:\s++["'][^\n)]{{0,200}}+)?\)
          | \[(?P<label>[\w .-]{{0,60}}+)\])?
    """,
    re.VERBOSE | re.MULTILINE,
)
_ABSOLUTE = re.compile(r"\[?<?(?:link:|image::?)?(?:[a-z]++://|mailto:|www\.)")
# `[First Name]` is to be filled in, where `[sic]`, `[Laughter]` and `[None]` are words.
_FIELD = re.compile(
    r"""(?:[a-z]++[ _]){0,2}(?:[a-z]*name|address|amount|city|client|company|count|country|customer
    |date|e-?mail|item|link|location|number|phone|player|price|product|recipient|sender|target|time
    |title|url|user|value|year)\d?""",
    re.VERBOSE | re.IGNORECASE,
)

_DELIMITER = re.compile(r"\\.|\*++|_++|~~++|''++|\n\s*?\n")
# Some mean the same. Two apostrophes may be a quotation mark, so a translation need not have them.
_EMPHASIS_NAMES = {"''": "", "'''": "**", "'''''": "***"}
_CAN_OPEN = re.compile(
    rf"""(?<![{ALNUM}/\0])(?:(?<!["'“„«(\[])|(?![*_~]++["'”“»]))[*_~]++[^\s.,;:)\]/=]"""
    rf"""|(?<![{ALNUM}\0.,!?])'++[^\s.,;:)\]/=]"""
)
_SPACED_LETTER = re.compile(f"[{ALNUM}]")
_DUNDER = re.compile(r"(?:init|main|all|doc|file|str|repr|call|dict|class|version|future|new)__")

_COLOUR_CODES = re.compile(r"(?:§[\da-fk-or]|\^\d)++")
# Not the `§5a` of a law, nor the `x^2` of a formula.
_SURE_COLOUR_CODE = re.compile(rf"§[a-fk-or]|(?:§|(?<![{ALNUM})])\^)\d(?:[{LETTERS}]{{2}}|[§\0])")


def scan_tags(text: str) -> Iterator[Token]:
    """Find HTML and XML tags, but not words in angle brackets such as `<Enter>`."""
    candidates = list(_TAG.finditer(text))
    closed = {tag["name"].lower() for tag in candidates if tag["closing"]}
    for tag in candidates:
        name = tag["name"].lower() or "color"  # Unity's <#ff0000>
        if (
            name in closed
            or not tag["name"]
            or tag["empty"]
            or "=" in tag["attributes"]
            or (_HTML.fullmatch(name) and not tag["attributes"] and not tag["name"].istitle())
        ):
            yield Token(tag.span(), "tag", f"<{tag['closing']}{name}>")


def scan_code_and_roles(text: str) -> Iterator[Token]:
    """Find code, and reStructuredText's roles, links, substitutions and footnotes."""
    for found in _BACKTICKS.finditer(text):
        (start, end), role, inside = found.span(), found["role"], found["inside"]
        if found["fence"]:
            yield Token((start, end), "frame")
        elif not inside:
            yield Token((start, end), "element", found[0])
        elif not (role or found["link"]):
            yield Token((start, end), "code")
        else:
            titled = _TITLED.search(inside)
            target = titled[1] if titled else inside
            # A link's name may be translated along with the heading that it points to.
            is_free = not role or role in _WORDED_ROLES | _ADAPTED_ROLES or VALUE in target
            name = f"{role}`{'' if is_free else target.lstrip('~!')}`"
            if titled or role in _WORDED_ROLES:
                first = found.start("inside")
                last = first + (titled.start() if titled else len(inside))
                yield from paired_tokens((start, first), (last, end), ("", name))
            else:
                yield Token((start, end), "element", name)


def scan_bbcode(text: str) -> Iterator[Token]:
    """Find `[b]` with its `[/b]`, and shortcodes such as `[gallery id="1"]`, but not `[sic]`."""
    waiting: dict[str, list[re.Match[str]]] = {}
    for tag in _BBCODE.finditer(text):
        name = tag["name"].lower()
        if not tag["closing"]:
            waiting.setdefault(name, []).append(tag)
        elif not waiting.get(name):
            yield Token(tag.span(), "element", f"[/{name}]")
        elif not (first := waiting[name].pop())["attributes"] and name in _BBCODE_COPIED:
            yield Token((first.start(), tag.end()), "element", f"[{name}]")
        else:
            yield from paired_tokens(first.span(), tag.span(), (f"[{name}]", f"[/{name}]"))
    for name, tags in waiting.items():
        for tag in tags:
            if tag["attributes"].startswith(" "):
                yield Token(tag.span(), "element", f"[{name}]")


def scan_links(text: str) -> Iterator[Token]:
    """Find the links and images of Markdown, AsciiDoc and wikis. Their words are not tokens."""
    waiting: list[re.Match[str]] = []
    for found in _BRACKETS.finditer(text):
        if found["whole"]:
            yield Token(found.span(), "element", re.sub(r"(?<=kbd:)\[.*", "", found[0]))
        elif found["definition"]:
            yield Token(found.span(), "literal")
        elif found["titled"]:
            name = found["titled"].rstrip("|, ") + found["end"]
            yield from paired_tokens(found.span("titled"), found.span("end"), (name, ""))
        elif found["macro"] or found[0] in ("[", "!["):
            waiting.append(found)
        elif found[0][0] == "]" and waiting:
            yield from _link(waiting.pop(), found)


def _link(first: re.Match[str], last: re.Match[str]) -> Iterator[Token]:
    start, end = first.start(), last.end()
    if first["macro"]:
        name, end = f"{_comparable_target(first[0])}]", last.start() + 1
    elif last["target"]:
        name = f"{first[0]}]({_comparable_target(last['target'])})"
    elif last["label"] is not None and _is_reference(first, last):
        name = f"{first[0]}][{last['label'].lower()}]"
    else:
        if _is_field(first, last):
            span = first.end() - 1, last.start() + 1
            # Others, as in `choose [User]`, may quote a label that a translator must change.
            name = field if (field := first.string[slice(*span)]).lower().endswith("name]") else ""
            yield Token(span, "placeholder", name, is_doubtful=True)
        return
    if first.end() == last.start() or last["label"] == "":  # no words, or they name the target
        yield Token((start, end), "element", name)
    else:
        yield from paired_tokens(first.span(), (last.start(), end), ("", name))


def _is_reference(first: re.Match[str], last: re.Match[str]) -> bool:
    """Tell `[the guide][1]` from `rows[i][j]` and from two footnotes, `[1][2]`."""
    text, start = first.string, first.start()
    is_index = start > 0 and _SPACED_LETTER.match(text, start - 1)
    return not is_index and any(map(str.isalpha, text[first.end() : last.start()][:80]))


def _is_field(first: re.Match[str], last: re.Match[str]) -> bool:
    """Tell `Dear [Name]` from a list's entry that is all in brackets, such as `[User]`."""
    is_whole = first.start() == 0 and last.end() == len(first.string)
    is_short = last.start() - first.end() <= 40
    if is_whole or not (is_short and _is_reference(first, last)):
        return False
    return bool(_FIELD.fullmatch(first.string, first.end(), last.start()))


def _comparable_target(target: str) -> str:
    """A translator may point to a site's page in another language, but not rename a file."""
    return "://" if _ABSOLUTE.match(target) or VALUE in target else target


def scan_emphasis(text: str) -> Iterator[Token]:
    """Find `*a*`, `**a**`, `_a_`, `~~a~~` and `''a''`, but not `2*3*4`, `f**k` or `*.txt`."""
    waiting: dict[str, int] = {}  # where each open delimiter starts
    for found in _DELIMITER.finditer(text):
        run, (start, end) = found[0], found.span()
        if run[0] == "\n":
            waiting.clear()
        if run not in _EMPHASIS_NAMES and (run[0] not in "*_~" or len(run) > 3):
            continue
        in_word = run != "**" and _SPACED_LETTER.match(text, end)
        closed = [] if in_word or text[start - 1 : start].isspace() else _closed_by(run, waiting)
        for delimiter in closed:
            first = waiting.pop(delimiter)
            name, size = _EMPHASIS_NAMES.get(delimiter, delimiter.replace("_", "*")), len(delimiter)
            yield from paired_tokens((first, first + size), (start, start + size), (name, ""))
            start += size
        if not closed and _CAN_OPEN.match(text, start) and not _DUNDER.match(text, end):
            waiting[run] = start


def _closed_by(run: str, waiting: dict[str, int]) -> list[str]:
    """Three signs may close two delimiters, as in `**very *good***`."""
    if run in waiting:
        return [run]
    if len(run) == 3 and run[:1] in waiting and run[:2] in waiting:
        return sorted((run[:1], run[:2]), key=lambda delimiter: -waiting[delimiter])
    return []


def scan_colour_codes(text: str) -> Iterator[Token]:
    """Find Minecraft's `§c` and Quake's `^1`. One that is reset goes round words, as a tag does."""
    runs = list(_COLOUR_CODES.finditer(text)) if _SURE_COLOUR_CODE.search(text) else []
    opening = None
    for run, following in itertools.zip_longest(runs, runs[1:]):
        if opening is not None:
            yield Token(run.span(), "close", run[0], opening=opening)
            opening = None
        else:
            yield Token(run.span(), "open", run[0], opening=run.start())
            opening = run.start() if following and following[0] in ("§r", "^7") else None
