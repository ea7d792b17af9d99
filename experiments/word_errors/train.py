"""Train the network that finds errors of a word or two, and store it inside the package.

python -m experiments.word_errors.train DATA CATALOGUES WORK [--scale 1] [--epochs 4]

CATALOGUES holds LibreOffice's compiled catalogues. WORK keeps the encoder's vectors, so that a run
that was interrupted, or has other settings, encodes only what is new.
"""

import argparse
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from manyways.divergence.detectors.meaning import DEFAULT_ENCODER, NETWORK_FILE
from manyways.divergence.encoder import Encoder
from manyways.divergence.word_errors import (
    KIND,
    KINDS,
    MARKED,
    WRONG,
    Logits,
    WordErrorNetwork,
    save_network,
)
from manyways.progress import tracked

from . import choose, rated
from .batches import UNKNOWN, Prepared, batched, collate, padded, prepare
from .rated import Example
from .store import VectorStore
from .synthetic import APART, Synthesiser, Usage

LEARNING_RATE, DECAY, DROPOUT = 3e-3, 0.3, 0.15
HARMLESS = 0.03  # the share of errors that is taken to change nothing
RIGHT_WEIGHT = 3  # of a person's translation, since a false alarm costs more than a miss
RATED_MARGIN = 1.5  # log-odds; what raters pass is machine translation, with lesser errors
UNRATED_WEIGHT = 0.1  # of a right pair, in learning which errors are grave
WORD_WEIGHT, KIND_WEIGHT, MARK_WEIGHT, APART_WEIGHT = 0.25, 0.15, 0.25, 0.7


def make_examples(data: Path, catalogues: Path, store: VectorStore, scale: float) -> list[Example]:
    sources = choose.read_sources(data, catalogues)
    families = choose.families(data, sources, scale)
    store.add(text for family in families for text in family.texts())
    texts = choose.texts_by_language(sources, families)
    usage = {language: Usage(some) for language, some in texts.items()}
    examples = [
        *Synthesiser(store, families, usage).examples(),
        *rated.demetr_examples(data),
        *rated.mqm_examples(data, round(2200 * scale)),
        *rated.tagged_examples(data, round(500 * scale)),
        *rated.critical_examples(data, round(4000 * scale)),
    ]
    store.add(text for example in examples for text in (example.source, example.target))
    return examples


