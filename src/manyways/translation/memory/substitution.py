"""Fitting a stored translation to a text that differs in placeholders, tags, numbers or case.

The text and both sides of the stored pair are cut into `Part`s. The text's parts are matched with
the source's by their places, and the source's with the target's by their names.
"""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import regex
from babel.numbers import NumberFormatError, parse_decimal

from manyways.formats.units import Code
from manyways.text.languages import Languages
from manyways.text.markup import SLOT, Escape, lexer
from manyways.text.markup.marks import MarkupKind
from manyways.text.prose import takes_next_argument
from manyways.text.quantities import with_local_separators
from manyways.text.syntax import BARRIER, Token, find_markup, scan
from manyways.text.truecase import capitalises_nouns, is_in_capitals, with_capitals
from manyways.text.typography import locale_of

# Not the digits of `MP3` or `2nd`, nor those that a suffix agrees with, as in the Turkish `5'te`,
# nor those of `3 pm`, which a translation may count to 24.
_NUMBER = regex.compile(
    r"(?<![\p{Latin}\p{Cyrillic}\d]|&#)\d++(?:[.,]\d++|[\u00a0\u202f]\d{3}\b)*+"
    r"(?!['’]?[\p{Latin}\p{Cyrillic}]|(?::\d\d)?\s(?i:[ap]\.?m)\b)"
)
_SEPARATOR = re.compile(r"\D")
_WORD = re.compile(r"\w+")
_GAP = re.compile(r"[^\S\n]+")
# How a document shows what is copied with its content, such as code. It counts as one value.
_KEPT, _KEPT_ALONE = re.compile(r"<var n=\d+>x</var>"), "<var kept=''/>"
_LONGEST_ACRONYM = 3  # letters

_Kind = Literal["text", "number", "value", "open", "close"]


class Part(NamedTuple):
    kind: _Kind  # a value is a placeholder, or a tag that goes round nothing
    raw: str  # text is decoded, and all else is as written; a file's own code has no spelling
    name: str = ""  # the same for its counterpart in a translation
    partner: int = 0  # the place of a tag's other half among the parts


Parts = Sequence[Part]


def parts_of(text: str, markup: MarkupKind = "auto", codes: Sequence[Code] = ()) -> list[Part]:
    """Cut a text that has its tags in it, or else one with the `codes` that a file gave it."""
    outline, tags = "", {}
    for run, tag in _runs(text, markup, codes):
        outline += run
        if tag:
            tags[len(outline)] = tag
            outline += BARRIER
    found = {(at, at + 1): tag for at, tag in tags.items()}
    escape, done = lexer.escaper(text, markup), 0
    for token in find_markup(outline):
        start, end = token.span
        if start >= done and BARRIER not in (raw := outline[start:end]):
            if part := _part_of(token, escape(raw)):
                found[token.span] = part
            done = end
    parts, done = [], 0
    for (start, end), part in sorted(found.items()):
        parts += [*_with_numbers(outline[done:start]), part]
        done = end
    return _paired([*parts, *_with_numbers(outline[done:])])


def _runs(
    text: str, markup: MarkupKind, codes: Sequence[Code]
) -> Iterator[tuple[str, Part | None]]:
    if markup in ("xml", "html"):
        kinds: dict[str, _Kind] = {"open": "open", "close": "close"}
        kept = iter(_KEPT.findall(text))
        for kind, raw, name, _, decoded in lexer.lex(_KEPT.sub(_KEPT_ALONE, text), markup):
            tag = Part(
                kinds.get(kind, "value"), next(kept, raw) if raw == _KEPT_ALONE else raw, name
            )
            yield (decoded, None) if kind == "text" else ("", tag)
        return
    done = 0
    for code in codes:
        yield text[done : code.offset], _tag(code.name, "")._replace(name=code.name.strip("</>"))
        done = code.offset
    yield text[done:], None


def _tag(spelling: str, raw: str) -> Part:
    is_end, is_empty = spelling.startswith("</"), spelling.endswith("/>")
    return Part("close" if is_end else "value" if is_empty else "open", raw)


def _part_of(token: Token, raw: str) -> Part | None:
    if token.kind == "tag":
        return _tag(html.unescape(raw), raw)._replace(name=token.name.replace("/", ""))
    if token.kind == "open" or token.kind == "close":
        return Part(token.kind, raw)
    if token.kind in ("placeholder", "element", "code") and not token.is_doubtful:
        return Part("value", raw, f"%{token.position}" if token.position else token.name or raw)
    return None


def _with_numbers(text: str) -> Iterator[Part]:
    done = 0
    for found in _NUMBER.finditer(text):
        yield Part("text", text[done : found.start()])
        yield Part("number", found[0], _SEPARATOR.sub("", found[0]))
        done = found.end()
    yield Part("text", text[done:])


