"""What a handler's exceptions mean."""

from typing import TypeAlias

from ..errors import class_name, describe
from .results import Outcome

Exceptions: TypeAlias = type[Exception] | tuple[type[Exception], ...]

# By package and name. Each is also raised after the request has left, or covers such a class.
_PROVE_NOTHING = {
    "aiohttp": "ClientError ClientConnectionError ClientOSError ClientPayloadError"
    " ClientResponseError ServerConnectionError ServerDisconnectedError ServerTimeoutError"
    " SocketTimeoutError",
    "botocore": "BotoCoreError ClientError ConnectionClosedError HTTPClientError ReadTimeoutError",
    "http": "HTTPException BadStatusLine IncompleteRead RemoteDisconnected",
    "httpx": "HTTPError HTTPStatusError RequestError TransportError TimeoutException ReadTimeout"
    " WriteTimeout NetworkError ReadError WriteError ProtocolError RemoteProtocolError",
    "json": "JSONDecodeError",
    "pydantic_core": "ValidationError",
    "requests": "RequestException ConnectionError HTTPError Timeout ReadTimeout RetryError"
    " ChunkedEncodingError JSONDecodeError",
    "smtplib": "SMTPException SMTPServerDisconnected",
    "ssl": "SSLError",
    "stripe": "StripeError APIConnectionError APIError",
    "urllib": "URLError HTTPError",
    "urllib3": "HTTPError MaxRetryError ProtocolError ReadTimeoutError TimeoutError",
}
# HTTP clients raise these while they handle a socket's timeout, but before they have sent anything.
_NEVER_CONNECTED = {
    "ClientConnectorError",
    "ConnectError",
    "ConnectTimeout",
    "ConnectTimeoutError",
    "ConnectionTimeoutError",
    "NewConnectionError",
    "PoolTimeout",
}
_LOST_ANSWERS = {
    "IncompleteRead",
    "ReadError",
    "ReadTimeout",
    "RemoteProtocolError",
    "ServerDisconnectedError",
}


class ExceptionMapping:
    def __init__(self, refused_on: Exceptions, not_applied_on: Exceptions) -> None:
        self._outcomes: dict[type, str] = {}
        for outcome, given in (("refused", refused_on), ("not_applied", not_applied_on)):
            for kind in given if isinstance(given, tuple) else (given,):
                _require_proof(kind)
                if self._outcomes.setdefault(kind, outcome) != outcome:
                    raise ValueError(
                        f"{class_name(kind)} is in both refused_on and not_applied_on."
                    )

    def outcome_of(self, error: BaseException) -> Outcome:
        """The nearest mapped class decides. A cause never does, as it may be one try of several."""
        mapped = (self._outcomes[kind] for kind in type(error).__mro__ if kind in self._outcomes)
        name = "unknown" if _hides_a_lost_answer(error) else next(mapped, "unknown")
        return Outcome(name, describe(error))


def _require_proof(kind: object) -> None:
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        raise TypeError(f"refused_on and not_applied_on take exception classes, and not {kind!r}.")
    package = kind.__module__.partition(".")[0]
    # Any line after the send can raise a ValueError or a KeyError.
    is_general = package == "builtins" and kind is not ConnectionRefusedError
    if is_general or kind.__name__ in _PROVE_NOTHING.get(package, "").split():
        raise ValueError(
            f"{class_name(kind)} can be raised after the provider has acted, so it cannot prove"
            " that nothing was done. Map a narrower class, or return an Outcome."
        )


def _hides_a_lost_answer(error: BaseException) -> bool:
    """As when `except Exception: raise ProviderDown` has caught a read timeout.

    A failure to connect excuses only its own socket's error, since it may follow an earlier try.
    """
    waiting: list[tuple[BaseException | None, bool]] = [(error, False)]
    seen = set()
    while waiting:
        each, is_connecting = waiting.pop()
        if each is None or (id(each), is_connecting) in seen:
            continue
        seen.add((id(each), is_connecting))
        name = type(each).__name__
        if name in _NEVER_CONNECTED:
            is_connecting = True
        elif name in _LOST_ANSWERS:
            return True
        elif isinstance(each, OSError):
            is_excused = is_connecting or isinstance(each, ConnectionRefusedError)
            if isinstance(each, TimeoutError | ConnectionError) and not is_excused:
                return True
            is_connecting = False
        cause = each.__cause__ or each.__context__
        waiting.append((cause, is_connecting))
        if each.__context__ is not cause:
            waiting.append((each.__context__, False))
    return False
