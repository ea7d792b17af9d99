"""What a text holds for a program, not a reader: placeholders, tags, addresses, accelerators."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from manyways.text.spans import Span, merge_spans

# Repeats are bounded or possessive throughout, which keeps time linear on any line.
_PERCENT = re.compile(
    r"""
      %%
    | (?<=\d)%[a-z]{2} | (?<=\d\s)%[a-z]{3}                     # 20%ige, 50 %des: text
    | %-[a-z]{2}                                                # %-encoding: text
    | (?P<named>%[A-Z][A-Z0-9_]{2,60}+%|%[a-z][a-z0-9_]{3,60}+%(?!\w)
        |(?<!\d)%\([\w.-]{1,60}+\)(?=\s|$))                     # %(count), with no conversion
    | %(?:(?P<position>[1-9]\d?)\$|\((?P<key>[\w.-]{1,60}+)\))?
      [-+\#']{0,4}+(?:\d{1,4}+|\*(?:\d\d?\$)?)?(?:\.(?:\d{0,4}+(?!\*)|\*(?:\d\d?\$)?))?
      (?P<conversion>(?:hh|ll|I64|[hlLqjzt])?[diouxXeEfFgGaAcCsSpnmr@]|<PRI\w{2,9}>)
    | (?<!\d)%L?(?P<qt>[1-9]\d?)(?!\d)
    """,
    re.VERBOSE,
)
_NAME = r"[\w$@][\w.$@\[\]-]{0,80}+"
_BRACES = re.compile(
    rf"""
      (?P<choice>\{{\s*+(?P<subject>{_NAME})\s*+,\s*+(?:plural|selectordinal|select)\s*+,)
    | \{{\{{\{{?[-\#/]?\s*+(?P<double>{_NAME})\s*+(?:[|,][^{{}}]{{0,80}}+)?\}}\}}\}}?
    | (?P<sigil>[$%]?)\{{\s*+(?P<single>{_NAME})?\s*+
      (?:![rsa])?(?::[^{{}}]{{0,40}}+|,\s*+(?:number|date|time|-?\d)[^{{}}]{{0,40}}+)?\}}
    | [{{}}\#]
    """,
    re.VERBOSE,
)
_BRANCH = re.compile(r"\s*+(?:offset:\s*+\d++\s*+)?=?[\w-]++\s*+\{")
_TAG = re.compile(
    r"""<(?P<closing>/?)(?P<name>[A-Za-z][\w:.-]{0,40}+|\d{1,3})
    (?P<attributes>(?:\s++[\w:.-]++(?:\s*+=\s*+(?:\\?"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?)*+)
    \s*+(?P<empty>/?)>""",
    re.VERBOSE,
)
# Tags even when nothing closes them. `<input>` or `<title>` alone is more often a word to replace.
_HTML = re.compile("[abipu]|br|hr|em|strong|li|[ou]l|div|span|t[drt]|su[bp]|h[1-6]|qt|html")
_ADDRESS = re.compile(
    r"""(?:\b(?:https?|ftps?|file)://|\bwww\.)[!#-&(-;=?-~]*[\w/=#]
    | (?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+)++""",
    re.VERBOSE | re.ASCII,
)
_MAY_HAVE_MARKUP = re.compile(r"[%{<@]|://|www\.")
_APPENDED = re.compile(r"[(（][&_~][A-Za-z0-9][)）]")
_MARKED_WORD = re.compile(
    r"(?<![\w&~/\\=$%@?])(?<!\w\.)(?P<before>[^\W\d_]*+)(?P<mark>[&_~])(?P<after>[^\W\d_]++)"
    r"(?![\w&~=@]|\.\w|\(\))"
)


class Markup(NamedTuple):
    span: Span
    name: str  # without what a translator may change: width, spacing, attributes
    position: int | None = None  # of the argument that an unnamed printf conversion takes


def find_placeholders(text: str) -> list[Markup]:
    """Find printf, Qt, brace and ICU placeholders, in order."""
    return sorted(found for found in (*_percents(text), *_braces(text)) if found.name)


def find_tags(text: str) -> list[Markup]:
    """Find HTML and XML tags, but not words in angle brackets such as `<Enter>`."""
    candidates = list(_TAG.finditer(text))
    closed = {tag["name"].lower() for tag in candidates if tag["closing"]}
    return [
        Markup(tag.span(), f"<{tag['closing']}{name}>")
        for tag in candidates
        if (name := tag["name"].lower()) in closed
        or tag["empty"]
        or "=" in tag["attributes"]
        or (_HTML.fullmatch(name) and not tag["attributes"] and not tag["name"].istitle())
    ]


def message_syntax(text: str) -> list[Span]:
    """Find what frames the branches of an ICU message: `{n, plural, one {`, `} other {`, `}}`."""
    return [found.span for found in _braces(text) if _is_syntax(text[slice(*found.span)])]


def placeholder_spans(text: str) -> list[Span]:
    """Find placeholders, ICU's syntax, URLs and e-mail addresses."""
    spans = [found.span for found in (*_percents(text), *_braces(text))]
    return spans + [found.span() for found in _ADDRESS.finditer(text)]


def blank_markup(text: str) -> str:
    """Turn placeholders, tags, URLs and e-mail addresses into spaces, so that offsets hold."""
    if not _MAY_HAVE_MARKUP.search(text):
        return text
    spans = [*placeholder_spans(text), *(found.span for found in find_tags(text))]
    pieces, done = [], 0
    for start, end in merge_spans(spans):
        pieces += [text[done:start], " " * (end - start)]
        done = end
    return "".join(pieces) + text[done:]


def accelerator_offsets(text: str) -> list[int]:
    """Find what only marks a menu item's key in `C&ontinue`, `_File`, `~Save` or `開く(&O)`."""
    if "&" not in text and "_" not in text and "~" not in text:
        return []
    offsets = [at for found in _APPENDED.finditer(text) for at in range(*found.span())]
    marks = [found.start("mark") for found in _MARKED_WORD.finditer(text) if _is_key(found)]
    return sorted({*offsets, *marks})


def without_accelerator(text: str) -> str:
    if not (offsets := set(accelerator_offsets(text))):
        return text
    return "".join(char for at, char in enumerate(text) if at not in offsets)


def _is_key(word: re.Match[str]) -> bool:
    before, mark, after = word.groups()
    if mark == "&" and word.string.startswith(";", word.end()):  # &amp;
        return False
    if not before:
        return mark != "_" or len(after) < 4 or not after.isupper()  # _OK, but not _POSIX
    if after[0].isupper():  # R&D, MAX_SIZE, Tom&Jerry
        return False
    if mark != "_" or before[0].isupper():
        return True
    # Only a capitalised label and a lopsided cut tell `Speichern u_nter` from `file_name`.
    return word.string[0].isupper() and min(len(before), len(after)) == 1


def _is_syntax(braced: str) -> bool:
    return braced[0] == "}" or braced[-1] in "{,"


def _percents(text: str) -> Iterator[Markup]:
    unnumbered = itertools.count(1)
    for found in _PERCENT.finditer(text):
        if found["named"]:
            yield Markup(found.span(), found["named"])
        elif found["qt"]:
            yield Markup(found.span(), f"%{found['qt']}")
        elif conversion := found["conversion"]:
            conversion = conversion.replace("i", "d")
            if found["key"]:
                yield Markup(found.span(), f"%({found['key']}){conversion}")
            elif conversion == "m":  # the system's error message, which takes no argument
                yield Markup(found.span(), "%m")
            else:
                position = int(found["position"] or next(unnumbered))
                yield Markup(found.span(), f"%{conversion}", position)


def _braces(text: str) -> Iterator[Markup]:
    """Yield placeholders, and without a name the syntax round an ICU message's branches."""
    at = depth = 0
    while found := _BRACES.search(text, at):
        at = found.end()
        if found["double"]:
            yield Markup(found.span(), "{{" + found["double"] + "}}")
        elif found["sigil"] is not None:
            yield Markup(found.span(), found["sigil"] + "{" + (found["single"] or "") + "}")
        elif found["choice"] or (depth and found[0] == "}"):
            # Step over the next branch's brace, or `male {He}` would hold a placeholder.
            branch = _BRANCH.match(text, at)
            at = branch.end() if branch else at
            depth += 1 if found["choice"] else -1
            depth += bool(branch)
            name = "{" + found["subject"] + "}" if found["choice"] else ""
            yield Markup((found.start(), at), name)
        elif depth and found[0] == "#":
            yield Markup(found.span(), "")
