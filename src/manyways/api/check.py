"""`check` and `clean`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from manyways.checking.clean import Cleaning, CleanOutputs, CleanPolicy, run_clean
from manyways.checking.request import CheckRequest
from manyways.checking.run import Check, run_check
from manyways.files import one_or_more
from manyways.formats.strings.names import using_source
from manyways.formats.units import Pair

Name = str | Path


def check(
    corpora: Name | Iterable[Name] | Iterable[Pair],
    *,
    source: Name | None = None,
    langs: str | None = None,
    detector: Name = "meaning",
    encoder: Name | None = None,
    threshold: float | None = None,
    glossary: Name | None = None,
    baseline: Name | None = None,
    update_baseline: bool = False,
    allow_empty: bool = False,
    fit_on: Name | Iterable[Name] = (),
    labels: Name | None = None,
    save_detector: Name | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> Check:
    """Fit or open a detector, and return the verdicts on files, folders or pairs as a stream.

    `source` is the original of string files that hold one language, such as `en.json`.
    """
    request = CheckRequest(
        langs=langs,
        columns=columns,
        encoding=encoding,
        detector=str(detector),
        encoder=None if encoder is None else str(encoder),
        fit_on=list(map(Path, one_or_more(fit_on))),
        labels=_path(labels),
        save_detector=_path(save_detector),
        threshold=threshold,
        device=device,
        values=settings or {},
        glossary=_path(glossary),
        baseline=_path(baseline),
        update_baseline=update_baseline,
        allow_empty=allow_empty,
    )
    items = [corpora] if isinstance(corpora, str | Path) else list(corpora)
    with using_source(source, [item for item in items if isinstance(item, str | Path)]):
        return run_check(items, request)


def clean(
    corpus: Name,
    *,
    out: Name,
    source: Name | None = None,
    langs: str | None = None,
    detector: Name = "meaning",
    encoder: Name | None = None,
    scores: Name | None = None,
    threshold: float | None = None,
    keep: float | None = None,
    repair: bool = False,
    rejected: Name | None = None,
    scores_out: Name | None = None,
    changes: Name | None = None,
    fit_on: Name | Iterable[Name] = (),
    labels: Name | None = None,
    save_detector: Name | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> Cleaning:
    """Write a corpus without its divergent pairs, or with only the best fraction `keep`."""
    request = CheckRequest(
        langs=langs,
        columns=columns,
        encoding=encoding,
        detector=str(detector),
        encoder=None if encoder is None else str(encoder),
        fit_on=list(map(Path, one_or_more(fit_on))),
        labels=_path(labels),
        save_detector=_path(save_detector),
        threshold=threshold,
        device=device,
        values=settings or {},
    )
    policy = CleanPolicy(_path(scores), threshold, keep, repair)
    outputs = CleanOutputs(Path(out), _path(rejected), _path(scores_out), _path(changes))
    with using_source(source, [corpus]):
        return run_clean(Path(corpus), request, policy, outputs)


def _path(name: Name | None) -> Path | None:
    return None if name is None else Path(name)
