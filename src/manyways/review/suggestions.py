"""Texts that could replace a unit's: repairs, matches from memories, a model's translations."""

import functools
import html
import itertools
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from manyways.checking.verdict import errors_among, reasons_of
from manyways.errors import InputError
from manyways.formats.units import Code, Pair, Revision
from manyways.review.edits import Part, from_parts, nested_codes, to_parts, with_side
from manyways.review.session import Review
from manyways.review.worklist import Item
from manyways.rules.findings import Finding, Reason
from manyways.text.languages import Languages
from manyways.text.words import Span
from manyways.translation.memory import Lookup, Memory, Query, open_memory
from manyways.translation.settings import TranslateSettings

if TYPE_CHECKING:
    from manyways.translation.translator import Translator

OWN_PAIRS = 50_000  # of the corpus, which serve as a memory
_ALTERNATIVES = 2
_TAG = re.compile(r'(<g id="\d+">|</g>|<x id="\d+"/>)')


class Suggestion(NamedTuple):
    kind: Literal["repair", "memory", "model"]
    label: str
    revision: Revision
    other_source: str = ""  # of a match that is only near, and so is to be edited first
    findings: tuple[Finding, ...] = ()


class Suggester:
    def __init__(
        self, review: Review, model: str | None, memories: Sequence[Path], device: str
    ) -> None:
        self.has_model = model is not None
        self._review, self._model, self._device = review, model, device
        pairs = dict.fromkeys(file.corpus.languages for file in review.project.files)
        with review.project.reading():
            self._memories = {
                languages: open_memory(memories, languages, skip_others=len(pairs) > 1)
                for languages in pairs
            }
        self._with_own = functools.cache(self._index_own_pairs)
        self._translator = functools.cache(self._load)
        self._memory_lock, self._model_lock = threading.Lock(), threading.Lock()

    def at_hand(self, item: Item) -> list[Suggestion]:
        """Return the repairs, if they help, and the matches."""
        found = self._checked(item, [*self._repairs(item), *self._matches(item)])
        return [one for one in found if one.kind != "repair" or _helps(one, item.checked[None])]

    def from_model(self, item: Item) -> list[Suggestion]:
        """The model is opened, and perhaps downloaded, when it is first asked."""
        pair, languages = item.pair, item.file.corpus.languages
        if "target" not in item.file.editable(pair) or not pair.source.strip():
            return []
        source = _Tagged(pair)
        with self._model_lock, self._review.project.reading():
            row = self._translator(languages).translate(
                source.text,
                alternatives=_ALTERNATIVES,
                glossary=self._review.request.glossary,
                settings={"markup": source.markup},
            )
        texts = [row.text, *(other.text for other in row.alternatives)]
        found = [Suggestion("model", row.origin, source.read(text)) for text in texts]
        return sorted(self._checked(item, found), key=_errors)

    def _load(self, languages: Languages) -> "Translator":
        from manyways.api.translate import load

        return load(self._model, langs=str(languages), device=self._device)

    def _checked(self, item: Item, found: list[Suggestion]) -> list[Suggestion]:
        """Leave out those that repeat a wording or could not be taken, and check the rest."""
        seen, kept = {_wording(Revision.of(item.pair))}, []
        for one in found:
            if _wording(one.revision) in seen:
                continue
            seen.add(_wording(one.revision))
            try:
                findings = () if one.other_source else self._review.try_revision(item, one.revision)
            except InputError:
                continue
            kept.append(one._replace(findings=findings))
        return kept

    def _repairs(self, item: Item) -> Iterator[Suggestion]:
        pair = item.verdict.pair
        if trim := self._review.repair_of(item):
            source, source_codes = _cut(pair.source, pair.source_codes, trim.source)
            target, target_codes = _cut(pair.target, pair.target_codes, trim.target)
            revision = Revision(source, target, source_codes, target_codes)
            yield Suggestion("repair", "Without the extra words", revision)
        for finding in errors_among(item.checked[None]):
            match finding.reason, finding.source_spans, finding.target_spans:
                case Reason.NUMBERS | Reason.PLACEHOLDERS, [(start, end)], [wrong]:
                    revision = _replaced(pair, wrong, pair.source[start:end])
                    yield Suggestion("repair", "As in the source", revision)

    def _matches(self, item: Item) -> Iterator[Suggestion]:
        pair, languages = item.pair, item.file.corpus.languages
        source = _Tagged(pair)
        with self._memory_lock:
            memory = self._memories[languages]
            if not self._review.is_checking:
                memory = self._with_own(languages)
        count = next(iter(pair.plural_counts), None)
        query = Query(
            source.text, source.markup, pair.context, quantity=count, original=pair.source
        )
        reused, others, _ = Lookup(memory, languages, TranslateSettings().min_match).find(query)
        if reused:
            yield Suggestion("memory", f"{reused.match}% match", source.read(reused.text))
        for other in others:
            # The same source may be that of another plural form, which needs other endings.
            is_exact = other.source == pair.source and not (
                pair.source_codes or pair.is_plural_form
            )
            revision = with_side(pair, "target", other.text, ())
            near = "" if is_exact else other.source
            yield Suggestion("memory", f"{other.match}% match", revision, near)

    def _index_own_pairs(self, languages: Languages) -> Memory:
        """Add the corpus's pairs that have no finding, after the memories that were named."""
        review = self._review
        with review.lock:
            flagged = {
                (one.verdict.pair.source, one.verdict.pair.target)
                for one in review.worklist.items
                if Reason.DUPLICATE not in one.verdict.reasons
            }
        corpora = (file.corpus for file in review.project.files)
        pairs = (pair for one in corpora if one.languages == languages for pair in one.read())
        sound = (
            one for one in pairs if not (one.check_only or (one.source, one.target) in flagged)
        )
        own = Memory().after(itertools.islice(sound, OWN_PAIRS))
        return Memory(self._memories[languages].indexes + own.indexes)


