"""Handlers, against a real node."""

import asyncio
import functools
import signal
import socket
import sys
import threading
import time
import urllib.request
from concurrent.futures import Future
from dataclasses import dataclass

import httpx
import pytest
import requests
from onceward import Attempt, Finding, NodeError, Onceward, Outcome
from onceward.worker.exceptions import ExceptionMapping
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from support.servers import LEASE_SECONDS, eventually, program


@dataclass
class Point:
    amount: int


class Blocked(Exception):
    pass


class Down(Exception):
    pass


def raising(error):
    def handler(point):
        raise error

    return handler


def promising(point) -> Outcome:
    pass


async def cancelled(point):
    asyncio.current_task().cancel()
    await asyncio.sleep(1)


async def exiting(point):
    sys.exit(1)


async def never_awaited(point):
    pass


ENDINGS = {
    "value": (lambda point: Point(7), "succeeded", {"amount": 7}),
    "odd value": (lambda point: threading.Lock(), "succeeded", {"unserializable": "_thread.lock"}),
    "huge value": (lambda point: "a" * 300_000, "succeeded", {"truncated": '"' + "a" * 1999}),
    "half a pair": (lambda point: "\ud83d", "succeeded", "?"),
    "nul": (lambda point: Outcome.refused("a\0b"), "failed", None),
    "outcome": (lambda point: Outcome.refused("no"), "failed", None),
    "mapped": (raising(type("Narrower", (Blocked,), {})()), "failed", None),
    "group": (raising(ExceptionGroup("", [Blocked()])), "unknown", None),
    "exception": (raising(KeyError("Bearer s3cret")), "unknown", None),
    "exit": (raising(SystemExit(1)), "unknown", None),
    "async exit": (exiting, "unknown", None),
    "cancelled": (cancelled, "unknown", None),
    "no outcome": (promising, "unknown", None),
    "unchecked status": (lambda point: httpx.Response(503), "unknown", None),
    "false": (lambda point: False, "unknown", None),
    "not ok": (lambda point: {"ok": False}, "unknown", None),
    "error body": (lambda point: {"error": {"code": "busy"}}, "unknown", None),
    "no error": (lambda point: {"error": None}, "succeeded", {"error": None}),
    "future": (lambda point: Future(), "unknown", None),
    "coroutine": (functools.wraps(never_awaited)(lambda p: never_awaited(p)), "unknown", None),
}


def test_what_each_ending_of_a_handler_means(remote, postgres, id):
    for name, (handler, _, _) in ENDINGS.items():
        postgres.enqueue(remote.effect(f"{id} {name}", refused_on=Blocked)(handler), id, {})

    def ended():
        return postgres.effects(id, "state, response")

    with remote.worker():
        eventually(ended, [(state, response) for _, state, response in ENDINGS.values()])
    assert "s3cret" not in repr(postgres.effects(id, "last_error"))


@pytest.mark.parametrize("post", [requests.post, httpx.post], ids=["requests", "httpx"])
@pytest.mark.parametrize("action", ["drop", "hang"])
def test_a_mapped_exception_that_wraps_a_lost_answer_is_unknown(
    sandbox, id, post, action, monkeypatch
):
    monkeypatch.setenv("no_proxy", "*")
    sandbox.fault(id, "after", action)
    with pytest.raises(Down) as raised:
        try:
            post(f"{sandbox.url}/bare/{id}", timeout=0.3)
        except Exception:
            raise Down from None
    eventually(lambda: len(sandbox.journal(id)), 1)
    assert ExceptionMapping((), Down).outcome_of(raised.value).name == "unknown"


