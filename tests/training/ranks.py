"""Many small runs in one process, so that torchrun starts just once."""

import os
import sys
from pathlib import Path

import manyways
from tests.support import TINY_RUN

RUNS = {
    "plain": {},
    "lstm": {"model.arch": "lstm"},
    "one-pair": {"data.batch_pairs": 1},
    "curriculum": {"curriculum.name": "shards", "curriculum.shards": 3},
    "dropout": {"model.dropout": 0.2},
    "latent": {"model.latent": "word"},
    "scheduled": {"objective.name": "scheduled"},
    "differentiable": {"objective.name": "differentiable"},
    "soft-aligned": {"objective.name": "soft-aligned"},
    "osi": {"formality.enabled": True, "formality.recipe": "osi"},
    "oti": {"formality.enabled": True, "formality.recipe": "oti"},
}


def train_one(name, corpus, folder, out=None, updates=10, **options):
    settings = TINY_RUN | {"model.dropout": 0, "run.validate_every": 5, "data.dev_size": 30}
    settings |= {"data.batch_tokens": 128, "model.decoder_layers": 1}
    if name == "curriculum":
        options["scores"] = scores = folder / f"scores-{os.getpid()}.txt"
        rows = range(len(corpus.read_bytes().splitlines()))
        scores.write_text("".join(f"{row % 97 / 97}\n" for row in rows))
    out, settings = folder / (out or name), settings | RUNS[name]
    return manyways.train(
        corpus, langs="en-de", out=out, updates=updates, settings=settings, **options
    )


if __name__ == "__main__":
    corpus, folder = map(Path, sys.argv[1:])
    for name in RUNS:
        result = train_one(name, corpus, folder)
        (folder / f"{name}.{os.environ['RANK']}").write_text(repr(result))
    train_one("dropout", corpus, folder, "resumed", updates=4)
    train_one("dropout", corpus, folder, "resumed", resume=True)
