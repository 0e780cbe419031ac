"""An HTTP answer, and the problem documents that Onceward gives in place of a handler's."""

import json
from typing import NamedTuple

from ..db.dialect import Headers

_PROBLEMS = {
    "key_missing": (400, "The idempotency key is missing"),
    "key_invalid": (400, "The idempotency key is not valid"),
    "caller_missing": (400, "The caller is not identified"),
    "request_invalid": (400, "The request is not valid"),
    "request_timeout": (408, "The request did not arrive in time"),
    "request_too_large": (413, "The request is too large"),
    "in_flight": (409, "The request is being processed"),
    "credential_changed": (409, "The key was used with other credentials or at another host"),
    "already_done": (409, "The request has already been processed"),
    "key_reused": (422, "The key was used for another request"),
    "handler_failed": (500, "The handler failed"),
    "outcome_unknown": (502, "The request may or may not have been processed"),
    "store_unavailable": (503, "The key store is unavailable"),
}


class Answer(NamedTuple):
    status: int
    headers: Headers
    body: bytes


class Substitute(Exception):
    """The client must get this answer, and not the handler's."""

    def __init__(self, outcome: str, answer: Answer) -> None:
        super().__init__(outcome)
        self.outcome = outcome
        self.answer = answer


def problem(code: str, detail: str, *, invites_retry: bool = False) -> Substitute:
    status, title = _PROBLEMS[code]
    headers = [(b"content-type", b"application/problem+json")]
    if invites_retry or code in ("in_flight", "store_unavailable"):
        headers.append((b"retry-after", b"1"))
    if code == "store_unavailable":
        headers.append((b"onceward-release", b"true"))
    document = {
        "type": f"urn:onceward:problem:{code}",
        "title": title,
        "status": status,
        "code": code,
        "detail": detail,
    }
    body = json.dumps(document, separators=(",", ":")).encode()
    return Substitute(code, Answer(status, headers, body))


def too_large(limit: int) -> Substitute:
    return problem("request_too_large", f"A request with a key may have at most {limit} bytes.")
