"""Translating files: DeepL's documents, and LibreTranslate's `/translate_file`."""

import asyncio
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request, Response, Security
from pydantic import BaseModel, Field

from manyways.errors import InputError
from manyways.server.catalogue import RequestOptions
from manyways.server.routes import deepl
from manyways.server.routes.common import (
    AnyCase,
    AppService,
    Parameters,
    Params,
    Upload,
    body_of,
    parse_parameters,
    refusals,
    unless_disconnected,
    without_empty,
)
from manyways.server.routes.libretranslate import LibreError
from manyways.server.service import TranslationRequest
from manyways.server.uploads import FileJob, UploadedFile, Uploads
from manyways.text.languages import Register

# DeepL's client sleeps for five seconds between questions, and gives up on an answer after ten.
_STATUS_WAIT_SECONDS = 2
_WARNINGS = "Our addition, present if there are any"


class DeepLDocumentRequest(deepl.DeepLOptions):
    filename: str | None = Field(None, description="If the file's own part has no name")
    output_format: Annotated[str | None, AnyCase] = Field(None, description="Only the input's")


class DeepLDocument(BaseModel):
    document_id: str
    document_key: str


class DeepLDocumentKey(BaseModel):
    document_key: str


class DeepLDocumentStatus(BaseModel):
    document_id: str
    status: Literal["queued", "translating", "done", "error"]
    billed_characters: int | None = None
    error_message: str | None = None
    warnings: list[str] | None = Field(None, description=_WARNINGS)


class LibreFileRequest(BaseModel):
    source: Annotated[str, AnyCase] = Field(description="A code, or `auto`", examples=["en"])
    target: str = Field(examples=["de"])
    formality: Annotated[Register | None, AnyCase] = Field(None, description="Our addition")
    api_key: object = Field(None, description="If the server has a key", examples=[""])


class LibreFile(BaseModel):
    translatedFileUrl: str
    warnings: list[str] | None = Field(None, description=_WARNINGS)


async def _uploads(request: Request) -> Uploads:
    return request.app.state.uploads


AppUploads = Annotated[Uploads, Depends(_uploads)]


def _form_of(shape: type[BaseModel]) -> dict[str, Any]:
    schema = shape.model_json_schema()
    schema["properties"]["file"] = {"type": "string", "format": "binary"}
    return {"requestBody": {"content": {"multipart/form-data": {"schema": schema}}}}


router = APIRouter()
_OF_DEEPL: dict[str, Any] = {
    "tags": ["DeepL's documents"],
    "dependencies": [Security(deepl.key_header), Depends(deepl.check_header_key)],
    "responses": refusals(deepl.DeepLError),
    "response_model_exclude_none": True,
}


@router.post("/v2/document", **_OF_DEEPL, openapi_extra=_form_of(DeepLDocumentRequest))
async def upload(given: Upload, service: AppService, uploads: AppUploads) -> DeepLDocument:
    asked, file = parse_parameters(DeepLDocumentRequest, without_empty(given)), _file(given)
    file = file._replace(name=asked.filename or file.name)
    if asked.output_format not in (None, file.suffix[1:]):
        raise InputError("A file is written back in its own format. Leave out output_format.")
    job = uploads.submit(file, await asked.to_request([], RequestOptions(), service))
    return DeepLDocument(document_id=job.id, document_key=job.key)


@router.post("/v2/document/{document_id}", **_OF_DEEPL, openapi_extra=body_of(DeepLDocumentKey))
async def status(document_id: str, given: Params, uploads: AppUploads) -> DeepLDocumentStatus:
    job = uploads.find(document_id, parse_parameters(DeepLDocumentKey, given).document_key)
    await asyncio.wait([job.task], timeout=_STATUS_WAIT_SECONDS)
    return DeepLDocumentStatus(
        document_id=job.id,
        status=job.status,
        billed_characters=job.characters if job.status == "done" else None,
        error_message=getattr(job.error, "detail", str(job.error)) if job.error else None,
        warnings=job.warnings or None,
    )


@router.post(
    "/v2/document/{document_id}/result",
    **_OF_DEEPL,
    response_class=Response,
    openapi_extra=body_of(DeepLDocumentKey),
)
async def result(document_id: str, given: Params, uploads: AppUploads) -> Response:
    """It can be fetched once."""
    job = uploads.find(document_id, parse_parameters(DeepLDocumentKey, given).document_key)
    return _hand_over(job, uploads)


@router.post(
    "/translate_file",
    tags=["LibreTranslate"],
    response_model_exclude_none=True,
    responses=refusals(LibreError),
    openapi_extra=_form_of(LibreFileRequest),
)
async def translate_file(request: Request, given: Upload, uploads: AppUploads) -> LibreFile:
    """Answers when the file is translated."""
    request.app.state.access.check_key(request.headers, given.get("api_key"), if_missing=400)
    asked = parse_parameters(LibreFileRequest, without_empty(given))
    source = None if asked.source == "auto" else asked.source
    wanted = TranslationRequest([], source, asked.target, RequestOptions(asked.formality))
    job = uploads.submit(_file(given), wanted)
    try:
        await unless_disconnected(request, job.task)
        if job.error:
            raise job.error
    except BaseException:
        uploads.remove(job)
        raise
    url = request.url_for("download_file", token=f"{job.id}.{job.key}")
    return LibreFile(translatedFileUrl=str(url), warnings=job.warnings or None)


@router.get("/download_file/{token}", tags=["LibreTranslate"], response_class=Response)
async def download_file(token: str, uploads: AppUploads) -> Response:
    """It can be fetched once. The link is its own secret, so it needs no key."""
    job_id, _, key = token.partition(".")
    return _hand_over(uploads.find(job_id, key), uploads)


def _file(given: Parameters) -> UploadedFile:
    if not isinstance(file := given.get("file"), UploadedFile):
        raise InputError("Parameter file is missing. Send one file in a multipart form.")
    return file


def _hand_over(job: FileJob, uploads: Uploads) -> Response:
    if job.status in ("queued", "translating"):
        raise HTTPException(503, "The file is not translated yet.", {"Retry-After": "1"})
    uploads.remove(job)
    if job.error:
        raise job.error
    stem = job.file.base_name[: -len(job.file.suffix)][-100:]
    name = quote(f"{stem}.{job.target}{job.file.suffix}", safe="", errors="replace")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(job.file.content, media_type="application/octet-stream", headers=headers)
