"""From score files to an order of the examples."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from manyways.corpus.scores import read_score_columns
from manyways.errors import InputError
from manyways.files import describe
from manyways.grouping import Indices
from manyways.training.curricula.protocol import Ranking
from manyways.training.curricula.settings import CurriculumSettings, Order
from manyways.training.examples import Examples
from manyways.training.spool import TrainingCorpus

log = logging.getLogger(__name__)

Scores = NDArray[np.float64]


def files_by_corpus(settings: CurriculumSettings) -> list[tuple[Path, ...]]:
    """Return the score files of each of the last corpora."""
    each = 1 if settings.name == "shards" else 2
    return [settings.scores[at : at + each] for at in range(0, len(settings.scores), each)]


def rank_examples(
    examples: Examples, corpora: list[TrainingCorpus], settings: CurriculumSettings, seed: int
) -> Ranking:
    files = files_by_corpus(settings)
    first = len(corpora) - len(files)
    bounds = np.searchsorted(examples.corpora, range(first, len(corpora) + 1)).tolist()
    if bounds[0] == bounds[-1]:
        raise InputError(f"No pair of {corpora[-1].name} is left to order. Leave out --curriculum.")
    parts = [
        _read(paths, corpus, len(corpora))[examples.rows[start:end]]
        for paths, corpus, start, end in zip(
            files, corpora[first:], bounds[:-1], bounds[1:], strict=True
        )
    ]
    random = np.random.default_rng([seed, 2])
    columns = [
        _oriented(column, order, random)
        for column, order in zip(
            np.concatenate(parts).T, (settings.order, settings.domain_order), strict=False
        )
    ]
    if settings.name == "mixed":
        # A noise score may be a probability or nats a token, so only ranks can be added blindly.
        clean, in_domain = map(_mean_ranks, columns) if settings.mix == "ranks" else columns
        columns = [clean + in_domain]
    order = _best_first(columns[0], random)
    domain = np.empty(0, np.int64)
    if settings.name == "cascaded":
        domain = np.argsort(_best_first(columns[1][order], random))
    return Ranking(np.concatenate([np.arange(bounds[0]), bounds[0] + order]), bounds[0], domain)


def _read(paths: tuple[Path, ...], corpus: TrainingCorpus, corpora: int) -> Scores:
    """Return a row for each pair and a column for each file."""
    names = " and ".join(map(describe, paths))
    try:
        scores = read_score_columns(paths, corpus.pairs)
    except InputError as error:
        if corpora == 1:
            raise
        raise InputError(
            f"{error} Scores go with the last corpora, in order, so {corpus.name} took {names}. "
            "Write --scores before each file."
        ) from None
    log.info(f"Ordering {corpus.name} by {names}.")
    for path, column in zip(paths, scores.T, strict=True):
        if len(column) > 1 and column.min() == column.max():
            log.warning(f"{describe(path)} gives every pair the same score, so it orders nothing.")
    return scores


def _oriented(scores: Scores, order: Order, random: np.random.Generator) -> Scores:
    if order == "random":
        return random.permutation(scores)
    return scores if order == "descending" else -scores


def _mean_ranks(scores: Scores) -> Scores:
    _, inverse, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[inverse]


def _best_first(scores: Scores, random: np.random.Generator) -> Indices:
    """Ties fall at random, because a corpus's own order may follow its sources."""
    shuffled = random.permutation(len(scores))
    return shuffled[np.argsort(-scores[shuffled], kind="stable")]
