"""Getting outputs for a test set, from a model or from a file."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from manyways.corpus.pair import Pair
from manyways.errors import InputError
from manyways.evaluation.likelihood import Likelihood, measure_likelihood, scoring_batches
from manyways.evaluation.settings import EvaluateSettings
from manyways.files import describe, read_lines, split_compression
from manyways.hardware import Hardware
from manyways.models.folder import TranslationModel
from manyways.progress import tracked
from manyways.translation.translator import torch_translator

log = logging.getLogger(__name__)

_MAX_SCORED_TOKENS = 1024


class System(NamedTuple):
    name: str
    outputs: list[list[str]]  # for each sentence, its translation and then any alternatives
    likelihood: Likelihood | None = None


def run_model(
    name: str,
    model: TranslationModel,
    pairs: Sequence[Pair],
    hardware: Hardware,
    settings: EvaluateSettings,
) -> System:
    translator = torch_translator(model, hardware)
    search = settings.model_dump(exclude={"importance_samples"})
    rows = translator.translate_all([pair.source for pair in pairs], settings=search)
    outputs = [
        [row.text, *(other.text for other in row.alternatives)]
        for row in tracked(rows, len(pairs), f"Translating with {name}")
    ]
    return System(name, outputs, _likelihood(model, pairs, hardware, settings.importance_samples))


def _likelihood(
    model: TranslationModel, pairs: Sequence[Pair], hardware: Hardware, samples: int
) -> Likelihood | None:
    tokenizer = model.tokenizer
    encoded = [
        (tokenizer.encode_source(pair.source), tokenizer.encode_target(target))
        for pair in pairs
        for target in pair.targets
    ]
    fitting = [sides for sides in encoded if max(map(len, sides)) <= _MAX_SCORED_TOKENS]
    if left_out := len(encoded) - len(fitting):
        log.warning(
            f"Pairs of over {_MAX_SCORED_TOKENS} tokens, not in the perplexity: {left_out}."
        )
    if not fitting:
        return None
    sources, targets = zip(*fitting, strict=True)
    batches = list(scoring_batches(sources, targets, tokenizer))
    return measure_likelihood(
        model.network, tracked(batches, len(batches), "Scoring"), hardware, samples
    )


def read_system(path: Path, expected: int) -> System:
    """Read one translation on each line, or the JSONL that `translate` writes."""
    name = describe(path)
    is_jsonl = split_compression(path)[0].suffix.lower() == ".jsonl"
    outputs = [
        _jsonl_outputs(line, f"{name}:{number}") if is_jsonl and line.strip() else [line]
        for number, line in enumerate(read_lines(path), 1)
    ]
    if len(outputs) == expected:
        return System(name, outputs)
    # A corpus's blank rows are not pairs, but translating its sources copies them.
    if len(filled := [texts for texts in outputs if texts[0].strip()]) == expected:
        return System(name, filled)
    raise InputError(
        f"{name} has {len(outputs)} lines but the test set has {expected} pairs. "
        "Give one translation for each, in order."
    )


def _jsonl_outputs(line: str, place: str) -> list[str]:
    try:
        row = json.loads(line)
        texts = [row["text"], *(other["text"] for other in row.get("alternatives", ()))]
        if all(isinstance(text, str) for text in texts):
            return texts
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise InputError(f'{place}: expected {{"text": ...}}, as translate --format jsonl writes it.')
