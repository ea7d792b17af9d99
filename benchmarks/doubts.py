"""Measure which lines get a warning, and whether the pipeline costs BLEU, and print JSON.

python benchmarks/doubts.py DATA [--model MODEL] [--sets ntrex tatoeba] [--lines N] [--plain]

A line is bad if its chrF is under 40. Without --model, the default for en-de is taken. With
--plain, each line is also given as it is to the same model in fp32. The set `newstest` is for
development.
"""

import argparse
import json
import os
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from common import tatoeba
from sacrebleu import corpus_bleu, sentence_chrf

import manyways
from manyways.engines.protocol import SearchSettings, SourceSegment
from manyways.engines.registry import open_engine
from manyways.text.languages import Languages

BAD = 40
EN_DE = Languages("en", "de")


def read(data: Path, name: str) -> list[tuple[str, str]]:
    if name == "ntrex":
        sides = ((data / name / f"{code}.txt").read_text("utf-8") for code in ("en", "de"))
        return list(zip(*(side.splitlines() for side in sides), strict=True))
    news = data / name / "en-de.2018.tsv.gz"
    path = tatoeba(data, "en-de", "test.tsv") if name == "tatoeba" else news
    return [(pair.source, pair.target) for pair in manyways.read_corpus(path)]


def translate_plainly(model: str, sources: Sequence[str]) -> list[str]:
    with patch.dict(os.environ, MANYWAYS_ENGINE="float32"):
        engine = open_engine(model, EN_DE, "cpu")
    found = engine.translate(list(map(SourceSegment, sources)), SearchSettings())
    return [candidates[0].text for candidates in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ntrex/ and tatoeba/")
    parser.add_argument("--model")
    parser.add_argument("--sets", nargs="+", default=["ntrex", "tatoeba"])
    parser.add_argument("--lines", type=int, help="a sample of each set; all by default")
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--out", type=Path, help="where to write the translations, as JSONL")
    arguments = parser.parse_args()
    engine = open_engine(arguments.model, EN_DE, "cpu")
    figures, written = {}, []
    for name in arguments.sets:
        pairs = read(arguments.data, name)
        pairs = random.Random(0).sample(pairs, arguments.lines or len(pairs))
        sources, references = zip(*pairs, strict=True)
        rows = list(manyways.Translator(engine).translate_all(sources))
        texts = [row.text for row in rows]
        bad = [sentence_chrf(a, [b]).score < BAD for a, b in zip(texts, references, strict=True)]
        warned = [bool(row.warnings) for row in rows]
        figures[name] = {
            "BLEU": corpus_bleu(texts, [references]).score,
            "bad": fmean(bad),
            "warned": fmean(warned),
            "warned of the bad": fmean(warned, bad) if any(bad) else None,
            "bad of the warned": fmean(bad, warned) if any(warned) else None,
        }
        plain = [""] * len(rows)
        if arguments.plain:
            plain = translate_plainly(engine.name, sources)
            figures[name]["plain BLEU"] = corpus_bleu(plain, [references]).score
        written += [
            {"source": row.source, "text": row.text, "plain": other, "reference": reference}
            | {"score": row.score, "warnings": row.warnings}
            for row, other, reference in zip(rows, plain, references, strict=True)
        ]
    if arguments.out:
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in written)
        arguments.out.write_text("".join(lines), "utf-8")
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
