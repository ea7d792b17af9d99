"""Uploaded files, from their arrival until their translation is fetched or expires.

They are held in memory, and touch the disk only while they are translated, in a private folder.
"""

import asyncio
import contextlib
import itertools
import logging
import secrets
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple

from starlette.exceptions import HTTPException

from manyways.errors import InputError, JobError
from manyways.files import (
    STANDARD,
    read_lines,
    read_raw_lines,
    without_ending,
    without_mark,
    writing,
)
from manyways.formats.detection import document_format, format_of
from manyways.formats.protocol import Format, Reading
from manyways.formats.registry import document_suffixes
from manyways.server.catalogue import RequestOptions, ServedModel
from manyways.server.failures import QueueFullError, report_crash
from manyways.server.service import Service, TranslationRequest
from manyways.text.languages import Languages

SUFFIXES = (".txt", *document_suffixes())
_MAX_FILES = 100  # that wait to be translated or fetched
_FILES_OF_FULL_SIZE = 10  # whose bytes may be held at once
_SAMPLE = 50  # units or lines, by which a file's language is told
_MAX_WARNINGS = 100

# Notices about a file quote it, so they go to its sender and never to the server's log.
_notices: ContextVar[list[str] | None] = ContextVar("notices", default=None)


class UploadedFile(NamedTuple):
    name: str  # as the client gave it; only ever shown to the client
    content: bytes

    @property
    def base_name(self) -> str:
        return PureWindowsPath(self.name).name  # which reads both kinds of slash

    @property
    def suffix(self) -> str:
        return PureWindowsPath(self.name).suffix.lower()


@dataclass(eq=False)
class FileJob:
    file: UploadedFile  # and then its translation
    target: str
    id: str = field(default_factory=lambda: secrets.token_hex(16).upper())
    key: str = field(default_factory=lambda: secrets.token_hex(32).upper(), repr=False)
    status: Literal["queued", "translating", "done", "error"] = "queued"
    characters: int = 0
    warnings: list[str] = field(default_factory=list)
    error: Exception | None = None
    task: asyncio.Task[None] = field(init=False)


class Uploads:
    """Translates one file at a time. Its batches give way to shorter requests."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._jobs: dict[str, FileJob] = {}
        self._turn = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        handlers = [*logging.getLogger("manyways").handlers, *logging.getLogger().handlers]
        for handler in handlers:
            handler.addFilter(_keep_notice)
        try:
            yield
        finally:
            jobs = list(self._jobs.values())
            for job in jobs:
                self.remove(job)
            await asyncio.gather(*(job.task for job in jobs), return_exceptions=True)

    def submit(self, file: UploadedFile, asked: TranslationRequest) -> FileJob:
        """`asked` has no texts."""
        if file.suffix not in SUFFIXES:
            raise InputError(f"The file's name must end in one of {' '.join(SUFFIXES)}.")
        self._service.check_languages(asked)
        held = sum(len(job.file.content) for job in self._jobs.values()) + len(file.content)
        room = _FILES_OF_FULL_SIZE * self._service.settings.max_upload_bytes
        if len(self._jobs) >= _MAX_FILES or held > room:
            raise QueueFullError
        job = FileJob(file, str(self._service.catalogue.code(asked.target, "target")))
        job.task = asyncio.create_task(self._run(job, asked))
        self._jobs[job.id] = job
        return job

    def find(self, job_id: str, key: str) -> FileJob:
        job = self._jobs.get(job_id)
        if not job or not secrets.compare_digest(job.key.encode(), key.encode()):
            raise HTTPException(404, "No such file. A translation is kept until it is fetched.")
        return job

    def remove(self, job: FileJob) -> None:
        job.task.cancel()
        self._jobs.pop(job.id, None)

    async def _run(self, job: FileJob, asked: TranslationRequest) -> None:
        try:
            async with self._turn:
                job.status = "translating"
                size = len(job.file.content)
                await self._service.scheduler.run_on_thread(lambda: self._work(job, asked), size)
            job.status = "done"
        except Exception as error:
            is_explained = isinstance(error, InputError | JobError | HTTPException)
            job.status, job.error = "error", error if is_explained else report_crash(error)
            job.file = job.file._replace(content=b"")
        seconds = self._service.settings.keep_files_seconds
        # The timer holds only the id, or it would keep a fetched file in memory.
        asyncio.get_running_loop().call_later(seconds, self._expire, job.id)

    def _expire(self, job_id: str) -> None:
        self._jobs.pop(job_id, None)

    def _work(self, job: FileJob, asked: TranslationRequest) -> None:
        notices: list[str] = []
        _notices.set(notices)
        with tempfile.TemporaryDirectory(prefix="manyways-") as folder:
            path, out = (Path(folder, stem + job.file.suffix) for stem in ("upload", "result"))

            def as_uploaded(message: str) -> str:
                for ours in (path, out):
                    message = message.replace(str(ours), job.file.base_name)
                return message

            path.write_bytes(job.file.content)
            try:
                sample = "" if asked.source else _sample(path, job.target)
                model, options, warnings = self._service.model_for(asked, sample)
                if format_of(path):
                    model.translate_document(path, out, options)
                else:
                    notices += _translate_lines(path, out, model, options)
                job.characters = sum(map(len, _texts(path, model.translator.languages)))
            except InputError as error:
                raise InputError(as_uploaded(str(error))) from None
            self._service.count(model, job.characters, bool(notices))
            job.warnings = [*warnings, *map(as_uploaded, notices[:_MAX_WARNINGS])]
            job.file = job.file._replace(content=out.read_bytes())


def _source_format(path: Path) -> Format | None:
    """Without an output, a string file would be read as the translation of some other file."""
    return format_of(path) and document_format(path, STANDARD)


def _sample(path: Path, target: str) -> str:
    """A reader needs a source language, if only a supposed one."""
    kind = _source_format(path)
    source = next((one.source for one in kind.stated(path)), None) if kind else None
    return "\n".join(itertools.islice(_texts(path, Languages(source or "en", target)), _SAMPLE))


def _texts(path: Path, languages: Languages) -> Iterable[str]:
    if kind := _source_format(path):
        return (unit.source for unit in kind.units(Reading(path, languages)))
    return filter(None, read_lines(path))


def _translate_lines(
    path: Path, out: Path, model: ServedModel, options: RequestOptions
) -> Iterable[str]:
    """Keep each line's ending. Yield the warnings."""
    lines = list(without_mark(read_raw_lines(path)))
    rows = model.translate(list(map(without_ending, lines)), options)
    with writing(out) as stream:
        for number, (line, row) in enumerate(zip(lines, rows, strict=True), 1):
            stream.write(row.text + line[len(row.source) :])
            yield from (f"{path}:{number}: {warning}" for warning in row.warnings)


def _keep_notice(record: logging.LogRecord) -> bool:
    if (notices := _notices.get()) is None:
        return True
    if record.levelno >= logging.WARNING and notices[-1:] != [record.getMessage()]:
        notices.append(record.getMessage())
    return False
