"""Measure what `check` finds in right translations and in wrong ones. Prints a Markdown table.

python benchmarks/findings.py DATA [--pairs N] [--findings FILE] [--against CLONE]

People's translations hold real errors too, so read the findings before calling them false alarms.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cleaning import Benchmark
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from manyways import Pair, Verdict
from manyways.checking.verdict import PairChecker, default_scorer, spans_of
from manyways.rules.registry import Rules
from manyways.text.languages import Languages
from manyways.text.words import overlapping, word_spans

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT))  # the training script decides what is held out

from experiments.labelled import labelled_sets  # noqa: E402
from experiments.word_errors import rated  # noqa: E402
from experiments.word_errors.rated import is_held_out, read_rows, shuffled  # noqa: E402
from experiments.word_errors.translations import is_held_out_string  # noqa: E402

DEMETR_KINDS = {
    "negation": "negation",
    "ne_replaced": "wrong name",
    "addition": "addition",
    "antonym": "antonym",
    "noun_removed": "noun removed",
}
DEMETR_LANGUAGES = {
    "chinese_simple": "zh",
    "czech": "cs",
    "french": "fr",
    "german": "de",
    "hindi": "hi",
    "italian": "it",
    "japanese": "ja",
    "polish": "pl",
    "russian": "ru",
    "spanish": "es",
}
# These need a glossary or the rest of the file.
ACROSS_A_FILE = {"register", "glossary", "same-source-two-ways"}
TIMED_PAIRS = 1000


class Row(NamedTuple):
    languages: str  # as `en-de`, where the second may have a region
    source: str
    target: str
    label: object = None


def demetr(data: Path) -> Iterator[tuple[str, list[Row]]]:
    rows = [row for row in read_rows(data / "demetr/demetr.tsv.gz")[1:] if is_held_out(row[0])]
    for kind, name in DEMETR_KINDS.items():
        chosen = [row for row in rows if row[3].split("_", 2)[2] == kind]
        yield f"DEMETR, {name}", [Row(f"{DEMETR_LANGUAGES[r[1]]}-en", r[4], r[6]) for r in chosen]
    right = {row[0]: Row(f"{DEMETR_LANGUAGES[row[1]]}-en", *row[4:6]) for row in rows}
    yield "DEMETR, right versions", list(right.values())


def news(data: Path, held_out: bool = True) -> Iterator[tuple[str, list[Row]]]:
    """The thresholds were set on the documents that are not held out."""
    english, documents = (read_rows(data / f"ntrex/{name}.txt") for name in ("en", "docs"))
    for path in sorted(set(data.glob("ntrex/??.txt")) - {data / "ntrex/en.txt"}):
        rows = [
            Row(f"en-{path.stem}", " ".join(source), " ".join(target))
            for source, target, document in zip(english, read_rows(path), documents, strict=True)
            if is_held_out(document[0]) == held_out
        ]
        yield f"NTREX, {path.stem}", rows


def libreoffice(data: Path) -> Iterator[tuple[str, list[Row]]]:
    for path in sorted(data.glob("libreoffice/*.tsv.gz")):
        part, languages, *_ = path.name.split(".")
        rows = (row for row in shuffled(read_rows(path))[:10_000] if is_held_out_string(row[0]))
        yield f"LibreOffice {part}, {languages[3:]}", [Row(languages, *row[:2]) for row in rows]


def catalogues(data: Path) -> Iterator[tuple[str, list[Row]]]:
    found = read_rows(data / "catalogues/findings.tsv")[1:]
    for name, label in (("false alarms", "false-alarm"), ("real errors", "error")):
        rows = [Row(f"en-{r[4].replace('_', '-')}", *r[:2]) for r in found if r[2] == label]
        yield f"Catalogues, earlier {name}", rows
    seeded = [
        Row(languages, *row[:2], row[3])
        for languages in ("en-de", "en-fr")
        for row in read_rows(data / f"catalogues/seeded.{languages}.tsv")[1:]
        if row[3] not in ACROSS_A_FILE
    ]
    yield "Catalogues, originals", [row for row in seeded if row.label == "original"]
    yield "Catalogues, seeded errors", [row for row in seeded if row.label != "original"]


def critical_errors(data: Path) -> list[Row]:
    rows = read_rows(data / "mlqe-pe/critical.dev.en-de.tsv")[1:]
    return [Row("en-de", source, target, label == "ERR") for source, target, label in rows]


def rated_words(data: Path, languages: str) -> list[Row]:
    """The label has each rater's errors."""
    return [Row(languages, *row) for row in rated.mqm(data, languages, held_out=True)]


def ranked_sets(data: Path) -> Iterator[tuple[str, list[Row]]]:
    """The label is true for a right pair."""
    for name, labelled in labelled_sets(data, development_only=False).items():
        rows = zip(labelled.pairs, labelled.equivalent, strict=True)
        yield name, [Row("en-fr", pair.source, pair.target, label) for pair, label in rows]
    rows = read_rows(data / "hallucinations/de-en.tsv")[1:]
    # A hallucination repeats itself, or is detached from its source.
    yield "Hallucinations", [Row("de-en", *r[:2], "1" not in (r[3], *r[6:8])) for r in rows]


