import errno
import json
import os
import random
import shutil
import sqlite3
from pathlib import Path
from unittest.mock import Mock

import pytest

import manyways
from manyways.errors import InputError, JobError
from manyways.formats.units import Code
from manyways.review import app, views
from manyways.review.edits import with_side
from manyways.review.journal import Journal
from manyways.review.session import BrokenSyntaxError, ConflictError
from manyways.review.suggestions import Suggester
from manyways.review.worklist import Filter, moved
from manyways.rules.findings import Reason
from tests.review.reviews import (
    CODED,
    PAIRS,
    corpus,
    decide,
    edit,
    item,
    rechecked,
    reviewing,
    statuses,
)
from tests.support import FIXTURES, assert_refused, cli

EIGHT = "Laden Sie es 8 Stunden auf."


def decide_each(review):
    edit(review, "hours", EIGHT)
    decide(review, "copy", "drop")
    decide(review, "name", "accept")
    decide(review, "quit", "accept")


@pytest.mark.parametrize("kind", [".tmx", ".tsv", ".csv.gz", ".xlsx", ".jsonl", ".po", ".xlf", ""])
def test_what_is_saved_passes_the_check(kind):
    with reviewing(corpus(f"in{kind}"), f"out{kind}") as review:
        decide_each(review)
        review.save()
        review.check_saved()
        check = rechecked(review)
        targets = [verdict.pair.target for verdict in check]
    stays = kind in (".po", ".xlf")
    assert targets == [PAIRS["fine"][1], EIGHT, *PAIRS["copy"][:stays], "Hallo.", PAIRS["quit"][1]]
    assert (check.divergent, check.warned, check.stale) == (0, 0, 0)
    assert (review.saved.state, review.saved.errors) == ("checked", 0)


def test_only_the_edited_words_of_a_file_change():
    path = corpus()
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n").replace(b'"', b"'"))
    with reviewing(path) as review:
        edit(review, "hours", EIGHT)
        review.save()
    assert Path("out.tmx").read_bytes() == path.read_bytes().replace(b" 6 ", b" 8 ")


def test_a_folder_of_string_files_is_saved_with_missing_and_dropped_keys():
    sources = {"hours": PAIRS["hours"][0], "new": "Close", "list": [PAIRS["copy"][0], "5 cats"]}
    targets = {"hours": PAIRS["hours"][1], "list": [PAIRS["copy"][0], "6 Katzen"], "old": "Alt"}
    Path("locale").mkdir()
    for name, content in (("en", sources), ("de", targets)):
        Path(f"locale/{name}.json").write_text(json.dumps(content))
    corpus("locale/de.po", {"name": PAIRS["name"]})
    with reviewing("locale", "fixed", source=Path("locale/en.json")) as review:
        edit(review, "Close", "Schließen")
        for name in ("hours", "copy", "5 cats", ""):
            decide(review, name, "drop")
        review.accept_all(Filter(file="de.po"), 99)
        review.save()
        review.check_saved()
        check = rechecked(review, source="locale/en.json")
        assert (check.pairs, check.divergent, check.stale) == (5, 0, 0)
        assert (review.saved.state, review.saved.errors) == ("checked", 0)
    assert json.loads(Path("fixed/de.json").read_text()) == {k: sources[k] for k in ["list"]} | {
        "new": "Schließen"
    }


def test_any_steps_survive_a_restart_and_undo_retraces_them():
    chance, path, history = random.Random(0), corpus(), []

    def seen(review):
        return [(one.status, one.decision, one.findings) for one in review.worklist.items]

    with reviewing(path) as review:
        while len(history) < 30:
            before, step, name = seen(review), review.journal.last_step, chance.choice([*PAIRS][1:])
            match chance.choice(["accept", "drop", "reopen", "edit", "all"]):
                case "edit":
                    edit(review, name, chance.choice([EIGHT, "Hallo {name}."]), insists=True)
                case "all":
                    review.accept_all(Filter(severity=chance.choice(["error", None])), 99)
                case action:
                    decide(review, name, action)
            history += [before] * (review.journal.last_step != step)
        review.save()
        last = seen(review)
    with reviewing(path) as review:
        assert seen(review) == last
        for before in reversed(history):
            review.undo(review.journal.last_step)
            assert seen(review) == before
        assert +review.worklist.statuses == {"open": 4}
        review.save()
    assert Path("out.tmx").read_bytes() == path.read_bytes()
    assert not Path("out.tmx.baseline.txt").read_text()


