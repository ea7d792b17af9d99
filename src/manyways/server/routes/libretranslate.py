"""LibreTranslate's API. The page uses it too, with the two additions `formality` and `warnings`."""

from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field

from manyways.server.catalogue import RequestOptions
from manyways.server.languages import Detection, LanguageCode
from manyways.server.routes.common import (
    AnyCase,
    AppService,
    Params,
    body_of,
    parse_parameters,
    refusals,
    unless_disconnected,
    without_empty,
)
from manyways.server.service import TranslationRequest
from manyways.server.uploads import SUFFIXES
from manyways.text.languages import Register, language_name

T = TypeVar("T")

_BYTES_A_CHARACTER = 12  # an emoji, as a form or JSON escapes it
_OTHER_PARAMETERS = 500  # bytes


class LibreText(BaseModel):
    q: str | list[str] = Field(min_length=1, examples=["Can you help me?"])
    api_key: object = Field(None, description="If the server has a key", examples=[""])

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q

    def shaped(self, values: list[T]) -> T | list[T]:
        """Answer one text with one value, and a list with a list."""
        return values[0] if isinstance(self.q, str) else values


class LibreRequest(LibreText):
    source: Annotated[str, AnyCase] = Field(description="A code, or `auto`", examples=["en"])
    target: str = Field(examples=["de"])
    format: Annotated[Literal["text", "html"], AnyCase] = "text"
    alternatives: int = 0
    formality: Annotated[Register | None, AnyCase] = Field(None, description="Our addition")

    def to_request(self, max_alternatives: int) -> TranslationRequest:
        options = RequestOptions(self.formality, markup="html")
        if self.format == "text":
            options = RequestOptions(
                self.formality, min(max(self.alternatives, 0), max_alternatives)
            )
        source = None if self.source == "auto" else self.source
        return TranslationRequest(self.texts, source, self.target, options, detect_together=True)


class LibreDetection(BaseModel):
    language: str
    confidence: float = Field(ge=0, le=100)


class LibreTranslation(BaseModel):
    translatedText: str | list[str]
    detectedLanguage: LibreDetection | list[LibreDetection] | None = None
    alternatives: list[str] | list[list[str]] | None = None
    warnings: list[str] | list[list[str]] | None = Field(
        None, description="Our addition, present if there are any"
    )


class LibreLanguage(BaseModel):
    code: str
    name: str
    targets: list[str]


class LibreNamedLanguage(BaseModel):
    code: str
    name: str


class LibreSettings(BaseModel):
    apiKeys: bool
    keyRequired: bool
    charLimit: int = Field(description="So many fit in a request, however they are escaped")
    language: dict[Literal["source", "target"], LibreNamedLanguage]
    frontendTimeout: int = Field(500, description="Milliseconds to wait after a keystroke")
    suggestions: bool = False
    filesTranslation: bool = True
    supportedFilesFormat: list[str] = list(SUFFIXES)


class LibreError(BaseModel):
    error: str


async def _check_key(request: Request, given: Params) -> None:
    request.app.state.access.check_key(request.headers, given.get("api_key"), if_missing=400)


router = APIRouter(tags=["LibreTranslate"])


@router.post(
    "/translate",
    dependencies=[Depends(_check_key)],
    response_model_exclude_none=True,
    responses=refusals(LibreError),
    openapi_extra=body_of(LibreRequest),
)
async def translate(request: Request, given: Params, service: AppService) -> LibreTranslation:
    asked = parse_parameters(LibreRequest, without_empty(given))
    wanted = asked.to_request(service.settings.max_alternatives)
    answers = await unless_disconnected(request, service.translate(wanted))
    result = LibreTranslation(translatedText=asked.shaped([one.text for one in answers]))
    if wanted.source is None:
        result.detectedLanguage = asked.shaped([_detection(one.source) for one in answers])
    if asked.alternatives > 0:
        result.alternatives = asked.shaped([one.alternatives for one in answers])
    if any(one.warnings for one in answers):
        result.warnings = asked.shaped([one.warnings for one in answers])
    return result


@router.post(
    "/detect",
    dependencies=[Depends(_check_key)],
    responses=refusals(LibreError),
    openapi_extra=body_of(LibreText),
)
async def detect(request: Request, given: Params, service: AppService) -> list[LibreDetection]:
    """Ranks the languages served. A text that is clearly in another one gives that alone."""
    text = "\n".join(parse_parameters(LibreText, given).texts)
    likelihoods = await unless_disconnected(request, service.detect(text))
    if not likelihoods.of:
        return [LibreDetection(language="en", confidence=0)]
    certain = likelihoods.certain()
    served = (code.bare for one in service.catalogue.models for code in (one.source, one.target))
    return list(map(_detection, [certain] if certain else likelihoods.among(served)))


@router.post("/languages", include_in_schema=False)
@router.get("/languages")
async def languages(service: AppService) -> list[LibreLanguage]:
    """Needs no key. A language that is only a target is listed without targets."""
    targets: dict[LanguageCode, list[LanguageCode]] = {}
    for model in service.catalogue.models:
        written = [model.target]
        if model.target.distance(model.target.bare) is not None:
            written.append(model.target.bare)
        for code in (model.source, model.source.bare):
            targets.setdefault(code, []).extend(written)
        for code in written:
            targets.setdefault(code, [])
    return [
        LibreLanguage(
            code=str(code), name=language_name(str(code)), targets=[*map(str, dict.fromkeys(into))]
        )
        for code, into in targets.items()
    ]


@router.get("/frontend/settings")
async def frontend_settings(request: Request, service: AppService) -> LibreSettings:
    """What apps ask before they offer a server. The languages are the first model's. No key."""
    model, has_key = service.catalogue.models[0], request.app.state.access.key is not None
    room = service.settings.max_request_bytes - _OTHER_PARAMETERS
    return LibreSettings(
        apiKeys=has_key,
        keyRequired=has_key,
        charLimit=max(room // _BYTES_A_CHARACTER, 1),
        language={"source": _named(model.source), "target": _named(model.target)},
    )


def _named(code: LanguageCode) -> LibreNamedLanguage:
    return LibreNamedLanguage(code=str(code), name=language_name(str(code)))


def _detection(found: Detection) -> LibreDetection:
    confidence = min(round(100 * found.probability), 100)
    return LibreDetection(language=str(found.language), confidence=confidence)
