"""The intrinsic table of Vyas, Niu and Carpuat (2018), for every scoring detector, with its chart.

python experiments/intrinsic.py DATA [--out DIR] [--only DETECTOR...] [--dev] [--set NAME=VALUE]

A detector whose results are in DIR is not run again.
"""

import argparse
import json
import logging
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from intrinsic_report import draw_chart, print_tables
from labelled import LabelledSet, labelled_sets, rated_words
from sklearn.metrics import f1_score, precision_recall_fscore_support, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import manyways
from manyways import Pair, Verdict
from manyways.divergence.detectors.protocol import best_threshold
from manyways.divergence.detectors.registry import DETECTORS, detector_class
from manyways.settings import parse_assignments
from manyways.text.words import overlapping

DEFAULT = "meaning + rules"  # what `check` does unasked; every other row has the rules off
ROWS = [DEFAULT, *(name for name in DETECTORS if name != "rules")]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@dataclass
class Trial:
    """One detector, fitted once."""

    row: str
    data: Path
    folder: Path
    settings: dict[str, Any]

    @property
    def detector(self) -> str:
        return self.row.split()[0]

    def check(self, pairs: Sequence[Pair], labels: LabelledSet, name: str = "all") -> list[Verdict]:
        saved, fitting = self.folder / f"{self.detector}-{name}", {}
        if not saved.exists():
            fitting = {"detector": self.detector, "save_detector": saved}
            if detector_class(self.detector).traits.knows_corpus_only:
                corpora = ("tatoeba/en-fr/train.tsv.gz", "multi30k/train")
                fitting["fit_on"] = [self.data / corpus for corpus in corpora]
            if self.detector == "entailment":
                fitting["labels"] = self._written(labels)
        settings = self.settings | {"ignore": "" if self.row == DEFAULT else "all"}
        arguments = {"detector": saved} | fitting
        return list(manyways.check(pairs, langs="en-fr", settings=settings, **arguments))

    def scores(self, tested: LabelledSet, labels: LabelledSet) -> np.ndarray:
        if self.detector != "entailment" or tested is not labels:
            return np.array([verdict.score for verdict in self.check(tested.pairs, labels)])
        scores = np.empty(len(tested.pairs))
        for fold, (learnt, held) in enumerate(FOLDS.split(scores, tested.equivalent)):
            part = LabelledSet(*([each[i] for i in learnt] for each in vars(tested).values()))
            verdicts = self.check([tested.pairs[i] for i in held], part, f"fold-{fold}")
            scores[held] = [verdict.score for verdict in verdicts]
        return scores

    def _written(self, labels: LabelledSet) -> Path:
        rows = zip(labels.pairs, labels.equivalent, strict=True)
        text = "".join(f"{pair.source}\t{pair.target}\t{label:d}\n" for pair, label in rows)
        (path := self.folder / "labels.tsv").write_text(text, encoding="utf-8")
        return path


def measure(scores: np.ndarray, labels: list[bool]) -> dict[str, Any]:
    equivalent = np.array(labels)
    classes = precision_recall_fscore_support(equivalent, scores >= 0.5, zero_division=0)[:3]
    tuned = np.empty_like(equivalent)
    for learnt, held in FOLDS.split(scores, equivalent):
        line = best_threshold(scores[learnt], equivalent[learnt], np.ones(len(learnt)))
        tuned[held] = scores[held] >= line
    return {
        "divergent": [values[0] for values in classes],
        "equivalent": [values[1] for values in classes],
        "f": f1_score(equivalent, scores >= 0.5, average="weighted"),
        "tuned_f": f1_score(equivalent, tuned, average="weighted"),
        "auc": roc_auc_score(equivalent, scores),
    }


def word_f(trial: Trial, labels: LabelledSet) -> float:
    pairs, rated = zip(*rated_words(trial.data), strict=True)
    marked = [
        overlapping([token.span() for token in re.finditer(r"[^ ]+", text)], spans)
        for one in trial.check(pairs, labels)
        for text, spans in (
            (one.pair.source, one.source_spans),
            (one.pair.target, one.target_spans),
        )
    ]
    return f1_score(np.concatenate(rated), np.concatenate(marked))


def with_mismatches(pairs: Sequence[Pair]) -> LabelledSet:
    """Right pairs, and each source with a target of like length: one task for any domain."""
    drawn = random.Random(0).sample(list({pair.source: pair for pair in pairs}.values()), 150)
    drawn.sort(key=lambda pair: len(pair.target))
    made = LabelledSet()
    for at, pair in enumerate(drawn):
        made.add(pair.source, pair.target, True)
        made.add(pair.source, drawn[at ^ 1].target, False)
    return made


def run(trial: Trial, sets: dict[str, LabelledSet]) -> dict[str, Any]:
    labels, crawl = sets["REFreSD"], sets["ParaCrawl"]
    domains = {
        "Tatoeba": list(manyways.read_corpus(trial.data / "tatoeba/en-fr/dev.tsv")),
        "ParaCrawl": [p for p, valid in zip(crawl.pairs, crawl.equivalent, strict=True) if valid],
    }
    mismatched = {name: with_mismatches(pairs) for name, pairs in domains.items()}
    marks_words = detector_class(trial.detector).traits.marks_words
    return {
        "sets": {n: measure(trial.scores(one, labels), one.equivalent) for n, one in sets.items()},
        "word_f": word_f(trial, labels) if marks_words else None,
        "mismatches": {
            name: measure(trial.scores(one, labels), one.equivalent)
            for name, one in mismatched.items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with semdiverge/, refresd/ and so on")
    parser.add_argument("--out", type=Path, default=Path("runs/intrinsic"))
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--dev", action="store_true", help="leave out the two test sets")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("manyways").setLevel(logging.INFO)

    sets = labelled_sets(arguments.data, arguments.dev)
    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / ("intrinsic-dev.json" if arguments.dev else "intrinsic.json")
    results = json.loads(path.read_bytes()) if path.exists() else {}
    with TemporaryDirectory() as folder:
        for row in arguments.only:
            if row not in results:
                trial = Trial(row, arguments.data, Path(folder), parse_assignments(arguments.set))
                results[row] = run(trial, sets)
                rounded = json.loads(json.dumps(results), parse_float=lambda n: round(float(n), 4))
                path.write_text(json.dumps(rounded) + "\n", encoding="utf-8")
    results = {row: results[row] for row in ROWS if row in results}
    print_tables(results)
    draw_chart(results, path.with_suffix(".png"))


if __name__ == "__main__":
    main()
