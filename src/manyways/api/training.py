"""`manyways.train`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from manyways.files import one_or_more, using_encoding
from manyways.models.manifest import Architecture, Latent
from manyways.settings import flatten, given
from manyways.text.languages import parse_languages
from manyways.training.distributed import join_process_group
from manyways.training.run import TrainingResult, run_training
from manyways.training.settings import CurriculumName, TrainRequest

__all__ = ["TrainingResult", "train"]


def train(
    corpora: str | Path | Iterable[str | Path] = (),
    *,
    out: str | Path,
    langs: str | None = None,
    dev: str | Path | None = None,
    minutes: float | None = None,
    updates: int | None = None,
    seed: int | None = None,
    arch: Architecture | None = None,
    latent: Latent | None = None,
    objective: str | None = None,
    curriculum: CurriculumName | None = None,
    scores: str | Path | Iterable[str | Path] = (),
    formality: bool = False,
    rewrites: str | Path | None = None,
    from_model: str | Path | None = None,
    resume: bool = False,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> TrainingResult:
    """Train a model into the folder `out`, picking every setting that is not given.

    `settings` holds nested or dotted names, such as `{"model.width": 256}`.
    """
    values = flatten(settings or {})
    if minutes is not None or updates is not None:  # either replaces a budget in the settings
        values |= {"run.minutes": minutes, "run.updates": updates}
    values |= given({"run.seed": seed, "model.arch": arch, "model.latent": latent})
    values |= given({"objective.name": objective, "curriculum.name": curriculum})
    if device != "auto":
        values["run.device"] = device
    if files := one_or_more(scores):
        values["curriculum.scores"] = files
    if formality or rewrites is not None:
        values["formality.enabled"] = True
    request = TrainRequest(
        corpora=[Path(corpus) for corpus in one_or_more(corpora)],
        dev=None if dev is None else Path(dev),
        languages=parse_languages(langs),
        columns=columns,
        base=None if from_model is None else str(from_model),
        values=given(values),
        rewrites=None if rewrites is None else Path(rewrites),
    )
    with using_encoding(encoding):
        return run_training(request, Path(out), resume, join_process_group())
