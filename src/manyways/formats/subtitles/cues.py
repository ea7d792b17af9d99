"""The cues of an SRT or WebVTT file, and their text as styled characters.

pysubs2 drops WebVTT's settings, names and comments, and neither it, `srt` nor `webvtt-py` writes
every real file back as it was or says where a cue's text stands. So `read_cues` finds the lines.
"""

import html
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError
from manyways.files import BOM, describe, suffix_of
from manyways.formats.tagged import line_spans
from manyways.text.words import Span

MAX_CUE = 5_000  # characters

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[,.:](\d{1,3})\d*)?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_LIKE_TIMING = re.compile(r"\s*\d+:\d+:\d+[,.]\d+\s*(?:[-–—>]|\d+:)|\s*[\d:,.]*\d\w*\s*-->")
_NUMBER = re.compile(rf"[\s{BOM}]*\d+\s*")
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)\b")

_TAG = re.compile(r"(<[/\w][^<>\n]{0,200}+>|\{(?:\\|[A-Za-z]:)[^{}\n]{0,200}+\})")
_OPENING = re.compile(r"<(font|lang|[ibusc])\b[^>]*>|\{\\([ibus])1\}", re.IGNORECASE)
_RUBY = re.compile(r"</?ruby>|<rt>[^<]*+(?:</rt>)?")  # a reading of the source's own letters
# SRT has no escapes. An invisible word joiner keeps a sign from being read as syntax, but some
# players hide all that is in braces, so an override gets a brace that only looks the same.
_LIKE_SYNTAX = re.compile(r"(?<=<)(?= */? *[A-Za-z][^<>]*>)|(?<=--)(?=>)|(?<=\\)(?=[Nnh])")
_LIKE_OVERRIDE = re.compile(r"\{(?=\\|[A-Za-z]:)")


class Cue(NamedTuple):
    line: int  # of its text
    start: int  # in milliseconds
    end: int
    span: Span  # of its text in the file
    lines: Sequence[str]


class Glyph(NamedTuple):
    """A character, or a tag that goes round nothing, such as a voice or a position."""

    text: str
    styles: tuple[str, ...] = ()  # the opening tags that it stands in, from the outermost

    @property
    def is_tag(self) -> bool:
        return len(self.text) > 1


def is_webvtt(text: str) -> bool:
    return text.lstrip(f"{BOM} \r\n").startswith("WEBVTT")


def read_cues(text: str, path: Path) -> Iterator[Cue]:
    """Yield the cues that have text."""
    name, spans, is_web = describe(path), line_spans(text), is_webvtt(text)
    lines = [text[start:end] for start, end in spans]
    if suffix_of(path) == ".vtt" and not is_web:
        raise InputError(f"{name}:1: expected WEBVTT. Add that line, or name an SRT file .srt.")
    timings = {at: found for at, line in enumerate(lines) if (found := _TIMING.fullmatch(line))}
    for at, line in enumerate(lines):
        if at not in timings and _LIKE_TIMING.match(line):
            example = "00:01:02,500 --> 00:01:04,000".replace(",", "." if is_web else ",")
            raise InputError(f"{name}:{at + 1}: cannot read the times. Write them as {example}.")
    if not timings and not is_web and text.strip(f"{BOM} \t\r\n"):
        raise InputError(f"{name}:1: expected subtitles, but no line has times. Give an SRT file.")
    for at, following in zip(timings, [*list(timings)[1:], len(lines)], strict=False):
        end = following
        if following in timings and _is_name(lines, following - 1, is_web):
            end -= 1
        if is_web and "" in lines[at:end]:
            rest, end = end, lines.index("", at)
            _check_comments(lines, range(end + 1, rest), name)
        filled = [row for row in range(at + 1, end) if lines[row].strip(" \t\x1a")]
        if not filled:
            continue
        span, times = (spans[filled[0]][0], spans[filled[-1]][1]), timings[at].groups("0")
        if span[1] - span[0] > MAX_CUE:
            raise InputError(f"{name}:{at + 1}: a cue has over {MAX_CUE:,} characters. Split it.")
        start, stop = _milliseconds(*times[:4]), _milliseconds(*times[4:])
        yield Cue(filled[0] + 1, start, stop, span, [lines[row] for row in filled])


