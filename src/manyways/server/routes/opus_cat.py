"""The API of the OPUS-CAT engine, which its plug-ins for Trados, memoQ and OmegaT call."""

import asyncio
import contextlib
import itertools
from collections import OrderedDict
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError
from starlette.exceptions import HTTPException

from manyways.engines.protocol import Engine, Words
from manyways.errors import InputError, JobError
from manyways.server.catalogue import RequestOptions, ServedModel
from manyways.server.routes.common import (
    AppService,
    Params,
    parse_parameters,
    read_query,
    read_upload_body,
    refusals,
    unless_disconnected,
)
from manyways.server.routes.libretranslate import LibreError
from manyways.server.service import Service, TranslationRequest
from manyways.text.languages import REGISTERS, Register
from manyways.text.words import word_spans
from manyways.translation.tags import align

PREFIX = "/MtRestService"
_SPACE = "▁"  # as SentencePiece writes it
_REMEMBERED = 2_000_000  # characters of sources that were ordered ahead
_PREORDER_BATCH = 32  # segments
_MAX_PREORDERS = 4  # at once; a further one is translated when its segments are asked for

Links = dict[int, list[int]]


def _register_of(tag: object) -> Register | None:
    """Other tags name OPUS-CAT's own fine-tuned models. For none, memoQ sends two quote marks."""
    return next((one for one in REGISTERS if one == str(tag).strip('" ').lower()), None)


class OpusCatModel(BaseModel, frozen=True):
    srcLangCode: str
    trgLangCode: str
    modelTag: Annotated[Register | None, BeforeValidator(_register_of)] = None

    def request(self, texts: Sequence[str]) -> TranslationRequest:
        options = RequestOptions(self.modelTag)
        return TranslationRequest(texts, self.srcLangCode, self.trgLangCode, options, False)

    def find(self, service: Service) -> ServedModel:
        code = service.catalogue.code
        return service.catalogue.find(
            code(self.srcLangCode, "source"), code(self.trgLangCode, "target")
        )


class OpusCatTranslation(BaseModel):
    """Trados and memoQ join the tokens, and put each tag before its source token's first link."""

    translation: str
    Translation: str
    SegmentedSourceSentence: list[str]
    SegmentedTranslation: list[str]
    SegmentedAlignmentSourceToTarget: Links
    SegmentedAlignmentTargetToSource: Links
    AlignmentString: str
    RawTranslation: str
    Segmentation: int = Field(1, description="SentencePiece")
    AutoEditedTranslation: bool = False


class _Segment(NamedTuple):
    model: OpusCatModel
    text: str


class Preorders:
    """Translations that Trados asked for ahead of the translator's cursor."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._translations: OrderedDict[_Segment, str] = OrderedDict()
        self._characters = 0
        self._running: set[asyncio.Task[None]] = set()

    def order(self, model: OpusCatModel, texts: list[str]) -> None:
        if len(self._running) < _MAX_PREORDERS:
            task = asyncio.create_task(self._translate(model, texts))
            self._running.add(task)
            task.add_done_callback(self._running.discard)

    async def translate(self, model: OpusCatModel, text: str) -> str:
        if (found := self._translations.get(_Segment(model, text))) is not None:
            return found
        return (await self._service.translate(model.request([text])))[0].text

    async def _translate(self, model: OpusCatModel, texts: list[str]) -> None:
        # What fails here fails again when it is asked for, and then somebody is told.
        with contextlib.suppress(HTTPException, InputError, JobError):
            for start in range(0, len(texts), _PREORDER_BATCH):
                batch = dict.fromkeys(texts[start : start + _PREORDER_BATCH])
                new = [text for text in batch if _Segment(model, text) not in self._translations]
                answers = await self._service.translate(model.request(new))
                for text, answer in zip(new, answers, strict=True):
                    self._remember(_Segment(model, text), answer.text)

    def _remember(self, segment: _Segment, translation: str) -> None:
        self._characters += 0 if segment in self._translations else len(segment.text)
        self._translations[segment] = translation
        while self._characters > _REMEMBERED:
            self._characters -= len(self._translations.popitem(last=False)[0].text)


async def _check_access(request: Request, service: AppService) -> None:
    request.app.state.access.check_keyless(request.headers, service.settings.open_opus_cat)


def _in_query(*names: str) -> dict[str, Any]:
    return {"parameters": [{"name": name, "in": "query", "schema": {}} for name in names]}


_OF_A_MODEL = list(OpusCatModel.model_fields)
router = APIRouter(
    prefix=PREFIX,
    tags=["OPUS-CAT"],
    dependencies=[Depends(_check_access)],
    responses=refusals(LibreError),
)


@router.get("/TranslateJson", openapi_extra=_in_query("input", *_OF_A_MODEL))
async def translate(request: Request, given: Params, service: AppService) -> OpusCatTranslation:
    asked, source = parse_parameters(OpusCatModel, given), str(given.get("input", ""))
    engine = asked.find(service).engine

    async def answer() -> OpusCatTranslation:
        text = await request.app.state.preorders.translate(asked, source)
        return await service.scheduler.run(lambda: _aligned(source, text, engine), len(source))

    return await unless_disconnected(request, answer())


@router.get("/ListSupportedLanguagePairs")
async def language_pairs(service: AppService) -> list[str]:
    models = service.catalogue.models
    return list(dict.fromkeys(f"{one.source.bare}-{one.target.bare}" for one in models))


@router.get("/GetLanguagePairModelTags", openapi_extra=_in_query(*_OF_A_MODEL[:2]))
async def model_tags(given: Params, service: AppService) -> list[str]:
    """The registers, so that a translator can choose one in the plug-in's settings."""
    asked = parse_parameters(OpusCatModel, given)
    try:
        return list(REGISTERS) if asked.find(service).takes_formality else []
    except InputError:  # Trados asks for each pair of a project
        return []


