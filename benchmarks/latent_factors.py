"""Show what each latent factor of a model carries, and how much sampling it varies the output.

python benchmarks/latent_factors.py MODEL DEV_CORPUS
"""

import argparse
import itertools
from pathlib import Path
from statistics import fmean

import torch

import manyways
from manyways.evaluation.likelihood import scoring_batches
from manyways.networks.folder import TranslationModel, load_model

PAIRS, SOURCES, SAMPLES = 1000, 100, 10


@torch.no_grad()
def kl_per_token(model: TranslationModel, pairs: list[manyways.Pair]) -> list[float]:
    network, tokenizer = model.network, model.tokenizer
    sources = [tokenizer.encode_source(pair.source) for pair in pairs]
    targets = [tokenizer.encode_target(pair.target) for pair in pairs]
    totals = torch.zeros(len(network.factor_sizes))
    torch.manual_seed(0)
    for batch in scoring_batches(sources, targets, tokenizer):
        state = network.encode(batch.source, reference=batch.target)
        _, state = network.decode(network.embed(batch.inputs), state)
        totals += network.chain.factor_kls(state.chain, batch.target.mask).sum(1)
    return (totals / sum(map(len, targets))).tolist()


def distinct_outputs(translator: manyways.Translator, sources: list[str], factor: int) -> float:
    repeated = [source for source in sources for _ in range(SAMPLES)]
    rows = translator.translate_all(repeated, sample="latent", seed=0, settings={"factor": factor})
    return fmean(len({row.text for row in itertools.islice(rows, SAMPLES)}) for _ in sources)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("dev", type=Path)
    arguments = parser.parse_args()

    model, translator = load_model(arguments.model), manyways.load(arguments.model)
    if not model.network.latent_size or model.network.settings.flow != "none":
        parser.error("the model must have latent variables and no flow")
    pairs = list(itertools.islice(manyways.read_corpus(arguments.dev), PAIRS))
    sources = list(dict.fromkeys(pair.source for pair in pairs))[:SOURCES]
    for factor, kl in enumerate(kl_per_token(model, pairs), 1):
        distinct = distinct_outputs(translator, sources, factor)
        print(f"Factor {factor}: KL {kl:.3f} nats a token, {distinct:.1f} distinct of {SAMPLES}")


if __name__ == "__main__":
    main()
