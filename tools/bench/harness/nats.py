"""A NATS server with one JetStream stream, and just enough of its protocol to fill and watch it."""

import json
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from rig.ports import LOOPBACK, free_port
from rig.process import Process, started
from rig.servers import nats

from .checks import require, wait_until

STREAM = "ORDERS"
SUBJECT = "orders.paid"
TIMEOUT_SECONDS = 60


class Nats:
    def __init__(self, process: Process, port: int, connection: socket.socket) -> None:
        self.process = process
        self.url = f"nats://{LOOPBACK}:{port}"
        self._connection = connection
        self._incoming = connection.makefile("rb")
        connection.sendall(b'CONNECT {"verbose":false}\r\nSUB answers 1\r\n')

    def fill(self, messages: Sequence[str]) -> None:
        stream = {"name": STREAM, "subjects": [SUBJECT], "storage": "file"}
        made = self._request(f"STREAM.CREATE.{STREAM}", json.dumps(stream))
        require("error" not in made, f"NATS did not create the stream: {made}")
        commands = (f"PUB {SUBJECT} {len(message)}\r\n{message}\r\n" for message in messages)
        self._connection.sendall("".join(commands).encode())
        wait_until(
            "the stream was full",
            lambda: self._request(f"STREAM.INFO.{STREAM}")["state"]["messages"] == len(messages),
        )

    def acked(self, consumer: str) -> int:
        """How many messages, from the first, have all been acknowledged."""
        info = self._request(f"CONSUMER.INFO.{STREAM}.{consumer}")
        return 0 if "error" in info else int(info["ack_floor"]["stream_seq"])

    def created_at(self, consumer: str) -> float:
        info = self._request(f"CONSUMER.INFO.{STREAM}.{consumer}")
        return datetime.fromisoformat(info["created"]).timestamp()

    def _request(self, api: str, body: str = "") -> Any:
        self._connection.sendall(f"PUB $JS.API.{api} answers {len(body)}\r\n{body}\r\n".encode())
        while not (line := self._incoming.readline()).startswith(b"MSG"):
            require(bool(line) and not line.startswith(b"-ERR"), f"NATS said {line!r}")
            if line.startswith(b"PING"):
                self._connection.sendall(b"PONG\r\n")
        return json.loads(self._incoming.read(int(line.split()[-1]) + len(b"\r\n")))


@contextmanager
def server(folder: Path) -> Iterator[Nats]:
    port = free_port()
    with (
        started(nats.spec(folder, port), folder / "nats.log") as process,
        socket.create_connection((LOOPBACK, port), TIMEOUT_SECONDS) as connection,
    ):
        yield Nats(process, port, connection)
