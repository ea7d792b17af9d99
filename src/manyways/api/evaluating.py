import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from manyways.corpus.formats import read_pairs
from manyways.errors import InputError
from manyways.evaluation.comparison import Evaluation, compare
from manyways.evaluation.settings import EvaluateSettings
from manyways.evaluation.systems import read_system, run_model
from manyways.files import one_or_more
from manyways.hardware import inference_hardware
from manyways.models.folder import STARTER, load_model
from manyways.text.languages import parse_languages
from manyways.translation.settings import Sampling

__all__ = ["Evaluation", "evaluate"]

_MAX_PAIRS = 100_000


def evaluate(
    corpus: str | Path,
    *,
    models: str | Path | Iterable[str | Path] = (),
    hypotheses: str | Path | Iterable[str | Path] = (),
    langs: str | None = None,
    alternatives: int | None = None,
    beam: int | None = None,
    sample: Sampling | None = None,
    seed: int | None = None,
    columns: tuple[int, int] | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> list[Evaluation]:
    """Score `models`, then files of `hypotheses`, testing each against the first.

    With neither, score the starter model.
    """
    chosen = EvaluateSettings.parse(
        settings or {}, alternatives=alternatives, beam=beam, sample=sample, seed=seed
    )
    hardware, languages = inference_hardware(device), parse_languages(langs)
    files = one_or_more(hypotheses)
    loaded = []
    for name in one_or_more(models) or ([] if files else [STARTER]):
        model = load_model(name, languages)
        languages = languages or model.languages
        loaded.append((str(name), model))
    pairs = list(itertools.islice(read_pairs(Path(corpus), languages, columns), _MAX_PAIRS + 1))
    if len(pairs) > _MAX_PAIRS:
        raise InputError(f"{corpus} has over {_MAX_PAIRS:,} pairs. Evaluate on a sample of it.")
    written = [read_system(Path(file), pairs) for file in files]  # before the slow part
    run = [run_model(name, model, pairs, hardware, chosen) for name, model in loaded]
    return compare(run + written, pairs, languages.target if languages else None)
