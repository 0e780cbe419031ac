"""Request keys and the database's URL for Django."""

import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlencode

from django.conf import settings as django_settings
from django.core.exceptions import BadRequest, PermissionDenied, RequestDataTooBig
from django.core.handlers.exception import response_for_exception
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.http import Http404, HttpRequest, HttpResponse, RawPostDataException
from django.utils.encoding import escape_uri_path

from .app import Onceward
from .db.driver import run_now
from .db.drivers import driver_for
from .requests import keys
from .requests.answers import Answer, Substitute, too_large
from .requests.exchange import Exchange, Work, count
from .requests.fingerprint import Content, Part
from .requests.settings import Requests, Route

__all__ = ["database_url", "idempotent"]

V = TypeVar("V", bound=Callable[..., Any])

# Each OPTIONS setting that decides where or how safely a connection is made, by its URL's name.
_TRANSLATED = {
    "postgresql": {n: n for n in ("sslmode", "sslrootcert", "sslcert", "sslkey", "options")},
    "mysql": {"ssl_mode": "ssl-mode", "unix_socket": "socket"},
}
_SAFEGUARDS = (
    "ssl",
    "gss",
    "channel_binding",
    "require",
    "service",
    "passfile",
    "host",
    "assume_role",
    "read_default",
)


def database_url(alias: str = DEFAULT_DB_ALIAS) -> str:
    """A database's URL, from Django's settings. Pass the function itself: Onceward(database_url).

    It is then asked when it is needed, and so follows the switch to a test's database.
    """
    vendor, settings = connections[alias].vendor, connections[alias].settings_dict
    known, options, host = _TRANSLATED.get(vendor, {}), settings["OPTIONS"], settings["HOST"]
    for name in options:
        if name.startswith(_SAFEGUARDS) and name not in known:
            raise ValueError(
                f"The database's option {name} cannot be put in a URL."
                " Give Onceward the URL of the same database."
            )
    query = {known[name]: value for name, value in options.items() if name in known}
    login = {
        part.lower(): settings[part] for part in ("USER", "PASSWORD", "PORT") if settings[part]
    }
    if vendor == "postgresql" and (not host or host.startswith("/")):
        # A URL with no host can have its login only in its query.
        address, query = "", {**query, **login, **({"host": host} if host else {})}
    else:
        if host.startswith("/"):
            query["socket"], host = host, ""
        user = ":".join(quote(login.get(part, ""), safe="") for part in ("user", "password"))
        host = f"[{host}]" if ":" in host else host or "localhost"
        address = f"{user.removesuffix(':')}@{host}:{login.get('port', '')}".strip("@:")
    url = f"{vendor}://{address}/{quote(settings['NAME'], safe='')}"
    return f"{url}?{urlencode(query, quote_via=quote)}" if query else url


def _user_id(request: HttpRequest) -> object:
    user = getattr(request, "user", None)
    return user.pk if user is not None and user.is_authenticated else None


def idempotent(
    ow: Onceward,
    *,
    caller: Callable[[Any], object] = _user_id,
    required: bool = False,
    scope: str = "",
    transactional: bool = True,
    using: str = DEFAULT_DB_ALIAS,
) -> Callable[[V], V]:
    """Decorates a view, so that it runs once for each `Idempotency-Key` and caller.

    The view's writes commit together with its saved answer. For a view that calls another service,
    pass `transactional=False`. The caller is the signed-in user, or what `caller(request)` gives.
    Put this below the decorators that check access, so that they also check a replay.
    """
    route = Route(required, scope, transactional)

    def decorate(view: V) -> V:
        if inspect.iscoroutinefunction(view):
            raise TypeError(f"{view.__name__} is asynchronous, but Django's transactions are not.")
        is_exempt = using in getattr(view, "_non_atomic_requests", ())

        @functools.wraps(view)
        def guarded(request: Any, /, *args: Any, **kwargs: Any) -> Any:
            settings = connections[using].settings_dict
            keeps_atomic = settings["ATOMIC_REQUESTS"] and not (transactional or is_exempt)
            run = transaction.atomic(using, durable=True)(view) if keeps_atomic else view
            visit = _Visit(request, Exchange(ow._keys, route), ow._keys.settings)
            try:
                visit.admit(caller)
                response = visit.answer(
                    _transaction(using) if transactional else None,
                    lambda: run(request, *args, **kwargs),
                )
            except Substitute as substitute:
                count(substitute)
                return _response(substitute.answer)
            finally:
                # As Django does. A connection left open would stop a test's database being dropped.
                if settings["CONN_MAX_AGE"] == 0 and "pool" not in settings["OPTIONS"]:
                    ow.close()
            count(None)
            return response

        # ATOMIC_REQUESTS would commit after the answer had been recorded.
        exempt = {*getattr(view, "_non_atomic_requests", ()), using}
        guarded.__dict__["_non_atomic_requests"] = exempt
        return cast(V, guarded)

    return decorate


