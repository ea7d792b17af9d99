"""Evaluations as text for a terminal."""

from collections.abc import Iterator, Sequence

from manyways.evaluation.comparison import Evaluation
from manyways.metrics.scores import Score


def as_text(results: Sequence[Evaluation]) -> str:
    first = results[0]
    blocks = ["\n  ".join([result.system, *_figures(result)]) for result in results]
    notes = [f"{first.sentences:,} sentences; brackets hold 95% confidence intervals."]
    if len(results) > 1:
        notes.append(f"p tests the difference from {first.system}, by paired bootstrap.")
    notes += [f"BLEU {first.bleu.signature}", f"chrF {first.chrf.signature}"]
    return "\n\n".join([*blocks, "\n".join(notes)])


def _figures(result: Evaluation) -> Iterator[str]:
    yield f"BLEU        {_score(result.bleu)}"
    yield f"chrF        {_score(result.chrf)}"
    if (likelihood := result.likelihood) and likelihood.elbo is None:
        yield f"perplexity  {likelihood.perplexity:.2f}"
    elif likelihood:
        yield f"perplexity  {likelihood.perplexity:.2f}, importance-sampled"
        yield f"ELBO        {likelihood.elbo:.3f} nats a token"
        yield f"KL          {likelihood.kl:.3f} nats a token"
    if coverage := result.coverage:
        yield (
            f"coverage    {coverage.share:.1%}: {coverage.found:.2f} of {coverage.known:.2f} "
            f"known translations, among {coverage.outputs:.2f} outputs"
        )


def _score(score: Score) -> str:
    test = "" if score.p_value is None else f"  p = {score.p_value:.3f}"
    return f"{score.score:.1f} [{score.low:.1f}, {score.high:.1f}]{test}"
