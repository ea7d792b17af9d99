"""A check's summary for a terminal, and the phrases that the page shares with it."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console
from rich.text import Text

from manyways.checking.report.excerpt import Excerpt, shorten
from manyways.checking.report.summary import ReportEntry, Summary
from manyways.formats.units import FUZZY, listed
from manyways.rules.findings import Reason
from manyways.text.languages import Languages, base_language

# Controls and lone surrogates; then what breaks a line or reorders the rest of it.
_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff"
_LAYOUT = "\t\n\u2028-\u202e\u2066-\u2069"
_UNSAFE_IN_A_BLOCK = re.compile(f"[{_UNPRINTABLE}]")
_UNSAFE_IN_A_LINE = re.compile(f"[{_UNPRINTABLE}{_LAYOUT}]")

LONGEST = 300  # characters of a segment

_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}

_Part = tuple[str, str]  # text and its style
_Line = list[_Part]


def escape_controls(text: str, *, in_own_block: bool = False) -> str:
    r"""Spell out, as `\x1b` or `\n`, the characters that would act and not be seen."""
    unsafe = _UNSAFE_IN_A_BLOCK if in_own_block else _UNSAFE_IN_A_LINE
    return unsafe.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(part: int, whole: int) -> str:
    """Give a share that is 0% only for none, and 100% only for all."""
    if part in (0, whole):
        return "100%" if part else "0%"
    share = part / whole
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def score_text(score: float) -> str:
    """Round down, so that a score just below the threshold is not shown as equal to it."""
    return f"{math.floor(score * 1000 + 1e-9) / 1000:.3f}"


def headline(summary: Summary) -> str:
    pairs, divergent = counted(summary.pairs, "pair"), summary.divergent
    if not summary.pairs:
        return "No pairs to check"
    if not divergent:
        return f"{pairs} checked, none divergent"
    return f"{divergent:,} of {pairs} {'is' if divergent == 1 else 'are'} divergent"


def skipped_kinds(summary: Summary) -> str:
    return escape_controls(listed(summary.skipped))


def fuzzy_pairs(summary: Summary) -> str:
    fuzzy = summary.check_only[FUZZY]
    return f"{fuzzy:,} fuzzy or awaiting review" if fuzzy else ""


def print_summary(summary: Summary, stream: TextIO, worst: int = 10) -> None:
    """Print the `worst` pairs, and the totals last, so that they stay on the screen."""
    console = Console(file=stream, soft_wrap=True, force_jupyter=False)
    coloured = console.color_system is not None and not console.no_color
    entries = summary.worst(worst)
    lines = [line for entry in entries for line in _entry_lines(entry, coloured)]
    for line in [*lines, *_total_lines(summary, len(entries))]:
        parts = ((_printable(text, console.encoding), style) for text, style in line)
        styled = Text.assemble(*parts)
        console.print(styled if coloured else Text(styled.plain))


def _printable(text: str, encoding: str) -> str:
    return escape_controls(text).encode(encoding, "backslashreplace").decode(encoding)


def _entry_lines(entry: ReportEntry, coloured: bool) -> Iterator[_Line]:
    yield [
        (entry.place, "bold"),
        (f"  {score_text(entry.verdict.score)}  ", ""),
        (", ".join(reason.label for reason in entry.reasons), "yellow"),
    ]
    width = max(map(len, entry.languages))
    for language, segment in zip(entry.languages, (entry.source, entry.target), strict=True):
        yield [(f"  {language:{width}}  ", "dim"), *_segment_parts(segment, coloured)]
    for severity, _, message, source, target in entry.findings:
        yield [(f"  {severity}: ", _SEVERITY_STYLES[severity]), (message, "")]
        for language, segment in zip(entry.languages, (source, target), strict=True):
            if segment:
                yield [(f"      {language:{width}}  ", "dim"), *_segment_parts(segment, coloured)]
    if entry.unlisted:
        yield [(f"  {counted(entry.unlisted, 'more finding')}.", "dim")]
    yield []


def _segment_parts(segment: Excerpt, coloured: bool) -> Iterator[_Part]:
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


def _regional_variants(summary: Summary) -> list[Languages]:
    """Return the codes of the languages that were found under more than one."""
    bases = {codes: tuple(map(base_language, codes)) for codes in summary.pairs_in}
    counts = Counter(bases.values())
    return sorted(codes for codes, base in bases.items() if counts[base] > 1)


def _count_lines(counts: Counter[Reason], most: int) -> Iterator[_Line]:
    for reason, count in counts.most_common():
        yield [(f"  {count:{len(f'{most:,}')},}  ", ""), (reason.label, "yellow")]


def _total_lines(summary: Summary, shown: int) -> Iterator[_Line]:
    share = f" ({percent(summary.divergent, summary.pairs)})" if summary.divergent else ""
    yield [(f"{headline(summary)}{share}.", "bold" if summary.divergent else "bold green")]
    yield from _count_lines(summary.reasons, summary.divergent)
    if summary.warnings:
        if summary.warned:
            verb = "has" if summary.warned == 1 else "have"
            yield [(f"{counted(summary.warned, 'pair')} {verb} only warnings.", "bold")]
        yield [
            ("Warnings, with those of divergent pairs:" if summary.divergent else "Warnings:", "")
        ]
        yield from _count_lines(summary.warnings, max(summary.warnings.values()))
    if len(summary.files) > 1:
        faulty = sum(file.divergent > 0 for file in summary.files.values())
        yield [(f"Files: {len(summary.files):,} checked, {faulty:,} with divergent pairs.", "")]
    for languages in _regional_variants(summary):
        pairs, divergent = summary.pairs_in[languages], summary.divergent_in[languages]
        yield [(f"{languages}: {pairs:,} checked, {divergent:,} divergent.", "")]
    if fuzzy := fuzzy_pairs(summary):
        yield [(f"Among those checked: {fuzzy}.", "")]
    if skipped := skipped_kinds(summary):
        yield [(f"Not checked: {skipped}.", "")]
    yield [(f"Detector: {summary.detector}, threshold {summary.threshold:g}.", "dim")]
    unseen = []
    if (divergent := summary.divergent - shown) > 0:
        unseen.append(counted(divergent, "more divergent pair"))
    if warned := summary.warned - max(0, shown - summary.divergent):
        unseen.append(f"{warned:,} with only warnings")
    if unseen:
        advice = "Browse with --report FILE.html, or list all with --format jsonl."
        yield [(f"Not shown: {' and '.join(unseen)}. {advice}", "dim")]
