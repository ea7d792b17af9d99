"""Scoring systems in each register of a contrastive set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from manyways.corpus.contrastive import Contrast
from manyways.errors import InputError
from manyways.evaluation.matched import Outcome, matched_shares, sentence_outcome
from manyways.evaluation.metrics import Score, lepod
from manyways.evaluation.systems import (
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
from manyways.networks.folder import AnyModel
from manyways.networks.hardware import Hardware
from manyways.text.languages import REGISTERS, Register

RegisterPairs = Mapping[Register, Sequence[Pair]]  # each source with that register's reference


class Contender(NamedTuple):
    """What stands for one system in each register."""

    name: str
    systems: dict[Register, System]
    is_switched: bool  # or else one output stands for every register


def register_pairs(contrasts: Sequence[Contrast], only: Register | None) -> RegisterPairs:
    return {
        register: [
            Pair(str(number), row.source, row.reference(register))
            for number, row in enumerate(contrasts, 1)
        ]
        for register in ([only] if only else REGISTERS)
    }


def run_contender(
    name: str,
    model: AnyModel,
    pairs: RegisterPairs,
    hardware: Hardware,
    settings: EvaluateSettings,
) -> Contender:
    systems: dict[Register, System] = {}
    if settings.formality or settings.rerank or model.tokenizer.tagging:
        for register in pairs:
            asked = settings.model_copy(update={"formality": register})
            systems[register] = run_model(name, model, pairs[register], hardware, asked)
        return Contender(name, systems, is_switched=True)
    formal = run_model(name, model, pairs["formal"], hardware, settings)
    informal = formal._replace(
        likelihood=score_references(model, pairs["informal"], hardware, settings)
    )
    return Contender(name, {"formal": formal, "informal": informal}, is_switched=False)


def read_contender(files: str | Path, pairs: RegisterPairs) -> Contender:
    """Read one file for every register, or `FORMAL,INFORMAL`."""
    if paths := _two_files(str(files)):
        systems = {register: read_system(paths[register], pairs[register]) for register in pairs}
        return Contender(str(files), systems, is_switched=True)
    system = read_system(Path(files), next(iter(pairs.values())))
    return Contender(system.name, dict.fromkeys(pairs, system), is_switched=False)


def _two_files(text: str) -> dict[Register, Path] | None:
    """A comma may also be part of a name, so the files that exist decide."""
    if "," not in text or Path(text).exists():
        return None
    for at in (at for at, char in enumerate(text) if char == ","):
        paths = [Path(name.strip()).expanduser() for name in (text[:at], text[at + 1 :])]
        if all(path.exists() and not path.is_dir() for path in paths):
            return dict(zip(REGISTERS, paths, strict=True))
    raise InputError(
        f"{text} is neither one file nor two. Name a system's translations as FILE or as "
        "FORMAL,INFORMAL."
    )


def compare_registers(
    contenders: Sequence[Contender], contrasts: Sequence[Contrast], language: str | None
) -> list[Evaluation]:
    """Return each contender's mean over the registers, holding the results in each."""
    language = language or unspaced_language(row.reference("formal") for row in contrasts)
    outcomes = [
        {r: _outcomes(system, contrasts, language) for r, system in contender.systems.items()}
        for contender in contenders
    ]
    parts: list[dict[Register, Evaluation]] = [{} for _ in contenders]
    for register in contenders[0].systems:
        systems = [contender.systems[register] for contender in contenders]
        results = compare(systems, register_pairs(contrasts, register)[register], language)
        shares = matched_shares([{register: each[register]} for each in outcomes])
        for part, result, matched in zip(parts, results, shares, strict=True):
            part[register] = replace(result, formality=register, matched=matched)
    return [
        replace(_summary(contender, part), matched=matched, registers=part)
        for contender, part, matched in zip(
            contenders, parts, matched_shares(outcomes), strict=True
        )
    ]


def _outcomes(system: System, contrasts: Sequence[Contrast], language: str | None) -> list[Outcome]:
    return [
        sentence_outcome(text, row.formal, row.informal, language)
        for text, row in zip(system.texts, contrasts, strict=True)
    ]


def _summary(contender: Contender, parts: Mapping[Register, Evaluation]) -> Evaluation:
    first, *others = results = list(parts.values())
    if not others:
        return first
    texts = (contender.systems[register].texts for register in REGISTERS)
    return Evaluation(
        contender.name,
        first.sentences,
        bleu=_mean([result.bleu for result in results]),
        chrf=_mean([result.chrf for result in results]),
        likelihood=None,
        coverage=None,
        lepod=lepod(*texts) if contender.is_switched else None,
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
