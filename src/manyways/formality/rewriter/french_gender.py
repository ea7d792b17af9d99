"""The gender of French nouns, which "ton" and "ta" show and "votre" hides."""

import functools

from manyways.formality.rewriter.sentence import Token, learnt_table


def compound(noun: Token) -> str:
    return f"{noun.low}-{noun.tail}" if noun.tail else noun.low


def feminine_share(noun: str) -> float:
    """Tell how likely a noun is feminine: by the table, or by the nouns there that end like it."""
    genders = learnt_table("fr.feminine.tsv")
    first, _, last = noun.partition("-")
    for known in (noun, last if first in ("sous", "demi", "mini", "vice", "co") else first):
        if known in genders:
            return genders[known]
    endings = _ending_counts()
    counts = (endings.get(first[-length:], (0, 0)) for length in (5, 4, 3, 2, 1))
    feminine, total = next((pair for pair in counts if pair[1] >= 4), (0, 4))
    return (feminine + 0.3) / (total + 0.6)


@functools.cache
def _ending_counts() -> dict[str, tuple[float, int]]:
    counts: dict[str, tuple[float, int]] = {}
    for noun, share in learnt_table("fr.feminine.tsv").items():
        for ending in {noun[-length:] for length in range(1, 6)}:
            feminine, total = counts.get(ending, (0, 0))
            counts[ending] = feminine + share, total + 1
    return counts
