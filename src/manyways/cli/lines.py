"""What `translate` and `restyle` share: a line out for each line in."""

import itertools
import logging
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from manyways.files import STANDARD, describe, read_lines, writing
from manyways.formats.detection import SAMPLE_LINES, refuse_unless_plain
from manyways.progress import tracked
from manyways.translation.result import FORMATTERS, MEMORY, Translation, tally
from manyways.translation.streams import chunks

log = logging.getLogger(__name__)

_END = "Ctrl-Z" if sys.platform == "win32" else "Ctrl-D"
_ENDS_A_SENTENCE = re.compile(r"""[.!?…。！？؟।][\s"'”’“»«)\]」』]*+\Z""")
_WRAP_WIDTHS = range(50, 101)


def answer_lines(
    answer: Callable[..., Iterator[Translation]],
    file: Path,
    out: Path,
    output_format: str,
    activity: str,
    **request: object,
) -> None:
    """Call `answer`, such as `translate_all`, on the lines of `file`, and write its rows."""
    live = file == STANDARD or not file.is_file()
    is_typed = file == STANDARD and sys.stdin and sys.stdin.isatty()
    lines = read_lines(file)
    if live and not is_typed:
        lines = _refuse_other_formats(lines, file)
    rows = answer(lines, live=live, **request)
    if is_typed:
        log.info(f"{activity}. Type a line and press Enter; {_END} ends.")
    elif not live and sys.stderr.isatty() and not (out == STANDARD and sys.stdout.isatty()):
        rows = tracked(rows, sum(1 for _ in read_lines(file)), activity)
    number = from_memory = warned = 0
    with writing(out) as stream:
        for number, row in enumerate(_warn_if_wrapped(rows, file), 1):
            stream.write(FORMATTERS[output_format](number - 1, row))
            if live:
                stream.flush()
            for warning in row.warnings:
                log.warning(f"{describe(file)}:{number}: {warning}")
            if row.suggestions and output_format != "jsonl":
                log.info(f"{describe(file)}:{number}: {row.suggestions[0]}")
            from_memory += row.origin == MEMORY
            warned += bool(row.warnings)
    if from_memory or warned:
        log.info(f"Lines: {tally(number, from_memory, warned)}.")


def _refuse_other_formats(lines: Iterable[str], file: Path) -> Iterator[str]:
    """Refuse a stream in another format, by the lines that have arrived. It waits for no more."""
    start: list[str] = []
    for chunk in chunks(lines, live=True):
        if len(start) < SAMPLE_LINES:
            start += chunk
            refuse_unless_plain(start, file)
        yield from chunk


def _warn_if_wrapped(rows: Iterator[Translation], file: Path) -> Iterator[Translation]:
    """Pass on the rows, and say once if a sentence seems to run over several."""
    unended: list[str] = []
    for number, row in enumerate(rows, 1):
        yield row
        line = row.source.strip()
        if not _ENDS_A_SENTENCE.search(line[-20:]):
            unended = [*unended[-3:], line] if line else []
        elif _is_wrapped(unended, line):
            log.warning(
                f"{describe(file)}:{number}: the text seems to be wrapped, but each line is taken "
                "alone. For better results, put each sentence or paragraph on one line."
            )
            yield from rows
        else:
            unended = []


def _is_wrapped(unended: list[str], last: str) -> bool:
    """Tell whether `last`, which ends a sentence, goes on from the lines before it.

    A heading also lacks its full stop, but a capital follows it, and it does not fill its line.
    """
    if not unended:
        return False
    goes_on = last[0].islower() and not last.split()[0].endswith((")", ":"))  # unlike `a)`
    if goes_on and not "".join(unended).islower():
        return len(unended[-1].split()) > 2 and not unended[-1].endswith(":")
    lines = [*unended[-2:], last]
    widest = max(map(_width, lines))
    return (
        len(lines) == 3
        and widest in _WRAP_WIDTHS
        and all(
            _width(f"{line} {following.split()[0][:15]}") > widest
            for line, following in itertools.pairwise(lines)
        )
    )


def _width(line: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in line[:200])