def _paired(parts: list[Part]) -> list[Part]:
    """A tag without its other half counts as a value."""
    waiting: list[int] = []
    for at, part in enumerate(parts):
        if part.kind == "open":
            waiting.append(at)
        elif part.kind == "close":
            start = next((one for one in reversed(waiting) if parts[one].name == part.name), None)
            if start is None:
                parts[at] = part._replace(kind="value", name=f"/{part.name}")
                continue
            waiting.remove(start)
            parts[start], parts[at] = (
                parts[start]._replace(partner=at),
                part._replace(partner=start),
            )
    for at in waiting:
        parts[at] = parts[at]._replace(kind="value")
    return parts


def wording(parts: Parts, value: str = " ", number: str | None = None) -> str:
    """Return the text without its tags, with `value` for each value."""
    fixed = {"value": value, "number": number, "open": "", "close": ""}
    return "".join(part.raw if (text := fixed.get(part.kind)) is None else text for part in parts)


def written(parts: Parts, escape: Escape) -> str:
    return "".join(escape(part.raw) if part.kind == "text" else part.raw for part in parts)


def substitute(
    text: Parts,
    source: Parts,
    target: Parts,
    languages: Languages,
    escape: Escape,
    quantity: int | None = None,
) -> list[Part] | None:
    """Return the translation of `text`, or None unless every difference can be carried over.

    A placeholder of the stored pair may become the number `quantity`, which its form serves.
    """
    new, old = _outline(text), _outline(source)
    if new.casefold() != old.casefold():
        return None
    values = _replace_values(text, source, target, languages, escape, quantity)
    if values is None or (tags := _replace_tags(text, source, target, escape)) is None:
        return None
    changes, before, after = values | tags.changes, tags.before, tags.after
    kept = [one if one.kind == "text" else one._replace(raw=escape(one.raw)) for one in target]
    parts = [*before, *(changes.get(at, part) for at, part in enumerate(kept)), *after]
    if changes and _in_order(parts) != _in_order(text):
        return None
    return parts if new == old else _in_case_of(new, old, parts, languages.target)


def _outline(parts: Parts) -> str:
    return unicodedata.normalize("NFC", _GAP.sub(" ", wording(parts, SLOT, SLOT)).strip())


def _in_order(parts: Parts) -> list[Part]:
    """`%s` takes the next argument, so it must not pass another."""
    return [part for part in parts if part.kind != "text" and takes_next_argument(part.raw)]


def _places(parts: Parts, *kinds: _Kind) -> list[int]:
    return [at for at, part in enumerate(parts) if part.kind in kinds]


def _counterparts(source: Parts, target: Parts, kind: _Kind) -> dict[int, int] | None:
    """Map the source's parts of a kind to the target's, if the two have the same."""
    ours, free = _places(source, kind), _places(target, kind)
    if Counter(source[at].name for at in ours) != Counter(target[at].name for at in free):
        return None
    found: dict[int, int] = {}
    # Of two links, each goes to the one with its own address, if that is still there.
    for fields in (slice(1, 3), slice(2, 3)):
        for at in ours:
            alike = (other for other in free if target[other][fields] == source[at][fields])
            if at not in found and (other := next(alike, None)) is not None:
                found[at] = other
                free.remove(other)
    return found


def _replace_values(
    text: Parts,
    source: Parts,
    target: Parts,
    languages: Languages,
    escape: Escape,
    quantity: int | None,
) -> dict[int, Part] | None:
    """Return the new values and numbers, by their places in the target."""
    ours, theirs = _places(text, "value", "number"), _places(source, "value", "number")
    if len(ours) != len(theirs) or (places := _counterparts(source, target, "value")) is None:
        return None
    values: dict[int, Part] = {}
    numbers: dict[str, Part] = {}
    for new, at in zip((text[one] for one in ours), theirs, strict=True):
        if source[at].kind == "number":
            if new.kind != "number" or numbers.setdefault(source[at].raw, new) != new:
                return None
        elif new.kind == "value" or new.raw == str(quantity):
            values[at] = new
        else:
            return None
    # The translator's own spelling stays if it can, as in `%2$s`.
    is_same = all(new.raw == escape(source[at].raw) for at, new in values.items())
    changes = {} if is_same else {places[at]: new for at, new in values.items()}
    for old, new in numbers.items():
        if new.raw == old:
            continue
        name = _SEPARATOR.sub("", old)
        count, found = (
            [at for at in _places(side, "number") if side[at].name == name]
            for side in (source, target)
        )
        if len(found) != len(count) or len({source[at].raw for at in count}) > 1:
            return None
        if _plural_categories(old, languages) != _plural_categories(new.raw, languages):
            return None
        for at in found:
            changes[at] = new._replace(raw=_respelt(new.raw, old, target[at].raw, text, languages))
    return changes


