"""Measure the starter, a ten-minute model or a stochastic decoder on Tatoeba, and print JSON.

python benchmarks/quality.py starter|ten-minutes|stochastic DATA [--split dev] [--out DIR]
"""

import argparse
import json
import re
from pathlib import Path
from statistics import fmean

from common import manyways as command
from common import tatoeba
from sacrebleu import corpus_bleu

import manyways

PAPERS_POSTERIOR = "--set=model.relative_posterior=false"
TRAINING = {
    "ten-minutes": ["--minutes=10"],
    "stochastic": ["--minutes=12", "--arch=lstm", "--latent=word", PAPERS_POSTERIOR],
}


def train(data: Path, out: Path, flags: list[str]) -> dict[str, float]:
    if (out / "manyways.json").exists():
        return {}
    corpus = tatoeba(data, "en-fr", "train.tsv.gz")
    cost = command("train", corpus, "--langs=en-fr", "--out", out, *flags)
    return {"training seconds": cost.seconds, "training MB": cost.megabytes}


def quality(model: str, test: Path, scratch: Path) -> dict[str, object]:
    scratch.write_text("".join(f"{p.source}\n" for p in manyways.read_corpus(test)), "utf-8")
    cost = command("translate", scratch, "--model", model, "--alternatives=3")
    (result,) = manyways.evaluate(test, models=model)
    return {
        "BLEU": [result.bleu.score, result.bleu.low, result.bleu.high],
        "chrF": result.chrf.score,
        "likelihood": vars(result.likelihood),
        "translating MB, 3 alternatives": cost.megabytes,
    }


def coverage(model: str, test: Path) -> dict[str, object]:
    (result,) = manyways.evaluate(test, models=model, alternatives=4)
    return {"coverage, 4 alternatives": vars(result.coverage)}


def variation(model: str, test: Path) -> dict[str, float]:
    translator, pairs = manyways.load(model), list(manyways.read_corpus(test))
    sources, references = [pair.source for pair in pairs], [[pair.target for pair in pairs]]

    def outputs(texts: list[str], **options) -> list[str]:
        return [row.text for row in translator.translate_all(texts, **options)]

    samples = [outputs(sources, sample="latent", seed=seed) for seed in range(5)]
    questions = sorted({text for text in sources if re.search(r"(?i)\byou\b.*\?$", text)})
    answers = [outputs(questions, sample="latent", seed=seed) for seed in range(10)]
    greedy = corpus_bleu(outputs(sources, beam=1), references).score
    sampled = fmean(corpus_bleu(texts, references).score for texts in samples)
    return {
        "greedy mean-decoded BLEU": greedy,
        "sampled BLEU": sampled,
        "sampled / greedy": sampled / greedy,
        "distinct among 5": fmean(len(set(texts)) for texts in zip(*samples, strict=True)),
        "questions with you": len(questions),
        "with tu and vous among 10": fmean(map(has_both_pronouns, zip(*answers, strict=True))),
    }


def has_both_pronouns(texts: tuple[str, ...]) -> bool:
    return {"tu", "vous"} <= set(re.findall(r"\w+", " ".join(texts).lower()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["starter", *TRAINING])
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="models there are reused")
    arguments, extra_flags = parser.parse_known_args()
    name, data, out = arguments.benchmark, arguments.data, arguments.out

    out.mkdir(parents=True, exist_ok=True)
    model, langs, figures = "starter", "en-de", {}
    if name in TRAINING:
        model, langs = str(out / name), "en-fr"
        figures |= train(data, out / name, TRAINING[name] + extra_flags)
    test = tatoeba(data, langs, f"{arguments.split}.tsv")
    figures |= quality(model, test, out / "sources.txt")
    if arguments.split == "test":
        figures |= coverage(model, tatoeba(data, langs, "test.multi.jsonl"))
    if name == "stochastic":
        figures |= variation(model, test)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
