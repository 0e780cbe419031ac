"""The time from an enqueue over HTTP to the effect's arrival at a receiver, on an idle node."""

import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue

from rig.ports import LOOPBACK

from ..harness.checks import Failure, require
from ..harness.http_client import Client
from ..harness.lab import DatabaseKind, Lab
from ..harness.onceward import EFFECT_TYPE, Onceward, provider_config
from ..results import Sample
from .effects import enqueue, peer_worker

SAMPLES = 100
WARM_UPS = 5
# Random pauses, so that enqueues do not fall into step with a worker's polling.
IDLE_SECONDS = (0.015, 0.035)
ARRIVAL_LIMIT_SECONDS = 10

Arrivals = SimpleQueue[tuple[float, str]]


def of_onceward(lab: Lab, kind: DatabaseKind) -> Sample:
    database = lab.database(kind)
    with _receiver() as (url, arrivals):
        onceward = Onceward(lab.options.binary, lab.folder(), database.url, provider_config(url))
        with onceward.serving() as (process, admin), lab.profiling(process):
            sample = _measure(admin, arrivals)
        require(arrivals.empty(), "an effect arrived twice")
    return sample


def of_peer(lab: Lab, concurrency: int) -> Sample:
    with _receiver() as (url, arrivals):
        with peer_worker(lab, lab.postgres(), url, concurrency) as (_, api):
            sample = _measure(api, arrivals)
        require(arrivals.empty(), "a job arrived twice")
    return sample


def _measure(api: Client, arrivals: Arrivals) -> Sample:
    milliseconds = [_time_one(api, arrivals) for _ in range(WARM_UPS + SAMPLES)][WARM_UPS:]
    return Sample({"ms": statistics.median(milliseconds)})


def _time_one(api: Client, arrivals: Arrivals) -> float:
    time.sleep(random.uniform(*IDLE_SECONDS))
    began_at = time.perf_counter()
    expected = f"{EFFECT_TYPE}:{enqueue(api)}"
    try:
        arrived_at, key = arrivals.get(timeout=ARRIVAL_LIMIT_SECONDS)
    except Empty:
        raise Failure(f"{expected} did not arrive in {ARRIVAL_LIMIT_SECONDS} seconds") from None
    require(key == expected, f"{key} arrived in place of {expected}")
    return (arrived_at - began_at) * 1000


@contextmanager
def _receiver() -> Iterator[tuple[str, Arrivals]]:
    """Replaces the nginx stub, whose log counts only whole milliseconds."""
    arrivals: Arrivals = SimpleQueue()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            arrivals.put((time.perf_counter(), self.headers["Idempotency-Key"]))
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\n{}")

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}", arrivals
        finally:
            server.shutdown()