def test_a_baseline_keeps_its_own_entries_and_loses_those_that_are_undone():
    corpus("old.tmx", {"name": PAIRS["name"], "other": ("3 cats", "4 Katzen")})
    manyways.check("old.tmx", detector="rules", baseline="b.txt", update_baseline=True)
    Path("b.txt").write_text(old := Path("b.txt").read_text().replace("\n", "  # fine\n"))
    with reviewing(corpus(), baseline=Path("b.txt")) as review:
        assert len(review.worklist.items) == 3
        decide(review, "hours", "accept")
        review.save()
        assert len(Path("b.txt").read_text().splitlines()) == 3
        review.undo(review.journal.last_step)
        review.save()
    assert Path("b.txt").read_text() == old


def test_a_changed_corpus_is_not_saved_and_its_decisions_go_on():
    with reviewing(corpus()) as review:
        decide_each(review)
        corpus(pairs={"first": ("2 cats", "3 Katzen")} | PAIRS | {"name": ("Bye {name}.", "Ade.")})
        with pytest.raises(InputError, match="has changed on disk"):
            review.save()
    assert not Path("out.tmx").exists()
    with reviewing("in.tmx") as review:
        assert statuses(review) == ["open", "edited", "dropped", "open", "accepted"]


def test_saving_before_the_check_ends_applies_earlier_decisions():
    with reviewing(corpus()) as review:
        decide_each(review)
    with reviewing("in.tmx", checks=False) as review:
        review.save()
        assert (rechecked(review).pairs, rechecked(review).divergent) == (4, 0)


def test_a_finding_that_only_the_saved_file_has_is_opened():
    other = (PAIRS["hours"][0], "Laden Sie es 7 Stunden auf.")
    with reviewing(corpus(pairs={"hours": PAIRS["hours"], "other": other})) as review:
        for one in review.worklist.items:
            review.revise(one.number, 0, with_side(one.pair, "target", EIGHT, ()))
        review.save()
        review.check_saved()
        assert (review.saved.errors, review.saved.reopened) == (1, 1)
        assert [one.reason for one in review.item(1).pending] == [Reason.DUPLICATE]
        review.accept_all(Filter(), 99)
        review.save()
        assert not rechecked(review).divergent


def test_an_edit_that_copies_another_unit_is_told_at_once():
    with reviewing(
        corpus(pairs={"hours": PAIRS["hours"], "b": (PAIRS["hours"][0], EIGHT)})
    ) as review:
        edit(review, "hours", EIGHT)
        assert [one.reason for one in item(review, "hours").pending] == [Reason.DUPLICATE]


def test_a_full_disk_refuses_a_decision_and_loses_none():
    with reviewing(corpus()) as review:
        decide(review, "name", "accept")
        review.journal._database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(JobError, match="full"):
            edit(review, "hours", "Laden Sie es. " * 1000)
        assert statuses(review) == ["open", "open", "accepted", "open"]
    with reviewing("in.tmx") as review:
        assert statuses(review) == ["open", "open", "accepted", "open"]


def test_a_save_that_fails_changes_no_file_and_can_be_repeated(monkeypatch):
    with reviewing(corpus()) as review:
        review.save()
        before = {path: path.read_bytes() for path in Path().glob("out*")}
        decide_each(review)
        with monkeypatch.context() as patch, pytest.raises(JobError, match="decisions are kept"):
            patch.setattr(os, "fsync", Mock(side_effect=[None, OSError(errno.ENOSPC, "Full")]))
            app.save(review, app.View())
        assert {path: path.read_bytes() for path in before} == before
        assert not review.is_saved
        review.save()
        assert not rechecked(review).divergent


