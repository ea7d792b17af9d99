from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from manyways.errors import InputError
from manyways.files import STANDARD, describe, read_lines
from manyways.formality.markers import Markers
from manyways.formality.nbest import (
    NbestEntry,
    RerankSettings,
    plain_text,
    rank,
    read_nbest,
    score_length,
    totals,
)
from manyways.formality.protocol import Scorer
from manyways.formality.scorers import LabellerSettings, choose_scorer
from manyways.text.languages import Languages, Register, opposite, parse_register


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
    for sentence, entries, origin in _with_sources(path, source, chosen.first_id):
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
        warning = _miss([texts[at] for at in order], source, register, scorer)
    return Reranked(entries[best].id, entries[best].text, lines, warning)


def _miss(texts: list[str], source: str | None, register: Register, markers: Markers) -> str | None:
    chosen = markers.find(texts[0], source)
    if not (chosen.informal if register == "formal" else chosen.formal):
        return None
    outcome = f"the chosen one is {opposite(register) if chosen.register else 'mixed'}"
    if any(markers.find(text, source).register == register for text in texts):
        return f"a candidate is {register}, but at this weight and level {outcome}."
    return f"no candidate is {register}, and {outcome}."


def _with_sources(
    path: Path, source: Path | None, first_id: int | None
) -> Iterator[tuple[int, list[NbestEntry], str | None]]:
    lists = read_nbest(path, first_id)
    if source is None:
        yield from ((sentence, entries, None) for sentence, entries in lists)
        return

    def mismatch(ids: int, lines: int) -> InputError:
        return InputError(
            f"{describe(path)} has {ids:,} ids, but {describe(source)} has {lines:,} lines. Give "
            "the text that was translated. If its first line does not go with the list's first "
            "id, give that line's id with --set first_id=N."
        )

    origins, count, sentence = read_lines(source), 0, (first_id or 0) - 1
    for count, (sentence, entries) in enumerate(lists, 1):
        if (origin := next(origins, None)) is None:
            raise mismatch(count + sum(1 for _ in lists), count - 1)
        yield sentence, entries, plain_text(origin)
    # Some systems list nothing for a blank line.
    for extra, origin in enumerate(origins, 1):
        if origin.strip():
            raise mismatch(count, count + extra + sum(1 for _ in origins))
        yield sentence + extra, [], origin
