"""DeepL's API: version 2, and the routes of version 3 that its clients call first."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Security
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, BeforeValidator, Field

from manyways.server.catalogue import RequestOptions, ServedModels
from manyways.server.languages import LanguageCode
from manyways.server.routes.common import (
    AnyCase,
    AppService,
    Params,
    body_of,
    parse_parameters,
    refusals,
    unless_disconnected,
)
from manyways.server.service import TranslationRequest
from manyways.text.languages import Register, language_name
from manyways.translation.settings import Splitting

_REGISTERS: dict[str, Register] = {"more": "formal", "less": "informal"}
_SPLITS: dict[str | None, Splitting] = {"0": "none", "1": "all", "nonewlines": "punctuation"}
_NO_LIMIT = 10**12  # a limit of 0 would read as used up
_VARIANTS = [
    *(LanguageCode("en", region=region) for region in ("GB", "US")),
    *(LanguageCode("pt", region=region) for region in ("BR", "PT")),
    LanguageCode("es", region="419"),
    *(LanguageCode("zh", script) for script in ("Hans", "Hant")),
]
_REFUSED_BY_CLIENTS = (LanguageCode("en"), LanguageCode("pt"))  # as targets
_NO_GLOSSARIES = "This server stores no glossaries. Start it with --glossary to use one throughout."

_Formality = Literal["default", "more", "less", "prefer_more", "prefer_less"]
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Tags = Annotated[tuple[str, ...], _OneOrMore]  # a list, or "a,b"
_AsDigit = BeforeValidator(lambda value: str(int(value) if isinstance(value, bool) else value))


class DeepLRequest(BaseModel):
    """Other parameters of DeepL's, such as `context`, are accepted and have no effect."""

    text: Annotated[list[str], _OneOrMore] = Field(min_length=1, examples=[["Can you help me?"]])
    target_lang: str = Field(examples=["DE"])
    source_lang: str | None = Field(None, description="Detected if absent", examples=["EN"])
    formality: Annotated[_Formality, AnyCase] = "default"
    tag_handling: Annotated[Literal["xml", "html"] | None, AnyCase] = None
    split_sentences: Annotated[Literal["0", "1", "nonewlines"] | None, _AsDigit] = None
    ignore_tags: _Tags = Field((), examples=[[]])
    splitting_tags: _Tags = Field((), examples=[[]])
    non_splitting_tags: _Tags = Field((), examples=[[]])

    def to_request(self) -> TranslationRequest:
        by_default = "nonewlines" if self.tag_handling == "html" else "1"
        options = RequestOptions(
            formality=_REGISTERS.get(self.formality.removeprefix("prefer_")),
            markup=self.tag_handling,
            split=_SPLITS[self.split_sentences or by_default],
        )
        if self.tag_handling:
            options = options._replace(
                ignore_tags=self.ignore_tags,
                splitting_tags=self.splitting_tags,
                non_splitting_tags=self.non_splitting_tags,
            )
        needs_formality = self.formality in _REGISTERS
        return TranslationRequest(
            self.text, self.source_lang, self.target_lang, options, needs_formality
        )


class DeepLTranslation(BaseModel):
    text: str
    detected_source_language: str
    billed_characters: int
    warnings: list[str] | None = Field(None, description="Our addition, present if there are any")


class DeepLTranslations(BaseModel):
    translations: list[DeepLTranslation]


class DeepLLanguage(BaseModel):
    language: str
    name: str
    supports_formality: bool | None = None


class DeepLSupport(BaseModel):
    status: Literal["stable"] = "stable"


class DeepLLanguageV3(DeepLSupport):
    lang: str
    name: str
    usable_as_source: bool
    usable_as_target: bool
    features: dict[str, DeepLSupport]


class DeepLFeature(BaseModel):
    name: str
    needs_source_support: bool = False
    needs_target_support: bool = False


class DeepLResource(BaseModel):
    name: str
    features: list[DeepLFeature]


class DeepLUsage(BaseModel):
    character_count: int
    character_limit: int


class DeepLError(BaseModel):
    message: str


class _LanguagesRequest(BaseModel):
    type: Annotated[Literal["source", "target"], AnyCase] = "source"


_key_header = APIKeyHeader(
    name="Authorization",
    description="`DeepL-Auth-Key KEY`, if the server has one",
    auto_error=False,
)


async def _check_key(request: Request, given: Params) -> None:
    request.app.state.access.check_key(request.headers, given.get("auth_key"))


def _in_query(name: str, *values: str) -> dict[str, Any]:
    return {"parameters": [{"name": name, "in": "query", "schema": {"enum": list(values)}}]}


