"""Getting systems' outputs for a test set, and scoring them side by side."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import regex
from pydantic import Field

from manyways.engines.protocol import Engine
from manyways.engines.registry import is_llm, open_route
from manyways.errors import InputError
from manyways.evaluation.hypotheses import parse_outputs
from manyways.evaluation.likelihood import Likelihood, measure_likelihood, scoring_batches
from manyways.evaluation.matched import MatchedShares
from manyways.evaluation.metrics import Coverage, LePoD, Score, measure_coverage, score_systems
from manyways.files import describe, read_lines
from manyways.formats.units import Pair
from manyways.models.catalogue import Leg
from manyways.networks.folder import TranslationModel, load_any_model
from manyways.networks.hardware import Hardware
from manyways.progress import tracked
from manyways.text.languages import Register
from manyways.translation.result import Translation
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Translator

log = logging.getLogger(__name__)

_MAX_SCORED_TOKENS = 1024

# Scripts without spaces, each under one language whose BLEU tokenizer suits the script.
_UNSPACED = {
    "zh": regex.compile(r"\p{Han}"),
    "ja": regex.compile(r"[\p{Hiragana}\p{Katakana}]"),
    "th": regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"),
}


class EvaluateSettings(TranslateSettings):
    importance_samples: int = Field(20, ge=1, le=10_000)  # for a latent model's perplexity


class EvaluatedModel(NamedTuple):
    """The engine that `translate` would use and, if it can give a perplexity, its network."""

    engine: Engine
    scorer: TranslationModel | None
    hardware: Hardware


class System(NamedTuple):
    name: str
    outputs: list[list[str]]  # for each sentence, its translation and then any alternatives
    likelihood: Likelihood | None = None
    formality: Register | None = None  # that a model was asked for
    sought_alternatives: bool = False  # it may still have found none

    @property
    def texts(self) -> list[str]:
        return [texts[0] for texts in self.outputs]


@dataclass(frozen=True)
class Evaluation:
    """One system's results on a test set. Over two registers, scores are their means."""

    system: str
    sentences: int
    bleu: Score
    chrf: Score
    likelihood: Likelihood | None  # for a model
    coverage: Coverage | None  # where any system was asked for alternatives, or gave them
    formality: Register | None = None  # the one register that these results are for
    # The rest is for a contrastive set.
    matched: MatchedShares | None = None
    lepod: LePoD | None = None  # between the system's formal and informal translations
    registers: dict[Register, "Evaluation"] = field(default_factory=dict, hash=False)


def compare(
    systems: Sequence[System], pairs: Sequence[Pair], language: str | None
) -> list[Evaluation]:
    references = [pair.targets for pair in pairs]
    language = language or unspaced_language(pair.target for pair in pairs)
    firsts = [system.texts for system in systems]
    varied = any(one.sought_alternatives or max(map(len, one.outputs)) > 1 for one in systems)
    return [
        Evaluation(
            system.name,
            len(pairs),
            bleu,
            chrf,
            system.likelihood,
            measure_coverage(system.outputs, references) if varied else None,
            system.formality,
        )
        for system, (bleu, chrf) in zip(
            systems, score_systems(firsts, references, language), strict=True
        )
    ]


def unspaced_language(references: Iterable[str]) -> str | None:
    """Tell by their script whether references lack spaces, when nothing names their language."""
    text = " ".join(references)
    counts = {language: script.subn("", text)[1] for language, script in _UNSPACED.items()}
    if sum(counts.values()) <= len(text.split()):
        return None
    if counts["ja"] > counts["zh"] / 10:  # Japanese has Han characters too
        counts["ja"] += counts["zh"]
    return max(counts, key=counts.__getitem__)


def open_model(
    route: list[Leg], device: str, hardware: Hardware, settings: EvaluateSettings
) -> EvaluatedModel:
    """Refuse what the model cannot do, before other models have taken their time."""
    engine = open_route(route, device)
    try:
        _translate([], engine, settings)
    except InputError as error:
        raise InputError(f"{engine.name}: {error}") from None
    loaded = None if len(route) > 1 or is_llm(route[0].name) else load_any_model(*route[0])
    return EvaluatedModel(
        engine, loaded if isinstance(loaded, TranslationModel) else None, hardware
    )


def run_model(model: EvaluatedModel, pairs: Sequence[Pair], settings: EvaluateSettings) -> System:
    name = model.engine.name
    rows = _translate([pair.source for pair in pairs], model.engine, settings)
    outputs = [
        [row.text, *(other.text for other in row.alternatives)]
        for row in tracked(rows, len(pairs), f"Translating with {name}")
    ]
    likelihood = score_references(model, pairs, settings)
    return System(name, outputs, likelihood, settings.formality, settings.alternatives > 0)


def _translate(
    sources: list[str], engine: Engine, settings: EvaluateSettings
) -> Iterator[Translation]:
    search = settings.model_dump(exclude={"importance_samples"})
    return Translator(engine).translate_all(sources, settings=search)


def score_references(
    model: EvaluatedModel, pairs: Sequence[Pair], settings: EvaluateSettings
) -> Likelihood | None:
    if model.scorer is None:
        return None
    tokenizer, network = model.scorer.tokenizer, model.scorer.network
    register = settings.formality if tokenizer.tagging else None
    encoded = [
        (tokenizer.encode_source(pair.source, register), tokenizer.encode_target(target, register))
        for pair in pairs
        for target in pair.targets
    ]
    limit = min(_MAX_SCORED_TOKENS, network.max_tokens)
    fitting = [sides for sides in encoded if max(map(len, sides)) <= limit]
    if left_out := len(encoded) - len(fitting):
        log.warning(f"Pairs of over {limit} tokens, not in the perplexity: {left_out}.")
    if not fitting:
        return None
    sources, targets = zip(*fitting, strict=True)
    batches = list(scoring_batches(sources, targets, tokenizer))
    return measure_likelihood(
        network,
        tracked(batches, len(batches), "Scoring"),
        model.hardware,
        settings.importance_samples,
        tokenizer.target_tags,
    )


def read_system(path: Path, pairs: Sequence[Pair]) -> System:
    """Read one translation on each line, or what `translate` writes as text or JSONL."""
    name, lines = describe(path), list(read_lines(path))
    outputs = parse_outputs(lines, name)
    # A corpus's blank rows are not pairs, but translating its sources copies them.
    if len(outputs) != len(pairs):
        outputs = [texts for texts in outputs if texts[0].strip()]
    if len(outputs) != len(pairs):
        raise InputError(
            f"{name} has {len(lines)} lines but the test set has {len(pairs)} pairs. "
            "Give one translation for each, in order."
        )
    return System(name, list(map(_split_alternatives, outputs, pairs)))


def _split_alternatives(texts: list[str], pair: Pair) -> list[str]:
    """Tabs beyond the source's own separate a translation from its alternatives."""
    fields, width = texts[0].split("\t"), pair.source.count("\t") + 1
    return ["\t".join(fields[at : at + width]) for at in range(0, len(fields), width)] + texts[1:]
