"""DeepL's glossaries. Version 3 has a dictionary for each pair, and version 2 shows the first."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response, Security
from pydantic import AfterValidator, BaseModel, Field

from manyways.errors import InputError
from manyways.server.glossaries import Dictionaries, LanguagePair, StoredGlossary, parse_entries
from manyways.server.languages import LanguageCode
from manyways.server.routes.common import (
    AnyCase,
    AppService,
    Params,
    Upload,
    body_of,
    parse_parameters,
    refusals,
)
from manyways.server.routes.deepl import DeepLError, check_header_key, key_header


def _bare_code(text: str) -> str:
    if not (code := LanguageCode.parse(text)):
        raise ValueError("give a code such as de")
    return code.language


_Language = Annotated[str, AfterValidator(_bare_code)]
_Name = Annotated[str, Field(min_length=1, max_length=1024)]


class DeepLPair(BaseModel):
    source_lang: _Language = Field(examples=["en"])
    target_lang: _Language = Field(examples=["de"])

    @property
    def pair(self) -> LanguagePair:
        return self.source_lang, self.target_lang


class DeepLDictionary(DeepLPair):
    entries: str = Field(examples=["invoice\tRechnung"])
    entries_format: Annotated[Literal["tsv", "csv"], AnyCase] = "tsv"


class DeepLDictionarySize(DeepLPair):
    entry_count: int


class DeepLNewGlossaryV2(DeepLDictionary):
    name: _Name


class DeepLNewGlossary(BaseModel):
    name: _Name
    dictionaries: list[DeepLDictionary] = Field(min_length=1)


class DeepLGlossaryChange(BaseModel):
    name: _Name | None = None
    dictionaries: list[DeepLDictionary] = []


class DeepLGlossaryV2(DeepLDictionarySize):
    glossary_id: str
    name: str
    creation_time: str
    ready: bool = True


class DeepLGlossary(BaseModel):
    glossary_id: str
    name: str
    creation_time: str
    dictionaries: list[DeepLDictionarySize]


router = APIRouter(
    tags=["DeepL's glossaries"],
    dependencies=[Security(key_header), Depends(check_header_key)],
    responses=refusals(DeepLError),
)


@router.get("/v2/glossary-language-pairs")
async def language_pairs(service: AppService) -> dict[str, list[DeepLPair]]:
    pairs = {(one.source.language, one.target.language): 0 for one in service.catalogue.models}
    return {"supported_languages": [DeepLPair(source_lang=a, target_lang=b) for a, b in pairs]}


# FastAPI runs the plain functions on threads, where they may wait for the disk.
@router.post("/v3/glossaries", status_code=201, openapi_extra=body_of(DeepLNewGlossary))
def create(given: Upload, service: AppService) -> DeepLGlossary:
    asked = parse_parameters(DeepLNewGlossary, given)
    return _described(service.glossaries.create(asked.name, _read(asked.dictionaries)))


@router.get("/v3/glossaries")
def list_all(service: AppService) -> dict[str, list[DeepLGlossary]]:
    return {"glossaries": list(map(_described, service.glossaries.all()))}


@router.get("/v3/glossaries/{glossary_id}")
def describe(glossary_id: str, service: AppService) -> DeepLGlossary:
    return _described(service.glossaries.find(glossary_id))


@router.patch("/v3/glossaries/{glossary_id}", openapi_extra=body_of(DeepLGlossaryChange))
def change(glossary_id: str, given: Upload, service: AppService) -> DeepLGlossary:
    """Renames it, and adds to its dictionaries."""
    asked = parse_parameters(DeepLGlossaryChange, given)
    dictionaries = _read(asked.dictionaries)
    return _described(service.glossaries.update(glossary_id, asked.name, dictionaries, merge=True))


@router.delete("/v2/glossaries/{glossary_id}", status_code=204)
@router.delete("/v3/glossaries/{glossary_id}", status_code=204)
def delete(glossary_id: str, service: AppService) -> None:
    service.glossaries.delete(glossary_id)


@router.get("/v3/glossaries/{glossary_id}/entries")
def entries(
    glossary_id: str, given: Params, service: AppService
) -> dict[str, list[DeepLDictionary]]:
    """Takes `source_lang` and `target_lang`."""
    asked = parse_parameters(DeepLPair, given)
    found = service.glossaries.entries(glossary_id, asked.pair)
    return {"dictionaries": [DeepLDictionary(**asked.model_dump(), entries=found)]}


@router.put("/v3/glossaries/{glossary_id}/dictionaries", openapi_extra=body_of(DeepLDictionary))
def replace_dictionary(glossary_id: str, given: Upload, service: AppService) -> DeepLDictionarySize:
    asked = parse_parameters(DeepLDictionary, given)
    stored = service.glossaries.update(glossary_id, None, _read([asked]), merge=False)
    return next(one for one in _described(stored).dictionaries if one.pair == asked.pair)


@router.delete("/v3/glossaries/{glossary_id}/dictionaries", status_code=204)
def delete_dictionary(glossary_id: str, given: Params, service: AppService) -> None:
    """Takes `source_lang` and `target_lang`."""
    service.glossaries.delete(glossary_id, parse_parameters(DeepLPair, given).pair)


@router.post("/v2/glossaries", status_code=201, openapi_extra=body_of(DeepLNewGlossaryV2))
def create_v2(given: Upload, service: AppService) -> DeepLGlossaryV2:
    asked = parse_parameters(DeepLNewGlossaryV2, given)
    return _described_v2(service.glossaries.create(asked.name, _read([asked])))


@router.get("/v2/glossaries")
def list_all_v2(service: AppService) -> dict[str, list[DeepLGlossaryV2]]:
    return {"glossaries": [_described_v2(one) for one in service.glossaries.all() if one.sizes]}


@router.get("/v2/glossaries/{glossary_id}")
def describe_v2(glossary_id: str, service: AppService) -> DeepLGlossaryV2:
    return _described_v2(service.glossaries.find(glossary_id))


@router.get("/v2/glossaries/{glossary_id}/entries", response_class=Response)
def entries_v2(glossary_id: str, service: AppService) -> Response:
    found = service.glossaries.entries(glossary_id, describe_v2(glossary_id, service).pair)
    return Response(found, media_type="text/tab-separated-values")


def _read(dictionaries: list[DeepLDictionary]) -> Dictionaries:
    found = {one.pair: parse_entries(one.entries, one.entries_format) for one in dictionaries}
    if len(found) < len(dictionaries):
        raise InputError("Two dictionaries are for the same pair of languages. Join them.")
    return found


def _described(stored: StoredGlossary) -> DeepLGlossary:
    sizes = [
        DeepLDictionarySize(source_lang=source, target_lang=target, entry_count=size)
        for (source, target), size in stored.sizes.items()
    ]
    return DeepLGlossary(
        glossary_id=stored.id, name=stored.name, creation_time=stored.created, dictionaries=sizes
    )


def _described_v2(stored: StoredGlossary) -> DeepLGlossaryV2:
    if not stored.sizes:
        raise InputError("The glossary has no dictionary left. Add one through /v3/glossaries.")
    described = _described(stored)
    own = described.model_dump(exclude={"dictionaries"})
    return DeepLGlossaryV2(**own, **described.dictionaries[0].model_dump())
