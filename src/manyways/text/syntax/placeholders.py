"""The placeholders of string formats and template languages, and the frames of their plurals."""

import itertools
import re
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple

from manyways.text.syntax.gettext_flags import C_LENGTH, C_WIDTH
from manyways.text.syntax.tokens import ALNUM, Token, overwrite, paired_tokens

_NO_PERCENTAGE = r"(?:(?<!\d%)|(?<=[%A-Z]\d%))"  # the digit in `%1%2` is no number
_PERCENT = re.compile(
    rf"""%(?:
      (?<!\d%)(?P<doubled>%[A-Za-z_][\w.-]{{1,60}}+%%) | %
    | (?<=\d%)[a-z]{{2}} | (?<=\d\s%)[a-z]{{3}} | -[a-z]{{2}}       # 20%ige, %-encoding: text
    | (?P<named>
          [A-Z][A-Z0-9_]{{2,60}}+%(?![A-Z]{{2}}) | [a-z][A-Za-z0-9_]{{3,60}}+%(?![A-Za-z0-9])
        | {_NO_PERCENTAGE}(?![\dA-F]{{2}}\b|I64|I\d\d?[diu]|[EO][A-Z]\b|X[A-Z][a-z])
          [A-Z][A-Z0-9_]{{1,60}}+                                   # %PRODUCTNAME
        | (?<!\d%)\([\w.-]{{1,60}}+\)(?=\s|$)                       # with no conversion
        | <(?!PRI)\w{{1,60}}+>[-+\#0]*+{C_WIDTH}[A-Za-z]            # Ruby
        | \|[\w$+.-]{{1,20}}+\|)                                    # Boost
    | (?:[1-9]\d?\$)?\#@(?P<plural>\w{{1,60}}+)@                    # Apple
    | (?<!\d%)(?P<word>                                             # Drupal's %title, not %dms
          (?![sd]|l*[difu](?:ms|[mun]?sec|min|px|bytes?|bits?)\b)[a-z][a-z_]{{3,40}}+
        | (?:site|size|status|subject|source|string|date|days|domain)[a-z_]*+
        | [A-Z][a-z]{{3,40}}+)(?![A-Za-z0-9])
    | (?:(?P<position>[1-9]\d?)\$ | \((?P<key>[\w.-]{{1,60}}+)\)
        | (?P<pascal>\d\d?):(?=\S{{1,4}}\b))?
      (?:[-+\#']|(?<!\d%)[,(<](?=[,\d.]*+[dfs]\b)
        | I(?!64)(?=[\d.]*+[lz]{{0,2}}[diuf](?![a-z]))              # glibc's for a locale's digits
      ){{0,4}}+{C_WIDTH}(?:\[(?P<go>[1-9]\d?)\])?
      (?:(?P<conversion>[tT][A-Za-z]\b|q[sDET]\b|{C_LENGTH}[diouxXeEfFgGaAcCsSpnmrv@]|<PRI\w{{2,9}}>)
        | (?<!\d%)(?<!\d\s%)(?<![\d.])(?P<letter>[_^EO]?[A-Za-z])(?![a-z]))     # Go, strftime
    | {_NO_PERCENTAGE}L?(?P<qt>\d\d?)(?!\d)(?:![\w.]{{1,5}}!|%(?![\w%({{]))?   # Qt, Windows, Boost
    | (?<!\d%)(?<!\d\s%)(?P<spaced>\ [-+\#0]{{0,3}}+\d*+(?:\.\d++)?l{{0,2}}+[df])(?![\w'’])
    )""",
    re.VERBOSE,
)
_URL = re.compile(r"://\S++")
_ENCODED_BYTE = re.compile("%[0-9A-Fa-f]{2}")

