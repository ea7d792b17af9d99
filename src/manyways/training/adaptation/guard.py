"""Judging an adapted model against its starting point.

Likelihood alone is too easily raised: a model that merely grows surer of itself gains, while its
translations get worse. So the development sources are translated as well.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sacrebleu import CHRF

from manyways.engines.torch import Request, TorchEngine
from manyways.evaluation.likelihood import measure_likelihood, scoring_batches
from manyways.networks.folder import TranslationModel
from manyways.networks.hardware import Hardware
from manyways.training.examples import Examples
from manyways.translation.settings import TranslateSettings

if TYPE_CHECKING:
    from manyways.networks.new_letters import Extension

_WORTH_OF_A_SWITCH = 1.0  # chrF, which noise alone can cost a model that has learnt formality


class Standing(NamedTuple):
    perplexity: float
    chrf: float  # of greedy translations

    def __str__(self) -> str:
        return f"perplexity {self.perplexity:.2f} and chrF {self.chrf:.1f}"

    def improves_on(self, start: "Standing", *, gained_switch: bool) -> bool:
        bar = start.chrf - (_WORTH_OF_A_SWITCH if gained_switch else 0)
        return self.perplexity < start.perplexity and self.chrf >= bar


def measure_standing(
    model: TranslationModel,
    dev: Examples,
    corpora: int,
    hardware: Hardware,
    lacking: "Extension | None" = None,
) -> Standing:
    """Score the examples of the first `corpora`, for the rest are rewrites and no fair test.

    A starting point is `lacking` the letters that `dev` was written with, and sees them as unknown.
    """
    tokenizer, network = model.tokenizer, model.network.to(hardware.device).eval()
    translations = np.flatnonzero(dev.corpora < corpora)
    sources, targets = (
        [list(map(int, ids)) for ids in side]
        for side in dev.sentences(translations if len(translations) else np.arange(len(dev)))
    )
    references = list(map((lacking.tokenizer if lacking else tokenizer).decode, targets))
    if lacking:
        sources = [lacking.source.undone(ids, tokenizer.unknown) for ids in sources]
        targets = [lacking.target.undone(ids, tokenizer.unknown) for ids in targets]
    # A starting point without the switch has no ids for the tags, and does without them.
    if lacking and network.shares_vocabulary:
        sources, targets = (
            [[token for token in ids if token < len(tokenizer)] for ids in side]
            for side in (sources, targets)
        )
    tags = tokenizer.target_tags
    batches = scoring_batches(sources, targets, tokenizer)
    likelihood = measure_likelihood(network, batches, hardware, tags=tags)
    requests = [Request(s, t[:tags]) for s, t in zip(sources, targets, strict=True)]
    found = TorchEngine(network, tokenizer, hardware).generate(requests, TranslateSettings(beam=1))
    outputs = [tokenizer.decode(best.tokens) for best, *_ in found]
    chrf = CHRF().corpus_score(outputs, [references])
    return Standing(likelihood.perplexity, chrf.score)
