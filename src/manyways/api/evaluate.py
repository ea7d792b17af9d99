"""`evaluate`."""

import itertools
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from manyways.corpus.contrastive import contrastive_languages, is_contrastive, read_contrastive
from manyways.corpus.output import warning_if_swapped
from manyways.engines.protocol import Sampling
from manyways.engines.registry import check_servers
from manyways.errors import InputError
from manyways.evaluation.registers import (
    compare_registers,
    read_in_registers,
    register_pairs,
    run_in_registers,
)
from manyways.evaluation.systems import (
    EvaluateSettings,
    Evaluation,
    compare,
    open_model,
    read_system,
    run_model,
)
from manyways.files import one_or_more, using_encoding
from manyways.formats.registry import read_pairs, reader_of
from manyways.formats.strings.names import using_source
from manyways.models.catalogue import Leg, default_route
from manyways.networks.hardware import inference_hardware
from manyways.text.languages import Languages, Register, parse_languages

log = logging.getLogger(__name__)

_MAX_PAIRS = 100_000
_Row = TypeVar("_Row")


def evaluate(
    corpus: str | Path,
    *,
    models: str | Path | Iterable[str | Path] = (),
    hypotheses: str | Path | Iterable[str | Path] = (),
    source: str | Path | None = None,
    langs: str | None = None,
    formality: Register | None = None,
    alternatives: int | None = None,
    beam: int | None = None,
    sample: Sampling | None = None,
    seed: int | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> list[Evaluation]:
    """Score `models`, then files of `hypotheses`, testing each against the first.

    With neither, score the model that `load` would choose. A set with formal and informal
    references is scored in both registers, or only in `formality`; "formal.txt,informal.txt"
    names one system's two files.
    """
    chosen = EvaluateSettings.parse(
        settings or {},
        formality=formality,
        alternatives=alternatives,
        beam=beam,
        sample=sample,
        seed=seed,
    )
    languages = parse_languages(langs)
    with using_encoding(encoding), using_source(source, [corpus]):
        systems = one_or_more(models), one_or_more(hypotheses)
        return _evaluate(Path(corpus), *systems, languages, columns, device, chosen)


def _evaluate(
    path: Path,
    models: list[str | Path],
    files: list[str | Path],
    languages: Languages | None,
    columns: tuple[int, int] | None,
    device: str,
    chosen: EvaluateSettings,
) -> list[Evaluation]:
    hardware = inference_hardware(device)
    if not path.exists() and not is_contrastive(path):
        reader_of(path)  # a mistyped name should not wait for a download
    check_servers(models)
    loaded = []
    defaults: list[None] = [] if files else [None]
    for name in models or defaults:
        route = default_route(languages) if name is None else [Leg(name, languages)]
        loaded.append(open_model(route, device, hardware, chosen))
        languages = languages or loaded[-1].engine.languages
    if columns is None and is_contrastive(path, languages):
        contrasts = _read_test_set(read_contrastive(path, languages, _MAX_PAIRS + 1), path)
        languages = languages or contrastive_languages(path)
        wanted = register_pairs(contrasts, chosen.formality)
        given = [read_in_registers(file, wanted) for file in files]  # before the slow part
        made = [run_in_registers(model, wanted, chosen) for model in loaded]
        return compare_registers(made + given, contrasts, languages.target if languages else None)
    read = read_pairs(path, languages, columns)
    pairs = _read_test_set(warning_if_swapped(read, path, languages), path)
    if chosen.formality and files:
        log.warning(f"{path} has no formal and informal references, so files are scored as usual.")
    written = [read_system(Path(file), pairs) for file in files]
    run = [run_model(model, pairs, chosen) for model in loaded]
    return compare(run + written, pairs, languages.target if languages else None)


def _read_test_set(rows: Iterable[_Row], path: Path) -> list[_Row]:
    taken = list(itertools.islice(rows, _MAX_PAIRS + 1))
    if len(taken) > _MAX_PAIRS:
        raise InputError(f"{path} has over {_MAX_PAIRS:,} pairs. Evaluate on a sample of it.")
    return taken