def noisy_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy that harmless edits cannot dominate, and zero for an unknown label.

    Right pairs get no such allowance: the free ones that look wrong are the ones to learn from.
    """
    missed = -(HARMLESS + (1 - HARMLESS) * logits.sigmoid()).log()
    return torch.where(labels > 0, missed, softplus(logits)) * (labels != UNKNOWN)


def loss(logits: Logits, batch: Sequence[Prepared]) -> Tensor:
    """Return the sum over a batch, of the losses on pairs and on those words that are known."""
    examples = [one.example for one in batch]
    wrong = torch.tensor([UNKNOWN if one.wrong is None else int(one.wrong) for one in examples])
    # An error of one word is neither right nor far apart.
    apart = torch.tensor([1 if one.kind == APART else UNKNOWN for one in examples])
    apart[wrong == 0] = 0
    is_rated = torch.tensor([one.origin in ("mqm", "critical") for one in examples])
    pairs = noisy_loss(logits.wrong - RATED_MARGIN * is_rated, wrong)
    pairs = pairs + APART_WEIGHT * noisy_loss(logits.apart, apart)
    # A script's errors are not known to be grave.
    grave = wrong.masked_fill((wrong > 0) & ~is_rated, UNKNOWN)
    pairs = pairs + torch.where(is_rated, 1, UNRATED_WEIGHT) * noisy_loss(logits.grave, grave)
    total = (torch.where((wrong == 0) & ~is_rated, RIGHT_WEIGHT, 1) * pairs).sum()

    kinds = torch.tensor([[KINDS.index(e.kind) if e.kind in KINDS else UNKNOWN] for e in examples])
    outputs = torch.cat([logits.source, logits.target], 1)
    sides = zip(*(one.sides for one in batch), strict=True)
    labels, marks = torch.cat(
        [padded([s.labels for s in side], UNKNOWN) for side in sides], 2
    ).unbind(1)
    # A wrong phrase counts for little more than a wrong word.
    shares = torch.where(labels > 0, (labels > 0).sum(1, keepdim=True).clamp(min=1) ** -0.5, 1)
    total = total + WORD_WEIGHT * (shares * noisy_loss(outputs[..., WRONG], labels)).sum()
    marking = binary_cross_entropy_with_logits(outputs[..., MARKED], marks, reduction="none")
    total = total + MARK_WEIGHT * (marking * (marks != UNKNOWN)).sum()
    typed = (labels > 0) & (kinds != UNKNOWN)
    typing = cross_entropy(outputs[typed][:, KIND], kinds.expand_as(typed)[typed], reduction="none")
    return total + KIND_WEIGHT * typing @ shares[typed]


def train(network: WordErrorNetwork, examples: Sequence[Prepared], epochs: int) -> Iterator[int]:
    """Yield the number of each epoch when it ends."""
    torch.set_flush_denormal(True)  # the gradients of easy examples would be slow to compute with
    measures = np.concatenate([one.sides[0].measures for one in examples[::10]], dtype=np.float32)
    network.spread[:], network.centre[:] = torch.std_mean(torch.from_numpy(measures), 0)
    # The projections are what could learn the examples by heart.
    projections = [one.weight for one in (network.contextual, network.lexical, network.gist)]
    others = [p for p in network.parameters() if all(p is not one for one in projections)]
    groups = [{"params": projections, "weight_decay": DECAY}, {"params": others}]
    optimizer, seen = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True), 0
    for epoch in range(1, epochs + 1):
        network.train()
        batches = batched(examples)
        for batch in tracked(batches, len(batches), f"Epoch {epoch}"):
            seen += len(batch)
            done = seen / (epochs * len(examples))
            for group in optimizer.param_groups:
                group["lr"] = LEARNING_RATE * min(done / 0.03, 1 - done)
            optimizer.zero_grad()
            (loss(network(*collate(batch)), batch) / 50).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimizer.step()
        yield epoch


@torch.no_grad()
def report(network: WordErrorNetwork, examples: Sequence[Prepared]) -> str:
    """Give the share of each kind that is found, at 4% false alarms."""
    network.eval()
    right, wrong = [], defaultdict(list)
    for batch in batched(examples):
        for (one, _), logit in zip(batch, network(*collate(batch)).wrong.tolist(), strict=True):
            if one.wrong is not None:
                (wrong[one.kind or one.origin] if one.wrong else right).append(logit)
    line = np.quantile(right, 0.96)
    return ", ".join(f"{kind} {np.mean(wrong[kind] > line):.0%}" for kind in sorted(wrong))


def split(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Set aside some groups of examples, so that the two parts share no text."""
    parents: dict[str, str] = {}

    def root(text: str) -> str:
        while parents.setdefault(text, text) != text:
            text = parents[text]
        return text

    for one in examples:
        if one.kind != APART:  # these would join everything
            parents[root(one.source)] = root(one.target)
    parts: tuple[list[Example], list[Example]] = [], []
    for one in examples:
        parts[any(zlib.crc32(root(text).encode()) % 30 == 0 for text in one[1:3])].append(one)
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "catalogues", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the amount of data")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--out", type=Path, default=NETWORK_FILE)
    arguments = parser.parse_args()

    store = VectorStore(arguments.work, lambda: Encoder(DEFAULT_ENCODER, precision="int8"))
    examples = make_examples(arguments.data, arguments.catalogues, store, arguments.scale)
    print(Counter(one.origin for one in examples))
    training, development = (prepare(store, part) for part in split(examples))
    random.seed(0)
    torch.manual_seed(0)
    network = WordErrorNetwork(dropout=DROPOUT)
    for epoch in train(network, training, arguments.epochs):
        print(f"Epoch {epoch}: {report(network, development)}", flush=True)
    save_network(network, arguments.out)


if __name__ == "__main__":
    main()
