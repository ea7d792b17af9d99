import random
import subprocess
import sys
import tracemalloc

from manyways.checking.report import summary as limits
from manyways.rules.findings import Reason
from manyways.text.languages import Languages
from tests.divergence.summaries import summarise, verdict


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
    assert [entry.score for entry in entries[limits.WORST :]] == [0.4, 0.45]


def test_many_files_share_one_allowance():
    files = range(20)
    summary = summarise(verdict(0.1, file=f"{n}.po") for n in files for _ in range(500))
    assert len(summary.entries()) <= limits.WORST + limits.WORST_OF_THE_FILES
    assert len({entry.file for entry in summary.entries()}) == len(files)


def test_long_segments_and_ids_are_not_held():
    tracemalloc.start()
    summary = summarise(verdict(0.1, f"{n} " * 50_000, id=f"{n}" * 50_000) for n in range(100))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(summary.entries()) == 100
    assert held < 1_000_000


def test_reporting_does_not_import_torch():
    code = "import sys; from manyways.divergence.report import page, terminal; "
    subprocess.run([sys.executable, "-c", code + "sys.exit('torch' in sys.modules)"], check=True)
