"""nginx in two roles: the stub upstream that logs each key, and the baseline proxy, called N."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from rig.ports import LOOPBACK, free_port
from rig.process import Process, started
from rig.servers import nginx

from .checks import require, wait_until
from .http_client import Client

STUB = Template("""
log_format arrival '$$msec $$http_idempotency_key';
server {
    listen $listen backlog=4096;
    location = /status { stub_status; }
    location / {
        access_log arrivals.log arrival buffer=1m;
        default_type application/json;
        return 201 '{"id":"order-10042","status":"created"}';
    }
}
""")

PROXY = Template("""
upstream stub { server $upstream; keepalive 128; keepalive_requests 1000000000; }
server {
    listen $listen;
    location / { proxy_pass http://stub; proxy_http_version 1.1; proxy_set_header Connection ""; }
}
""")

NO_KEY = "-"


def _nginx(folder: Path, port: int, site: str) -> AbstractContextManager[Process]:
    return started(nginx.spec(folder, port, site), folder / "nginx.log")


@dataclass
class Arrivals:
    keys: list[str]
    first_at: float

    def require_each_once(self, at_least: int, at_most: int) -> None:
        require(NO_KEY not in self.keys, "a request reached the stub without its key")
        repeats = len(self.keys) - len(set(self.keys))
        require(repeats == 0, f"{repeats} keys reached the stub more than once")
        self.require_count(at_least, at_most)

    def require_count(self, at_least: int, at_most: int) -> None:
        require(
            at_least <= len(self.keys) <= at_most,
            f"{len(self.keys)} requests reached the stub; expected {at_least} to {at_most}",
        )


class Stub:
    def __init__(self, process: Process, port: int, status: Client) -> None:
        self.process = process
        self.address = f"{LOOPBACK}:{port}"
        self.url = f"http://{self.address}"
        self._status = status
        self._own_requests = 0

    def count(self) -> int:
        """How many requests have arrived. nginx's counter is cheaper to read than the log."""
        self._own_requests += 1
        accepts_handled_requests = self._status.get("/status").splitlines()[2].split()
        return int(accepts_handled_requests[2]) - self._own_requests

    def arrivals(self) -> Arrivals:
        log = self.process.log.with_name("arrivals.log")
        taken = log.rename(log.with_suffix(".taken"))
        # nginx flushes its buffer into the old file before it opens a new one.
        self.process.child.send_signal(signal.SIGUSR1)
        wait_until("the stub reopened its log", log.exists)
        words = taken.read_text().split()
        return Arrivals(keys=words[1::2], first_at=float(words[0]) if words else 0.0)


@contextmanager
def stub(folder: Path) -> Iterator[Stub]:
    port = free_port()
    site = STUB.substitute(listen=f"{LOOPBACK}:{port}")
    with _nginx(folder, port, site) as process, closing(Client(port)) as status:
        yield Stub(process, port, status)


@contextmanager
def plain_proxy(folder: Path, port: int, upstream: Stub) -> Iterator[Process]:
    site = PROXY.substitute(listen=f"{LOOPBACK}:{port}", upstream=upstream.address)
    with _nginx(folder, port, site) as process:
        yield process