def test_a_stale_tab_neither_overrules_nor_undoes():
    with reviewing(corpus()) as review:
        decide(review, "hours", "accept")
        for stale in (lambda: review.decide(0, 0, "drop"), lambda: review.undo(0)):
            with pytest.raises(ConflictError):
                stale()
        assert statuses(review)[0] == "accepted"


def test_accepting_all_leaves_what_the_filter_hides_or_the_page_has_not_counted():
    pairs = {"both": ("Wait 8 hours?", "Warte 6 Stunden"), "quit": PAIRS["quit"]}
    with reviewing(corpus(pairs=pairs)) as review:
        review.accept_all(Filter(Reason.PUNCTUATION), known=1)
        pending = [[one.reason for one in each.pending] for each in review.worklist.items]
        assert pending == [[Reason.NUMBERS], [Reason.PUNCTUATION]]


def test_moves_go_worst_first_and_meet_what_was_found_meanwhile():
    with reviewing(corpus()) as review:
        copy, hours, name, quit = shown = review.worklist.shown(Filter())
        assert [one.verdict.pair.id for one in shown] == ["copy", "hours", "name", "quit"]
        decide(review, "name", "accept")
        assert moved(hours, "next", shown, Filter(), 4) is name
        assert moved(hours, "next-open", shown, Filter(), 4) is quit
        assert moved(hours, "next-open", shown, Filter(), 1) is copy
        assert moved(quit, "next-open", shown, Filter(), 4) is copy
        assert review.worklist.shown(Filter(search="HALLO", status="accepted")) == [name]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("<2>", "Put back </b>"),
        ("</2> <2>", "must come before"),
        ("<2> </2> <1/> <1/>", "too many"),
        ("<2> </2> <9/>", "too many"),
    ],
)
def test_an_edit_cannot_break_codes(names, message):
    Path("in.tmx").write_text(CODED)
    with reviewing("in.tmx") as review, pytest.raises(InputError, match=message):
        codes = [Code(0, name) for name in names.split()]
        review.revise(0, 0, with_side(review.item(0).pair, "target", "Warte", codes), insists=True)


def test_an_edit_breaks_a_placeholder_only_on_purpose():
    with reviewing(corpus()) as review:
        with pytest.raises(BrokenSyntaxError):
            edit(review, "name", "Hallo {Name}.")
        edit(review, "name", "Hallo {Name}.", insists=True)
        assert item(review, "name").status == "open"


@pytest.mark.parametrize(
    ("text", "message"),
    [(" ", "empty"), ("a\nb", "one unit a line"), ("a\x0c", "U.000C"), ("a → b", "cp1252")],
)
def test_an_edit_that_could_not_be_saved_is_refused_at_once(text, message):
    Path("in.tsv").write_text("5 doors\t6 Türen\n", "cp1252")
    with reviewing("in.tsv", encoding="cp1252") as review, pytest.raises(InputError, match=message):
        edit(review, "5 doors", text)


def test_suggestions_come_from_repairs_memories_and_a_model_with_their_codes():
    Path("in.tmx").write_text(CODED)
    with reviewing("in.tmx") as review:
        suggester, only = Suggester(review, "starter", [], "cpu"), review.item(0)
        [repair] = suggester.at_hand(only)
        assert repair.revision == with_side(
            only.pair, "target", "Warte 8 Stunden.", only.pair.target_codes
        )
        best = suggester.from_model(only)[0].revision
        assert {code.name for code in best.target_codes} == {"<1/>", "<2>", "</2>"}
        assert "Stunden" in best.target
    memory = corpus("memory.tsv", {"hours": ("Charge it for 2 hours.", "Lade es 2 Stunden.")})
    with reviewing(corpus()) as review:
        found = Suggester(review, None, [memory], "cpu").at_hand(item(review, "hours"))
        assert [one.revision.target for one in found] == [EIGHT, "Lade es 8 Stunden."]


