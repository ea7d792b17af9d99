"""DeepL's API: version 2, and the routes of version 3 that its clients call first."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Security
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
    without_empty,
)
from manyways.server.service import Service, TranslationRequest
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
_RESOURCES = ("translate_text", "translate_document", "glossary")

_Formality = Literal["default", "more", "less", "prefer_more", "prefer_less"]
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Separated = BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)
_Tags = Annotated[tuple[str, ...], _OneOrMore]  # a list, or "a,b"
_AsDigit = BeforeValidator(lambda value: str(int(value) if isinstance(value, bool) else value))


class DeepLOptions(BaseModel):
    """What texts and documents share. DeepL's other parameters are accepted without effect."""

    target_lang: str = Field(examples=["DE"])
    source_lang: str | None = Field(None, description="Detected if absent", examples=["EN"])
    formality: Annotated[_Formality, AnyCase] = "default"
    glossary_id: str | None = Field(None, examples=[None])
    glossary_ids: Annotated[list[str], _Separated] = Field([], max_length=5, examples=[[]])

    async def to_request(
        self, texts: list[str], options: RequestOptions, service: Service
    ) -> TranslationRequest:
        options = options._replace(formality=_REGISTERS.get(self.formality.removeprefix("prefer_")))
        if ids := [self.glossary_id] if self.glossary_id else self.glossary_ids:
            terms = await service.stored_terms(ids, self.source_lang, self.target_lang)
            options = options._replace(glossary=terms)
        is_required = self.formality in _REGISTERS
        return TranslationRequest(texts, self.source_lang, self.target_lang, options, is_required)


class DeepLRequest(DeepLOptions):
    text: Annotated[list[str], _OneOrMore] = Field(min_length=1, examples=[["Can you help me?"]])
    context: str = Field("", description="Guides an LLM, and is not translated")
    tag_handling: Annotated[Literal["xml", "html"] | None, AnyCase] = None
    split_sentences: Annotated[Literal["0", "1", "nonewlines"] | None, _AsDigit] = None
    ignore_tags: _Tags = Field((), examples=[[]])
    splitting_tags: _Tags = Field((), examples=[[]])
    non_splitting_tags: _Tags = Field((), examples=[[]])

    @property
    def options(self) -> RequestOptions:
        by_default = "nonewlines" if self.tag_handling == "html" else "1"
        split = _SPLITS[self.split_sentences or by_default]
        options = RequestOptions(markup=self.tag_handling, split=split, context=self.context)
        if not self.tag_handling:
            return options
        return options._replace(
            ignore_tags=self.ignore_tags,
            splitting_tags=self.splitting_tags,
            non_splitting_tags=self.non_splitting_tags,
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


key_header = APIKeyHeader(
    name="Authorization",
    description="`DeepL-Auth-Key KEY`, if the server has one",
    auto_error=False,
)


async def _check_key(request: Request, given: Params) -> None:
    request.app.state.access.check_key(request.headers, given.get("auth_key"))


async def check_header_key(request: Request) -> None:
    """For routes with large bodies, which are not read until the key is known to be right."""
    request.app.state.access.check_key(request.headers)


def _in_query(name: str, *values: str) -> dict[str, Any]:
    return {"parameters": [{"name": name, "in": "query", "schema": {"enum": list(values)}}]}


router = APIRouter(
    tags=["DeepL"],
    dependencies=[Security(key_header), Depends(_check_key)],
    responses=refusals(DeepLError),
)


@router.post("/v2/translate", response_model_exclude_none=True, openapi_extra=body_of(DeepLRequest))
async def translate(request: Request, given: Params, service: AppService) -> DeepLTranslations:
    asked = parse_parameters(DeepLRequest, without_empty(given, but="text"))
    wanted = await asked.to_request(asked.text, asked.options, service)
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


@router.get("/v3/languages", openapi_extra=_in_query("resource", *_RESOURCES))
async def languages_by_resource(given: Params, service: AppService) -> list[DeepLLanguageV3]:
    if (resource := given.get("resource", "translate_text")) not in _RESOURCES:
        return []
    sources, targets = _sources(service.catalogue), _targets(service.catalogue)

    def features(code: LanguageCode) -> dict[str, DeepLSupport]:
        has = {
            "auto_detection": code in sources,
            "formality": targets.get(code, False),
        }
        names = (feature.name for feature in _features_of(resource))
        return {name: DeepLSupport() for name in names if has.get(name, True)}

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
    return [DeepLResource(name=name, features=_features_of(name)) for name in _RESOURCES]


@router.post("/v2/usage", include_in_schema=False)
@router.get("/v2/usage")
async def usage(service: AppService) -> DeepLUsage:
    """The characters translated since the server started. There is no quota."""
    return DeepLUsage(character_count=service.characters, character_limit=_NO_LIMIT)


def _features_of(resource: str) -> list[DeepLFeature]:
    of_documents = [
        DeepLFeature(name="auto_detection", needs_source_support=True),
        DeepLFeature(name="formality", needs_target_support=True),
        DeepLFeature(name="glossary", needs_source_support=True, needs_target_support=True),
    ]
    tags = DeepLFeature(name="tag_handling", needs_source_support=True, needs_target_support=True)
    features = {"translate_document": of_documents, "translate_text": [*of_documents, tags]}
    return features.get(resource, [])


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
