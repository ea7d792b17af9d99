"""Compare speed with Eole, Sockeye and JoeyNMT on an idle machine, and print JSON.

    python benchmarks/peers.py DATA [--only training|race|translation]... [--precision bf16]

It installs the peers under --work. `translation` uses the models that `race` left there.
A ratio is given as its median, least and greatest value in interleaved rounds.
"""

import argparse
import json
import re
import shutil
import sys
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import median

import torch
from common import Run, spread, tatoeba
from toolkits.eole import Eole
from toolkits.joey import JoeyNMT
from toolkits.ours import Ours
from toolkits.peer import Peer
from toolkits.sockeye import Sockeye
from toolkits.task import Task

from manyways.networks.hardware import choose_hardware

STARTER_SIZE = {"width": 256, "layers": 3, "vocabulary": 8000, "dropout": 0.1}
RACE_SIZE = {"width": 128, "layers": 2, "vocabulary": 4000, "dropout": 0.0}  # for a few minutes
GOAL, PATIENCE = 25, 3.2  # BLEU; and how many times our time a peer is given to reach it
OURS = Ours()
PEERS = {kind.name: kind for kind in (Eole, Sockeye, JoeyNMT)}

Figures = dict[str, object]


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def prepare(arguments: argparse.Namespace, size: dict) -> Task:
    folder = arguments.work.resolve() / f"width-{size['width']}"
    corpus, dev = (tatoeba(arguments.data, "en-de", name) for name in ("train.tsv.gz", "dev.tsv"))
    return with_subwords(Task(folder, corpus, dev, arguments.precision, **size))


def with_subwords(task: Task) -> Task:
    if not task.targets("watched").exists():
        OURS.train(task, fresh(task.folder / "subwords"), updates=1)
        task.write_subwords()
    return task


def compared(speeds: dict[str, list[float]]) -> dict[str, Figures]:
    """`speeds` holds each system's in every round."""
    return {
        name: {
            "a second": round(median(each)),
            "ours is faster by": spread(
                [ours / its for ours, its in zip(speeds[OURS.name], each, strict=True)]
            ),
        }
        for name, each in speeds.items()
    }


def operations_a_token(task: Task) -> float:
    """In the network's products, forward and backward, if sources are as long as targets."""
    square = task.width**2
    return 6 * (task.layers * (13 + 17) * square + task.width * task.vocabulary)


def training(task: Task, peers: Sequence[Peer], arguments: argparse.Namespace) -> Figures:
    """Target tokens a second."""
    rounds, limits, models = [], [], task.folder
    for _ in range(arguments.rounds):
        rates = {one.name: one.rate(task, fresh(models / one.name)) for one in (OURS, *peers)}
        if not task.on_gpu:
            rates["SDEC"] = OURS.rate(task, fresh(models / "SDEC"), "--latent=word")
        rounds.append(rates)
        limits.append(choose_hardware(task.device, task.precision).measure_flops())
    speeds = {name: [one[name].tokens_a_second for one in rounds] for name in rounds[0]}
    figures = compared(speeds)
    for name, row in figures.items():
        row["MB"] = max(one[name].megabytes for one in rounds)
    share = median(speeds[OURS.name]) * operations_a_token(task) / max(limits)
    return figures | {"GFLOP/s of products": round(max(limits) / 1e9), "our share": round(share, 2)}


def burden(cost: Run) -> Figures:
    """The race is not interleaved, so it is fair only if little time was stolen."""
    return {"MB": cost.megabytes, "stolen": round(cost.stolen, 2)}


def our_attempts(task: Task, updates: int) -> Iterator[Figures]:
    """Our schedule follows the budget, so each attempt starts afresh, with a tenth more."""
    while True:
        cost = OURS.train(task, model := fresh(task.folder / OURS.name), updates)
        bleu = task.bleu(OURS.translate(task, model).texts)
        yield {"updates": updates, "seconds": cost.seconds, "BLEU": bleu} | burden(cost)
        if bleu >= GOAL:
            return
        updates += updates // 10


def saved_models(peer: Peer, task: Task) -> list[Path]:
    return sorted(peer.models(task.folder / peer.name), key=lambda path: path.stat().st_mtime)


def peer_attempt(peer: Peer, task: Task, seconds: float) -> Figures:
    """Give the first saved model that reaches the goal, or else the last."""
    started = time.time()
    cost = peer.train(task, fresh(task.folder / peer.name), 1_000_000, stop_after=seconds)
    models = saved_models(peer, task)
    bleu = cache(lambda model: task.bleu(peer.translate(task, model).texts))
    first = models[bisect_left(models, GOAL, key=bleu) if bleu(models[-1]) >= GOAL else -1]
    model, seconds = str(first.relative_to(task.folder)), first.stat().st_mtime - started
    return {"model": model, "seconds": seconds, "BLEU": bleu(first)} | burden(cost)


def race(task: Task, peers: Sequence[Peer], arguments: argparse.Namespace) -> Figures:
    """Seconds from the command to BLEU 25 on the development set."""
    attempts = list(our_attempts(task, arguments.updates))
    figures: Figures = {OURS.name: attempts}
    for peer in peers:
        print(f"So far: {figures}", file=sys.stderr)
        figures[peer.name] = peer_attempt(peer, task, PATIENCE * attempts[-1]["seconds"])
    return figures


def translation(task: Task, peers: Sequence[Peer], arguments: argparse.Namespace) -> Figures:
    """Sentences a second. The words show that no system is fast by saying little."""
    models = {OURS: task.folder / OURS.name} | {one: saved_models(one, task)[-1] for one in peers}
    rounds = [
        {one.name: one.translate(task, model) for one, model in models.items()}
        for _ in range(arguments.rounds)
    ]
    figures = compared(
        {name: [len(one[name].texts) / one[name].seconds for one in rounds] for name in rounds[0]}
    )
    for name, (texts, _, megabytes) in rounds[0].items():
        words = sum(len(text.split()) for text in texts)
        figures[name] |= {"words": words, "BLEU": round(task.bleu(texts), 1), "MB": megabytes}
    return figures


PARTS = {
    "training": (training, STARTER_SIZE),
    "race": (race, RACE_SIZE),
    "translation": (translation, RACE_SIZE),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--peers", choices=PEERS, nargs="+", default=list(PEERS))
    parser.add_argument("--precision", choices=["bf16", "fp32"], default="fp32")
    parser.add_argument("--work", type=Path, default=Path("runs/peers"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--updates", type=int, default=500, help="of our first attempt in the race")
    arguments = parser.parse_args()

    names = arguments.peers if arguments.precision == "fp32" else [Eole.name]  # it alone has bf16
    peers = [PEERS[name](arguments.work.resolve()) for name in names]
    for peer in peers:
        peer.install()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(json.dumps({"processor": processor and processor[1], "threads": torch.get_num_threads()}))
    for name in arguments.only or PARTS:
        measure, size = PARTS[name]
        figures = measure(prepare(arguments, size), peers, arguments)
        print(json.dumps({name: figures}, indent=2), flush=True)


if __name__ == "__main__":
    main()
