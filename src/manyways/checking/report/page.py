"""One HTML page that holds all it needs."""

import base64
import hashlib
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2
from langcodes import Language

from manyways.atomic import check_writable
from manyways.checking.report import text as phrases
from manyways.checking.report.excerpt import Excerpt, Stretch, split_syntax
from manyways.checking.report.summary import BINS, STATUSES, FileSummary, ReportEntry, Summary
from manyways.checking.report.text import escape_controls
from manyways.errors import InputError
from manyways.files import writing
from manyways.pages import read_look
from manyways.rules.findings import Reason
from manyways.text.languages import language_name

_RIGHT_TO_LEFT = {"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}  # of Unicode's strong bidirectional classes
_STEEP = 25  # a peak this many times the tallest divergent bar would flatten that side


class Bar(NamedTuple):
    start: float  # a score
    end: float
    pairs: int
    height: float  # from 0 to 1
    divergent: bool


class Histogram(NamedTuple):
    bars: list[Bar]
    ticks: dict[int, float]  # the height of each round count
    logarithmic: bool


def check_page_path(path: Path) -> None:
    check_writable(path)
    if path.suffix.lower() not in (".html", ".htm"):  # or it might overwrite a corpus
        raise InputError(f"The report {path} is a web page. End its name with .html.")


def write_page(summary: Summary, path: Path, command: str = "") -> None:
    """`command` is the `review` with which a reader can go on."""
    check_page_path(path)
    entries, script = summary.entries(), _asset("page.js")
    page = _template().render(
        summary=summary,
        histogram=histogram(summary),
        files=sorted(enumerate(summary.files.items()), key=lambda row: -row[1][1].divergent),
        total=_by_status(summary),
        listed=Counter(entry.status for entry in entries),
        data=_data(summary, entries),
        style=read_look() + _asset("page.css"),
        command=command,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with writing(path) as stream:
        stream.write(page)


def histogram(summary: Summary) -> Histogram:
    peak = max(1, *summary.divergent_histogram, *summary.passed_histogram)
    logarithmic = peak > _STEEP * max(4, *summary.divergent_histogram)
    ticks = _powers_of_ten(peak) if logarithmic else _even_steps(peak)

    def height(count: int) -> float:
        # Doubling lifts a single pair off the axis.
        return math.log(2 * count, 2 * ticks[-1]) if logarithmic else count / ticks[-1]

    bars = []
    columns = zip(summary.divergent_histogram, summary.passed_histogram, strict=True)
    for column, (divergent, passed) in enumerate(columns):
        start, end = column / BINS, (column + 1) / BINS
        # The column that holds the threshold is divided there, and any other with both kinds too.
        if start < summary.threshold < end:
            below = above = summary.threshold
        elif divergent and passed:
            below = above = (start + end) / 2
        else:
            below, above = end, start
        if divergent:
            bars.append(Bar(start, below, divergent, height(divergent), divergent=True))
        if passed:
            bars.append(Bar(above, end, passed, height(passed), divergent=False))
    return Histogram(bars, {tick: height(tick) for tick in ticks}, logarithmic)


def _powers_of_ten(peak: int) -> list[int]:
    return [10**power for power in range(math.ceil(math.log10(peak)) + 1)]


def _even_steps(peak: int) -> list[int]:
    steps = (digit * power for power in _powers_of_ten(peak) for digit in (1, 2, 5))
    step = next(step for step in steps if 5 * step >= peak)
    return list(range(0, peak + step, step))


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "counted": phrases.counted,
        "fuzzy_pairs": phrases.fuzzy_pairs,
        "escape_controls": escape_controls,
        "headline": phrases.headline,
        "language_name": language_name,
        "number": "{:,}".format,
        "percent": phrases.percent,
        "skipped_kinds": phrases.skipped_kinds,
    }
    return environment.from_string(_asset("page.html"))


def _data(summary: Summary, entries: list[ReportEntry]) -> dict[str, object]:
    """Gather what the page's script reads."""
    file_numbers = {name: number for number, name in enumerate(summary.files)}
    return {
        "total": _by_status(summary),
        "files": list(map(_by_status, summary.files.values())),
        "reasons": {
            reason: {"label": reason.label, "description": reason.description}
            | {one: summary.found[one, reason] for one in STATUSES}
            for reason in Reason
        },
        "pairs": [
            {
                "score": phrases.score_text(entry.verdict.score),
                "status": entry.status,
                "reasons": entry.reasons,
                "findings": _findings(entry),
                "unlisted": entry.unlisted,
                "file": file_numbers[entry.verdict.file],
                "place": escape_controls(entry.place),
                "source": segment_data(entry.source, entry.languages.source),
                "target": segment_data(entry.target, entry.languages.target),
            }
            for entry in entries
        ],
    }


def _by_status(counts: Summary | FileSummary) -> dict[str, int]:
    passed = counts.pairs - counts.divergent - counts.warned
    return {"divergent": counts.divergent, "warned": counts.warned, "passed": passed}


def _findings(entry: ReportEntry) -> list[dict[str, object]]:
    source, target = entry.languages
    return [
        {
            "severity": finding.severity,
            "reason": finding.reason,
            "message": escape_controls(finding.message),
            "source": segment_data(finding.source, source) if finding.source else None,
            "target": segment_data(finding.target, target) if finding.target else None,
        }
        for finding in entry.findings
    ]


def segment_data(segment: Excerpt, language: str) -> dict[str, object]:
    """Describe a segment for a page's script."""
    if (direction := _direction(segment, language)) == "rtl":
        segment = tuple(
            part
            for stretch in segment
            for part in _with_syntax_apart(stretch)
            if part.head or part.omitted
        )
    # Cut here, because JavaScript counts UTF-16 units and spans count code points.
    stretches = [
        stretch._replace(
            head=escape_controls(stretch.head, in_own_block=True),
            tail=escape_controls(stretch.tail, in_own_block=True),
        )
        for stretch in segment
    ]
    return {"lang": language, "dir": direction, "stretches": stretches}


def _with_syntax_apart(stretch: Stretch) -> Iterator[Stretch]:
    *pieces, (last, _) = [(stretch.head, None)] if stretch.is_code else split_syntax(stretch.head)
    yield from (Stretch(stretch.marked, text, is_code=bool(kind)) for text, kind in pieces)
    yield stretch._replace(head=last)


def _direction(segment: Excerpt, language: str) -> str:
    """Follow the letters where they agree, as in an untranslated copy, and else the language."""
    text = "".join(stretch.head + stretch.tail for stretch in segment if not stretch.is_code)
    classes = set(map(unicodedata.bidirectional, set(text)))
    directions = {direction for name, direction in _DIRECTIONS.items() if name in classes}
    return directions.pop() if len(directions) == 1 else usual_direction(language)


@cache
def usual_direction(language: str) -> str:
    return "rtl" if Language.get(language).maximize().script in _RIGHT_TO_LEFT else "ltr"