def test_an_edit_is_held_to_the_register_of_its_file():
    pairs = {str(n): (f"Can you see room {n}?", f"Sehen Sie Raum {n}?") for n in range(10, 18)}
    pairs["du"] = "Can you hear me?", "Hörst du mich?"
    with reviewing(corpus(pairs=pairs)) as review:
        for text, status in [("Kannst du mich hören?", "open"), ("Hören Sie mich?", "edited")]:
            edit(review, "Can you hear me?", text)
            assert statuses(review) == [status]


def polish_plural(forms, flag=""):
    rule = "(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<12 || n%100>14) ? 1 : 2)"
    header = f'msgid ""\nmsgstr "Plural-Forms: nplurals=3; plural={rule};\\n"\n\n'
    entry = f'{flag}msgid "Found %d file"\nmsgid_plural "Found %d files"\n'
    translations = "".join(f'msgstr[{n}] "Znaleziono {form}"\n' for n, form in enumerate(forms))
    Path("in.po").write_text(header + entry + translations)
    return reviewing("in.po", langs="en-pl")


def test_another_plural_form_is_no_ready_translation():
    with polish_plural(["%d plik", "%d pliki", "%s licznych akt"]) as review:
        only = review.item(0)
        assert views.unit(only)["plural"] == "plural form for 0, 5, 6, 7, 8, 9, …"
        found = Suggester(review, None, [], "cpu").at_hand(only)
        matches = [one for one in found if one.kind == "memory"]
        assert matches and all(one.other_source for one in matches)


def test_a_plural_entry_is_fuzzy_until_all_its_forms_are_edited():
    with polish_plural(["%s folder", "%s foldery", "%s folderow"], "#, fuzzy\n") as review:
        for one, word in zip(review.worklist.items, ["plik", "pliki", "akt"], strict=True):
            review.save()
            assert "fuzzy" in Path("out.po").read_text()
            revision = with_side(one.pair, "target", f"Znaleziono %d {word}", ())
            review.revise(one.number, one.step, revision)
            assert views.unit(one)["state"] == "fuzzy until each form is edited"
        review.save()
        assert "fuzzy" not in Path("out.po").read_text()


def test_a_journal_of_version_1_opens():
    shutil.copytree(FIXTURES / "review-v1", ".", dirs_exist_ok=True)
    with reviewing("in.tmx") as review:
        assert statuses(review) == ["edited", "dropped", "accepted", "accepted"]
        assert item(review, "hours").pair.target == EIGHT
        assert {entry.reason for entry in review.journal.entries} == {
            Reason.PLACEHOLDERS,
            Reason.PUNCTUATION,
        }


def test_a_journal_is_private_and_refused_if_busy_newer_or_damaged():
    with reviewing(corpus()) as review:
        decide(review, "name", "accept")
        path = review.journal.path
        assert path.stat().st_mode & 0o077 == 0
        with pytest.raises(InputError, match="Another review"):
            Journal(path)
    sqlite3.connect(path).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(InputError, match="Upgrade"):
        Journal(path)
    path.write_text("Not a journal. " * 20)
    with pytest.raises(InputError, match="damaged"):
        Journal(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.tmx --out=./in.tmx", "such as reviewed-in.tmx"),
        ("in.tmx --out=out.tsv", "keeps the format"),
        ("in.tmx --out=missing/out.tmx", "missing/out.tmx. Name a file in a folder that exists"),
        ("in.tmx --out=out.tmx --baseline=in.tmx", "an input too"),
        ("in.tmx --out=out.tmx --baseline=out.tmx", "of its own"),
        ("- --out=out.tsv", "not pipes"),
        (". --out=inside", "outside it"),
    ],
)
def test_what_could_not_be_saved_is_refused_before_the_work(arguments, message):
    corpus()
    assert_refused(cli("review", "--detector=rules", *arguments.split()), message)
    assert [path.name for path in Path().iterdir()] == ["in.tmx"]
