"""Putting a line back together from the candidates for its segments."""

from collections.abc import Iterator

from manyways.translation.candidates import Candidate, join, pick_alternatives, vary_one_part
from manyways.translation.repetition import without_loops
from manyways.translation.result import Alternative, Translation
from manyways.translation.segments import SplitLine
from manyways.translation.settings import TranslateSettings


def assemble(
    line: SplitLine, found: Iterator[list[Candidate]], settings: TranslateSettings
) -> Translation:
    """Take the next candidates from `found` for each translatable segment of `line`."""
    options, warnings = [], list(line.warnings)
    for source, translatable in line.segments:
        if translatable:
            best, *others = _sound(next(found), source, warnings)
            warnings += filter(None, [best.warning])
            others = pick_alternatives(best, others, settings.alternatives, settings.margin)
            options.append([best, *others])
        else:
            options.append([Candidate(source)])
    whole = join([choices[0] for choices in options])
    varied = vary_one_part(options, settings.alternatives)
    alternatives = tuple(Alternative(other.text, other.score) for other in varied)
    unique_warnings = tuple(dict.fromkeys(warnings))
    return Translation(line.text, whole.text, whole.score, alternatives, unique_warnings)


def _sound(candidates: list[Candidate], source: str, warnings: list[str]) -> list[Candidate]:
    """Return the candidates that end by themselves and have no loop, or else mend the first."""
    sound = [
        one for one in candidates if not one.cut_off and without_loops(one.text, source) == one.text
    ]
    if sound:
        return sound
    first = candidates[0]
    if (mended := without_loops(first.text, source)) != first.text:
        warnings.append("The model repeated itself, and the repetition was removed.")
    else:
        warnings.append("The translation reached its length limit and may be incomplete.")
    return [first._replace(text=mended)]