@router.get("/CheckModelStatus", openapi_extra=_in_query(*_OF_A_MODEL))
async def model_status(given: Params, service: AppService) -> str:
    """A message that Trados shows."""
    asked = parse_parameters(OpusCatModel, given)
    try:
        model = asked.find(service)
    except InputError as error:
        return str(error)
    register = (asked.modelTag or model.formality) if model.takes_formality else None
    return f"manyways translates {model}{f' in the {register} register' if register else ''}."


@router.post("/PreOrderBatch", openapi_extra=_in_query(*_OF_A_MODEL))
async def preorder(request: Request, service: AppService) -> str:
    """The body is a JSON list of segments. They are translated after this has answered."""
    asked = parse_parameters(OpusCatModel, read_query(request, service.settings))
    asked.find(service)
    try:
        texts = TypeAdapter(list[str]).validate_json(await read_upload_body(request, service))
    except ValidationError:
        texts = []
    if not texts:
        raise InputError("The body must be a JSON list of one or more segments.")
    limit = service.settings.max_request_bytes
    request.app.state.preorders.order(asked, [text for text in texts if len(text) <= limit])
    return "The segments are being translated."


@router.post("/Customize")
async def customize() -> None:
    """Always refused."""
    raise InputError(
        "The server does not fine-tune. Export the memory as TMX, run manyways train MEMORY.tmx "
        "--from MODEL --out DIR, and serve that with --model DIR."
    )


def spelt_as_routed(path: str) -> str:
    """OPUS-CAT ignores a path's case, and OmegaT writes `MTRestService`."""
    if path[: len(PREFIX)].lower() != PREFIX.lower():
        return path
    paths = (getattr(route, "path", "") for route in router.routes)
    return next((one for one in paths if one.lower() == path.lower().rstrip("/")), path)


def _aligned(source: str, translation: str, engine: Engine) -> OpusCatTranslation:
    sides = [Words(text, word_spans(text)) for text in (source, translation)]
    links = sorted(_links(sides[0], sides[1], engine))
    forward: Links = {}
    backward: Links = {}
    for source_word, target_word in links:
        forward.setdefault(source_word, []).append(target_word)
        backward.setdefault(target_word, []).append(source_word)
    source_tokens, target_tokens = map(_tokens, sides)
    return OpusCatTranslation(
        translation=translation,
        Translation=translation,
        SegmentedSourceSentence=source_tokens,
        SegmentedTranslation=target_tokens,
        SegmentedAlignmentSourceToTarget=forward,
        SegmentedAlignmentTargetToSource=backward,
        AlignmentString=" ".join(f"{a}-{b}" for a, b in links),
        RawTranslation=" ".join(target_tokens),
    )


def _links(source: Words, target: Words, engine: Engine) -> set[tuple[int, int]]:
    """Link every word of both sides, since the plug-ins fail on an alignment without links."""
    columns, rows = max(len(source.spans), 1), max(len(target.spans), 1)
    vocabulary = engine.vocabulary
    longest = max(vocabulary.count_tokens(side.text) for side in (source, target))
    if not (source.spans and target.spans) or longest > vocabulary.max_tokens:
        by_source = {(at, at * rows // columns) for at in range(columns)}
        return by_source | {(at * columns // rows, at) for at in range(rows)}
    weights = next(align([(source, target)], engine)).weights
    links = {(int(column), row) for row, column in enumerate(weights.argmax(1))}
    unlinked = set(range(columns)) - {column for column, _ in links}
    return links | {(column, int(weights[:, column].argmax())) for column in unlinked}


def _tokens(side: Words) -> list[str]:
    """Each has the space before it, so that they join up to the text."""
    ends = [0, *(end for _, end in side.spans[:-1]), len(side.text)]
    first, *others = (side.text[a:b].replace(" ", _SPACE) for a, b in itertools.pairwise(ends))
    return [_SPACE + first, *others]
