"""Compare an exported model with its original and with bare CTranslate2, and print JSON.

python benchmarks/exported.py DATA [--model MODEL] [--split dev]

All translate Tatoeba's sentences with a beam of 5. Loading is not timed. Speeds are the median,
least and greatest ratio to bare CTranslate2 in interleaved rounds, so use an idle machine.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import ctranslate2
import torch
from common import spread, tatoeba
from sacrebleu import corpus_bleu
from sentencepiece import SentencePieceProcessor

import manyways

BARE, ROUNDS = "bare CTranslate2", 3

System = Callable[[list[str]], list[str]]


def bare(folder: Path) -> System:
    pieces = SentencePieceProcessor(str(folder / "tokenizer.model"))
    translator = ctranslate2.Translator(str(folder), intra_threads=torch.get_num_threads())

    def translate(texts: list[str]) -> list[str]:
        sources = [[*source, "</s>"] for source in pieces.encode(texts, out_type=str)]
        results = translator.translate_batch(sources, beam_size=5, max_batch_size=64)
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate


def ours(model: str | Path) -> System:
    translator = manyways.load(model, device="cpu")
    return lambda texts: [row.text for row in translator.translate_all(texts, beam=5)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--model", default="starter", help="one of our Transformers, for en-de")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    arguments = parser.parse_args()
    pairs = list(manyways.read_corpus(tatoeba(arguments.data, "en-de", f"{arguments.split}.tsv")))
    sources, references = [pair.source for pair in pairs], [[pair.target for pair in pairs]]
    with TemporaryDirectory() as scratch:
        folder = manyways.export(arguments.model, out=Path(scratch, "exported"))
        systems = {BARE: bare(folder), "exported": ours(folder), "original": ours(arguments.model)}
    for system in systems.values():
        system(sources[:20])
    texts, seconds = {}, {name: [] for name in systems}
    for name, system in [*systems.items()] * ROUNDS:
        started = time.perf_counter()
        texts[name] = system(sources)
        seconds[name].append(time.perf_counter() - started)
    figures = {}
    for name, times in seconds.items():
        ratios = [theirs / own for theirs, own in zip(seconds[BARE], times, strict=True)]
        figures[name] = {
            "BLEU": corpus_bleu(texts[name], references).score,
            "sentences a second": len(sources) / median(times),
            "speed": spread(ratios),
        }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
