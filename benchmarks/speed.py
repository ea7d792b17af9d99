"""Compare our default translation with transformers' `generate`, and print JSON.

python benchmarks/speed.py DATA [--corpus ntrex|libreoffice] [--every N] [--torch] [--only PART]

All translate English to German with t5-small and a beam of 5, on a CPU. For the part
`corpus`, loading is not timed. For `first-line`, a fresh process is, beside `import torch`. On a
busy machine, set OMP_NUM_THREADS=1 and go by the CPU times.
"""

import argparse
import compileall
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from unittest.mock import patch

from sacrebleu import corpus_bleu, corpus_chrf

import manyways
from manyways.batches import group_by_length

MODEL, BEAM, STARTS = "google-t5/t5-small", 5, 5
CLOCKS = ("seconds", "CPU seconds")
PLAIN = "The council will vote on the new budget next week."
NEWS = '"If you paid more than $2,500 in 2018, you will get 15% back," Mr Jones told the BBC.'
FIRST_LINES = {  # the model, its languages and the line
    "plain": (MODEL, "en-de", PLAIN),
    "news": (MODEL, "en-de", NEWS),
    "news, French": (MODEL, "en-fr", NEWS),
    "starter": ("starter", "en-de", "Did you pay 25 euros for the ticket in 2018?"),
}

System = Callable[[list[str]], list[str]]


def generate(beam: int = BEAM, batch_tokens: int = 4096 // BEAM) -> System:
    """transformers as its users run it, but with the help of batches of like lengths."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    pieces = AutoTokenizer.from_pretrained(MODEL)

    def translate(texts: list[str]) -> list[str]:
        prompts = [f"translate English to German: {text}" for text in texts]
        found = {}
        for group in group_by_length(list(map(len, pieces(prompts).input_ids)), batch_tokens):
            batch = pieces([prompts[index] for index in group], padding=True, return_tensors="pt")
            limit = 3 * batch.input_ids.size(1) + 10  # as ours is
            ids = model.generate(**batch, num_beams=beam, do_sample=False, max_new_tokens=limit)
            found |= zip(group, pieces.batch_decode(ids, skip_special_tokens=True), strict=True)
        return [found[index] for index in range(len(texts))]

    return translate


def ours(engine: str) -> System:
    with patch.dict(os.environ, MANYWAYS_ENGINE=engine):
        translator = manyways.load(MODEL, langs="en-de", device="cpu")
    return lambda texts: [row.text for row in translator.translate_all(texts, beam=BEAM)]


def read_pairs(data: Path, corpus: str) -> list[tuple[str, str]]:
    if corpus == "libreoffice":
        pairs = manyways.read_corpus(data / "libreoffice/ui.en-de.tsv.gz")
        return [(pair.source, pair.target) for pair in pairs]
    sides = ((data / f"ntrex/{code}.txt").read_text("utf-8").splitlines() for code in ("en", "de"))
    return list(zip(*sides, strict=True))


def compare(pairs: list[tuple[str, str]], systems: dict[str, System]) -> dict[str, object]:
    sources, references = map(list, zip(*pairs, strict=True))
    figures = {}
    for name, system in systems.items():
        system(sources[:2])
        started, used = time.perf_counter(), time.process_time()
        texts = system(sources)
        figures[name] = {
            "seconds": time.perf_counter() - started,
            "CPU seconds": time.process_time() - used,
            "BLEU": corpus_bleu(texts, [references]).score,
            "chrF": corpus_chrf(texts, [references]).score,
        }
        for clock in CLOCKS:
            figures[name][f"speed, by {clock}"] = figures["generate"][clock] / figures[name][clock]
    return {"sentences": len(sources)} | figures


def time_process(arguments: list[str], line: str) -> tuple[float, float]:
    """Return the time, on each of the `CLOCKS`, of a Python process that is given one line."""
    started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, *arguments]
    subprocess.run(command, input=f"{line}\n".encode(), capture_output=True, check=True)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return time.perf_counter() - started, cpu


def first_lines() -> dict[str, dict[str, float]]:
    """The processes take turns, and the median counts. A first round fills the caches."""
    compileall.compile_dir(Path(manyways.__file__).parent, quiet=2)  # as pip did for torch
    processes = {"import torch": (["-c", "import torch"], "")} | {
        name: (["-m", "manyways", "translate", "--model", model, "--langs", langs], line)
        for name, (model, langs, line) in FIRST_LINES.items()
    }
    _, *rounds = ([time_process(*one) for one in processes.values()] for _ in range(1 + STARTS))
    figures = {}
    for name, times in zip(processes, zip(*rounds, strict=True), strict=True):
        ours = figures[name] = dict(zip(CLOCKS, map(median, zip(*times, strict=True)), strict=True))
        for clock in CLOCKS:
            ours[f"share of torch's {clock}"] = ours[clock] / figures["import torch"][clock]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ntrex/ and libreoffice/")
    parser.add_argument("--corpus", choices=["ntrex", "libreoffice"], default="ntrex")
    parser.add_argument("--every", type=int, default=1, help="take one line in so many")
    parser.add_argument("--torch", action="store_true", help="time our torch engine too")
    parser.add_argument("--only", choices=["corpus", "first-line"])
    arguments = parser.parse_args()
    figures: dict[str, object] = {}
    if arguments.only != "corpus":
        figures["first line"] = first_lines()
    if arguments.only != "first-line":
        systems = {"generate": generate(), "default": ours("auto")}
        if arguments.torch:
            systems["torch"] = ours("torch")
        pairs = read_pairs(arguments.data, arguments.corpus)[:: arguments.every]
        figures |= compare(pairs, systems)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