def _is_name(lines: Sequence[str], at: int, is_web: bool) -> bool:
    """Tell whether the line above a cue's times is its number or identifier."""
    return not lines[at - 1].strip() if is_web else bool(_NUMBER.fullmatch(lines[at]))


def _check_comments(lines: Sequence[str], rows: range, name: str) -> None:
    for at in rows:
        if lines[at].strip() and not lines[at - 1] and not _NOT_A_CUE.match(lines[at]):
            raise InputError(
                f"{name}:{at + 1}: this text is in no cue. Give it times, or remove the empty "
                "line above it."
            )


def _milliseconds(hours: str, minutes: str, seconds: str, fraction: str) -> int:
    whole = (int(hours) * 60 + int(minutes)) * 60 + int(seconds)
    return whole * 1000 + int(fraction.ljust(3, "0"))


def glyph_lines(cue: Cue, is_web: bool) -> Iterator[list[Glyph]]:
    opened: list[str] = []
    for line in cue.lines:
        glyphs: list[Glyph] = []
        for at, part in enumerate(_TAG.split(_RUBY.sub("", line))):
            styles = tuple(
                dict.fromkeys(tag for tag in opened if tag != "<c>")
            )  # no class, no style
            if not at % 2:
                text = html.unescape(part) if is_web else part
                glyphs += (Glyph(char, styles) for char in text)
            elif _OPENING.fullmatch(part):
                opened.append(part)
            elif closed := [one for one in opened if _closing(one).lower() == part.lower()]:
                del opened[len(opened) - 1 - opened[::-1].index(closed[-1])]
            else:
                glyphs.append(Glyph(part, styles))
        yield stripped(glyphs)


def _closing(opening: str) -> str:
    found = _OPENING.fullmatch(opening)
    assert found
    return f"</{found[1]}>" if found[1] else f"{{\\{found[2]}0}}"


def shown(glyphs: Sequence[Glyph]) -> str:
    return "".join(glyph.text for glyph in glyphs if not glyph.is_tag)


def stripped(glyphs: Sequence[Glyph]) -> list[Glyph]:
    solid = [at for at, glyph in enumerate(glyphs) if not glyph.text.isspace()]
    return list(glyphs[solid[0] : solid[-1] + 1]) if solid else []


def shared_styles(*glyphs: Glyph) -> tuple[str, ...]:
    depths = zip(*{glyph.styles for glyph in glyphs}, strict=False)
    return tuple(tags[0] for tags in itertools.takewhile(lambda tags: len({*tags}) == 1, depths))


def tag_stream(glyphs: Sequence[Glyph]) -> Iterator[tuple[str, str]]:
    """Yield each "open", "close", "tag" and stretch of "text", with its spelling."""
    opened, text = Glyph(""), ""
    for glyph in [*glyphs, Glyph("")]:
        if text and (glyph.styles != opened.styles or len(glyph.text) != 1):
            yield "text", text
            text = ""
        if glyph.styles != opened.styles:
            kept = len(shared_styles(opened, glyph))
            yield from (("close", _closing(tag)) for tag in reversed(opened.styles[kept:]))
            yield from (("open", tag) for tag in glyph.styles[kept:])
            opened = glyph
        if glyph.is_tag:
            yield "tag", glyph.text
        else:
            text += glyph.text


def spell(glyphs: Sequence[Glyph], is_web: bool) -> str:
    def escape(text: str) -> str:
        if is_web:
            return html.escape(text, quote=False)
        return _LIKE_SYNTAX.sub("\u2060", _LIKE_OVERRIDE.sub("｛", text))

    return "".join(escape(raw) if kind == "text" else raw for kind, raw in tag_stream(glyphs))
