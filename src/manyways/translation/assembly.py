"""Putting a line back together from the options for its segments."""

from collections.abc import Iterator
from typing import NamedTuple

from manyways.text.markup import Escape
from manyways.translation.candidates import Candidate, join, vary_one_part
from manyways.translation.result import Alternative, Translation
from manyways.translation.segments import SplitLine


class SentenceResult(NamedTuple):
    """What became of a sentence."""

    options: list[Candidate]  # the translation, then its alternatives
    warnings: list[str]


def assemble(
    source: str,
    line: SplitLine,
    escape: Escape,
    outcomes: Iterator[SentenceResult],
    alternatives: int,
) -> Translation:
    """Take the next of the `outcomes` for each translatable segment of `line`."""
    if not any(segment.translatable for segment in line.segments):
        return Translation(source, source, 0.0)
    options, warnings = [], list(line.warnings)
    for marked, translatable in line.segments:
        outcome = (
            next(outcomes)
            if translatable
            else SentenceResult([Candidate(marked.written(escape))], [])
        )
        options.append(outcome.options)
        warnings += outcome.warnings
    whole = join([choices[0] for choices in options])
    others = tuple(Alternative(one.text, one.score) for one in vary_one_part(options, alternatives))
    return Translation(source, whole.text, whole.score, others, tuple(dict.fromkeys(warnings)))
