"""Scoring systems in each register of a contrastive set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from manyways.corpus.contrastive import Contrast
from manyways.evaluation.hypotheses import two_files
from manyways.evaluation.matched import Outcome, matched_shares, sentence_outcome
from manyways.evaluation.metrics import Score, lepod
from manyways.evaluation.systems import (
    EvaluatedModel,
    EvaluateSettings,
    Evaluation,
    System,
    compare,
    read_system,
    run_model,
    score_references,
    unspaced_language,
)
from manyways.formats.units import Pair
from manyways.text.languages import REGISTERS, Register
from manyways.translation.register import takes_formality

RegisterPairs = Mapping[Register, Sequence[Pair]]  # each source with that register's reference


class ContrastiveSystem(NamedTuple):
    """One system's outputs in each register."""

    name: str
    runs: dict[Register, System]
    is_switched: bool  # or else one output stands for every register


def register_pairs(contrasts: Sequence[Contrast], only: Register | None) -> RegisterPairs:
    return {
        register: [
            Pair(str(number), row.source, row.reference(register))
            for number, row in enumerate(contrasts, 1)
        ]
        for register in ([only] if only else REGISTERS)
    }


def run_in_registers(
    model: EvaluatedModel, pairs: RegisterPairs, settings: EvaluateSettings
) -> ContrastiveSystem:
    name = model.engine.name
    systems: dict[Register, System] = {}
    can = model.engine.capabilities
    # A plain model of the user's own is a baseline, so it is rewritten only on request.
    is_rewritten = can.is_pretrained and takes_formality(model.engine, settings.rerank)
    if settings.formality or settings.rerank or can.formality or is_rewritten:
        for register in pairs:
            asked = settings.model_copy(update={"formality": register})
            systems[register] = run_model(model, pairs[register], asked)
        return ContrastiveSystem(name, systems, is_switched=True)
    formal = run_model(model, pairs["formal"], settings)
    informal = formal._replace(likelihood=score_references(model, pairs["informal"], settings))
    return ContrastiveSystem(name, {"formal": formal, "informal": informal}, is_switched=False)


def read_in_registers(files: str | Path, pairs: RegisterPairs) -> ContrastiveSystem:
    """Read one file for every register, or `FORMAL,INFORMAL`."""
    if paths := two_files(str(files)):
        systems = {register: read_system(paths[register], pairs[register]) for register in pairs}
        return ContrastiveSystem(str(files), systems, is_switched=True)
    system = read_system(Path(files), next(iter(pairs.values())))
    return ContrastiveSystem(system.name, dict.fromkeys(pairs, system), is_switched=False)


def compare_registers(
    systems: Sequence[ContrastiveSystem], contrasts: Sequence[Contrast], language: str | None
) -> list[Evaluation]:
    """Return each system's mean over the registers, with the results in each."""
    language = language or unspaced_language(row.reference("formal") for row in contrasts)
    outcomes = [
        {r: _outcomes(run, contrasts, language) for r, run in system.runs.items()}
        for system in systems
    ]
    parts: list[dict[Register, Evaluation]] = [{} for _ in systems]
    for register in systems[0].runs:
        runs = [system.runs[register] for system in systems]
        results = compare(runs, register_pairs(contrasts, register)[register], language)
        shares = matched_shares([{register: each[register]} for each in outcomes])
        for part, result, matched in zip(parts, results, shares, strict=True):
            part[register] = replace(result, formality=register, matched=matched)
    return [
        replace(_summary(system, part), matched=matched, registers=part)
        for system, part, matched in zip(systems, parts, matched_shares(outcomes), strict=True)
    ]


def _outcomes(system: System, contrasts: Sequence[Contrast], language: str | None) -> list[Outcome]:
    return [
        sentence_outcome(text, row.formal, row.informal, language)
        for text, row in zip(system.texts, contrasts, strict=True)
    ]


def _summary(system: ContrastiveSystem, parts: Mapping[Register, Evaluation]) -> Evaluation:
    first, *others = results = list(parts.values())
    if not others:
        return first
    texts = (system.runs[register].texts for register in REGISTERS)
    return Evaluation(
        system.name,
        first.sentences,
        bleu=_mean([result.bleu for result in results]),
        chrf=_mean([result.chrf for result in results]),
        likelihood=None,
        coverage=None,
        lepod=lepod(*texts) if system.is_switched else None,
    )


def _mean(scores: Sequence[Score]) -> Score:
    """The mean of the intervals is never too narrow, however the registers' scores correlate."""
    return Score(
        fmean(each.score for each in scores),
        fmean(each.low for each in scores),
        fmean(each.high for each in scores),
        p_value=None,
        signature=scores[0].signature,
    )