_NAME = r"-?[\w$@][\w.$@\[\]-]{0,80}+"
_BRACES = re.compile(
    rf"""(?=[{{}}$%\#|*\[])(?:
      (?P<icu>\{{\s*+(?P<subject>{_NAME})\s*+,\s*+(?:plural|selectordinal|select)\s*+,)
    | (?P<java>\{{(?P<number>\d\d?),\s*+choice\s*+,)
    | (?P<fluent>\{{\s*+(?:[A-Z]++\()?(?P<selector>{_NAME})?[^{{}}\n]{{0,80}}?->)
    | (?P<wiki>\{{\{{(?i:plural|gender):[^{{}}|]{{0,40}}+\|)
    | \{{%[-+]?(?P<statement>(?:[^%]|%(?!\}})){{1,300}}+)%\}}
    | (?P<comment>\{{\#\s[^\#]{{0,300}}+\#\}} | \{{\\[^{{}}]{{1,80}}+\}})
    | \$?\{{\{{(?P<third>\{{)?(?P<double>(?:[^{{}}]|\{{[^{{}}]{{0,80}}+\}}){{1,200}}+)
      \}}\}}(?(third)\}})
    | (?P<sigil>[$%\#]?)\{{\s*+(?:
        (?P<single>[\#/+]?{_NAME}/?)?(?:\([^(){{}}]{{0,120}}+\)|=[^\s{{}}]{{1,80}}+)?\s*+(?:![rsa])?
        (?::(?:[^{{}}]|\{{\w*+\}}){{0,40}}+|,\s*+(?:[a-z]++\s*+(?=[,}}])|-?\d)[^{{}}]{{0,60}}+)?
        | (?P<quoted>"[^"\n]{{0,40}}+"|'[^'\n]{{0,40}}+')\s*+)\}}
    | (?P<expression>[$\#]\{{[^{{}}\n]{{1,120}}+\}})
    | [{{}}\#|*\[])""",
    re.VERBOSE,
)


class _Branches(NamedTuple):
    """How a kind of plural or other choice is written."""

    key: re.Pattern[str]  # starts a branch
    separators: str  # the signs at which a later branch may start
    closing: re.Pattern[str]


_ONE_BRACE, _TWO_BRACES = re.compile(r"\}"), re.compile(r"\}\s*+\}")
_BRANCHES = {
    "icu": _Branches(re.compile(r"\s*+(?:offset:\s*+\d++\s*+)?=?[\w-]++\s*+\{"), "}", _TWO_BRACES),
    "java": _Branches(re.compile(r"\s*+-?[\d.∞]++[#<≤]"), "|", _ONE_BRACE),
    "fluent": _Branches(re.compile(r"\s*+\*?\[[\w.-]++\] *+"), "*[", _ONE_BRACE),
    "wiki": _Branches(re.compile(r"(?:\d++=)?"), "|", _TWO_BRACES),
}
_CONTROL = re.compile(r"[#^/]?(?:end)?(?:if|unless|each|with|for|case)\b|el(?:se|s?if)\b|when\b|\^")
_SECTION = re.compile(r"\{+([#/]?)([\w.-]++)")