router = APIRouter(
    tags=["DeepL"],
    dependencies=[Security(_key_header), Depends(_check_key)],
    responses=refusals(DeepLError),
)


@router.post("/v2/translate", response_model_exclude_none=True, openapi_extra=body_of(DeepLRequest))
async def translate(request: Request, given: Params, service: AppService) -> DeepLTranslations:
    if given.get("glossary_id") or given.get("glossary_ids"):
        raise HTTPException(404, _NO_GLOSSARIES)
    # Forms send an option that is not set as an empty field.
    filled = {name: value for name, value in given.items() if value != "" or name == "text"}
    wanted = parse_parameters(DeepLRequest, filled).to_request()
    answers = await unless_disconnected(request, service.translate(wanted))
    return DeepLTranslations(
        translations=[
            DeepLTranslation(
                text=answer.text,
                detected_source_language=answer.source.language.language.upper(),
                billed_characters=len(text),
                warnings=answer.warnings or None,
            )
            for text, answer in zip(wanted.texts, answers, strict=True)
        ]
    )


@router.post("/v2/languages", response_model_exclude_none=True, include_in_schema=False)
@router.get(
    "/v2/languages",
    response_model_exclude_none=True,
    openapi_extra=_in_query("type", "source", "target"),
)
async def languages(given: Params, service: AppService) -> list[DeepLLanguage]:
    if parse_parameters(_LanguagesRequest, given).type == "source":
        codes: dict[LanguageCode, bool | None] = dict.fromkeys(_sources(service.catalogue))
    else:
        targets = _targets(service.catalogue)
        codes = {code: targets[code] for code in targets if code not in _REFUSED_BY_CLIENTS}
    return [
        DeepLLanguage(
            language=str(code).upper(), name=language_name(str(code)), supports_formality=formality
        )
        for code, formality in codes.items()
    ]


@router.get("/v3/languages", openapi_extra=_in_query("resource", "translate_text", "glossary"))
async def languages_by_resource(given: Params, service: AppService) -> list[DeepLLanguageV3]:
    """Only `translate_text` has any, so clients upload neither glossaries nor documents."""
    if given.get("resource", "translate_text") != "translate_text":
        return []
    sources, targets = _sources(service.catalogue), _targets(service.catalogue)

    def features(code: LanguageCode) -> dict[str, DeepLSupport]:
        has = {
            "auto_detection": code in sources,
            "formality": targets.get(code, False),
            "tag_handling": True,
        }
        return {name: DeepLSupport() for name in has if has[name]}

    return [
        DeepLLanguageV3(
            lang=str(code),
            name=language_name(str(code)),
            usable_as_source=code in sources,
            usable_as_target=code in targets,
            features=features(code),
        )
        for code in dict.fromkeys([*sources, *targets])
    ]


@router.get("/v3/languages/resources", response_model_exclude_defaults=True)
async def resources() -> list[DeepLResource]:
    """The features of `/v3/languages`, and which language of a pair must have each."""
    features = [
        DeepLFeature(name="auto_detection", needs_source_support=True),
        DeepLFeature(name="formality", needs_target_support=True),
        DeepLFeature(name="tag_handling", needs_source_support=True, needs_target_support=True),
    ]
    return [DeepLResource(name="translate_text", features=features)]


@router.post("/v2/usage", include_in_schema=False)
@router.get("/v2/usage")
async def usage(service: AppService) -> DeepLUsage:
    """The characters translated since the server started. There is no quota."""
    return DeepLUsage(character_count=service.characters, character_limit=_NO_LIMIT)


@router.get("/v2/glossary-language-pairs")
async def glossary_language_pairs() -> dict[str, list[str]]:
    """Always empty, so that clients upload no glossaries."""
    return {"supported_languages": []}


@router.api_route("/v2/glossaries", methods=["GET", "POST"], include_in_schema=False)
@router.api_route("/v3/glossaries", methods=["GET", "POST"], include_in_schema=False)
async def glossaries(request: Request) -> dict[str, list[str]]:
    if request.method == "POST":
        raise HTTPException(400, _NO_GLOSSARIES)
    return {"glossaries": []}


def _sources(catalogue: ServedModels) -> list[LanguageCode]:
    return list(dict.fromkeys(model.source.bare for model in catalogue.models))


def _targets(catalogue: ServedModels) -> dict[LanguageCode, bool]:
    """Return the codes that a client may look for, and whether each has formality."""
    own = [code for model in catalogue.models for code in (model.target.bare, model.target)]
    targets = {}
    for code in own + _VARIANTS:
        if models := [
            one for one in catalogue.into(code) if not one.target.is_another_region(code)
        ]:
            targets[code] = any(model.takes_formality for model in models)
    return targets
