"""Findings as a SARIF 2.1.0 log, which code hosts and editors show beside the lines at fault."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from manyways.checking.baseline import fingerprint
from manyways.checking.report.summary import LONGEST, LONGEST_MESSAGE
from manyways.checking.report.text import escape_controls
from manyways.checking.verdict import Verdict, abridged
from manyways.rules.findings import Reason

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_RULE_INDEX = {reason: index for index, reason in enumerate(Reason)}
_LINK_SYNTAX = re.compile(r"[\[\]\\]")


def write_sarif(verdicts: Iterable[Verdict], stream: TextIO) -> None:
    """Write each result as it comes, on a line of its own."""
    driver = {"name": "manyways", "version": version("manyways"), "rules": list(map(_rule, Reason))}
    run = {"tool": {"driver": driver}, "results": []}
    log = json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})
    head, _, foot = log.rpartition("[]")
    stream.write(f"{head}[")
    for number, result in enumerate(result for one in verdicts for result in _results(one)):
        stream.write(f"{',' if number else ''}\n{json.dumps(result)}")
    stream.write(f"\n]{foot}\n")


def _rule(reason: Reason) -> dict[str, object]:
    return {
        "id": reason,
        "shortDescription": {"text": reason.label.capitalize()},
        "fullDescription": {"text": reason.description},
        "help": {"text": "Correct the translation, or accept the finding in a baseline."},
    }


def _results(verdict: Verdict) -> Iterator[dict[str, object]]:
    pair = verdict.pair
    for finding in verdict.findings:
        # Spans count in the unit's text and not in the file's, so they give no columns.
        place = {
            "artifactLocation": {"uri": _uri(verdict.file)},
            "region": {"startLine": pair.line or 1},
        }
        unit = {"name": abridged(pair.id, LONGEST)}
        yield {
            "ruleId": finding.reason,
            "ruleIndex": _RULE_INDEX[finding.reason],
            "level": finding.severity,
            "message": {"text": _as_text(finding.message or finding.reason.description)},
            "locations": [{"physicalLocation": place, "logicalLocations": [unit]}],
            "partialFingerprints": {"pairTexts/v1": fingerprint(pair)},
        }


def _as_text(message: str) -> str:
    """Keep users' text from being read as SARIF's placeholders (3.11.5) or links (3.11.6)."""
    text = escape_controls(abridged(message, LONGEST_MESSAGE))
    if "](" in text:
        text = _LINK_SYNTAX.sub(r"\\\g<0>", text)
    return text.replace("{", "{{").replace("}", "}}")


@lru_cache(maxsize=1)
def _uri(file: str) -> str:
    """A code host finds a file by its path from the project's root, where the check is run."""
    path, here = Path(os.path.abspath(file)), Path.cwd()  # noqa: PTH100, as links stay as named
    return quote(path.relative_to(here).as_posix()) if path.is_relative_to(here) else path.as_uri()
