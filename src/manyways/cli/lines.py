"""What `translate` and `restyle` share: a line out for each line in."""

import logging
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from manyways.files import STANDARD, describe, read_lines, writing
from manyways.progress import tracked
from manyways.translation.output import FORMATTERS
from manyways.translation.result import Translation

log = logging.getLogger(__name__)

_END = "Ctrl-Z" if sys.platform == "win32" else "Ctrl-D"


def answer_lines(
    answer: Callable[..., Iterator[Translation]],
    file: Path,
    out: Path,
    output_format: str,
    activity: str,
) -> None:
    live = file == STANDARD or not file.is_file()
    rows = answer(read_lines(file), live=live)
    if file == STANDARD and sys.stdin and sys.stdin.isatty():
        log.info(f"{activity}. Type a line and press Enter; {_END} ends.")
    elif not live and sys.stderr.isatty() and not (out == STANDARD and sys.stdout.isatty()):
        rows = tracked(rows, sum(1 for _ in read_lines(file)), activity)
    with writing(out) as stream:
        for index, row in enumerate(rows):
            stream.write(FORMATTERS[output_format](index, row))
            if live:
                stream.flush()
            for warning in row.warnings:
                log.warning(f"{describe(file)}:{index + 1}: {warning}")