_SIGILS = re.compile(
    rf"""(?=[$<\[\#@&\\_~:^])(?:
      \$t\((?P<nested>[^(),]{{1,120}}+)(?:[^()]|\([^()]*+\)){{0,200}}+\)          # i18next
    | (?P<named>
          \$\([A-Za-z_][\w.]{{0,60}}+\) | \$[A-Za-z0-9_]{{1,60}}+\$(?!\d)(?<!\d\$(?=[{ALNUM}]))
        | \[X\d{{1,6}}X\] | \\\([A-Za-z_][\w.]{{1,60}}+\)                         # Weblate, Swift
        | <%[-=\#]?\s[^%]{{1,200}}+%> | <%=[^%]{{1,200}}+%> | <\?(?:php|=)[^?]{{1,200}}+\?>
        | (?<![{ALNUM}])(?:
              \#[A-Za-z_]{{2,40}}+\# | @[A-Z][A-Z0-9_]{{1,40}}+@
            | @(?:\.[a-z]++)?:(?:\([\w.-]++\)|(?a:[A-Za-z_][\w-]*+(?:\.[\w-]++)*+))   # Vue
            | __(?:count|name|user|value|[a-z]++[A-Z][A-Za-z]*+|[A-Z]++)__)(?![{ALNUM}]))
    | &(?P<entity>(?![A-Z]++\d++;)[A-Za-z][\w.-]{{1,60}}+);
    | (?<![{ALNUM}])\$[A-Za-z_][A-Za-z0-9_]*+(?!\.\$?[A-Z]++\$?\d|\$\d)       # shell, not a cell
    | (?<![{ALNUM}:/\\)\]<>.`*\0-]):[A-Za-z][A-Za-z0-9_]++(?![:`{ALNUM}])   # Laravel
    | (?:(?<![{ALNUM}&])|(?<=\$\d))(?P<numbered>[$\#][1-9])(?![\d{ALNUM}]|[.,:/-]\d)
    | (?<![{ALNUM})\]\[\0])\^\d(?![{ALNUM}]|[.,]\d)                          # Android, not x^2
    | (?P<lisp>~[%&]|(?<![{ALNUM}])~(?:\d@\*~)?[\d,]{{0,6}}+[:@]{{0,2}}+[ADSads](?![{ALNUM}])
        (?!(?<=~a)\ (?:[A-Z]|new\b|copy\b)))                          # not `Save ~a Copy`
    )""",
    re.VERBOSE,
)
_MONEY = re.compile(
    r"\$\s?\d[\d.,]\d|\$\d\d|\$\d[\s-](?:[mb]illion|trillion|bn|mil|bill|coin|an?\b|each|off\b|per\b)"
    r"|\b(?:cost|price|pa(?:y|id)|dollar|worth|fee|spen[dt]|cents?\b|donat|earn|kost|coût)",
    re.IGNORECASE,
)
_ARGUMENTS = re.compile(r"#1\b[^#]{1,200}#2\b|#2\b[^#]{1,200}#1\b|['\"“„«(]#\d['\"”“»)]")


def scan_placeholders(text: str) -> list[Token]:
    """Find placeholders and frames, in no order."""
    tokens = _pair_sections(text, _braces(text)) if "{" in text else []
    if "%" in text:
        tokens += _percents(overwrite(text, tokens))
    return [*tokens, *_sigils(overwrite(text, tokens) if tokens else text)]


def _percents(text: str) -> Iterator[Token]:
    unnumbered = itertools.count(1)
    if "://" in text:
        text = _URL.sub(lambda url: _ENCODED_BYTE.sub("___", url[0]), text)
    for found in _PERCENT.finditer(text):
        token = Token(found.span(), "placeholder", found[0])
        if conversion := found["conversion"] or found["letter"]:
            yield _conversion(found, conversion.replace("i", "d"), unnumbered)
        elif found["plural"]:
            yield token._replace(name=f"%#@{found['plural']}@")
        elif found["qt"]:
            yield token._replace(name=f"%{found['qt']}")
        elif found["named"] or found["doubled"]:
            yield token
        elif found["word"] or found["spaced"]:
            yield token._replace(is_doubtful=True, is_in_order=bool(found["spaced"]))
        elif found[0] == "%%":
            yield Token(found.span(), "literal")


def _conversion(found: re.Match[str], conversion: str, unnumbered: Iterator[int]) -> Token:
    token = Token(found.span(), "placeholder", f"%{conversion}")
    if found["key"]:
        return token._replace(name=f"%({found['key']}){conversion}")
    # The system's error message takes no argument, and Java's `%<s` takes the last one again.
    if conversion == "m" or (found[0][1] == "<" and conversion[0] != "<"):
        return token
    if stated := found["position"] or found["go"] or found["pascal"]:
        return token._replace(position=int(stated) + bool(found["pascal"]))
    return token._replace(position=next(unnumbered), is_in_order=True)


