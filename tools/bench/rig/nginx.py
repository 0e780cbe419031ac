"""nginx twice: as the stub that counts what arrives, and as the plain proxy that is N."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from .checks import require, wait_until
from .processes import LOOPBACK, Process, free_port, started
from .web import Client

CONFIG = Template("""
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events { worker_connections 4096; }
http {
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    scgi_temp_path .;
    uwsgi_temp_path .;
    access_log off;
    keepalive_requests 1000000000;
    keepalive_timeout 1h;
    $site
}
""")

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


@contextmanager
def _nginx(folder: Path, port: int, site: str) -> Iterator[Process]:
    config = folder / "nginx.conf"
    config.write_text(CONFIG.substitute(site=site))
    with started(["nginx", "-p", folder, "-c", config], folder / "nginx.log") as process:
        process.await_port(port)
        yield process


@dataclass
class Arrivals:
    keys: list[str]
    first_at: float

    def require_each_once(self, at_least: int, at_most: int) -> None:
        require(NO_KEY not in self.keys, "a request reached the stub without its key")
        repeats = len(self.keys) - len(set(self.keys))
        require(repeats == 0, f"{repeats} keys reached the stub again")
        self.require_count(at_least, at_most)

    def require_count(self, at_least: int, at_most: int) -> None:
        require(
            at_least <= len(self.keys) <= at_most,
            f"{len(self.keys)} requests reached the stub, and not {at_least} to {at_most}",
        )


class Stub:
    def __init__(self, process: Process, port: int, status: Client) -> None:
        self.process = process
        self.address = f"{LOOPBACK}:{port}"
        self.url = f"http://{self.address}"
        self._status = status
        self._own_requests = 0

    def count(self) -> int:
        """The requests so far, without reading the log."""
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
