"""Holds an ASGI request's body for its fingerprint, and its answer until that is recorded."""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..db.driver import run_now
from . import keys
from .answers import Answer, Substitute, problem, too_large
from .exchange import Exchange, Work, count
from .fingerprint import Content
from .settings import Route
from .store import KeyStore, unavailable

R = TypeVar("R")

SCOPE_KEY = "onceward.request"
_THREADS, _QUEUE_SECONDS = 32, 5


class Middleware:
    """Add it before any other middleware, so that it is the nearest to the routes."""

    def __init__(self, app: ASGIApp, store: KeyStore) -> None:
        self.store = store
        self._app = app
        # Apart, so that requests that wait for a connection cannot hold up those that have one.
        self.claiming, self.beginning, self.ending = (
            ThreadPoolExecutor(_THREADS, f"onceward-{step}") for step in ("claim", "begin", "end")
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        held = scope[SCOPE_KEY] = HeldRequest(self, scope, receive, send)
        try:
            await self._app(scope, held.receive, held.send)
        finally:
            await held.finish(None)


class HeldRequest:
    """It changes nothing until a route's dependency calls `admit`."""

    def __init__(self, owner: Middleware, scope: Scope, receive: Receive, send: Send) -> None:
        self.exchange: Exchange | None = None
        self.substitute: Substitute | None = None
        self._owner = owner
        self._limits = owner.store.settings
        self._scope = scope
        self._receive = receive
        self._send = send
        self._headers = Headers(scope=scope)
        self._may_have_key = scope["method"] not in keys.SAFE_METHODS
        self._keeps_body = self._may_have_key and any(h in self._headers for h in keys.HEADERS)
        self._body = bytearray()
        self._has_whole_body = False
        self._unread: deque[Message] = deque()
        self._start: Message = {}
        self._answer = bytearray()
        self._is_async = True
        self._is_finished = False

    async def receive(self) -> Message:
        return self._unread.popleft() if self._unread else await self._read()

    async def send(self, message: Message) -> None:
        if not self.exchange:
            await self._send(message)
        elif message["type"] == "http.response.start":
            self._start, self._answer = message, bytearray()
        elif message["type"] == "http.response.body":
            chunk = message.get("body", b"")
            if (
                self._answer
                and chunk
                and len(self._answer) + len(chunk) > self._limits.max_response
            ):
                raise ValueError("A guarded handler streamed an answer of more than max_response.")
            self._answer += chunk
            if not message.get("more_body"):
                headers = [(name, value) for name, value in self._start.get("headers", ())]
                await self.finish(Answer(self._start["status"], headers, bytes(self._answer)))

    async def admit(self, route: Route, caller: object) -> Exchange:
        """Claims the key. Raises `Substitute` if the handler must not run."""
        if self.exchange:
            raise RuntimeError("A route may depend on only one idempotent().")
        exchange = self.exchange = Exchange(self._owner.store, route)
        key = keys.find(self._headers.getlist) if self._may_have_key else None
        if self._may_have_key:
            exchange.require_key(key)
        if key is None:
            return exchange
        content, queued_at = await self._content(), time.monotonic()

        def claim() -> None:
            if time.monotonic() - queued_at > _QUEUE_SECONDS:
                raise unavailable(TimeoutError("too many claims are waiting"))
            exchange.claim(key, caller, content, self._headers.get("host"))

        await _to_the_end(_on_thread(self._owner.claiming, claim))
        return exchange

    async def begin(self, work: AbstractAsyncContextManager[Work], is_async: bool) -> Any:
        assert self.exchange
        self._is_async = is_async
        return await _to_the_end(self._step(self._owner.beginning, self.exchange.begin(work)))

    async def finish(self, answer: Answer | None) -> None:
        """With no answer, the application's own error page follows, unless we have a substitute."""
        if not self.exchange or self._is_finished:
            return
        self._is_finished = True
        await _to_the_end(self._record(self.exchange, None if self.substitute else answer))
        count(self.substitute)
        if self.substitute:
            status, headers, body = self.substitute.answer
            if status not in (204, 304):
                headers = [*headers, (b"content-length", b"%d" % len(body))]
            answer = Answer(status, headers, body)
        if answer:
            start = {"status": answer.status, "headers": answer.headers}
            await self._send({"type": "http.response.start", **start})
            await self._send({"type": "http.response.body", "body": answer.body})

    async def _record(self, exchange: Exchange, answer: Answer | None) -> None:
        try:
            await self._step(self._owner.ending, exchange.close(answer))
        finally:
            try:
                await _on_thread(self._owner.ending, lambda: exchange.settle(answer))
            except Substitute as substitute:
                self.substitute = substitute

    async def _step(self, threads: ThreadPoolExecutor, step: Coroutine[Any, Any, R]) -> R:
        return await (step if self._is_async else _on_thread(threads, lambda: run_now(step)))

    async def _read(self) -> Message:
        message = await self._receive()
        if self._keeps_body and message["type"] == "http.request":
            if len(self._body) <= self._limits.max_request:
                self._body += message.get("body", b"")
            self._has_whole_body = not message.get("more_body")
        return message

    async def _content(self) -> Content:
        try:
            async with asyncio.timeout(self._owner.store.timing["timeout"].total_seconds()):
                while not self._has_whole_body and len(self._body) <= self._limits.max_request:
                    self._unread.append(await self._read())
                    if self._unread[-1]["type"] != "http.request":
                        raise problem("request_invalid", "The request's body was cut short.")
        except TimeoutError:
            raise problem("request_timeout", "The request's body took too long.") from None
        if len(self._body) > self._limits.max_request:
            raise too_large(self._limits.max_request)
        scope = self._scope
        return Content(
            scope["method"],
            (scope.get("raw_path") or scope["path"].encode()).partition(b"?")[0],
            scope["query_string"],
            self._headers.get("content-type", "").encode("latin-1"),
            bytes(self._body),
        )


async def _on_thread(threads: ThreadPoolExecutor, step: Callable[[], R]) -> R:
    return await asyncio.wrap_future(threads.submit(contextvars.copy_context().run, step))


async def _to_the_end(step: Coroutine[Any, Any, R]) -> R:
    """Puts a cancellation off until the step has ended, so that no claim or commit is left open."""
    task = asyncio.create_task(step)
    cancellation = None
    with anyio.CancelScope(shield=True):
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancellation = error
    if cancellation:
        raise cancellation from task.exception()
    return task.result()