@pytest.mark.parametrize("post", [requests.post, httpx.post], ids=["requests", "httpx"])
def test_a_mapped_exception_that_wraps_a_refused_connection_stands(post, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with socket.socket() as closed, pytest.raises(Down) as raised:
        closed.bind(("127.0.0.1", 0))
        try:
            post(f"http://127.0.0.1:{closed.getsockname()[1]}")
        except Exception as error:
            raise Down from error
    assert ExceptionMapping((), Down).outcome_of(raised.value).name == "not_applied"


def post_with_urllib(url, timeout):
    urllib.request.urlopen(url, b"", timeout)


def post_with_async_httpx(url, timeout):
    async def post():
        async with httpx.AsyncClient() as client:
            await client.post(url, timeout=timeout)

    asyncio.run(post())


POSTS = [requests.post, httpx.post, post_with_async_httpx, post_with_urllib]


@pytest.mark.parametrize("post", POSTS, ids=["requests", "httpx", "async httpx", "urllib"])
@pytest.mark.parametrize("has_sent", [True, False])
def test_a_second_try_that_cannot_connect_says_nothing_of_the_first(
    sandbox, id, post, has_sent, monkeypatch
):
    monkeypatch.setenv("no_proxy", "*")
    sandbox.fault(id, "after", "drop")
    with socket.socket() as closed, pytest.raises(Down) as raised:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        try:
            post(f"{sandbox.url}/bare/{id}" if has_sent else nowhere, timeout=30)
        except Exception:
            try:
                post(nowhere, timeout=30)
            except Exception as error:
                raise Down from error
    assert len(sandbox.journal(id)) == has_sent
    outcome = ExceptionMapping((), Down).outcome_of(raised.value)
    assert outcome.name == ("unknown" if has_sent else "not_applied")


@pytest.mark.parametrize("post", POSTS[:3], ids=["requests", "httpx", "async httpx"])
def test_a_mapped_exception_that_wraps_a_connect_timeout_stands(post, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    # With its queue full, the server ignores the next connection.
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
        pytest.raises(Down) as raised,
    ):
        try:
            post(f"http://127.0.0.1:{full.getsockname()[1]}", timeout=0.2)
        except (requests.ConnectTimeout, httpx.ConnectTimeout) as error:
            raise Down from error
    assert ExceptionMapping((), Down).outcome_of(raised.value).name == "not_applied"


def test_an_unreadable_payload_is_not_applied_and_spoils_no_other(remote, postgres, id):
    given = []

    @remote.effect(id, retry_base="1h", retry_cap="1h")
    def give(point: Point):
        given.append(point)

    payloads = ['{"amount": 12.9}', "[" * 3000 + "]" * 3000, "9" * 5000, '{"amount": 1, "x": "]}"}']
    for number, payload in enumerate(payloads):
        postgres.query("SELECT onceward.enqueue(%s, %s, %s, %s)", id, id, payload, str(number))
    with remote.worker():
        expected = [("pending", True)] * 3 + [("succeeded", False)]
        eventually(lambda: postgres.effects(id, "state, last_error IS NOT NULL"), expected)
    assert given == [Point(1)]


async def test_a_blocked_event_loop_causes_no_second_send(remote, postgres, id):
    """One handler blocks the loop for more than a lease, while another's call waits behind it."""
    sends, lookups = [], []

    @remote.effect(id, timeout="100ms")
    async def give(point: Point, attempt: Attempt):
        sends.append((attempt.recipient, asyncio.get_running_loop()))
        if len(sends) == 1:
            time.sleep(LEASE_SECONDS + 2)

    @give.lookup(after="100ms")
    def find(point):
        lookups.append(point)
        return Finding.absent()

    for recipient in "ab":
        postgres.enqueue(give, id, Point(1), recipient=recipient)
    async with remote.worker():
        await asyncio.to_thread(eventually, lambda: postgres.effects(id), [("succeeded",)] * 2)
    loop = asyncio.get_running_loop()
    assert (sorted(sends), lookups) == ([("a", loop), ("b", loop)], [])


def test_a_handler_that_outlasts_the_stop_keeps_its_lease(remote, postgres, id):
    has_started, may_end = threading.Event(), threading.Event()

    @remote.effect(id, timeout="100ms")
    def give(point: Point):
        has_started.set()
        may_end.wait(60)

    postgres.enqueue(give, id, Point(1))
    with remote.worker(shutdown_timeout="100ms") as worker:
        assert has_started.wait(30)
        assert (worker.problem, worker.calls_in_flight) == (None, 1)
    time.sleep(LEASE_SECONDS + 1)
    assert postgres.effects(id) == [("sending",)]
    may_end.set()
    eventually(lambda: postgres.effects(id), [("succeeded",)])


def test_a_worker_leaves_no_thread_behind(remote, postgres, id):
    before = set(threading.enumerate())
    postgres.enqueue(remote.effect(id)(lambda point: None), id, {})
    with remote.worker():
        eventually(lambda: postgres.effects(id), [("succeeded",)])
    eventually(lambda: set(threading.enumerate()) - before, set())


def test_a_wrong_token_or_declaration_stops_the_start(node, remote, id):
    stranger = Onceward(url=node.url, token="wrong")
    stranger.effect(id)(lambda point: None)
    with pytest.raises(NodeError, match="401"):
        stranger.worker().start()
    remote.effect(id, rate="fast")(lambda point: None)
    with pytest.raises(NodeError, match="rate"):
        remote.worker().start()


def test_a_call_continues_the_trace_of_its_enqueue(remote, postgres, id):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    give = remote.effect(id)(lambda point: None)
    with provider.get_tracer("test").start_as_current_span("order") as parent:
        postgres.enqueue(give, id, {})
    with remote.worker():
        eventually(lambda: postgres.effects(id), [("succeeded",)])
    (span,) = (span for span in spans.get_finished_spans() if span.name == f"send {id}")
    assert span.parent.span_id == parent.get_span_context().span_id
    assert span.attributes["outcome"] == "applied"


REFUNDER = """
import os, sys, stripe
from dataclasses import dataclass
from onceward import Attempt, Onceward

stripe.enable_telemetry = False
client = stripe.StripeClient(
    "sk_test_onceward", base_addresses={"api": os.environ["STRIPE"]}, max_network_retries=0
)
ow = Onceward(url=os.environ["NODE"], token=os.environ["TOKEN"])

@dataclass
class Refund:
    charge: str
    amount: int

@ow.effect(sys.argv[1], key_ttl="24h", money=True, retry_base="100ms", refused_on=stripe.CardError)
def refund(refund: Refund, attempt: Attempt) -> str:
    params = {"charge": refund.charge, "amount": refund.amount}
    return client.v1.refunds.create(params, {"idempotency_key": attempt.key}).id

ow.worker().run()
"""


def test_a_stripe_refund_survives_a_lost_answer_and_a_killed_worker(node, sandbox, ow, id):
    postgres, refund = node.database, ow.effect_type(id, dict)
    variables = {"STRIPE": f"{sandbox.url}/stripe", "NODE": node.url, "TOKEN": node.token}
    lost, killed = f"{id}-lost", f"{id}-killed"
    sandbox.fault(lost, "after", "drop")
    sandbox.fault(killed, "after", "hang")

    with program(REFUNDER, id, **variables) as worker:
        postgres.enqueue(refund, lost, {"charge": lost, "amount": 1200})
        eventually(lambda: postgres.effects(lost), [("succeeded",)])
        postgres.enqueue(refund, killed, {"charge": killed, "amount": 1200})
        eventually(lambda: len(sandbox.journal(killed)), 1)
        worker.kill()
    sandbox.clear_faults()
    with program(REFUNDER, id, **variables) as worker:
        eventually(lambda: postgres.effects(killed), [("succeeded",)])
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(30) == 0

    for name in (lost, killed):
        (entry,) = sandbox.journal(name)
        assert (entry["path"], entry["key"]) == ("/stripe/v1/refunds", f"{id}:{name}")
        assert entry["body"] == f"charge={name}&amount=1200"
        assert sandbox.calls(name) == ["acted", "replayed"]
        assert postgres.effects(name, "attempts") == [(2,)]