def _braces(text: str) -> list[Token]:
    tokens: list[Token] = []
    choices: list[tuple[str, int]] = []  # those that are open: the kind, and the first token
    at, unnumbered = 0, itertools.count(1)
    while found := _BRACES.search(text, at):
        start, at = found.span()
        if kind := next((kind for kind in _BRANCHES if found[kind]), None):
            # The first branch's key belongs to the frame, or `male {He}` would hold a placeholder.
            if branch := _BRANCHES[kind].key.match(text, at):
                subject = found["subject"] or found["number"] or found["selector"]
                choices.append((kind, len(tokens)))
                # Until it is closed, its name matches no placeholder's.
                tokens.append(Token((start, branch.end()), "frame", f"{{{subject or ''}"))
            at = branch.end() if branch else start + 1
        elif len(found[0]) > 1:
            tokens.append(_brace_token(found, unnumbered))
        elif choices:
            kind, first = choices[-1]
            key, separators, closing = _BRANCHES[kind]
            if found[0] == "#" and kind == "icu":
                tokens.append(Token(found.span(), "placeholder"))
            elif found[0] in separators and (
                end := key.match(text, start if kind == "fluent" else at)
            ):
                tokens.append(Token((start, at := end.end()), "frame"))
            elif end := closing.match(text, start):
                name = tokens[first].name
                tokens[first] = tokens[first]._replace(name=f"{name}}}" if name[1:] else "")
                tokens.append(Token((start, at := end.end()), "frame"))
                choices.pop()
    return tokens


def _brace_token(found: re.Match[str], unnumbered: Iterator[int]) -> Token:
    token = Token(found.span(), "placeholder")
    if inside := found["statement"] or found["double"]:
        inside = inside.strip("-~& \t\n")
        # A translator may change a filter or a format, and the words in quotes.
        name = re.sub(r"""\s++|"[^"]*+"|'[^']*+'""", "", re.split("[|,]", inside)[0])
        name = f"{{%{name}%}}" if found["statement"] else f"{{{{{name}}}}}"
        return Token(found.span(), "frame" if _CONTROL.match(inside) else "placeholder", name)
    if found["comment"] or found["quoted"]:
        return token
    if found["expression"]:
        return token._replace(name=found[0].replace(" ", ""))
    token = token._replace(name=f"{found['sigil'].strip('#')}{{{found['single'] or ''}}}")
    if token.name == "{}":
        return token._replace(position=next(unnumbered), is_in_order=True)
    return token


def _pair_sections(text: str, tokens: list[Token]) -> list[Token]:
    """Pair `{{link}}` or `{{#link}}` with `{{/link}}`, since they go round words."""
    if "{/" not in text:
        return tokens
    waiting: dict[str, int] = {}
    for at, token in enumerate(tokens):
        if token.kind != "placeholder" or not (found := _SECTION.match(token.name)):
            continue
        if found[1] != "/":
            waiting[found[2]] = at
        elif (first := waiting.pop(found[2], None)) is None:
            tokens[at] = token._replace(kind="frame")
        else:
            names = tokens[first].name, token.name
            tokens[first], tokens[at] = paired_tokens(tokens[first].span, token.span, names)
    return tokens


def _sigils(text: str) -> Iterator[Token]:
    counts: dict[str, bool] = {}  # whether `$1`, and `#1`, are arguments in this text
    for found in _SIGILS.finditer(text):
        token = Token(found.span(), "placeholder", found[0])
        if found["nested"]:
            yield token._replace(name=f"$t({found['nested'].strip()})")
        elif found["named"]:
            yield token._replace(name=found[0].replace(" ", ""))
        elif found["entity"]:
            if found[0][1:] not in html5:
                yield token
        elif found["numbered"]:
            if (sign := found[0][0]) not in counts:
                counts[sign] = _are_arguments(sign, text)
            if counts[sign]:
                yield token._replace(is_doubtful=True)
        else:
            takes_next = bool(found["lisp"]) and found[0][-1].isalpha() and "*" not in found[0]
            yield token._replace(is_doubtful=True, is_in_order=takes_next)


def _are_arguments(sign: str, text: str) -> bool:
    """Tell `Delete $1` from a price, and `#1 and #2` from a rank."""
    if sign == "#":
        return bool(_ARGUMENTS.search(text))
    return any(first in text for first in ("$1", "$2", "$3")) and not _MONEY.search(text)
