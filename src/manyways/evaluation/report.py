"""Evaluations as text for a terminal."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from manyways.evaluation.matched import MatchedShares, Share
from manyways.evaluation.metrics import Score
from manyways.evaluation.systems import Evaluation

_MATCHED_NOTE = (
    "Matched accuracy counts only the translations that show one register; "
    "matched coverage is their share."
)


def as_text(results: Sequence[Evaluation]) -> str:
    first = results[0]
    notes = [f"{first.sentences:,} sentences; brackets hold 95% confidence intervals."]
    if len(results) > 1:
        notes.append(f"p tests the difference from {first.system}, by paired bootstrap.")
    if first.matched:
        notes.append(_MATCHED_NOTE)
    notes += [f"BLEU {first.bleu.signature}", f"chrF {first.chrf.signature}"]
    return "\n\n".join([*map(_block, results), "\n".join(notes)])


def _block(result: Evaluation) -> str:
    if len(result.registers) > 1:
        parts = [_section(register, _table(part)) for register, part in result.registers.items()]
        return _section(result.system, "\n".join([*parts, _section("both", _table(result))]))
    heading = f"{result.system}, {result.formality}" if result.formality else result.system
    return _section(heading, _table(result))


def _section(heading: str, body: str) -> str:
    return f"{heading}\n{indent(body, '  ')}"


def _table(result: Evaluation) -> str:
    width = len("matched accuracy" if result.matched else "perplexity")
    return "\n".join(f"{label:{width}}  {text}" for label, text in _figures(result))


def _figures(result: Evaluation) -> Iterator[tuple[str, str]]:
    yield "BLEU", _score(result.bleu)
    yield "chrF", _score(result.chrf)
    if result.matched:
        yield from _matched(result.matched)
    if lepod := result.lepod:
        yield "LePoD", f"{lepod.lexical:.2f} lexical, {lepod.positional:.2f} positional"
    if (likelihood := result.likelihood) and likelihood.elbo is None:
        yield "perplexity", f"{likelihood.perplexity:.2f}"
    elif likelihood:
        yield "perplexity", f"{likelihood.perplexity:.2f}, importance-sampled"
        yield "ELBO", f"{likelihood.elbo:.3f} nats a token"
        yield "KL", f"{likelihood.kl:.3f} nats a token"
    if coverage := result.coverage:
        found = f"{coverage.found:.2f} of {coverage.known:.2f} known translations"
        yield "coverage", f"{coverage.share:.1%}: {found}, among {coverage.outputs:.2f} outputs"


def _matched(matched: MatchedShares) -> Iterator[tuple[str, str]]:
    accuracy = _share(matched.accuracy) if matched.accuracy else "undefined: nothing is covered"
    yield "matched accuracy", accuracy
    yield "matched coverage", _share(matched.coverage)
    yield "outcomes", ", ".join(f"{count:,} {name}" for name, count in matched.outcomes.items())


def _score(score: Score) -> str:
    return f"{score.score:.1f} [{score.low:.1f}, {score.high:.1f}]{_p_value(score.p_value)}"


def _share(share: Share) -> str:
    return f"{share.share:.1%} [{share.low:.1%}, {share.high:.1%}]{_p_value(share.p_value)}"


def _p_value(p_value: float | None) -> str:
    return "" if p_value is None else f"  p = {p_value:.3f}"
