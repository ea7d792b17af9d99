"""What `msgfmt -c` rejects in a PO entry, whose flags say exactly what is a directive."""

import functools
import itertools
import re
from typing import NamedTuple

from manyways.formats.po.messages import syntax_of
from manyways.formats.units import Pair
from manyways.rules.findings import Fault, difference
from manyways.text.languages import Languages
from manyways.text.syntax.gettext_flags import FORMATS, FormatFlag
from manyways.text.words import Span

# The formats whose arguments are named or numbered as in C or Python, with their conversions.
_OWN_CONVERSIONS = {"c": "aACSpnm@>", "python": "ar", "php": "b", "perl": "bBDOUp", "lua": "aAq"}
_PRINTF = {FORMATS[name]: {*"cdiouxXeEfFgGs", *own} for name, own in _OWN_CONVERSIONS.items()}
_STATED = re.compile(r"%(?:\((?P<name>[^)]*+)\)|(?P<number>\d++)\$)")
_STAR = re.compile(r"\*(?:(\d++)\$)?")
_TYPE = re.compile(r"(?:<PRI\w++>|[hlLqjzZt]*.)\Z")
_SAME_TYPES = str.maketrans("ioxXeEFgGAr", "duuuffffffs")
_JAVA_QUOTED = re.compile(r"'[^']*+'?")  # `''` is an apostrophe, and any other starts a quotation
_JAVA_ARGUMENT = re.compile(r"\{\d++")


class _Argument(NamedTuple):
    span: Span  # of the directive that takes it
    key: int | str  # its number or name
    type: str
    is_stated: bool


def find_bad_directive(pair: Pair, languages: Languages) -> Fault | None:
    """Find a sign that starts no directive, or directives that take other arguments."""
    if not (pair.formats and (syntax := syntax_of(pair.formats))):
        return None
    (source, is_broken), (target, stray) = _read(pair.source, syntax), _read(pair.target, syntax)
    if is_broken or (syntax in _PRINTF and {one[0][-1] for one in source} - _PRINTF[syntax]):
        return None  # the flag is wrong, as on the date format `%b %Y`, and msgfmt ignores it too
    if stray:
        sign = pair.target[stray[0][0]]
        message = f"This {sign} starts no valid directive. The sign itself is written {2 * sign}."
        return Fault(message, target_spans=tuple(stray))
    if syntax not in _PRINTF:
        return None
    ours, theirs = _arguments(source, syntax), _arguments(target, syntax)
    if len({one.is_stated for one in theirs}) > len({one.is_stated for one in ours} or {True}):
        spans = tuple(dict.fromkeys(one.span for one in theirs if not one.is_stated))
        message = f"{pair.target[slice(*spans[0])]} has no name or number, as other directives do."
        return Fault(message, target_spans=spans)
    return _compare(pair, ours, theirs, syntax)


def _read(text: str, syntax: FormatFlag) -> tuple[list[re.Match[str]], list[Span]]:
    """Give a text's directives, and the signs that are neither in one nor doubled."""
    found = list(_pattern(syntax).finditer(text))
    return [one for one in found if one["directive"]], [one.span() for one in found if one["stray"]]


@functools.cache
def _pattern(syntax: FormatFlag) -> re.Pattern[str]:
    signs = [re.escape(sign) for sign in syntax.doubled if sign != "'"]
    parts = f"(?P<directive>{syntax.directive})", f"(?P<stray>{'|'.join(signs) or '(?!)'})"
    return re.compile("|".join([*(2 * sign for sign in signs), *parts]))


def _arguments(directives: list[re.Match[str]], syntax: FormatFlag) -> list[_Argument]:
    arguments, following = [], itertools.count(1)
    for found in directives:
        span, stated, kind = found.span(), _STATED.match(found[0]), _TYPE.search(found[0])
        if not kind or not (stated or re.match(syntax.unnamed, found[0])):
            continue  # as `%m`, it takes no argument of its own
        for star in _STAR.finditer(found[0]):  # a width that is itself an argument
            arguments.append(_Argument(span, int(star[1] or next(following)), "d", bool(star[1])))
        key = next(following) if not stated else stated["name"] or int(stated["number"] or 0)
        name = kind[0] if syntax == FORMATS["c"] else kind[0][-1]  # only C's sizes are types
        name = name.translate(_SAME_TYPES).replace("lf", "f")
        arguments.append(_Argument(span, key, name, bool(stated)))
    return arguments


def _compare(
    pair: Pair, source: list[_Argument], target: list[_Argument], syntax: FormatFlag
) -> Fault | None:
    types, used = {one.key: one for one in source}, {one.key for one in target}
    if pair.is_plural_form and len(used) > len(types):
        return None  # it follows the plural's source, which has the count as well
    for new in target:
        if not (old := types.get(new.key)):
            return difference(pair, [], [new.span])
        if old.type != new.type:
            return difference(pair, [old.span], [new.span])
    for old in source:
        may_go = pair.is_plural_form and (old.is_stated or not syntax.takes_all)
        if old.key not in used and not may_go:
            kept = [new.span for new in target if types[new.key].span == old.span]  # `%.*s`
            return difference(pair, [old.span], kept)
    return None


def find_lone_apostrophe(pair: Pair, languages: Languages) -> Fault | None:
    """Java's MessageFormat drops a lone apostrophe, and fills in nothing until the next one."""
    if not pair.formats or syntax_of(pair.formats) != FORMATS["java"]:
        return None
    quoted, spans = (
        [found.span() for found in _JAVA_QUOTED.finditer(text) if found[0] != "''"]
        for text in (pair.source, pair.target)
    )
    ours, theirs = (
        set(_JAVA_ARGUMENT.findall(_JAVA_QUOTED.sub("", text)))
        for text in (pair.source, pair.target)
    )
    if not (ours and spans) or (quoted and ours <= theirs):
        return None
    marks = tuple((start, start + 1) for start, _ in spans)
    return Fault("In this format an apostrophe must be written twice.", target_spans=marks)


def find_odd_line_break(pair: Pair, languages: Languages) -> Fault | None:
    """gettext insists on a line break at the start, and at the end, of both sides or neither."""
    if pair.formats is None:
        return None
    for place, at in (("start", 0), ("end", -1)):
        source, target = (
            ((at % len(text), at % len(text) + 1),) if text[at] == "\n" else ()
            for text in (pair.source, pair.target)
        )
        if bool(source) != bool(target):
            side = "source" if source else "target"
            return Fault(f"Only the {side} has a line break at its {place}.", source, target)
    return None
