"""Checking a curriculum's settings, ranking its examples and fitting its length to the run."""

import logging
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from manyways.batches import Indices
from manyways.corpus.scores import read_score_columns
from manyways.errors import InputError
from manyways.files import describe, is_stream
from manyways.training.checkpoints import RunFolder
from manyways.training.curricula.stages import LATEST_END, Curriculum, Ranking, build_curriculum
from manyways.training.data.examples import Examples
from manyways.training.data.spool import TrainingCorpus
from manyways.training.settings import CurriculumSettings, DataSettings, Order, TrainSettings

log = logging.getLogger(__name__)

_COMMON = {"name", "scores", "order", "course"}
_CO_CURRICULUM = _COMMON | {"half_life", "floor", "domain_order"}
_SETTINGS_OF = {
    "none": {"name"},
    "shards": _COMMON | {"shards", "phase", "timing"},
    "mixed": _CO_CURRICULUM | {"mix"},
    "cascaded": _CO_CURRICULUM | {"domain_half_life", "domain_floor"},
}

Scores = NDArray[np.float64]


def check_curriculum(settings: TrainSettings, corpora: int, has_dev: bool = True) -> None:
    """Refuse what can be refused before any corpus is read."""
    asked = settings.curriculum
    if asked.name == "none" and asked.scores:
        raise InputError("--scores orders the pairs for a curriculum. Name one with --curriculum.")
    for name in asked.model_dump(exclude_defaults=True, exclude=_SETTINGS_OF[asked.name]):
        users = " or ".join(user for user, names in _SETTINGS_OF.items() if name in names)
        raise InputError(f"curriculum.{name} applies only to --curriculum {users}. Leave it out.")
    if asked.name == "none":
        return
    _check_files(asked, corpora)
    if settings.data.weights:
        raise InputError(
            "data.weights and a curriculum both decide how often a pair is drawn. Leave one out."
        )
    if asked.name != "shards" and not has_dev:
        log.warning(
            "The weights to keep will be chosen on pairs like those that the curriculum drops. "
            "Give clean pairs of the wanted domain with --dev."
        )


def _check_files(asked: CurriculumSettings, corpora: int) -> None:
    files, name = len(asked.scores), f"--curriculum {asked.name}"
    if not corpora:
        raise InputError(f"{name} has no corpus to order. Name one, or leave it out.")
    if asked.name == "shards" and not files:
        raise InputError(
            f"{name} needs --scores FILE. `manyways check --format jsonl`, "
            "`manyways select --scores-out` and `manyways score` each write one."
        )
    if asked.name != "shards" and (not files or files % 2):
        raise InputError(
            f"{name} needs two score files for a corpus, and got {files}. Write --scores NOISE "
            "--scores DOMAIN, from `manyways score` and `manyways select --scores-out`."
        )
    if (scored := len(_files_by_corpus(asked))) > corpora:
        raise InputError(
            f"{name} got --scores for {scored} corpora, and only {corpora} to train on. "
            "For a noise score and a domain score, use --curriculum mixed or cascaded."
        )
    for path in asked.scores:
        if not (path.is_file() or is_stream(path)):
            raise InputError(f"--scores {path}: no such file. Check the path.")


def _files_by_corpus(settings: CurriculumSettings) -> list[tuple[Path, ...]]:
    """Return the score files of each of the last corpora."""
    each = 1 if settings.name == "shards" else 2
    return [settings.scores[at : at + each] for at in range(0, len(settings.scores), each)]


def prepare_curriculum(
    settings: TrainSettings, corpora: list[TrainingCorpus], folder: RunFolder
) -> TrainSettings:
    """Store the ranking in `folder`, and return `settings` with the schedule filled in."""
    asked = settings.curriculum
    if asked.name == "none":
        return settings
    examples = folder.read_examples("train")
    ranking = rank_examples(examples, corpora, asked, settings.run.seed)
    folder.write_ranking(ranking)
    curriculum = build_curriculum(ranking, asked)
    for corpus in corpora[: -len(_files_by_corpus(asked))]:
        role = "in the first shard" if asked.name == "shards" else "drawn throughout"
        log.info(f"{corpus.name} has no scores, so it is {role}.")
    changes: dict[str, float] = {}
    if asked.name == "shards" and (shards := curriculum.last_stage + 1) != asked.shards:
        log.info(f"curriculum.shards goes from {asked.shards:,} to {shards:,} to fit the pairs.")
        changes["shards"] = shards
    if asked.name == "shards" and curriculum.last_stage:
        pair_tokens = examples.lengths(ranking.order).mean()
        _warn_of_small_shards(curriculum, pair_tokens, settings.data)
    changes |= _fit_lengths(curriculum, settings)
    settings = settings.updated({f"curriculum.{name}": value for name, value in changes.items()})
    length = build_curriculum(ranking, settings.curriculum).length
    span = (
        f"{math.ceil(round(length, 3)):,} updates" if length else f"{asked.course:.0%} of the run"
    )
    if curriculum.last_stage:
        log.info(f"Curriculum: {curriculum.describe()}, over the first {span}.")
    else:
        log.warning("The curriculum has only one stage, so all pairs are drawn from the start.")
    return settings


def _warn_of_small_shards(shards: Curriculum, pair_tokens: float, data: DataSettings) -> None:
    shard = len(shards.groups(shards.last_stage)[-1])
    batch = min(int(data.batch_tokens / pair_tokens), data.batch_pairs or math.inf)
    if shard < batch:
        log.warning(
            f"A batch comes from one shard, so batches shrink from about {batch:,} pairs to "
            f"{shard:,}. Lower curriculum.shards to fill them."
        )


def _fit_lengths(curriculum: Curriculum, settings: TrainSettings) -> dict[str, float]:
    length, updates = curriculum.length, settings.run.updates
    if not curriculum.last_stage:
        return {}
    if not updates:
        if length:
            log.info(
                f"The curriculum takes {length:,.0f} updates. If the minutes allow fewer, it is "
                f"scaled to end at {LATEST_END:.0%} of them."
            )
        return {}
    if length and length <= updates - 1:  # the last stage gets at least one update
        return {}
    lengths = curriculum.lengths_for(min(settings.curriculum.course * updates, max(updates - 1, 1)))
    if length:
        scaled = ", ".join(f"curriculum.{name} = {value:.4g}" for name, value in lengths.items())
        log.warning(
            f"The curriculum would take {length:,.0f} updates and the run has {updates:,}, "
            f"so it is scaled to {scaled}."
        )
    return lengths


def rank_examples(
    examples: Examples, corpora: list[TrainingCorpus], settings: CurriculumSettings, seed: int
) -> Ranking:
    files = _files_by_corpus(settings)
    first = len(corpora) - len(files)
    bounds = np.searchsorted(examples.corpora, range(first, len(corpora) + 1)).tolist()
    if bounds[0] == bounds[-1]:
        raise InputError(f"No pair of {corpora[-1].name} is left to order. Leave out --curriculum.")
    parts = [
        _read_scores(paths, corpus, len(corpora))[examples.rows[start:end]]
        for paths, corpus, start, end in zip(
            files, corpora[first:], bounds[:-1], bounds[1:], strict=True
        )
    ]
    random = np.random.default_rng([seed, 2])
    columns = [
        _orient(column, order, random)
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


def _read_scores(paths: tuple[Path, ...], corpus: TrainingCorpus, corpora: int) -> Scores:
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


def _orient(scores: Scores, order: Order, random: np.random.Generator) -> Scores:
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
