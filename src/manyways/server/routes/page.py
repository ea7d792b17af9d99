"""What the translator page asks for. These routes change with the page, and are no public API."""

from collections.abc import Callable
from typing import TypeVar

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel

from manyways.engines.protocol import Context
from manyways.errors import InputError
from manyways.models.hub import STARTER
from manyways.server.catalogue import RequestOptions, ServedModel
from manyways.server.routes.common import AppService, Params, parse_parameters, unless_disconnected
from manyways.server.service import Service, TranslationRequest
from manyways.text.languages import Register
from manyways.translation.interactive import Continuation, InteractiveTranslator
from manyways.translation.result import Suggestion, Translation

T = TypeVar("T")

_ALTERNATIVES = 5
_SAMPLE = 2000  # characters, by which a text's language is told


class Asked(BaseModel):
    source: str | None = None
    target: str
    formality: Register | None = None
    prefer: Register | None = None  # the register of the rest of the text


class AskedSplit(Asked):
    text: str


class SourceSentence(BaseModel):
    text: str
    before: str = ""
    after: str = ""


class AskedDrafts(Asked):
    sentences: list[SourceSentence]
    alternatives: bool = False


class AskedWording(Asked):
    sentence: str
    text: str
    restyle: bool = False


class AskedWords(Asked):
    sentence: str
    prefix: str
    text: str | None = None  # whose word after the prefix is to be replaced; None to finish it


class Split(BaseModel):
    source: str
    target: str
    model: str
    is_starter: bool
    takes_prefix: bool
    reads_context: bool
    warnings: list[str]
    segments: list[tuple[str, str, str]]


class Wording(BaseModel):
    text: str
    codes: list[str]
    warnings: list[str]
    address: Register | None
    match: int | None
    alternatives: list[str]
    suggestions: list[Suggestion]


async def _check_key(request: Request, given: Params) -> None:
    request.app.state.access.check_key(request.headers, given.get("api_key"))


router = APIRouter(prefix="/page", include_in_schema=False, dependencies=[Depends(_check_key)])


@router.post("/split")
async def split(request: Request, given: Params, service: AppService) -> Split:
    """Choose the model and cut the text into sentences. A model's name needs the key."""
    asked = parse_parameters(AskedSplit, given)

    def work() -> Split:
        wanted = TranslationRequest([], asked.source, asked.target, RequestOptions())
        model, options, warnings = service.model_for(wanted, asked.text[:_SAMPLE], "text")
        name, can = model.engine.name, model.engine.capabilities
        return Split(
            source=str(model.source),
            target=str(model.target),
            model=name,
            is_starter=name == STARTER,
            takes_prefix=can.prefix,
            reads_context=can.context,
            warnings=list(warnings),
            segments=[*model.interactive(options._replace(formality=None)).split(asked.text)],
        )

    return await _run(request, work, len(asked.text))


@router.post("/drafts")
async def drafts(request: Request, given: Params, service: AppService) -> list[Wording]:
    asked = parse_parameters(AskedDrafts, given)
    count = min(_ALTERNATIVES, service.settings.max_alternatives) * asked.alternatives
    model, translator = _open(asked, service, count)
    sentences = [(one.text, Context(before=one.before, after=one.after)) for one in asked.sentences]

    def work() -> list[Wording]:
        rows = translator.translate(sentences)
        for row in () if asked.alternatives else rows:
            service.count(model, len(row.source), bool(row.warnings))
        return [_wording(translator, row) for row in rows]

    return await _run(request, work, sum(len(one.text) for one in asked.sentences) * (1 + count))


@router.post("/wording")
async def wording(request: Request, given: Params, service: AppService) -> Wording:
    """Check the user's own wording, after putting it into the register if that is asked."""
    asked = parse_parameters(AskedWording, given)
    _, translator = _open(asked, service)

    def work() -> Wording:
        row = Translation(asked.sentence, asked.text, 0.0)
        row = translator.restyle(asked.sentence, asked.text) if asked.restyle else row
        warnings = *row.warnings, *translator.check(asked.sentence, row.text)
        return _wording(translator, Translation(asked.sentence, row.text, 0.0, warnings=warnings))

    return await _run(request, work, len(asked.sentence) + len(asked.text))


@router.post("/continuations")
async def continuations(request: Request, given: Params, service: AppService) -> list[Continuation]:
    asked = parse_parameters(AskedWords, given)
    model, translator = _open(asked, service)
    if not model.engine.capabilities.prefix:
        raise InputError("This model cannot go on from the start of a translation.")

    def work() -> list[Continuation]:
        if asked.text is not None:
            return translator.other_words(asked.sentence, asked.text, asked.prefix)
        return translator.complete(asked.sentence, asked.prefix)[:1]

    return await _run(request, work, len(asked.sentence) * _ALTERNATIVES)


async def _run(request: Request, work: Callable[[], T], characters: int) -> T:
    """Do the work in its turn, for as long as the page waits for it."""
    service: Service = request.app.state.service
    return await unless_disconnected(request, service.scheduler.run(work, characters + 1))


def _open(
    asked: Asked, service: Service, alternatives: int = 0
) -> tuple[ServedModel, InteractiveTranslator]:
    if not asked.source:
        raise InputError("Parameter source is missing.")
    options = RequestOptions(asked.formality, alternatives)
    wanted = TranslationRequest([], asked.source, asked.target, options, needs_formality=False)
    model, options, _ = service.model_for(wanted, "", "text")
    return model, model.interactive(options, asked.prefer)


def _wording(translator: InteractiveTranslator, row: Translation) -> Wording:
    return Wording(
        text=row.text,
        codes=translator.codes(row.text),
        warnings=list(row.warnings),
        address=translator.register(row.source, row.text),
        match=row.match,
        alternatives=[one.text for one in row.alternatives],
        suggestions=list(row.suggestions),
    )
