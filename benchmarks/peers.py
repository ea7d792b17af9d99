"""Compare speed with Eole, Sockeye and JoeyNMT on an idle machine, and print JSON.

    python benchmarks/peers.py DATA [--only training|race|translation]... [--precision bf16]

It installs the peers under --work. `translation` uses the models that `race` left there.
A ratio is given as its median, least and greatest value in interleaved rounds.
"""

import argparse
import itertools
import json
import re
import shutil
import sys
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import torch
from common import spread, tatoeba
from toolkits.eole import Eole
from toolkits.joey import JoeyNMT
from toolkits.ours import Ours
from toolkits.peer import Peer
from toolkits.sockeye import Sockeye
from toolkits.task import Task

from manyways.networks.hardware import choose_hardware

STARTER_SIZE = {"width": 256, "layers": 3, "vocabulary": 8000, "dropout": 0.1}
RACE_SIZE = {"width": 128, "layers": 2, "vocabulary": 4000, "dropout": 0.0}  # for a few minutes
GOAL = 25  # BLEU
OVERTIME = 1.5  # times the longest budget, for which a peer goes on towards the goal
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
        OURS.train(task, fresh(task.folder / "subwords"), "--updates=1")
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
        if task.precision == "fp32" and not task.on_gpu:
            rates["SDEC"] = OURS.rate(task, fresh(models / "SDEC"), "--latent=word")
        rounds.append(rates)
        limits.append(choose_hardware(task.device, task.precision).measure_flops())
    speeds = {name: [one[name].tokens_a_second for one in rounds] for name in rounds[0]}
    figures = compared(speeds)
    for name, row in figures.items():
        row["MB"] = max(one[name].megabytes for one in rounds)
    share = median(speeds[OURS.name]) * operations_a_token(task) / max(limits)
    return figures | {"GFLOP/s of products": round(max(limits) / 1e9), "our share": round(share, 2)}


class Lap(NamedTuple):
    seconds: float  # from the start of the command until the model was saved
    bleu: float
    stolen: float = 0  # the race is not interleaved, so it is fair only if little time was stolen


def our_laps(task: Task, minutes: Sequence[float]) -> Iterator[Lap]:
    """Our schedule follows its budget, so each time has a run of its own, and only one."""
    for budget in minutes:
        cost = OURS.train(task, model := fresh(task.folder / OURS.name), f"--minutes={budget}")
        yield Lap(cost.seconds, task.bleu(OURS.translate(task, model).texts), cost.stolen)


def saved_models(peer: Peer, task: Task) -> list[Path]:
    return sorted(peer.models(task.folder / peer.name), key=lambda path: path.stat().st_mtime)


def peer_laps(peer: Peer, task: Task, minutes: Sequence[float]) -> list[Lap]:
    """Score the first model saved after each time, and those on either side of the goal."""
    started = time.time()
    cost = peer.train(task, fresh(task.folder / peer.name), 10**6, 60 * OVERTIME * max(minutes))
    models = saved_models(peer, task)
    times = [model.stat().st_mtime - started for model in models]
    laps: dict[int, Lap] = {}

    def bleu(at: int) -> float:
        if at not in laps:
            texts = peer.translate(task, models[at]).texts
            laps[at] = Lap(times[at], task.bleu(texts), cost.stolen)
        return laps[at].bleu

    for budget in minutes:
        bleu(min(bisect_left(times, 60 * budget), len(models) - 1))
    bisect_left(range(len(models)), GOAL, key=bleu)
    return sorted(laps.values())


def seconds_to_goal(laps: Sequence[Lap]) -> float | None:
    """Interpolate in a straight line, which overstates the time most where laps are far apart."""
    for before, after in itertools.pairwise([Lap(0, 0), *laps]):
        if after.bleu >= GOAL:
            share = (GOAL - before.bleu) / (after.bleu - before.bleu)
            return before.seconds + share * (after.seconds - before.seconds)
    return None


def race(task: Task, peers: Sequence[Peer], arguments: argparse.Namespace) -> Figures:
    """BLEU on the development set after equal times, which are fixed beforehand."""
    laps = {OURS.name: list(our_laps(task, arguments.minutes))}
    for peer in peers:
        print(f"So far: {laps}", file=sys.stderr)
        laps[peer.name] = peer_laps(peer, task, arguments.minutes)
    return {
        name: {
            "laps": [lap._asdict() for lap in each],
            f"seconds to BLEU {GOAL}": seconds_to_goal(each),
        }
        for name, each in laps.items()
    }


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
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 2, 4], help="of the race")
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
