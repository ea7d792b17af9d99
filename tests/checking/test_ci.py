"""What a CI job uses: a baseline, SARIF and the pre-commit hook."""

import io
import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

import manyways
from manyways.checking.baseline import Baseline
from manyways.checking.report.sarif import write_sarif
from manyways.checking.verdict import Verdict
from manyways.formats.units import Code, Pair
from manyways.rules.findings import Finding, Reason
from tests.checking.summaries import verdict, warning
from tests.support import assert_refused, cli, read_jsonl, write_tsv

RULES = "--langs=en-de", "--detector=rules"
BASELINE = "--baseline=accepted.txt"
CALL = ("Call 911.", "Rufen Sie die 112 an.")
ENTRY = 'numbers-differ c070bbc95583cb5e "Call 911." "Rufen Sie die 112 an."'
NAME = ("Hello, {name}.", "Hallo, {Name}.")
RIGHT = ("Good night.", "Gute Nacht.")
ACCEPTED = Path("accepted.txt")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(pairs, *flags):
    write_tsv(Path("in.tsv"), pairs)
    return cli("check", "in.tsv", *RULES, "--fail-on=any", *flags)


def test_an_accepted_finding_is_silent_wherever_it_moves_until_its_text_changes():
    assert check([NAME, CALL], BASELINE, "--update-baseline").status == 0
    lines = ACCEPTED.read_text("utf-8").splitlines()
    assert lines == sorted(lines) and lines[0] == ENTRY and len(lines) == 2
    moved = check([RIGHT, CALL, NAME], BASELINE, "--format=jsonl")
    assert moved.status == 0 and "2 accepted, 0 stale" in moved.err
    for row in read_jsonl(moved.out):
        assert not any(row[key] for key in ("divergent", "findings", "reasons", "target_spans"))
    changed = check([NAME, (CALL[0], "Rufen Sie die 110 an.")], BASELINE)
    assert changed.status == 1 and "1 accepted, 1 stale" in changed.err
    assert "110" in changed.out and "{Name}" not in changed.out
    assert ACCEPTED.read_text("utf-8").splitlines() == lines


def test_an_update_drops_stale_entries_and_keeps_comments():
    check([NAME, CALL], BASELINE, "--update-baseline")
    kept = f"# Reviewed in May\n{ENTRY}  # the German number\n"
    ACCEPTED.write_bytes(
        f"\ufeff{kept}\n{ACCEPTED.read_text('utf-8')}".replace("\n", "\r\n").encode()
    )
    assert "1 dropped as stale" in check([CALL], BASELINE, "--update-baseline").err
    assert ACCEPTED.read_bytes() == kept.encode()


def test_an_update_keeps_what_it_did_not_look_for_while_the_pair_is_there():
    entries = f"{ENTRY}\n{ENTRY.replace('numbers-differ', 'unrelated')}\n"
    ACCEPTED.write_text(entries)
    check([CALL], BASELINE, "--update-baseline", "--set=ignore=numbers")
    assert ACCEPTED.read_text() == entries
    check([RIGHT], BASELINE, "--update-baseline", "--set=ignore=numbers")
    assert ACCEPTED.read_text() == ""


def test_python_updates_without_reading_a_verdict():
    options = {"langs": "en-de", "detector": "rules", "baseline": ACCEPTED}
    checked = manyways.check([Pair("1", *CALL)], update_baseline=True, **options)
    assert ACCEPTED.read_text() == f"{ENTRY}\n"
    assert [one.findings for one in checked] == [()]
    assert (checked.divergent, checked.accepted, checked.stale) == (0, 1, 0)


def test_an_entry_accepts_one_reason_of_one_pair():
    both = verdict(0.1, reason=Reason.NUMBERS, more=[warning()], source_spans=((0, 1),))
    baseline = Baseline()
    baseline.accept(both.pair, Reason.NUMBERS)
    assert baseline.apply(both) == Verdict(both.pair, both.file, 0.1, False, findings=(warning(),))
    coded = Pair("1", "One.", "Eins.", source_codes=(Code(0, "x1"),))
    other = Verdict(coded, "de.xlf", 0.1, True, findings=(Finding(Reason.NUMBERS),))
    assert baseline.apply(other) is other


@pytest.mark.parametrize(
    "text", ['a"\\', "\n<<<<<<< HEAD\r", "\x1b[2J\x85\u2028\u202e\0\udcff", '" # x', "x " * 9000]
)
def test_any_text_stays_on_its_line(text):
    baseline, found = Baseline(), verdict(0.1, text, text)
    baseline.accept(found.pair, Reason.MEANING)
    baseline.write(ACCEPTED)
    line = ACCEPTED.read_bytes().decode().removesuffix("\n")
    assert line.isprintable() and len(line) < 300
    assert not Baseline.read(ACCEPTED).apply(found).divergent


@pytest.mark.parametrize("flags", [[], ["--update-baseline"]])
@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("<<<<<<< HEAD", "merge conflict"),
        ("=======", "merge conflict"),
        (ENTRY[:-3], "Restore or delete"),
        (ENTRY + ENTRY, "Restore or delete"),
        (ENTRY.replace("numbers", "nubmers"), "no reason"),
        ("\0", "UTF-8"),
    ],
)
def test_a_damaged_baseline_is_reported_by_line_and_left_alone(line, phrase, flags):
    ACCEPTED.write_text(text := f"{ENTRY}\n{line}\n")
    assert_refused(check([CALL], BASELINE, *flags), "accepted.txt:2", phrase)
    assert ACCEPTED.read_text() == text


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ([BASELINE], "--update-baseline"),
        (["--update-baseline"], "--baseline"),
        (["--baseline=in.tsv", "--update-baseline"], "an input"),
        (["--baseline=no/accepted.txt", "--update-baseline"], "folder that exists"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_refused(flags, phrase):
    assert_refused(check([CALL], *flags), phrase)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_sarif_has_a_result_at_the_line_of_each_finding(count):
    path = write_tsv(Path("ü #1.tsv").absolute(), [RIGHT, CALL, NAME][: count + 1])
    log = json.loads(cli("check", path, *RULES, "--format=sarif").out)
    (run,) = log["runs"]
    assert log["version"] == "2.1.0" and len(run["results"]) == count
    for line, result in enumerate(run["results"], 2):
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["level"] == "error"
        assert result["locations"][0]["physicalLocation"] == {
            "artifactLocation": {"uri": "%C3%BC%20%231.tsv"},
            "region": {"startLine": line},
        }


def test_users_text_is_no_placeholder_or_link_in_sarif():
    write_sarif([verdict(0.9, more=[warning("{0} became [a](b)\\.")])], stream := io.StringIO())
    (result,) = json.loads(stream.getvalue())["runs"][0]["results"]
    assert (result["level"], result["message"]["text"]) == ("warning", r"{{0}} became \[a\](b)\\.")


@pytest.mark.parametrize(
    ("target", "status"), [(CALL[1], 1), ("Rufen Sie die 911 an.", 0), ("", 0)]
)
def test_the_hook_fails_on_an_error_and_passes_a_new_catalogue(target, status):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    header = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n'
    Path("de.po").write_text(f'{header}\nmsgid "{CALL[0]}"\nmsgstr "{target}"\n')
    assert re.search(hook["files"], "de.po") and not re.search(hook["files"], "en.pot")
    assert cli(*shlex.split(hook["entry"])[1:], "de.po", "--report=page.html").status == status
