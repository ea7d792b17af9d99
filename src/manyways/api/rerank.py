"""Choosing by formality among the candidates in any system's n-best list."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from manyways.errors import InputError
from manyways.files import STANDARD
from manyways.formality.markers import Markers
from manyways.formality.nbest import (
    NbestEntry,
    RerankSettings,
    miss_warning,
    plain_text,
    rank,
    read_with_sources,
    score_length,
    totals,
)
from manyways.formality.protocol import Scorer
from manyways.formality.scorers import LabellerSettings, choose_scorer
from manyways.text.languages import Languages, Register, parse_register


class NbestSettings(RerankSettings, LabellerSettings):
    normalised: bool | None = None  # are the totals per token? None judges by the features
    first_id: int | None = Field(None, ge=0)  # None is the first in the list


class Reranked(NamedTuple):
    id: int
    text: str  # the best candidate's
    lines: list[str]  # the n-best list, in its new order
    warning: str | None = None


def rerank_nbest(
    path: Path,
    *,
    langs: str,
    formality: str,
    source: Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Iterator[Reranked]:
    """Stream one row for each id of a Moses n-best file. `source` has a line for each."""
    chosen, register = NbestSettings.parse(settings or {}), parse_register(formality)
    if path == source == STANDARD:
        raise InputError("Only one of the n-best list and the source can be standard input.")
    scorer = choose_scorer(chosen, Languages.parse(langs))
    for sentence, entries, origin in read_with_sources(path, source, chosen.first_id):
        if entries:
            yield _rerank(entries, origin, register, scorer, chosen)
        else:
            has_text = origin is None or origin.strip()
            yield Reranked(sentence, "", [], "no candidates." if has_text else None)


def _rerank(
    entries: list[NbestEntry],
    source: str | None,
    register: Register,
    scorer: Scorer,
    settings: NbestSettings,
) -> Reranked:
    texts = [plain_text(entry.text) for entry in entries]
    length = score_length(entries, settings.normalised)
    scores = [total / length for total in totals(entries)]
    order, distances, weight = rank(texts, scores, register, scorer, settings, source)
    lines = [
        entries[at].with_feature("Formality0", -distances[at], weight * length) for at in order
    ]
    best, warning = order[0], None
    if isinstance(scorer, Markers):
        warning = miss_warning([texts[at] for at in order], source, register, scorer)
    return Reranked(entries[best].id, entries[best].text, lines, warning)
