"""The worst pairs and the totals, for a terminal or a log."""

from collections import Counter
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console
from rich.text import Text

from manyways.divergence.report.excerpt import Excerpt, shorten
from manyways.divergence.report.phrases import (
    counted,
    fuzzy_pairs,
    harmless,
    headline,
    percent,
    score_text,
    skipped_kinds,
)
from manyways.divergence.summary import Entry, Summary
from manyways.text.languages import Languages, base_language

LONGEST = 300  # characters of a segment

_Part = tuple[str, str]  # text and its style
_Line = list[_Part]


def print_summary(summary: Summary, stream: TextIO, worst: int = 10) -> None:
    """Print the `worst` pairs, and then the totals, which so stay on the screen."""
    console = Console(file=stream, soft_wrap=True, force_jupyter=False)
    coloured = console.color_system is not None and not console.no_color
    entries = summary.worst(worst)
    lines = [line for entry in entries for line in _pair(entry, coloured)]
    for line in [*lines, *_totals(summary, len(entries))]:
        parts = ((_printable(text, console.encoding), style) for text, style in line)
        styled = Text.assemble(*parts)
        console.print(styled if coloured else Text(styled.plain))


def _printable(text: str, encoding: str) -> str:
    return harmless(text).encode(encoding, "backslashreplace").decode(encoding)


def _pair(entry: Entry, coloured: bool) -> Iterator[_Line]:
    yield [
        (entry.place, "bold"),
        (f"  {score_text(entry.score)}  ", ""),
        (", ".join(reason.label for reason in entry.reasons), "yellow"),
    ]
    width = max(map(len, entry.languages))
    for language, segment in zip(entry.languages, (entry.source, entry.target), strict=True):
        yield [(f"  {language:{width}}  ", "dim"), *_segment(segment, coloured)]
    yield []


def _segment(segment: Excerpt, coloured: bool) -> Iterator[_Part]:
    if not segment:
        yield "(empty)", "dim"
    for marked, head, omitted, tail, is_code in shorten(segment, LONGEST):
        # Underlined, as a mark may be a space.
        style = "bold red underline" if marked else "cyan" if is_code else ""
        opening, closing = ("[[", "]]") if marked and not coloured else ("", "")
        yield opening + head, style
        if omitted:
            yield f" ... {counted(omitted, 'character')} ... ", "dim"
        yield tail + closing, style


def _regional(summary: Summary) -> list[Languages]:
    """Return the codes of the languages that were found under more than one."""
    bases = {codes: tuple(map(base_language, codes)) for codes in summary.pairs_in}
    counts = Counter(bases.values())
    return sorted(codes for codes, base in bases.items() if counts[base] > 1)


def _totals(summary: Summary, shown: int) -> Iterator[_Line]:
    share = f" ({percent(summary.divergent, summary.pairs)})" if summary.divergent else ""
    yield [(f"{headline(summary)}{share}.", "bold" if summary.divergent else "bold green")]
    width = len(f"{summary.divergent:,}")
    for reason, count in summary.reasons.most_common():
        yield [(f"  {count:{width},}  ", ""), (reason.label, "yellow")]
    if len(summary.files) > 1:
        faulty = sum(file.divergent > 0 for file in summary.files.values())
        yield [(f"Files: {len(summary.files):,} checked, {faulty:,} with divergent pairs.", "")]
    for languages in _regional(summary):
        pairs, divergent = summary.pairs_in[languages], summary.divergent_in[languages]
        yield [(f"{languages}: {pairs:,} checked, {divergent:,} divergent.", "")]
    if fuzzy := fuzzy_pairs(summary):
        yield [(f"Among those checked: {fuzzy}.", "")]
    if skipped := skipped_kinds(summary):
        yield [(f"Not checked: {skipped}.", "")]
    yield [(f"Detector: {summary.detector}, threshold {summary.threshold:g}.", "dim")]
    if more := summary.divergent - shown:
        advice = "Browse with --report FILE.html, or list all with --format jsonl."
        yield [(f"Not shown: {counted(more, 'more divergent pair')}. {advice}", "dim")]