def _plural_categories(number: str, languages: Languages) -> list[str]:
    """A language without known rules gives each number a category of its own."""
    source, target = map(locale_of, languages)
    if not (source and target):
        return [number]
    with suppress(NumberFormatError, ArithmeticError):
        value = parse_decimal(number, source, strict=not number.isdecimal())
        return [source.plural_form(value), target.plural_form(value)]
    return []  # such as a version


def _respelt(new: str, old: str, translated: str, text: Parts, languages: Languages) -> str:
    """Write a number with the separators that the translator gave the old one."""
    signs = dict(zip(_SEPARATOR.findall(old), _SEPARATOR.findall(translated), strict=False))
    if signs.keys() >= set(_SEPARATOR.findall(new)):
        return new.translate(str.maketrans(signs))
    return with_local_separators(new, wording(text), languages)


class _Tags(NamedTuple):
    changes: dict[int, Part]  # by their places in the target
    before: list[Part]  # these two go round the whole text
    after: list[Part]


def _replace_tags(text: Parts, source: Parts, target: Parts, escape: Escape) -> _Tags | None:
    """Match elements that hold the same words. The source's others go, and no new one is placed."""
    if (places := _counterparts(source, target, "open")) is None:
        return None
    wanted, tags = _elements(text), _Tags({}, [], [])
    for at, span in _elements(source).items():
        start, end = places[at], target[places[at]].partner
        new = next((one for one in wanted if wanted[one] == span), None)
        if new is None:
            tags.changes.update({start: Part("text", ""), end: Part("text", "")})
            continue
        del wanted[new]
        old = [escape(source[one].raw) for one in (at, source[at].partner)]
        if old != [text[new].raw, text[text[new].partner].raw]:
            tags.changes.update({start: text[new], end: text[text[new].partner]})
    for new, span in wanted.items():
        if span != (0, _length(text)):
            return None
        tags.before.append(text[new])
        tags.after.insert(0, text[text[new].partner])
    return tags


def _elements(parts: Parts) -> dict[int, tuple[int, int]]:
    """Map the place of each start tag to the stretch that it holds. Spaces do not count."""
    offsets = [0]
    for part in parts:
        offsets.append(offsets[-1] + _length([part]))
    return {at: (offsets[at], offsets[parts[at].partner]) for at in _places(parts, "open")}


def _length(parts: Parts) -> int:
    return len("".join(wording(parts, SLOT, SLOT).split()))


def _in_case_of(new: str, old: str, parts: list[Part], language: str) -> list[Part] | None:
    """Follow a change to capitals, or of the first letter. `us` is not `US`, nor `mW` `MW`."""
    if _copied(new) != _copied(old):
        return None
    words = zip(_WORD.findall(new), _WORD.findall(old), strict=False)
    changed = [(ours, theirs) for ours, theirs in words if ours != theirs]
    if is_in_capitals(new) and sum(map(str.isalpha, new)) > _LONGEST_ACRONYM:
        return [_in_capitals(part, language) for part in parts]
    if any(ours[1:] != theirs[1:] or ours[1:] != ours[1:].lower() for ours, theirs in changed):
        return None
    if any(len(ours) == 1 and ours not in "aA" for ours, _ in changed):  # such as a variable
        return None
    # Title case does not carry over, and a German word may be a noun wherever it stands.
    first = next((at for at, part in enumerate(parts) if wording([part], SLOT).strip()), 0)
    word = _WORD.search(parts[first].raw)
    if (
        new[0] == old[0]
        or not word
        or parts[first].kind != "text"
        or word[0][1:] != word[0][1:].lower()
    ):
        return parts
    if new[0].isupper():
        recased = "".join(
            with_capitals(parts[first].raw, [(word.start(), word.start() + 1)], language)
        )
    elif capitalises_nouns(language) or word[0] in _WORD.findall(new):
        return parts
    else:
        recased = parts[first].raw.replace(word[0], word[0].lower(), 1)
    return [*parts[:first], Part("text", recased), *parts[first + 1 :]]


def _copied(text: str) -> list[str]:
    return [text[slice(*token.span)] for token in scan(text) if token.kind != "name"]


def _in_capitals(part: Part, language: str) -> Part:
    if part.kind != "text":
        return part
    edges = [0, *(at for token in scan(part.raw) for at in token.span), len(part.raw)]
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    return part._replace(raw="".join(with_capitals(part.raw, spans, language)))
