"""Requests through a proxy to the stub: nginx, Onceward's gateway, or axum-idempotent."""

import secrets
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Literal

from rig.ports import LOOPBACK, free_port
from rig.process import Process, started
from rig.spawn import ProcessSpec
from rig.usage import peak_resident_bytes

from ..harness import clones, nginx, wrk
from ..harness.checks import require
from ..harness.clones import Database
from ..harness.http_client import Client
from ..harness.lab import DatabaseKind, Lab, Store, StoreKind
from ..harness.meter import Meter
from ..harness.nginx import Stub
from ..harness.onceward import Onceward
from ..harness.redis import Redis
from ..results import Sample

Traffic = Literal["fresh", "replay", "first-replay", "no-key"]

CONNECTIONS = 64
REPLAYED_KEYS = 64
WARM_UP_SECONDS = 1
# Long enough to store more keys than one second of first replays asks for.
STORING_SECONDS = 6


@dataclass
class Proxy:
    name: str
    process: Process
    port: int
    store: Store | None = None


def through_nginx(lab: Lab, connections: int = CONNECTIONS) -> Sample:
    port = free_port()
    with nginx.stub(lab.folder()) as stub, nginx.plain_proxy(lab.folder(), port, stub) as process:
        return _measure(lab, Proxy("nginx", process, port), stub, "fresh", connections)


def through_peer(lab: Lab, kind: StoreKind, traffic: Traffic) -> Sample:
    store, port = lab.store(kind), free_port()
    program = lab.options.peer("axum-idempotent-proxy")
    with nginx.stub(lab.folder()) as stub:
        spec = ProcessSpec([program, f"{LOOPBACK}:{port}", stub.url, store.url], ready_port=port)
        with started(spec, lab.folder() / "peer.log") as process:
            sample = _measure(lab, Proxy("peer", process, port, store), stub, traffic, CONNECTIONS)
    if isinstance(store, Redis):
        # The peer only logs a store's errors, as when Redis is too old for its commands.
        errors = store.command("INFO", "errorstats")
        require("errorstat_" not in errors, f"Redis refused the peer's commands: {errors}")
    return sample


def through_gateway(
    lab: Lab, kind: StoreKind, traffic: Traffic, connections: int = CONNECTIONS
) -> Sample:
    return _through_gateway_on(lab, lab.store(kind), traffic, connections)


def with_keys_stored(lab: Lab, kind: DatabaseKind | Literal["redis"], large: bool) -> Sample:
    count = lab.options.stored_count(large)

    def fill() -> Database | Redis:
        store = lab.redis() if kind == "redis" else lab.database(kind)
        key = str(uuid.uuid4())
        with nginx.stub(lab.folder()) as stub, _gateway(lab, store, stub) as gateway:
            _send(gateway, [key])
        if isinstance(store, Redis):
            store.clone_key(count)
        else:
            clones.clone_request(store, key, count)
        return store

    store = lab.keep(f"{count} keys in {kind}", fill)
    if not large:
        # A trial adds enough rows to change the small store's size, so each gets a new one.
        store = fill() if isinstance(store, Redis) else lab.copy(store)
    return _through_gateway_on(lab, store, "fresh", CONNECTIONS, measure_size=False)


def _through_gateway_on(
    lab: Lab, store: Store, traffic: Traffic, connections: int, measure_size: bool = True
) -> Sample:
    measure_size = measure_size and traffic == "fresh"
    with nginx.stub(lab.folder()) as stub:
        with _gateway(lab, store, stub) as gateway:
            empty = store.bytes_stored() if measure_size else 0
            sample = _measure(lab, gateway, stub, traffic, connections)
        if measure_size:
            sample.figures["bytes"] = (store.bytes_stored() - empty) / stub.count()
    return sample


@contextmanager
def _gateway(lab: Lab, store: Store, stub: Stub) -> Iterator[Proxy]:
    port = free_port()
    config = f'[gateway]\nlisten = "{LOOPBACK}:{port}"\nupstream = "{stub.url}"\n'
    database_url = store.url
    if isinstance(store, Redis):
        config += f'store = "{store.url}"\naccept_lost_keys = true\n'
        database_url = lab.database("sqlite").url
    with Onceward(lab.options.binary, lab.folder(), database_url, config).serving() as (process, _):
        yield Proxy("onceward", process, port, store)


def _send(proxy: Proxy, keys: Sequence[str]) -> None:
    with closing(Client(proxy.port)) as client:
        for key in keys:
            client.create(wrk.PATH, wrk.BODY, {"Cookie": wrk.COOKIE, "Idempotency-Key": key})


def _measure_first_replays(lab: Lab, proxy: Proxy, stub: Stub) -> Sample:
    folder, seed = lab.folder(), secrets.randbits(48)
    with wrk.load(folder, proxy.port, CONNECTIONS, STORING_SECONDS, None, seed) as stored:
        pass
    store = proxy.store.process if proxy.store else None
    meter = Meter({proxy.name: proxy.process, "store": store})
    with wrk.load(folder, proxy.port, CONNECTIONS, 1, None, seed) as load:
        cpu = meter.cpu_per(load.answers, wrk=load.process)
    require(0 < load.answers < stored.answers, "the replays ran out of stored keys")
    stub.arrivals().require_each_once(stored.answers, stored.answers + CONNECTIONS)
    return Sample({"rate": load.per_second}, cpu)


def _measure(lab: Lab, proxy: Proxy, stub: Stub, traffic: Traffic, connections: int) -> Sample:
    if traffic == "first-replay":
        return _measure_first_replays(lab, proxy, stub)
    replayed = [str(uuid.uuid4()) for _ in range(REPLAYED_KEYS)] if traffic == "replay" else []
    _send(proxy, replayed)
    folder, keys = lab.folder(), None if traffic == "fresh" else replayed
    with wrk.load(folder, proxy.port, connections, WARM_UP_SECONDS, keys) as warm_up:
        pass

    store = proxy.store.process if proxy.store else None
    with lab.profiling(proxy.process if proxy.name == "onceward" else None):
        meter = Meter({proxy.name: proxy.process, "store": store, "stub": stub.process})
        with wrk.load(folder, proxy.port, connections, lab.options.seconds, keys) as load:
            cpu = meter.cpu_per(load.answers, wrk=load.process)
    require(load.answers > 0, "nothing was answered")

    # Each of the two loads ends with up to one request a connection unanswered.
    answered = warm_up.answers + load.answers
    sent = answered + 2 * connections
    arrivals = stub.arrivals()
    match traffic:
        case "fresh":
            arrivals.require_each_once(answered, sent)
        case "replay":
            arrivals.require_each_once(REPLAYED_KEYS, REPLAYED_KEYS)
        case "no-key":
            arrivals.require_count(answered, sent)

    figures = {"rate": load.per_second, "megabytes": peak_resident_bytes(proxy.process.pid) / 1e6}
    if connections == 1:
        figures["ms"] = 1000 / load.per_second
    return Sample(figures, cpu)
