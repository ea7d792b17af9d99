"""An LLM behind an OpenAI-compatible server, such as llama.cpp, Ollama or vLLM.

Requests run on one event loop in a thread of its own, where they can be timed and cancelled.
"""

import asyncio
import functools
import json
import math
import os
import re
import threading
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import httpx2

from manyways.engines.llm.answers import without_thoughts
from manyways.engines.llm.engine import ChatRequest, LLMEngine, Reply, require_languages
from manyways.engines.protocol import STEP_SECONDS, Engine, SearchSettings, Steps
from manyways.errors import InputError, JobError, first_line
from manyways.text.languages import Languages

T = TypeVar("T")

KEY_VARIABLE = "MANYWAYS_LLM_KEY"

_OPENAI = "https://api.openai.com"
_MAX_BYTES = 16 * 2**20  # of an answer
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30  # seconds before a retry; the wait doubles each time
_CONNECT_SECONDS = 10
_LISTING_SECONDS = 15
_REST_SECONDS = 5  # after a failure, for which no request is sent
_THINKING_TOKENS = 8192
_SHORTEST_SECRET = 8  # a shorter key is a dummy such as `none`, which may be a word of the text
_SURROGATE = re.compile("[\ud800-\udfff]")
# Servers differ in which of these they take. One that is refused is left out from then on.
_OPTIONAL = ("chat_template_kwargs", "logprobs", "seed", "top_p", "temperature", "max_tokens")
# A content filter stops the same text on every run, so that must not end the job.
_DECLINED = Reply("")


def load(name: str | Path, languages: Languages | None, device: str, workers: int) -> Engine:
    server = ChatServer(str(name))
    return LLMEngine(server, require_languages(server.name, languages))