@contextlib.asynccontextmanager
async def _transaction(using: str) -> AsyncIterator[Work]:
    db = driver_for(connections[using])
    async with db.own():
        yield Work(db)


class _Visit:
    def __init__(self, request: Any, exchange: Exchange, limits: Requests) -> None:
        self._request = request
        self._exchange = exchange
        self._limits = limits
        # Django REST framework's view, which has to finish an answer before that can be rendered.
        self._api_view = getattr(request, "parser_context", {}).get("view")

    def admit(self, caller: Callable[[Any], object]) -> None:
        request = self._request
        if request.method in keys.SAFE_METHODS:
            return
        key = keys.find(lambda name: [request.headers[name]] if name in request.headers else [])
        self._exchange.require_key(key)
        if key is not None:
            content = Content(
                request.method,
                escape_uri_path(request.path).encode(),
                request.META.get("QUERY_STRING", "").encode(),
                request.META.get("CONTENT_TYPE", "").encode(),
                self._body(),
            )
            self._exchange.claim(key, caller(request), content, request.get_host())

    def answer(self, work: Any, view: Callable[[], Any]) -> Any:
        exchange, answer = self._exchange, None
        try:
            if work:
                run_now(exchange.begin(work))
            exchange.has_run = True
            try:
                response = view()
            except Exception as error:
                exchange.threw = True
                run_now(exchange.close(None))
                response = self._answer_for(error, is_undone=bool(work))
            answer = self._read(response)
            return response
        finally:
            try:
                run_now(exchange.close(answer))
            finally:
                exchange.settle(answer)

    def _answer_for(self, error: Exception, is_undone: bool) -> Any:
        if self._api_view:
            with contextlib.suppress(type(error)):
                return self._api_view.handle_exception(error)
        if is_undone and not isinstance(error, Http404 | PermissionDenied | BadRequest):
            raise error
        return response_for_exception(getattr(self._request, "_request", self._request), error)

    def _read(self, response: Any) -> Answer:
        if self._api_view:
            self._api_view.finalize_response(self._request, response)
        if hasattr(response, "render"):
            response.render()
        if response.streaming:
            body = bytearray()
            for chunk in response:
                body += chunk
                if len(body) > self._limits.max_response:
                    raise ValueError("A guarded view streamed an answer of more than max_response.")
            response.streaming_content = [content := bytes(body)]
        else:
            content = response.content
        headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
        return Answer(response.status_code, headers, content)

    def _body(self) -> bytes | list[Part]:
        limit, length = self._limits.max_request, self._request.META.get("CONTENT_LENGTH")
        if length and str(length).isdecimal() and int(length) > limit:
            raise too_large(limit)
        try:
            body: bytes = self._request.body
        except RequestDataTooBig:
            raise too_large(django_settings.DATA_UPLOAD_MAX_MEMORY_SIZE or limit) from None
        except RawPostDataException:
            # The CSRF check has split an upload, and Django does not keep its bytes.
            if not self._request.META.get("CONTENT_TYPE", "").startswith("multipart/form-data"):
                raise
            return self._parts()
        if len(body) > limit:
            raise too_large(limit)
        return body

    def _parts(self) -> list[Part]:
        parts: list[Part] = [
            ([(b"name", name.encode())], value.encode())
            for name, values in self._request.POST.lists()
            for value in values
        ]
        for name, files in self._request.FILES.lists():
            for file in files:
                labels = {b"name": name, b"filename": file.name, b"type": file.content_type}
                headers = [(label, str(text).encode()) for label, text in labels.items()]
                parts.append((headers, b"".join(file.chunks())))
                file.seek(0)
        return parts


def _response(answer: Answer) -> HttpResponse:
    response = HttpResponse(answer.body, status=answer.status)
    del response["Content-Type"]
    for name, value in answer.headers:
        response[name.decode()] = value.decode("latin-1")
    return response
