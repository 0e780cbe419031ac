"""The routes of the worker protocol, on one connection, for one thread."""

import contextlib
import http.client
import json
import selectors
import socket
import time
from collections.abc import Iterable, Sequence
from urllib.parse import quote, urlsplit

from ..errors import NodeError
from ..node.remote import Node
from .call import Call, Report, read_calls
from .handler import Handler

MAX_BATCH = 4096
_TIMEOUT = 5.0
_MAX_QUOTED = 500


class Api:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._connection: http.client.HTTPConnection | None = None
        self._is_aborted = False

    def declare(self, handler: Handler) -> None:
        self._send("PUT", f"types/{quote(handler.type, safe='')}", _json(handler.declaration))

    def poll(self, poll_id: str, types: Iterable[str], slots: int, wait: float) -> list[Call]:
        poll = {
            "poll_id": poll_id,
            "types": [*types],
            "slots": slots,
            "wait": f"{wait * 1e3:.0f}ms",
        }
        sent_at = time.monotonic()
        return read_calls(self._send("POST", "calls/poll", _json(poll), wait + _TIMEOUT), sent_at)

    def renew(self, tokens: Sequence[str], timeout: float) -> float:
        """Returns the length of the new lease, in seconds."""
        answer = self._send("POST", "calls/renew", _json({"tokens": tokens}), timeout)
        return int(json.loads(answer)["lease_ms"]) / 1000

    def report(self, reports: Iterable[Report]) -> None:
        body = b'{"reports":[%b]}' % b",".join(report.json for report in reports)
        self._send("POST", "calls/report", body, 4 * _TIMEOUT)

    def wake(self) -> None:
        self._send("POST", "calls/wake", b"{}")

    def abort(self) -> None:
        """From another thread: fails the request that is under way, and every later one."""
        self._is_aborted = True
        if (connection := self._connection) and (sock := connection.sock):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _send(self, method: str, route: str, body: bytes, timeout: float = _TIMEOUT) -> bytes:
        url = f"{self._node.url.rstrip('/')}/v1/{route}"
        headers = {
            "Authorization": f"Bearer {self._node.token}",
            "Content-Type": "application/json",
        }
        try:
            connection = self._connect(url, timeout)
            connection.request(method, urlsplit(url).path, body, headers)
            answer = connection.getresponse()
            content = answer.read()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise NodeError(f"Onceward did not answer {method} {url}: {error!r}") from error
        if answer.status // 100 == 2:
            return content
        reason = content[:_MAX_QUOTED].decode(errors="replace")
        if answer.status in (401, 403):
            reason = 'The token must be the secret of one of its admin.tokens, with role "worker".'
        raise NodeError(
            f"Onceward answered {answer.status} to {method} {url}. {reason}", answer.status
        )

    def _connect(self, url: str, timeout: float) -> http.client.HTTPConnection:
        if not self._connection or _has_ended(self._connection.sock):
            self.close()
            parts = urlsplit(url)
            is_secure = parts.scheme == "https"
            kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
            self._connection = kind(parts.netloc, timeout=min(timeout, _TIMEOUT))
            self._connection.connect()
        if self._is_aborted:
            raise ConnectionAbortedError("the worker is stopping")
        self._connection.sock.settimeout(timeout)
        return self._connection


def _json(value: object) -> bytes:
    return json.dumps(value).encode()


def _has_ended(sock: socket.socket | None) -> bool:
    """An idle connection has something to read only if its server has closed it."""
    if sock is None:
        return True
    with selectors.DefaultSelector() as selector:
        selector.register(sock, selectors.EVENT_READ)
        return bool(selector.select(0))
