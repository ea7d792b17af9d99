import io

import pytest

from manyways.checking.report.text import print_summary
from manyways.rules.findings import Reason
from tests.divergence.summaries import summarise, verdict

EXTRA = verdict(0.2, "Hi 😀 there", "Hallo", reason=Reason.SOURCE_ONLY, source_spans=((5, 10),))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def ordinary_environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def printed(summary, stream_type=io.StringIO, **options):
    print_summary(summary, stream := stream_type(), **options)
    return stream.getvalue()


def test_the_worst_pairs_come_first_and_the_totals_last():
    empty = verdict(0.0, target="", id="u7", reason=Reason.EMPTY)
    summary = summarise([EXTRA, verdict(0.9, file="ar.po"), empty, verdict(0.3)])
    summary.skipped.update(fuzzy=1200, obsolete=0)
    assert printed(summary, worst=2).splitlines() == [
        "de.tmx:1, unit u7  0.000  empty side",
        "  en  One.",
        "  de  (empty)",
        "",
        "de.tmx:1  0.200  content only in source",
        "  en  Hi 😀 [[there]]",
        "  de  Hallo",
        "",
        "3 of 4 pairs are divergent (75.0%).",
        "  1  content only in source",
        "  1  empty side",
        "  1  meaning differs",
        "Files: 2 checked, 1 with divergent pairs.",
        "Not checked: 1,200 fuzzy.",
        "Detector: meaning, threshold 0.5.",
        "Not shown: 1 more divergent pair. "
        "Browse with --report FILE.html, or list all with --format jsonl.",
    ]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([], "No pairs to check."),
        ([1.0], "1 pair checked, none divergent."),
        ([0.49999], "de.tmx:1  0.499  meaning differs"),
        ([0.1] + [0.9] * 5000, "1 of 5,001 pairs is divergent (<0.1%)."),
    ],
)
def test_edge_counts_read_truly(scores, expected):
    assert expected in printed(summarise(map(verdict, scores))).splitlines()


def test_marks_are_coloured_in_a_terminal_unless_colour_is_off(monkeypatch):
    assert "Hi 😀 \x1b[1;4;31mthere\x1b[0m\n" in printed(summarise([EXTRA]), Terminal)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "[[there]]" in printed(summarise([EXTRA]), Terminal)


def test_users_text_cannot_act_on_the_terminal():
    text = "[red]a[/b] :smile: \x1b[2J\x9b\r\n\u202e\udcff"
    out = printed(summarise([verdict(0.1, text, text, id=text, file=text)]))
    assert out.count(r"[red]a[/b] :smile: \x1b[2J\x9b\r\n\u202e\udcff") == 4


def test_a_narrow_encoding_gets_escapes_and_no_error():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_summary(summarise([EXTRA]), stream)
    assert rb"Hi \U0001f600 [[there]]" in stream.buffer.getvalue()


def test_a_long_segment_is_shortened_round_its_mark():
    source = "a " * 50_000 + "HERE" + " z" * 50_000
    out = printed(summarise([verdict(0.1, source, source_spans=((100_000, 100_004),))]))
    assert "a a [[HERE]] z z" in out
    assert out.count(" characters ... ") == 2
    assert len(out) < 600
