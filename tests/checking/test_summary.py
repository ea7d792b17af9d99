"""The totals of a check, the excerpts of its worst pairs, and how a terminal shows them."""

import io
import random
import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from manyways.checking.report import summary as limits
from manyways.checking.report.excerpt import excerpt, shorten
from manyways.checking.report.text import print_summary
from manyways.rules.findings import Reason
from manyways.text.languages import Languages
from manyways.text.words import merge_spans
from tests.checking.summaries import summarise, verdict, warning


def test_every_pair_is_counted_and_reasons_only_for_divergent_ones():
    summary = summarise(
        [
            verdict(0.0, reason=Reason.EMPTY),
            verdict(0.9, reason=Reason.DUPLICATE),
            verdict(1.0, file="ar.po"),
        ]
    )
    assert (summary.pairs, summary.divergent, summary.reasons) == (3, 1, {Reason.EMPTY: 1})
    assert [(file.pairs, file.divergent) for file in summary.files.values()] == [(2, 1), (1, 0)]
    assert summary.languages == {Languages("en", "de"), Languages("en", "ar")}
    assert (summary.divergent_histogram[0], summary.passed_histogram[-1]) == (1, 1)


def test_the_kept_pairs_are_those_of_a_stable_sort():
    generator = random.Random(0)
    verdicts = [verdict(round(generator.random(), 2), id=number) for number in range(10_000)]
    ranked = sorted(verdicts, key=lambda each: each.score)
    worst = [each.place for each in ranked if each.divergent][: limits.WORST]
    passed = [each.place for each in ranked if not each.divergent][: limits.LOWEST_PASSED]
    summary = summarise(verdicts)
    assert [entry.place for entry in summary.worst()] == worst
    assert [entry.place for entry in summary.entries()] == worst + passed


def test_a_flood_of_worse_pairs_hides_no_reason_and_no_file():
    rare = [verdict(0.4, file="small.po"), verdict(0.45, reason=Reason.NUMBERS)]
    entries = summarise([*rare, *[verdict(0.1)] * 5000]).entries()
    assert [entry.verdict.score for entry in entries[limits.WORST :]] == [0.4, 0.45]


def test_many_files_share_one_allowance():
    files = range(20)
    summary = summarise(verdict(0.1, file=f"{n}.po") for n in files for _ in range(500))
    assert len(summary.entries()) <= limits.WORST + limits.WORST_OF_THE_FILES
    assert len({entry.verdict.file for entry in summary.entries()}) == len(files)


def test_long_segments_and_ids_are_not_held():
    tracemalloc.start()
    summary = summarise(verdict(0.1, f"{n} " * 50_000, id=f"{n}" * 50_000) for n in range(100))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(summary.entries()) == 100
    assert held < 1_000_000


@st.composite
def marked_texts(draw):
    text = draw(st.text("ab 😀ع\n", max_size=30)) * draw(st.integers(1, 40))
    offsets = st.integers(0, len(text))
    starts = draw(st.lists(st.tuples(offsets, st.integers(1, 150)), max_size=12))
    return text, merge_spans((start, min(start + size, len(text))) for start, size in starts)


@given(marked_texts(), st.integers(40, 1200), st.integers(40, 1200))
@example(("a " * 500, tuple((n, n + 1) for n in range(0, 1000, 2))), 400, 100)
def test_what_is_shown_keeps_its_place_and_its_mark_however_often_shortened(case, first, second):
    text, spans = case
    in_span = {offset for span in spans for offset in range(*span)}
    stretches = shorten(excerpt(text, spans, first), second)
    offset = 0
    for marked, head, omitted, tail, _ in stretches:
        end = offset + len(head) + omitted + len(tail)
        assert text[offset:end].startswith(head) and text[offset:end].endswith(tail)
        marks = {position in in_span for position in range(offset, end)}
        assert marks == {marked} if head else marked == any(marks)
        offset = end
    assert offset == len(text)
    shown = sum(stretch.shown for stretch in stretches)
    assert shown == len(text) if len(text) <= min(first, second) else shown <= min(first, second)


def test_a_mark_deep_in_a_long_text_keeps_whole_words_on_both_sides():
    text = "before " * 1000 + "HERE" + " after" * 1000
    before, mark, after = excerpt(text, [(7000, 7004)], 100)
    assert mark == (True, "HERE", 0, "", False)
    assert set((before.tail + after.head).split()) == {"before", "after"}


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
        "  error: A side is empty.",
        "",
        "de.tmx:1  0.200  content only in source",
        "  en  Hi 😀 [[there]]",
        "  de  Hallo",
        "  error: Words of the source have no counterpart in the target.",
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


def test_each_finding_has_its_own_marks_and_warnings_are_counted_apart():
    stop = warning(source_spans=((6, 7),))
    marks = {"source_spans": ((5, 6),), "target_spans": ((5, 6),)}
    both = verdict(0.09, "Take 3.", "Nimm 8", reason=Reason.NUMBERS, more=[stop], **marks)
    warned = verdict(0.9, "Take 3.", "Nimm 3", more=[stop], target_spans=((0, 4),))
    summary = summarise([warned, warned, both, verdict(0.6)])
    assert printed(summary, worst=2).splitlines() == [
        "de.tmx:1  0.090  numbers differ, punctuation",
        "  en  Take [[3.]]",
        "  de  Nimm [[8]]",
        "  error: A number, or its sign, currency or unit, differs.",
        "      en  Take [[3]].",
        "      de  Nimm [[8]]",
        "  warning: The full stop is gone.",
        "      en  Take 3[[.]]",
        "",
        "de.tmx:1  0.900  punctuation",
        "  en  Take 3[[.]]",
        "  de  Nimm 3",
        "  warning: The full stop is gone.",
        "",
        "1 of 4 pairs is divergent (25.0%).",
        "  1  numbers differ",
        "2 pairs have only warnings.",
        "Warnings, with those of divergent pairs:",
        "  3  punctuation",
        "Detector: meaning, threshold 0.5.",
        "Not shown: 1 with only warnings. "
        "Browse with --report FILE.html, or list all with --format jsonl.",
    ]


def test_a_flood_of_findings_in_one_pair_is_cut_short():
    out = printed(summarise([verdict(0.9, more=[warning("long " * 9000)] * 500)]))
    assert "480 more findings." in out and len(out) < 8000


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
    out = printed(summarise([verdict(0.1, text, text, id=text, file=text, more=[warning(text)])]))
    assert out.count(r"[red]a[/b] :smile: \x1b[2J\x9b\r\n\u202e\udcff") == 5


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
