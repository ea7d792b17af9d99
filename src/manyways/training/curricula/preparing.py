"""Checking a curriculum's settings, ranking its examples and fitting its length to the run."""

import logging
import math

from manyways.errors import InputError
from manyways.files import is_stream
from manyways.training.checkpoints import RunFolder
from manyways.training.curricula.choosing import build_curriculum
from manyways.training.curricula.course import LATEST_END
from manyways.training.curricula.protocol import Curriculum
from manyways.training.curricula.ranking import files_by_corpus, rank_examples
from manyways.training.curricula.settings import CurriculumSettings
from manyways.training.settings import DataSettings, TrainSettings
from manyways.training.spool import TrainingCorpus

log = logging.getLogger(__name__)

_COMMON = {"name", "scores", "order", "course"}
_NARROWING = _COMMON | {"half_life", "floor", "domain_order"}
_SETTINGS_OF = {
    "none": {"name"},
    "shards": _COMMON | {"shards", "phase", "timing"},
    "mixed": _NARROWING | {"mix"},
    "cascaded": _NARROWING | {"domain_half_life", "domain_floor"},
}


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
    if (scored := len(files_by_corpus(asked))) > corpora:
        raise InputError(
            f"{name} got --scores for {scored} corpora, and only {corpora} to train on. "
            "For a noise score and a domain score, use --curriculum mixed or cascaded."
        )
    for path in asked.scores:
        if not (path.is_file() or is_stream(path)):
            raise InputError(f"--scores {path}: no such file. Check the path.")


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
    for corpus in corpora[: -len(files_by_corpus(asked))]:
        role = "in the first shard" if asked.name == "shards" else "drawn throughout"
        log.info(f"{corpus.name} has no scores, so it is {role}.")
    changes: dict[str, float] = {}
    if asked.name == "shards" and (shards := curriculum.last_stage + 1) != asked.shards:
        log.info(f"curriculum.shards goes from {asked.shards:,} to {shards:,} to fit the pairs.")
        changes["shards"] = shards
    if asked.name == "shards" and curriculum.last_stage:
        pair_tokens = examples.lengths(ranking.order).mean()
        _warn_of_small_shards(curriculum, pair_tokens, settings.data)
    changes |= _fitted_lengths(curriculum, settings)
    fitted = settings.flat() | {f"curriculum.{name}": value for name, value in changes.items()}
    settings = TrainSettings.parse(fitted)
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


def _fitted_lengths(curriculum: Curriculum, settings: TrainSettings) -> dict[str, float]:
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
