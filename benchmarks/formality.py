"""Measure how a model keeps to one register, its formality switch and its restyling, as JSON.

python benchmarks/formality.py DATA [--model MODEL] [--split dev] [--time]

The development split is the quarter of CoCoA-MT that `starter_corpus.py --hold-out` leaves out.
"""

import argparse
import json
import random
import re
import time
from pathlib import Path
from statistics import fmean

from common import spread, tatoeba

import manyways
from manyways.corpus.contrastive import read_contrastive
from manyways.evaluation.matched import matched_shares, sentence_outcome
from manyways.formality.markers import markers_for
from manyways.formality.rewrites import mine_siblings
from manyways.text.languages import REGISTERS, opposite

MARKERS = markers_for("de", "en")
TIMED_SENTENCES = 600
TEXTS = 200
# Judges by pronouns alone, apart from the markers that the translator itself checks with.
PRONOUNS = (
    re.compile(r"(?i)\b(du|dich|dir|dein\w*|euch|euer|eure\w*)\b"),
    re.compile(r"(?<=[\w,] )(Sie|Ihnen|Ihre?[mnrs]?)\b"),
)


def control(translator: manyways.Translator, rows: list) -> dict[str, float]:
    sources, formal, informal = zip(*rows, strict=True)
    figures = {}
    for register in REGISTERS:
        output = list(translator.translate_all(sources, formality=register))
        outcomes = map(sentence_outcome, [row.text for row in output], formal, informal)
        (matched,) = matched_shares([{register: list(outcomes)}])
        figures[f"{register} accuracy"] = matched.accuracy and matched.accuracy.share
        figures[f"{register} coverage"] = matched.coverage.share
        missed = [row for row in output if any("was found" in text for text in row.warnings)]
        figures[f"{register} misses"] = len(missed)
    return figures


def texts_that_say_you(sources: list[str]) -> list[str]:
    sentences = sorted({source for source in sources if re.search(r"(?i)\byou\b", source)})
    generator = random.Random(0)
    return [" ".join(generator.sample(sentences, 3)) for _ in range(TEXTS)]


def one_register(translator: manyways.Translator, texts: list[str]) -> dict[str, dict[str, int]]:
    """Count the texts that mix registers, with no register asked for."""
    figures = {}
    for name, settings in (("unchecked", {"check_formality": False}), ("by default", {})):
        rows = list(translator.translate_all(texts, settings=settings))
        figures[name] = {
            "texts": len(rows),
            "mixed by markers": sum(MARKERS.find(r.text, r.source).kind == "mixed" for r in rows),
            "mixed by pronouns": sum(all(one.search(r.text) for one in PRONOUNS) for r in rows),
            "warned of": sum("was found" in "".join(row.warnings) for row in rows),
        }
    return figures


def restyling(translator: manyways.Translator, pairs: list[manyways.Pair]) -> dict[str, float]:
    siblings = list(dict.fromkeys(mine_siblings(pairs, MARKERS)))
    # Neutral by its English, so that no judgement of the German, right or wrong, picks the test.
    neutral = sorted({pair.target for pair in pairs if not MARKERS.source_addresses(pair.source)})
    exact, unchanged = [], []
    for register in REGISTERS:
        texts = [getattr(one, opposite(register)) for one in siblings]
        rows = zip(translator.restyle_all(texts, formality=register), siblings, strict=True)
        exact += [row.text == getattr(one, register) for row, one in rows]
        left = translator.restyle_all(neutral, formality=register)
        unchanged += [row.text == row.source for row in left]
    return {
        "siblings": len(siblings),
        "restyled exactly": fmean(exact),
        "neutral sentences": len(neutral),
        "left unchanged": fmean(unchanged),
    }


def cost(translator: manyways.Translator, sources: list[str]) -> dict[str, list[float]]:
    """Return the median, least and greatest ratio to plain translation in interleaved rounds."""

    def seconds(register: str | None) -> float:
        started = time.perf_counter()
        list(translator.translate_all(sources, formality=register))
        return time.perf_counter() - started

    seconds("formal")
    rounds = [{register: seconds(register) for register in (None, *REGISTERS)} for _ in range(3)]
    ratios = {register: [one[register] / one[None] for one in rounds] for register in REGISTERS}
    return {register: spread(r) for register, r in ratios.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and cocoa/")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    parser.add_argument("--time", action="store_true", help="also time it, on an idle machine")
    arguments = parser.parse_args()
    data, translator = arguments.data, manyways.load(arguments.model)
    if arguments.split == "dev":
        rows, names = read_contrastive(data / "cocoa/en-de/train")[::4], ["dev.tsv"]
    else:
        rows, names = read_contrastive(data / "cocoa/en-de/test"), ["test.tsv", "test.multi.jsonl"]
    pairs = [pair for name in names for pair in manyways.read_corpus(tatoeba(data, "en-de", name))]
    figures = {
        f"one register on {name}": one_register(
            translator, texts_that_say_you([one.source for one in corpus])
        )
        for name, corpus in (("Tatoeba", pairs), ("CoCoA-MT", rows))
    }
    if translator.has_formality:
        figures |= control(translator, rows) | restyling(translator, pairs)
    if arguments.time:
        figures["time on CoCoA-MT"] = cost(translator, [row.source for row in rows[::3]])
        sources = list(dict.fromkeys(pair.source for pair in pairs))[:TIMED_SENTENCES]
        figures["time on Tatoeba"] = cost(translator, sources)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
