"""LePoD: how two translations differ in their words and in word order. Niu and Carpuat (2020)."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from manyways.text.linking import Link, extend_links, link_words
from manyways.text.words import stems, word_spans

_COMMAS = frozenset(",\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{ARABIC COMMA}")


@dataclass(frozen=True)
class LePoD:
    """Each runs from 0, for no difference, to 100. Neither says that a translation is right."""

    lexical: float
    positional: float


def lepod(ones: Sequence[str], others: Sequence[str]) -> LePoD:
    """Average over sentences, of which `ones` and `others` each hold a translation."""
    rows = [sentence_lepod(one, other) for one, other in zip(ones, others, strict=True)]
    if not rows:
        return LePoD(0.0, 0.0)
    return LePoD(fmean(row.lexical for row in rows), fmean(row.positional for row in rows))


def sentence_lepod(one: str, other: str) -> LePoD:
    texts = [unicodedata.normalize("NFC", text).lower() for text in (one, other)]
    first, second = ([text[start:end] for start, end in word_spans(text)] for text in texts)
    if not (first and second):
        return LePoD(0.0 if first == second else 100.0, 0.0)
    exact = link_words(first, second)
    # LeD = (unmatched_1 / |S1| + unmatched_2 / |S2|) / 2
    lexical = fmean(1 - len(exact) / len(words) for words in (first, second))
    links = extend_links(exact, stems(texts[0]), stems(texts[1]))
    positional = _displacement([(i, j) for i, j in links if first[i] not in _COMMAS])
    return LePoD(100 * lexical, 100 * positional)


def _displacement(links: Sequence[Link]) -> float:
    """PoD = (1/N) sum over segments of max |d_k|, where link k moves by d_k ranks."""
    ranks = {j: rank for rank, j in enumerate(sorted(j for _, j in links))}
    total = running = largest = 0
    for rank, (_, j) in enumerate(links):
        shift = ranks[j] - rank
        running, largest = running + shift, max(largest, abs(shift))
        if running == 0:  # the words so far have only changed places with each other
            total, largest = total + largest, 0
    return total / len(links) if links else 0.0
