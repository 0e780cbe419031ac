"""The work of both libraries' handlers. A bare kept connection costs the least CPU."""

import asyncio
import json
import os
import re

REQUEST = (
    "POST /coupons HTTP/1.1\r\nHost: stub\r\nIdempotency-Key: {}\r\nContent-Length: {}\r\n\r\n{}"
)

_idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []


async def _connect() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    host, port = os.environ["RECEIVER"].split(":")
    return await asyncio.open_connection(host, port)


async def send(key: str, member: str, value: int) -> None:
    reader, writer = _idle.pop() if _idle else await _connect()
    body = json.dumps({"member": member, "value": value})
    writer.write(REQUEST.format(key, len(body), body).encode())
    head = await reader.readuntil(b"\r\n\r\n")
    if not (created := re.match(rb"HTTP/1.1 201 .*Content-Length: (\d+)", head, re.DOTALL)):
        raise OSError(f"The stub answered {head!r}")
    await reader.readexactly(int(created[1]))
    _idle.append((reader, writer))
