"""Compare speed with Eole and Sockeye on one GPU, and print JSON. `make gpu` runs this.

    python benchmarks/gpu.py DATA [--install]

Each toolkit trains a Transformer of 6+6 layers and width 512 on Europarl, and then translates with
it. The models have had few updates, so compare the words that they write as well as their speed.
`--install` only installs the peers under --work, which is the one step that needs a network.
"""

import argparse
import itertools
import json
from pathlib import Path

from peers import training, translation, with_subwords
from toolkits.eole import Eole
from toolkits.sockeye import Sockeye
from toolkits.task import Task

import manyways

PAIRS, SENTENCES = 50_000, 500  # few enough that preparing them leaves the time to the GPU
SIZE = {"width": 512, "layers": 6, "vocabulary": 16_000, "dropout": 0.1}
BATCHES = {"batch_tokens": 16_384, "batch_sentences": 128, "untimed": 100}


def first_pairs(corpus: Path, count: int, out: Path) -> Path:
    pairs = itertools.islice(manyways.read_corpus(corpus, langs="en-fr"), count)
    manyways.write_corpus(pairs, out, langs="en-fr")
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds europarl/")
    parser.add_argument("--install", action="store_true")
    parser.add_argument("--work", type=Path, default=Path("runs/peers"))
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()

    peers = [kind(arguments.work.resolve()) for kind in (Eole, Sockeye)]
    for peer in peers:
        peer.install()
    if arguments.install:
        return
    (folder := arguments.work.resolve() / "gpu").mkdir(exist_ok=True)
    europarl = arguments.data / "europarl"
    corpus = first_pairs(europarl / "en-fr.train.0.tsv.gz", PAIRS, folder / "corpus.tsv")
    dev = first_pairs(europarl / "en-fr.dev.tsv", SENTENCES, folder / "dev.tsv")
    task = Task(folder, corpus, dev, "bf16", language="fr", device="cuda", **SIZE, **BATCHES)
    for measure in (training, translation):
        figures = measure(with_subwords(task), peers, arguments)
        print(json.dumps({measure.__name__: figures}, indent=2), flush=True)


if __name__ == "__main__":
    main()