class Table:
    def __init__(self, data: Path, size: int | None) -> None:
        self.data, self._size = data, size
        self._scorer = default_scorer(cache=True)
        self.findings: list[str] = []

    def check(self, name: str, rows: list[Row], scale: int = 1) -> list[tuple[Row, Verdict]]:
        """Check a sample of `scale` times the usual size."""
        rows, checked = shuffled(rows)[: self._size and scale * self._size], []
        for languages in dict.fromkeys(row.languages for row in rows):
            own = [row for row in rows if row.languages == languages]
            checker = PairChecker(self._scorer, Rules(Languages(*languages.split("-", 1))), 0.5)
            verdicts = checker.check([Pair("", row.source, row.target) for row in own], name)
            checked += zip(own, verdicts, strict=True)
        self.findings += [
            "\t".join((name, one.severity, one.reason, one.message, row.source, row.target)) + "\n"
            for row, verdict in checked
            for one in verdict.findings
        ]
        return checked

    def shares(self, sets: Iterable[tuple[str, list[Row]]], total: str = "") -> None:
        every: list[Verdict] = []
        for name, rows in sets:
            verdicts = [verdict for _, verdict in self.check(name, rows)]
            print_shares(name, verdicts)
            every += verdicts
        if total:
            print_shares(total, every)

    def correlations(self) -> None:
        checked = self.check(name := "MLQE-PE critical errors", critical_errors(self.data), 10)
        found = [(row.label, bool(verdict.findings)) for row, verdict in checked]
        print_row(name, len(checked), f"MCC {mcc(found):.2f}")
        for languages in ("en-de", "zh-en"):
            checked = self.check(name := f"MQM {languages}", rated_words(self.data, languages), 2)
            in_rows = mcc(marked_words(row, one.target_spans) for row, one in checked)
            in_findings = mcc(marked_words(row, spans_of(one.findings)[1]) for row, one in checked)
            figure = f"MCC of words {in_rows:.2f} by the row's spans, {in_findings:.2f} by findings"
            print_row(name, len(checked), figure)

    def rankings(self) -> None:
        for name, rows in ranked_sets(self.data):
            checked = self.check(name, rows, 10)
            labels, scores = zip(*((row.label, one.score) for row, one in checked), strict=True)
            right, wrong = (
                fmean(one.divergent for row, one in checked if row.label == label)
                for label in (True, False)
            )
            errors = f"errors in {wrong:.0%} of wrong pairs, {right:.1%} of right ones"
            print_row(name, len(checked), f"AUC {roc_auc_score(labels, scores):.3f}; {errors}")

    def repair(self, folder: Path) -> None:
        arguments = argparse.Namespace(data=self.data, langs="en-de", detector="meaning")
        figures = Benchmark(arguments, folder).repair(self._size and 10 * self._size)
        pairs = figures.pop("pairs")
        print_row("Repair, en-de", pairs, "; ".join(f"{k} {v:.1%}" for k, v in figures.items()))

    def speed(self, folder: Path, clone: Path) -> None:
        """Compare the processor time of whole commands, on news and interface strings."""
        sets = dict([*news(self.data), *libreoffice(self.data)])
        rows = sets["NTREX, de"][: TIMED_PAIRS // 5] + sets["LibreOffice ui, de"]
        lines = [f"{row.source}\t{row.target}\n" for row in rows[:TIMED_PAIRS]]
        (corpus := folder / "timed.tsv").write_text("".join(lines), encoding="utf-8")
        theirs, ours = (processor_seconds(tree, corpus) for tree in (clone, ROOT))
        print_row("Speed", len(lines), f"{theirs / ours:.2f} times that of {clone.name}")


def marked_words(row: Row, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[bool, bool]]:
    """Yield for each word and rater whether the rater marked it, and whether `spans` do."""
    words = word_spans(row.target)
    for errors in row.label:
        theirs = overlapping(words, [(a, b) for side, a, b, *_ in errors if side == "tgt"])
        yield from zip(theirs, overlapping(words, spans), strict=True)


def mcc(labels: Iterable) -> float:
    """Take (true, predicted) labels, or iterators of them."""
    flat = [two for one in labels for two in ([one] if isinstance(one, tuple) else one)]
    return matthews_corrcoef(*zip(*flat, strict=True))


def processor_seconds(tree: Path, corpus: Path) -> float:
    command = [sys.executable, "-m", "manyways", "check", corpus, "--langs=en-de"]
    before = sum(os.times()[2:4])
    environment = os.environ | {"PYTHONPATH": str(tree / "src")}
    subprocess.run(
        [*command, "--set=cache=false"], env=environment, capture_output=True, check=True
    )
    return sum(os.times()[2:4]) - before


def print_shares(name: str, verdicts: list[Verdict]) -> None:
    errors, found = sum(v.divergent for v in verdicts), sum(bool(v.findings) for v in verdicts)
    count = len(verdicts)
    print_row(
        name, count, f"{found / count:.1%} found ({found}), {errors / count:.1%} errors ({errors})"
    )


def print_row(name: str, pairs: int, figure: str) -> None:
    print(f"| {name} | {pairs:,} | {figure} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument(
        "--pairs", type=int, help="the size of samples; correlations and rankings take larger ones"
    )
    parser.add_argument("--findings", type=Path, help="write every finding to this table")
    parser.add_argument("--against", type=Path, help="another clone, to compare the speed with")
    arguments = parser.parse_args()

    table = Table(data := arguments.data, arguments.pairs)
    print("| Data | Pairs | Result |\n|---|---|---|")
    table.shares(demetr(data))
    table.shares(news(data), "NTREX, all")
    table.shares(libreoffice(data), "LibreOffice, all")
    table.shares(catalogues(data))
    table.correlations()
    table.rankings()
    if arguments.findings:
        arguments.findings.write_text("".join(table.findings), encoding="utf-8")
    with TemporaryDirectory() as folder:
        table.repair(Path(folder))
        if arguments.against:
            table.speed(Path(folder), arguments.against)


if __name__ == "__main__":
    main()
