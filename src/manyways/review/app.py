"""The routes of the review page, and running them beside the check.

The page's own files are the same for everyone. All else needs the secret, which the page takes from
its address after the `#` and sends in a header. So no cookie carries it to another port, and no
other site's page can add it to a request.
"""

import logging
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib import resources
from typing import Annotated, Literal

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, NonNegativeInt

from manyways.errors import JobError
from manyways.formats.units import Revision
from manyways.pages import read_look
from manyways.review import views
from manyways.review.edits import Part, from_parts
from manyways.review.session import BrokenSyntaxError, ConflictError, Review
from manyways.review.suggestions import Suggester
from manyways.review.worklist import Filter, Item, Move, moved
from manyways.server.access import Access
from manyways.server.connections import quiet_config, url_of
from manyways.server.failures import error_response

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_STATUSES: dict[type, int] = {ConflictError: 409, BrokenSyntaxError: 422}

api = APIRouter(prefix="/api")


class View(BaseModel):
    """Where a page is, and where it wants to be once its request is done."""

    filter: Filter = Filter()
    unit: int | None = None
    move: Move | None = None
    position: NonNegativeInt | None = None
    known: int = 0  # units that had been found when the page came to this one
    version: int | None = None  # a page that shows this one already needs no answer


class Deciding(View):
    unit: int
    step: int  # of the unit's decision, as the page shows it
    action: Literal["accept", "drop", "reopen"]


class Revising(View):
    unit: int
    step: int
    source: list[Part]
    target: list[Part]
    insists: bool = False

    @property
    def revision(self) -> Revision:
        (source, source_codes), (target, codes) = map(from_parts, (self.source, self.target))
        return Revision(source, target, source_codes, codes)


class Undoing(View):
    step: int


class Asking(BaseModel):
    unit: int
    model: bool = False


def _review(request: Request) -> Review:
    return request.app.state.review


Session = Annotated[Review, Depends(_review)]


@api.post("/view")
def view(review: Session, asked: View) -> Response:
    with review.lock:
        if asked.version == review.version:
            return Response(status_code=204)
        shown = review.worklist.shown(asked.filter)
        state = views.state(review, asked.filter, shown, _current(review, asked, shown))
        return JSONResponse(state)


def _current(review: Review, asked: View, shown: list[Item]) -> Item | None:
    if asked.position is not None and shown:
        return shown[min(asked.position, len(shown) - 1)]
    if asked.unit is None:
        return next(filter(asked.filter.is_open, shown), next(iter(shown), None))
    item = review.item(asked.unit)
    return (asked.move and moved(item, asked.move, shown, asked.filter, asked.known)) or item


@api.post("/decide")
def decide(review: Session, asked: Deciding) -> Response:
    review.decide(asked.unit, asked.step, asked.action)
    return view(review, asked)


@api.post("/try")
def try_revision(review: Session, asked: Revising) -> Response:
    item, revision = review.item(asked.unit), asked.revision
    findings = review.try_revision(item, revision)
    return JSONResponse(views.checked(item, revision.apply(item.verdict.pair), findings))


@api.post("/revise")
def revise(review: Session, asked: Revising) -> Response:
    """The page stays with a unit whose new text has findings too."""
    review.revise(asked.unit, asked.step, asked.revision, insists=asked.insists)
    if review.item(asked.unit).pending:
        asked.move = None
    return view(review, asked)


@api.post("/accept-all")
def accept_all(review: Session, asked: View) -> Response:
    review.accept_all(asked.filter, asked.known)
    return view(review, asked)


@api.post("/undo")
def undo(review: Session, asked: Undoing) -> Response:
    if item := review.undo(asked.step):
        asked.unit = item.number
    return view(review, asked)


@api.post("/save")
def save(review: Session, asked: View) -> Response:
    try:
        review.save()
    except OSError as error:
        raise JobError(
            f"Cannot write {error.filename or review.project.out}: {error.strerror or error}. "
            "Your decisions are kept. Mend that, and save again."
        ) from None
    return view(review, asked)


@api.post("/suggest")
def suggest(request: Request, review: Session, asked: Asking) -> Response:
    suggester: Suggester = request.app.state.suggester
    item = review.item(asked.unit)
    found = suggester.from_model(item) if asked.model else suggester.at_hand(item)
    return JSONResponse([views.suggestion(item, one) for one in found])


@api.post("/about")
def about(request: Request) -> Response:
    state = request.app.state
    return JSONResponse({"hasModel": state.suggester.has_model, "command": state.command})


def create_app(review: Review, suggester: Suggester, secret: str, command: str) -> FastAPI:
    """`command` is the `check` that the saved files are to pass."""
    app = FastAPI(
        openapi_url=None,
        # Its telemetry records the messages of exceptions, which may quote the corpus.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _refuse_request},
    )
    app.state.review, app.state.suggester, app.state.command = review, suggester, command
    app.include_router(api)
    folder = resources.files(__package__).joinpath("page")
    files = {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir()}
    files["look.css"] = read_look()

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in files:
            return Response(status_code=404)
        return Response(files[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]])

    @app.middleware("http")
    async def guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            Access().check_site(request.headers)
            if request.method != "GET":  # before its body is read
                Access(secret).check_key(request.headers)
            response = await route(request)
        except Exception as error:
            response = error_response("", error)
            response.status_code = _STATUSES.get(type(error), response.status_code)
        response.headers.update(_HEADERS)
        return response

    return app


async def _refuse_request(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": "The request is not one of this page's. Reload it."}, 400)


@contextmanager
def serving(
    review: Review, suggester: Suggester, listener: socket.socket, command: str
) -> Iterator[str]:
    """Serve the page from another thread, and yield its address."""
    secret = secrets.token_urlsafe(24)
    config = quiet_config(
        create_app(review, suggester, secret, command),
        lifespan="off",
        timeout_graceful_shutdown=2,
    )
    server, address = uvicorn.Server(config), f"{url_of(listener)}/#{secret}"
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join(5)