class _Tagged:
    """A pair's source with its codes as XML tags, which translating moves with their words."""

    def __init__(self, pair: Pair) -> None:
        self._pair, is_nested = pair, nested_codes(pair.source_codes)
        self.markup: Literal["xml", "auto"] = "xml" if pair.source_codes else "auto"
        self._codes: dict[str, dict[str, str]] = {}  # by their tags; an end by its start's, and `/`
        pieces, opened = list[str](), list[str]()
        for number, part in enumerate(to_parts(pair.source, pair.source_codes)):
            if isinstance(part, str):
                pieces.append(html.escape(part, quote=False) if pair.source_codes else part)
            elif is_nested and part["name"].startswith("</"):
                self._codes[f"{opened.pop()}/"] = part
                pieces.append("</g>")
            else:
                is_start = is_nested and not part["name"].endswith("/>")
                pieces.append(f'<g id="{number}">' if is_start else f'<x id="{number}"/>')
                self._codes[pieces[-1]] = part
                opened += pieces[-1:] * is_start
        self.text = "".join(pieces)

    def read(self, translation: str) -> Revision:
        if not self._codes:
            return with_side(self._pair, "target", translation, ())
        parts: list[Part] = []
        opened: list[str] = []
        for at, piece in enumerate(_TAG.split(translation)):
            tag = f"{opened.pop()}/" if piece == "</g>" and opened else piece
            parts.append(self._codes.get(tag, "") if at % 2 else html.unescape(piece))
            opened += [piece] * piece.startswith("<g ")
        return with_side(self._pair, "target", *from_parts(parts))


def _errors(suggestion: Suggestion) -> int:
    return len(errors_among(suggestion.findings))


def _helps(repair: Suggestion, findings: Sequence[Finding]) -> bool:
    brings_none = {*reasons_of(repair.findings)} <= {*reasons_of(findings)}
    return brings_none and _errors(repair) < len(errors_among(findings))


def _wording(revision: Revision) -> object:
    return revision.source, revision.target, tuple(code[:2] for code in revision.target_codes)


def _cut(text: str, codes: Sequence[Code], span: Span) -> tuple[str, tuple[Code, ...]]:
    start, end = span
    moved = (code._replace(offset=min(max(code.offset, start), end) - start) for code in codes)
    return text[start:end], tuple(moved)


def _replaced(pair: Pair, span: Span, new: str) -> Revision:
    start, end = span
    codes = [
        code._replace(offset=start + len(new) + max(code.offset - end, 0))
        if code.offset > start
        else code
        for code in pair.target_codes
    ]
    return with_side(pair, "target", pair.target[:start] + new + pair.target[end:], codes)
