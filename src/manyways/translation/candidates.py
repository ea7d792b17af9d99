"""Candidate translations as text, and the choice of those that really differ."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from manyways.text.words import wording

_LONG_WORDING = 20  # letters


class Candidate(NamedTuple):
    text: str
    log_prob: float = 0.0
    length: int = 0  # in tokens; 0 for text that was copied
    cut_off: bool = False  # by the length limit
    warning: str = ""  # to give if it is chosen
    has_gap: bool = False  # where the model wanted a character that its vocabulary lacks

    @property
    def score(self) -> float:
        return self.log_prob / max(self.length, 1)


def pick_alternatives(
    best: Candidate, others: Iterable[Candidate], count: int, margin: float
) -> list[Candidate]:
    """Keep up to `count`, best first, that are within `margin` nats of `best` and differ."""
    kept: list[Candidate] = []
    seen = [wording(best.text)]
    for candidate in sorted(others, key=lambda other: -other.score):
        if len(kept) == count:
            break
        # Scores are scaled to one length, or leaving words out would look likely.
        likely = (best.score - candidate.score) * best.length <= margin
        words = wording(candidate.text)
        if likely and words and not any(_nearly_equal(words, other) for other in seen):
            kept.append(candidate)
            seen.append(words)
    return kept


def _nearly_equal(one: str, other: str) -> bool:
    """Equal or, unless they are short (Geh, Geht), one letter apart (gern, gerne)."""
    longer, shorter = sorted((one, other), key=len, reverse=True)
    if len(shorter) < _LONG_WORDING:
        return one == other
    at = next((at for at, letter in enumerate(shorter) if letter != longer[at]), len(shorter))
    return longer[at + 1 :] in (shorter[at:], shorter[at + 1 :])


def join(parts: Sequence[Candidate]) -> Candidate:
    texts, log_probs, lengths, *_ = zip(*parts, strict=True)
    return Candidate("".join(texts), sum(log_probs), sum(lengths))


def vary_one_part(options: Sequence[Sequence[Candidate]], count: int) -> Iterator[Candidate]:
    """Yield the `count` best lines that leave all parts but one at their first option."""
    firsts = [choices[0] for choices in options]
    whole = join(firsts)

    def line_score(change: tuple[int, Candidate]) -> float:
        old, new = firsts[change[0]], change[1]
        log_prob = whole.log_prob - old.log_prob + new.log_prob
        return log_prob / (whole.length - old.length + new.length)

    changes = [(at, other) for at, choices in enumerate(options) for other in choices[1:]]
    for at, other in sorted(changes, key=line_score, reverse=True)[:count]:
        yield join([*firsts[:at], other, *firsts[at + 1 :]])
