"""Measure t5-small through our engine, and adapted in three ways, and print JSON.

python benchmarks/pretrained.py greedy|multi30k|formality|small-memory DATA [--split dev]

Other flags go to `manyways train`. A model that --out already holds is only evaluated.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

from common import manyways as command
from common import spread, tatoeba

import manyways
from manyways.batches import group_by_length
from manyways.corpus.contrastive import Contrast, read_contrastive
from manyways.engines.protocol import SearchSettings, SourceSegment
from manyways.engines.registry import open_engine
from manyways.evaluation.matched import matched_shares, sentence_outcome
from manyways.text.languages import REGISTERS

BASE = "google-t5/t5-small"
COCOA_WEIGHTS = "15,1"  # Tatoeba's share of the pairs drawn, and CoCoA-MT's

Figures = dict[str, object]
System = Callable[[list[str]], list[str]]


class Bench(argparse.Namespace):
    benchmark: str
    data: Path
    out: Path
    split: str
    limit: int | None
    flags: list[str]

    @property
    def model(self) -> Path:
        return self.out / f"t5-{self.benchmark}"

    def captions(self, name: str, limit: int | None) -> list[manyways.Pair]:
        return list(
            islice(manyways.read_corpus(self.data / "multi30k" / name, langs="en-de"), limit)
        )

    def test_captions(self) -> list[manyways.Pair]:
        return self.captions("val" if self.split == "dev" else "test2016", self.limit)

    def saved(self, pairs: Iterable[manyways.Pair], name: str) -> Path:
        manyways.write_corpus(pairs, self.out / name, langs="en-de")
        return self.out / name

    def adapt(self, *arguments: object, minutes: int | None = None) -> Figures:
        if (self.model / "manyways.json").exists():
            return {}
        if minutes and not any(flag.startswith(("--minutes", "--updates")) for flag in self.flags):
            arguments += (f"--minutes={minutes}",)
        cost = command(
            "train", *arguments, "--langs=en-de", "--from", BASE, "--out", self.model, *self.flags
        )
        return {"training seconds": cost.seconds, "training MB": cost.megabytes}

    def gain(self) -> Figures:
        test = self.saved(self.test_captions(), f"{self.benchmark}-test.tsv")
        before, after = manyways.evaluate(test, models=[BASE, self.model], langs="en-de")
        return {
            "BLEU before": [before.bleu.score, before.bleu.low, before.bleu.high],
            "BLEU after": [after.bleu.score, after.bleu.low, after.bleu.high],
            "BLEU gained": after.bleu.score - before.bleu.score,
            "chrF before and after": [before.chrf.score, after.chrf.score],
            "card": (self.model / "MODEL_CARD.md").read_text("utf-8").splitlines()[2:],
        }


def engine() -> System:
    ours, settings = open_engine(BASE, None, "cpu"), SearchSettings(beam=1)

    def translate(texts: list[str]) -> list[str]:
        return [best.text for best, *_ in ours.translate([*map(SourceSegment, texts)], settings)]

    return translate


def translator() -> System:
    """The engine with all that surrounds it: splitting, placeholders and the checks."""
    loaded = manyways.load(BASE, device="cpu")
    return lambda texts: [row.text for row in loaded.translate_all(texts, beam=1)]


def generate(batch_tokens: int) -> System:
    """transformers as its users run it, but with the help of batches of like lengths."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    model, pieces = AutoModelForSeq2SeqLM.from_pretrained(BASE), AutoTokenizer.from_pretrained(BASE)

    def translate(texts: list[str]) -> list[str]:
        prompts = [f"translate English to German: {text}" for text in texts]
        found = {}
        for group in group_by_length(list(map(len, pieces(prompts).input_ids)), batch_tokens):
            batch = pieces([prompts[index] for index in group], padding=True, return_tensors="pt")
            ids = model.generate(**batch, num_beams=1, do_sample=False, max_new_tokens=256)
            found |= zip(group, pieces.batch_decode(ids, skip_special_tokens=True), strict=True)
        return [found[index] for index in range(len(texts))]

    return translate


def greedy(bench: Bench) -> Figures:
    """Times are the median, least and greatest of three interleaved rounds."""
    sources = [pair.source for pair in bench.test_captions()[:200]]
    systems = {f"generate, batches of {size} tokens": generate(size) for size in (4096, 1024)}
    systems |= {"our engine": engine(), "our translator": translator()}
    texts, seconds = {}, {name: [] for name in systems}
    for system in systems.values():
        system(sources[:4])
    for name, system in [*systems.items()] * 3:
        started = time.perf_counter()
        texts[name] = system(sources)
        seconds[name].append(time.perf_counter() - started)
    expected = next(iter(texts.values()))
    return {"sentences": len(sources)} | {
        name: {
            "same text": sum(map(str.__eq__, texts[name], expected)),
            "seconds": spread(times),
        }
        for name, times in seconds.items()
    }


def multi30k(bench: Bench) -> Figures:
    folder = bench.data / "multi30k"
    return bench.adapt(folder / "train", "--dev", folder / "val", minutes=20) | bench.gain()


def small_memory(bench: Bench) -> Figures:
    return bench.adapt(bench.saved(bench.captions("train", 120), "memory.tmx")) | bench.gain()


def formality(bench: Bench) -> Figures:
    """The development split is a quarter of CoCoA-MT's training part, as in formality.py."""
    taught = read_contrastive(bench.data / "cocoa/en-de/train")
    if bench.split == "dev":
        tested, taught = taught[::4], [row for number, row in enumerate(taught) if number % 4]
    else:
        tested = read_contrastive(bench.data / "cocoa/en-de/test")
    pairs = (
        manyways.Pair(f"{number}-{register}", row.source, row.reference(register))
        for number, row in enumerate(taught)
        for register in REGISTERS
    )
    corpora = tatoeba(bench.data, "en-de", "train.tsv.gz"), bench.saved(pairs, "cocoa.tsv")
    cost = bench.adapt(*corpora, "--formality", f"--set=data.weights={COCOA_WEIGHTS}", minutes=20)
    models = {"adapted": bench.model, "starter": "starter"}
    return cost | {name: control(model, tested[: bench.limit]) for name, model in models.items()}


def control(model: str | Path, rows: list[Contrast]) -> Figures:
    loaded = manyways.load(model)
    if not loaded.has_formality:
        return {"has the switch": False}
    sources, formal, informal = zip(*rows, strict=True)
    figures = {}
    for register in REGISTERS:
        texts = [row.text for row in loaded.translate_all(sources, formality=register)]
        outcomes = list(map(sentence_outcome, texts, formal, informal))
        (matched,) = matched_shares([{register: outcomes}])
        accuracy, coverage = matched.accuracy and matched.accuracy.share, matched.coverage.share
        figures[register] = {"accuracy": accuracy, "coverage": coverage} | matched.outcomes
    return figures


BENCHMARKS = {
    "greedy": greedy,
    "multi30k": multi30k,
    "formality": formality,
    "small-memory": small_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("data", type=Path, help="the folder with multi30k/, tatoeba/ and cocoa/")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    parser.add_argument("--out", type=Path, default=Path("runs"))
    parser.add_argument("--limit", type=int, help="test on so many sentences, for a trial")
    bench, flags = parser.parse_known_args(namespace=Bench())
    bench.flags = flags
    bench.out.mkdir(parents=True, exist_ok=True)
    print(json.dumps(BENCHMARKS[bench.benchmark](bench), indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