class ServerAddress:
    """`http://host:port/v1#model`. Its query is sent, but never shown, since it may hold a key."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            has_password = "@" in parts.netloc
            is_valid = has_password or (httpx2.URL(url.strip()).host and parts.port != 0)
        except (ValueError, httpx2.InvalidURL):
            is_valid = False
        if not is_valid:
            raise InputError("Cannot read the model's URL. Write it as http://127.0.0.1:8080/v1.")
        if has_password:
            raise InputError(f"Leave the password out of the model's URL, and set {KEY_VARIABLE}.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.origin = f"{parts.scheme}://{parts.netloc}".lower()
        self.base, self.query, self.model = self.origin + path, parts.query, unquote(parts.fragment)
        self.key_variable = f"{KEY_VARIABLE}_{re.sub('[^A-Z0-9]', '_', parts.netloc.upper())}"

    def __str__(self) -> str:
        return f"{self.base}#{self.model}" if self.model else self.base

    def key(self) -> str:
        """OpenAI's variable is set on many machines, and is only for the server that it names."""
        names = [self.key_variable, KEY_VARIABLE]
        if f"{os.environ.get('OPENAI_BASE_URL') or _OPENAI}/".lower().startswith(f"{self.origin}/"):
            names.append("OPENAI_API_KEY")
        for name in names:
            if key := os.environ.get(name, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise InputError(f"{name} has a character that no key has. Set it again.")
                return key
        return ""


def check_shared_key(urls: Iterable[str]) -> None:
    """Refuse to send one key to several servers."""
    variables = sorted({ServerAddress(url).key_variable for url in urls})
    if len(variables) > 1 and os.environ.get(KEY_VARIABLE):
        raise InputError(
            f"{KEY_VARIABLE} would go to {len(variables)} servers. Unset it, and give each its "
            f"own key, if it needs one: {', '.join(variables)}."
        )


class _PassingError(Exception):
    """A failure that another try may not meet. Its message goes on from `The server`."""

    def __init__(self, problem: str, wait: float = 0) -> None:
        super().__init__(problem)
        self.wait = wait


class _RefusedError(JobError):
    def __init__(self, message: str, status: int, said: str, code: object) -> None:
        super().__init__(message)
        self.status, self.said, self.code = status, said, code


class ChatServer:
    has_own_prompt = False

    def __init__(self, url: str) -> None:
        self._address = ServerAddress(url)
        self.name, self._key = str(self._address), self._address.key()
        self._model = self._address.model or None
        # The environment's proxies are not used, nor are redirects followed: text goes to this
        # server alone.
        self._client = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            params=self._address.query,
            verify=httpx2.create_ssl_context(),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            follow_redirects=False,
            trust_env=False,
        )
        self._slots = functools.cache(asyncio.Semaphore)
        self._refused: set[str] = set()
        self._thinks = False
        self._failure, self._failed_at = "", -math.inf

    def model(self, settings: SearchSettings) -> str:
        if self._model is None:
            names = _start(self._list_models(settings)).result()
            if len(names) > 1:
                shown = list(map(self._shown, names[:10]))
                raise InputError(
                    f"The server at {self.name} has {len(names)} models: {', '.join(shown)}. "
                    f"Name one, as in --model '{self.name}#{shown[0]}'."
                )
            self._model = names[0] if names else ""
        return self._model

    def steps(self, requests: Sequence[ChatRequest], settings: SearchSettings) -> Steps[Reply]:
        rows = {_start(self._answer(one, settings)): row for row, one in enumerate(requests)}
        try:
            while rows:
                done = wait(rows, STEP_SECONDS, FIRST_COMPLETED).done
                yield {rows.pop(one): one.result() for one in done if not one.exception()}
                for failed in done & rows.keys():
                    failed.result()
        finally:
            for unfinished in rows:
                unfinished.cancel()

    async def _list_models(self, settings: SearchSettings) -> list[str]:
        """A server that lists none is asked for no model by name."""

        async def ask() -> list[str]:
            listing = await self._send("models", None, min(settings.timeout, _LISTING_SECONDS))
            with suppress(LookupError, TypeError):
                return [str(model["id"]) for model in listing["data"]]
            return []

        try:
            return await self._with_retries(lambda _: ask(), settings)
        except _RefusedError:  # a wrong key or path will be refused again, and explained then
            return []

    async def _answer(self, request: ChatRequest, settings: SearchSettings) -> Reply:
        async with self._slots(settings.concurrency):
            return await self._with_retries(
                lambda attempt: self._complete(request, attempt, settings.timeout), settings
            )

    async def _with_retries(
        self, call: Callable[[int], Coroutine[Any, Any, T]], settings: SearchSettings
    ) -> T:
        attempt = 0
        while time.monotonic() > self._failed_at + _REST_SECONDS:
            try:
                return await call(attempt)
            except _PassingError as error:
                if attempt < settings.retries:
                    await asyncio.sleep(min(error.wait or _FIRST_WAIT * 2**attempt, _LONGEST_WAIT))
                    attempt += 1
                    continue
                tries = f", {attempt + 1} times" if attempt else ""
                self._failure = (
                    f"The server at {self.name} {error}{tries}. "
                    "Check it, or change the settings timeout, retries or concurrency."
                )
                self._failed_at = time.monotonic()
        raise JobError(self._failure)

    async def _complete(self, request: ChatRequest, attempt: int, seconds: float) -> Reply:
        body: dict[str, Any] = {
            "messages": [{"role": "user", "content": request.prompt}],
            "max_tokens": request.max_tokens + _THINKING_TOKENS * self._thinks,
            "temperature": min(request.temperature, 2),
            "logprobs": True,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        body |= {"model": self._model} if self._model else {}
        body |= {"seed": request.seed % 2**31, "top_p": 0.95} if request.temperature else {}
        reply = await self._post(body, seconds)
        if reply is _DECLINED:
            return reply
        if (
            reply.cut_off
            and not without_thoughts(reply.text)
            and body["max_tokens"] == request.max_tokens
        ):
            self._thinks = True
            return await self._complete(request, attempt, seconds)
        if not without_thoughts(reply.text) and attempt:  # its likeliest answer may be none
            reply = await self._post(body | {"temperature": 0.7}, seconds)
        if reply is not _DECLINED and not without_thoughts(reply.text):
            raise _PassingError("gave an empty answer")
        return reply._replace(text=self._without_key(reply.text))

    async def _post(self, body: dict[str, Any], seconds: float) -> Reply:
        """Leave out the optional fields that the server objects to, until it answers."""
        refused = set(self._refused)
        while True:
            sent = {name: value for name, value in body.items() if name not in refused}
            try:
                reply = _read_reply(await self._send("chat/completions", sent, seconds))
            except _RefusedError as error:
                if error.code == "content_filter":
                    return _DECLINED
                optional = [name for name in _OPTIONAL if name in sent]
                # An objection that names none is taken to be to the two least standard.
                blamed = {name for name in optional if name in error.said}
                blamed = blamed or {*optional} & {*_OPTIONAL[:2]}
                if error.status not in (400, 422) or not blamed:
                    raise
                refused |= blamed
            else:
                self._refused |= refused
                return reply

    async def _send(self, route: str, body: dict[str, Any] | None, seconds: float) -> Any:
        method, url, content = (
            "POST" if body else "GET",
            f"{self._address.base}/{route}",
            bytearray(),
        )
        try:
            async with asyncio.timeout(seconds), self._client.stream(method, url, json=body) as got:
                async for chunk in got.aiter_bytes():
                    content += chunk
                    if len(content) > _MAX_BYTES:
                        raise _PassingError("gave an answer without end")
        except TimeoutError:
            raise _PassingError(f"gave no answer in {seconds:g} seconds") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise _PassingError(
                f"could not be reached ({self._shown(first_line(error))})"
            ) from None
        except httpx2.HTTPError as error:
            raise _PassingError(f"broke off ({self._shown(first_line(error))})") from None
        try:
            answer = json.loads(content)
        except (ValueError, RecursionError):
            answer = None
        if not got.is_success:
            raise self._error_for(got, answer)
        return answer

    def _error_for(self, response: httpx2.Response, answer: Any) -> Exception:
        status, said, code = response.status_code, answer, None
        for field in ("error", "detail", "message"):
            if isinstance(said, dict):
                said, code = said.get(field, said), said.get("code")
        said = str(said or "")
        problem = f"answered {status} {httpx2.codes.get_reason_phrase(status)}".strip()
        # A server that refuses a key may quote a part of it.
        problem += f" ({self._shown(said)})" if said and status not in (401, 403) else ""
        if status in (408, 409, 429) or (status >= 500 and status != 501):
            after = response.headers.get("Retry-After", "")
            return _PassingError(problem, float(after) if re.fullmatch(r"\d+\.?\d*", after) else 0)
        if status in (401, 403):
            remedy = f"{'Check the key in' if self._key else 'Put its key into'} {KEY_VARIABLE}."
        elif 300 <= status < 400:
            remedy = "Redirects are not followed: give the final URL."
        else:
            remedy = "Check the URL, which mostly ends in /v1, and any model's name after its #."
        return _RefusedError(f"The server at {self.name} {problem}. {remedy}", status, said, code)

    def _without_key(self, text: str, shortest: int = _SHORTEST_SECRET) -> str:
        values = (part.rpartition("=")[2] for part in self._address.query.split("&"))
        secrets = [one for one in values if len(one) >= _SHORTEST_SECRET]
        for secret in [self._key] * (len(self._key) >= shortest) + secrets:
            text = text.replace(secret, "[key]").replace(unquote(secret), "[key]")
        return text

    def _shown(self, said: str) -> str:
        """Make a server's words fit for one line of a message."""
        line = " ".join(self._without_key(said, shortest=1).split())[:200]
        return "".join(filter(str.isprintable, line)).rstrip(".")


def _read_reply(answer: Any) -> Reply:
    try:
        choice = answer["choices"][0]
        if choice.get("finish_reason") == "content_filter" or choice["message"].get("refusal"):
            return _DECLINED
        text = choice["message"].get("content") or ""
        if isinstance(text, list):  # of parts, among which there may be thoughts
            text = "".join(part["text"] for part in text if part["type"] == "text")
        text = _SURROGATE.sub("\ufffd", text)
    except (LookupError, TypeError, AttributeError):
        raise _PassingError("answered with something that is no chat completion") from None
    tokens: list[tuple[str, float]] = []
    with suppress(LookupError, TypeError, ValueError):
        found = [
            (str(one["token"]), float(one["logprob"])) for one in choice["logprobs"]["content"]
        ]
        tokens = [token for token in found if math.isfinite(token[1])]
    return Reply(text, tokens, choice.get("finish_reason") == "length")


def _start(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _event_loop(os.getpid()))


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """A forked process has the loop of its parent, but not the thread that runs it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="llm-requests", daemon=True).start()
    return loop
