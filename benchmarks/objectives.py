"""What the exposure-bias objectives cost, beside maximum likelihood.

    python benchmarks/objectives.py DATA [--device cuda] [--precision fp32] [--only time|bleu]

`time` gives each objective the same batches of Tatoeba, in turn, on both architectures at the
starter model's size. An update is the forward pass, the backward pass and the optimiser's step.
`bleu` fine-tunes the starter model for twenty updates, and scores part of the development set.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import torch
from common import tatoeba
from sacrebleu import corpus_bleu

import manyways
from manyways.batches import group_by_length
from manyways.models.batch import Batch
from manyways.models.tokenizer import Tokenizer
from manyways.networks.base import padded_batch
from manyways.networks.folder import build_network, load_model
from manyways.networks.hardware import Hardware, choose_hardware
from manyways.training.objectives import Objective, Progress
from manyways.training.objectives.registry import build_objective
from manyways.training.optimizer import Optimizer
from manyways.training.settings import BUILT_IN, TrainSettings

PAIRS, BATCH_TOKENS = 20_000, 2048
UPDATES, DEVELOPMENT_PAIRS = 20, 500


def padded_batches(pairs: list[manyways.Pair], tokenizer: Tokenizer) -> list[Batch]:
    sources = [tokenizer.encode_source(pair.source) for pair in pairs]
    targets = [tokenizer.encode_target(pair.target) for pair in pairs]
    lengths = [max(map(len, pair)) for pair in zip(sources, targets, strict=True)]
    groups = list(group_by_length(lengths, BATCH_TOKENS))
    random.Random(0).shuffle(groups)
    return [
        padded_batch([sources[i] for i in g], [targets[i] for i in g], tokenizer) for g in groups
    ]


def update(
    network: torch.nn.Module,
    optimizer: Optimizer,
    hardware: Hardware,
    objective: Objective,
    batch: Batch,
) -> None:
    with hardware.autocast():
        loss = objective(network, batch, Progress(0, 0.5))
    (loss.total / loss.count).backward()
    optimizer.step(1e-4)
    if hardware.device.type == "cuda":
        torch.cuda.synchronize(hardware.device)


def timed(clock: Callable[[], float], action: Callable[[], None]) -> float:
    started = clock()
    action()
    return clock() - started


def compare_times(pairs: list[manyways.Pair], arguments: argparse.Namespace) -> None:
    hardware = choose_hardware(arguments.device, arguments.precision)
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    starter = load_model("starter")
    batches = [batch.to(hardware.device) for batch in padded_batches(pairs, starter.tokenizer)]
    objectives = {
        name: build_objective(TrainSettings.parse({"objective.name": name}), starter.tokenizer)
        for name in BUILT_IN
    }
    print(f"An update of {BATCH_TOKENS:,} tokens on {hardware}: median ratio to ML (range)")
    for arch in ("lstm", "transformer"):
        settings = starter.network.settings.model_copy(update={"arch": arch})
        network = build_network(settings).to(hardware.device).train()
        optimizer = Optimizer(network, TrainSettings().optimizer, hardware.dtype)
        step = partial(update, network, optimizer, hardware)
        for objective in objectives.values():  # warm up
            step(objective, batches[-1])
        rounds, deadline = [], clock() + arguments.seconds
        for batch in batches:
            rounds.append({n: timed(clock, partial(step, o, batch)) for n, o in objectives.items()})
            if clock() > deadline:
                break
        ml = median(one["ml"] for one in rounds)
        print(f"{arch}: ML takes {1000 * ml:.0f} ms, over {len(rounds)} batches")
        for name in BUILT_IN[1:]:
            ratios = [one[name] / one["ml"] for one in rounds]
            print(f"  {name:15} {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def compare_bleu(pairs: list[manyways.Pair], arguments: argparse.Namespace) -> None:
    development = list(manyways.read_corpus(tatoeba(arguments.data, "en-de", "dev.tsv")))
    development = random.Random(0).sample(development, DEVELOPMENT_PAIRS)
    sources, references = zip(*((pair.source, pair.target) for pair in development), strict=True)

    def translate(model: str | Path) -> list[str]:
        translator = manyways.load(model, device=arguments.device)
        return [one.text for one in translator.translate_all(sources, beam=1)]

    before = translate("starter")
    print(f"Greedy BLEU on {len(sources)} development pairs, after {UPDATES} updates")
    print(f"  {'starter':15} {corpus_bleu(before, [references]).score:.1f}")
    settings = {"run.device": arguments.device, "run.precision": arguments.precision}
    settings |= {"data.batch_tokens": BATCH_TOKENS, "data.dev_size": 100}
    with tempfile.TemporaryDirectory() as folder:
        manyways.write_corpus(pairs, corpus := Path(folder, "train.tsv"), langs="en-de")
        train = partial(manyways.train, corpus, from_model="starter", settings=settings)
        for name in BUILT_IN:
            after = translate(train(out=Path(folder, name), objective=name, updates=UPDATES).folder)
            changed = sum(old != new for old, new in zip(before, after, strict=True))
            bleu = corpus_bleu(after, [references]).score
            print(f"  {name:15} {bleu:.1f}, {changed} translations changed", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", choices=["auto", "bf16", "fp32"], default="auto")
    parser.add_argument("--only", choices=["time", "bleu"])
    parser.add_argument("--seconds", type=float, default=60, help="to time each architecture for")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread of a busy machine")
    arguments = parser.parse_args()

    corpus = list(manyways.read_corpus(tatoeba(arguments.data, "en-de", "train.tsv.gz")))
    pairs = random.Random(0).sample(corpus, PAIRS)
    for part, compare in (("time", compare_times), ("bleu", compare_bleu)):
        if arguments.only in (None, part):
            compare(pairs, arguments)


if __name__ == "__main__":
    main()
