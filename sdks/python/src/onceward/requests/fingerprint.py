"""What makes two requests the same: method, path, query, media type and body.

A client may serialize a retry differently, so a body is compared by meaning where its media type
allows. One that does not parse is compared as bytes. Two different requests are never the same.
"""

import hashlib
import re
from collections.abc import Iterable
from email.message import Message
from operator import itemgetter
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote_to_bytes

from ..db.dialect import Headers
from .canonical_json import canonical

Part: TypeAlias = tuple[Headers, bytes]

_VERSION = b"\x01"
_MAX_FIELDS, _MAX_PARTS = 10_000, 1_000
_PART_HEADER = re.compile(rb"([-!#$%&'*+.^_`|~\w]+):[ \t]*([^\r\n]*)")


class Content(NamedTuple):
    """A request's path and query are as they were sent."""

    method: str
    path: bytes
    query: bytes
    content_type: bytes
    body: bytes | list[Part]
    """The parts, if the web framework has split a multipart body and dropped its bytes."""


def digest(purpose: str, *fields: bytes) -> bytes:
    sha = hashlib.sha256()
    for field in (purpose.encode(), *fields):
        sha.update(len(field).to_bytes(8))
        sha.update(field)
    return _VERSION + sha.digest()[:20]


def fingerprint(content: Content) -> bytes:
    media_type, _, parameters = content.content_type.partition(b";")
    media_type = media_type.strip().lower()
    query = _form(content.query) or digest("bytes", content.query)
    if isinstance(content.body, list):
        body = _multipart(content.body)
    else:
        # Parameters such as the charset say what opaque bytes mean.
        body = _by_meaning(media_type, parameters, content.body) or digest(
            "bytes", parameters.replace(b" ", b"").lower(), content.body
        )
    return digest("request", content.method.encode(), content.path, query, media_type, body)


def _by_meaning(media_type: bytes, parameters: bytes, body: bytes) -> bytes | None:
    if media_type == b"application/json" or media_type.endswith(b"+json"):
        text = canonical(body)
        return text and digest("json", text)
    if media_type == b"application/x-www-form-urlencoded":
        return _form(body)
    if media_type.startswith(b"multipart/") and (parts := _split(parameters, body)) is not None:
        return _multipart(parts)
    return None


def _form(form: bytes) -> bytes | None:
    """As bytes, since decoding could make two different EUC-KR names equal."""
    fields: list[tuple[bytes, bytes, bytes]] = []
    for field in re.finditer(b"[^&]+", form):
        if len(fields) == _MAX_FIELDS:
            return None
        name, equals, value = field[0].replace(b"+", b" ").partition(b"=")
        fields.append((unquote_to_bytes(name), bytes([len(equals)]), unquote_to_bytes(value)))
    # The sort is stable, because the values of one name are a list whose order matters.
    return digest("form", *_flat(sorted(fields, key=itemgetter(0))))


def _multipart(parts: list[Part]) -> bytes:
    def of_headers(headers: Headers) -> bytes:
        lowered = ((name.lower(), value) for name, value in headers)
        return digest("headers", *_flat(sorted(lowered, key=itemgetter(0))))

    return digest("multipart", *_flat((of_headers(headers), body) for headers, body in parts))


def _split(parameters: bytes, body: bytes) -> list[Part] | None:
    header = Message()
    header["content-type"] = f"multipart/form-data;{parameters.decode('latin-1')}"
    if not (boundary := header.get_boundary()) or not boundary.isascii():
        return None
    _, *pieces = (b"\r\n" + body).split(f"\r\n--{boundary}".encode(), _MAX_PARTS + 1)
    # A lenient parser might find parts after the end, so nothing may follow it.
    if not pieces or pieces.pop().rstrip() != b"--":
        return None
    parts = []
    for piece in pieces:
        head, blank_line, content = piece.partition(b"\r\n\r\n")
        padding, *lines = head.split(b"\r\n")
        headers = [(found[1], found[2]) for found in map(_PART_HEADER.fullmatch, lines) if found]
        if not blank_line or padding.strip(b" \t") or len(headers) != len(lines):
            return None
        parts.append((headers, content))
    return parts


def _flat(groups: Iterable[tuple[bytes, ...]]) -> list[bytes]:
    return [field for group in groups for field in group]
