"""A baseline: the findings that a project has accepted, in a file fit for version control.

A line has a reason, the fingerprint of a pair's texts, and those texts shortened for readers:

    numbers-differ c070bbc95583cb5e "Call 911." "Rufen Sie die 112 an."  # an optional comment
"""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Self

from manyways.checking.verdict import Verdict, abridged, errors_among, reasons_of, spans_of
from manyways.errors import InputError
from manyways.files import UTF8, describe, read_lines, writing
from manyways.formats.units import Pair
from manyways.rules.findings import Reason

_QUOTED_CHARACTERS = 80
_STRING = r'"(?:[^"\\]|\\.)*+"'
_ENTRY = re.compile(rf"([a-z-]++)\s++([0-9a-f]{{16}})\s++{_STRING}\s++{_STRING}(?:\s*+#.*)?")
_CONFLICT = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
# What JSON leaves as it is, though it would break a line, reorder it or fail to be encoded.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_Key = tuple[Reason, str]  # with a fingerprint


def fingerprint(pair: Pair) -> str:
    """Identify a pair by its texts and inline codes, wherever it stands.

    Stored baselines depend on this, so it must never change.
    """
    texts = [text.replace("\r\n", "\n") for text in (pair.source, pair.target)]  # as git may do
    codes = [[code.name for code in side] for side in (pair.source_codes, pair.target_codes)]
    return hashlib.sha256(json.dumps([*texts, *codes]).encode()).hexdigest()[:16]


class Baseline:
    """Accepted findings, and which of them a check has met."""

    def __init__(self) -> None:
        self.accepted = 0  # findings that were left out of verdicts
        self._lines: dict[_Key, str] = {}
        self._comments: list[str] = []
        self._met: set[_Key] = set()

    @classmethod
    def read(cls, path: Path, *, missing_ok: bool = False) -> Self:
        baseline = cls()
        if not path.exists():
            if missing_ok:
                return baseline
            raise InputError(f"{describe(path)}: no such baseline. Make it with --update-baseline.")
        for number, line in enumerate(map(str.strip, read_lines(path, UTF8)), 1):
            if line.startswith("#"):
                baseline._comments.append(line)
            elif line:
                key = _parse(line, f"{describe(path)}:{number}")
                # Of an entry that a merge doubled, the line with a comment stays.
                baseline._lines[key] = max(baseline._lines.get(key, ""), line, key=len)
        return baseline

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, key: _Key) -> bool:
        return key in self._lines

    @property
    def stale(self) -> int:
        """How many entries have matched nothing so far."""
        return len(self._lines) - len(self._met)

    def accept(self, pair: Pair, reason: Reason) -> None:
        key = reason, fingerprint(pair)
        if key not in self._lines:
            self._lines[key] = " ".join([*key, _quoted(pair.source), _quoted(pair.target)])

    def discard(self, reason: Reason, mark: str) -> None:
        self._lines.pop((reason, mark), None)
        self._met.discard((reason, mark))

    def apply(self, verdict: Verdict, unchecked: Collection[Reason] = ()) -> Verdict:
        """Return the verdict without its accepted findings. Its score stays.

        An entry whose reason is `unchecked` counts as met if its pair is.
        """
        if not self._lines or not (verdict.findings or unchecked):
            return verdict
        mark = fingerprint(verdict.pair)
        reasons = (*reasons_of(verdict.findings), *unchecked)
        accepted = {reason for reason in reasons if (reason, mark) in self._lines}
        self._met.update((reason, mark) for reason in accepted)
        findings = tuple(finding for finding in verdict.findings if finding.reason not in accepted)
        if findings == verdict.findings:
            return verdict
        self.accepted += len(verdict.findings) - len(findings)
        errors = errors_among(findings)
        source_spans, target_spans = spans_of(errors)
        return replace(
            verdict,
            divergent=bool(errors),
            reasons=reasons_of(errors),
            source_spans=source_spans,
            target_spans=target_spans,
            side=errors[0].side if errors else "target",
            findings=findings,
        )

    def write(self, path: Path, *, without_stale: bool = False) -> None:
        keys = self._met if without_stale else self._lines
        lines = self._comments + sorted(self._lines[key] for key in keys)
        with writing(path) as stream:
            stream.writelines(f"{line}\n" for line in lines)


def _parse(line: str, place: str) -> _Key:
    if line.startswith(_CONFLICT):
        raise InputError(
            f"{place}: the baseline has a merge conflict. Delete the lines that mark it and keep "
            "the entries of both sides."
        )
    if not (entry := _ENTRY.fullmatch(line)):
        raise InputError(
            f"{place}: expected a baseline's entry, which is a reason, a fingerprint and two "
            f"quoted texts, and found {line[:40]!r}. Restore or delete the line."
        )
    try:
        return Reason(entry[1]), entry[2]
    except ValueError:
        raise InputError(
            f"{place}: {entry[1][:40]!r} is no reason. Restore or delete the line, or upgrade "
            "manyways if a later version wrote it."
        ) from None


def _quoted(text: str) -> str:
    quoted = json.dumps(abridged(text, _QUOTED_CHARACTERS), ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
