"""Request keys in FastAPI. The conformance suite has the races, the crashes and the statuses."""

import asyncio
import contextlib
import socket
import threading
import time
from typing import Annotated

import httpx
import pytest
from fastapi import BackgroundTasks, Depends, FastAPI, Form, Header, HTTPException
from fastapi.responses import JSONResponse, StreamingResponse
from onceward import Onceward, Requests
from onceward.db.driver import run_now
from onceward.fastapi import idempotent, install
from onceward.requests.answers import Answer
from onceward.requests.fingerprint import digest
from onceward.requests.settings import Route
from psycopg_pool import AsyncConnectionPool
from sqlalchemy.ext.asyncio import async_sessionmaker
from sqlalchemy.orm import sessionmaker
from support import drivers
from support.deadlock import lose_a_deadlock
from support.drivers import done
from support.servers import eventually, vectors

KINDS = [
    *(("postgres", name) for name in ("session", "async_session", "async_psycopg")),
    *(("mysql", name) for name in ("session", "async_session", "pymysql")),
]
everywhere = pytest.mark.parametrize("driver", KINDS, indirect=True, ids="-".join)


def on(*names):
    kinds = [("postgres", name) for name in names]
    return pytest.mark.parametrize("driver", kinds, indirect=True, ids="-".join)


def user(x_user: Annotated[str | None, Header()] = None):
    return x_user


class Shop:
    """`handle` is the body of `POST /orders`, after its one write."""

    def __init__(self, driver, id):
        self.driver, self.id, self.runs = driver, id, 0
        self.app = FastAPI()

    @contextlib.asynccontextmanager
    async def open(self, handle=None, *, url=None, route=None, **limits):
        driver, database = self.driver, self.driver.database
        self.ow = Onceward(url or database.url, requests=Requests(**limits))
        install(self.app, self.ow)
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(self.ow.close)
            self.guard = Depends(
                idempotent(await self._sessions(stack), caller=user, **route or {})
            )

            async def order(db=self.guard):
                self.runs += 1
                await driver.write(db, self.id)
                return (await handle(db) if handle else None) or {"run": self.runs}

            def on_a_thread(db=self.guard):
                return run_now(order(db))

            self.app.post("/orders", status_code=201)(order if driver.is_async else on_a_thread)
            transport = httpx.ASGITransport(self.app, raise_app_exceptions=False)
            self.client = httpx.AsyncClient(transport=transport, base_url="http://shop")
            yield await stack.enter_async_context(self.client)

    async def _sessions(self, stack):
        database = self.driver.database
        if self.driver.name == "async_psycopg":
            pool = AsyncConnectionPool(database.url, min_size=1, open=False)
            return (await stack.enter_async_context(pool)).connection
        if self.driver.name == "pymysql":
            return lambda: database.dialect.connect(database.url)
        engine = drivers.engine_for(database, self.driver.is_async)
        stack.push_async_callback(lambda: done(engine.dispose()))
        return (async_sessionmaker if self.driver.is_async else sessionmaker)(engine)

    async def post(self, path="/orders", headers=None, **content):
        given = {"Idempotency-Key": self.id, "X-User": "kim", **(headers or {})}
        headers = {name: value for name, value in given.items() if value is not None}
        return await self.client.post(path, headers=headers, **content)

    @property
    def writes(self):
        return self.driver.database.writes(self.id)


@pytest.fixture
def shop(driver, id):
    return Shop(driver, id)


def code(answer):
    return answer.status_code, answer.json()["code"]


def is_replay(answer):
    return answer.headers.get("idempotent-replayed") == "true"


@everywhere
async def test_the_writes_the_effects_and_the_answer_commit_together(shop, ow):
    mail = ow.effect_type("mail", dict)

    async def handle(db):
        await done(mail.enqueue(db, shop.id, {}))
        response = JSONResponse({"id": "주문"}, 201, {"Location": "/orders/1"})
        response.set_cookie("session", "s3cret")
        return response

    async with shop.open(handle):
        first = await shop.post(json={"a": 1, "b": 2})
        retry = await shop.post(json={"b": 2, "a": 1})
        assert code(await shop.post(json={"a": 2})) == (422, "key_reused")
    assert (retry.status_code, retry.content) == (201, first.content)
    assert (is_replay(first), is_replay(retry)) == (False, True)
    assert retry.headers["location"] == "/orders/1"
    assert ["set-cookie" in answer.headers for answer in (first, retry)] == [True, False]
    assert (shop.writes, len(shop.driver.database.effects(shop.id))) == (1, 1)


@everywhere
async def test_a_handlers_own_commit_does_not_escape(shop):
    async def handle(db):
        if shop.runs == 1:
            await done(db.commit())
            raise RuntimeError

    async with shop.open(handle):
        assert ((await shop.post()).status_code, shop.writes) == (500, 0)
        assert ((await shop.post()).status_code, shop.writes) == (201, 1)


@everywhere
@pytest.mark.parametrize("has_key", [True, False])
async def test_success_after_a_swallowed_error_is_a_failure(shop, has_key):
    async def handle(db):
        if shop.runs == 1:
            with contextlib.suppress(Exception):
                await lose_a_deadlock(shop.driver, db, shop.id)
            with contextlib.suppress(Exception):
                await shop.driver.write(db, shop.id)

    headers = {} if has_key else {"Idempotency-Key": None}
    async with shop.open(handle):
        assert (code(await shop.post(headers=headers)), shop.writes) == ((500, "handler_failed"), 0)
        assert ((await shop.post(headers=headers)).status_code, shop.writes) == (201, 1)


@on("session", "async_session")
async def test_an_exception_undoes_the_writes_whatever_answer_is_made_of_it(shop):
    errors = [HTTPException(402), LookupError()]

    async def handle(db):
        raise errors.pop()

    shop.app.add_exception_handler(LookupError, lambda *_: JSONResponse("fine"))
    async with shop.open(handle):
        answers = [await shop.post() for _ in range(3)]
    assert [(a.status_code, is_replay(a)) for a in answers] == [(200, 0), (402, 0), (402, 1)]
    assert shop.writes == 0


@on("session", "async_session")
async def test_a_cancelled_request_is_undone_and_frees_its_key(shop):
    is_inside, is_cancelled, has_ended = (threading.Event() for _ in range(3))

    async def handle(db):
        if shop.runs > 1:
            return
        is_inside.set()
        if shop.driver.is_async:
            await asyncio.Event().wait()
        # A thread cannot be cancelled, and goes on to commit.
        with contextlib.suppress(Exception):
            is_cancelled.wait(30)
            await shop.driver.write(db, shop.id)
            db.commit()
        has_ended.set()

    async with shop.open(handle):
        request = asyncio.create_task(shop.post())
        await asyncio.to_thread(is_inside.wait, 30)
        request.cancel()
        # Some versions of anyio wait for the thread, and others leave it running.
        await asyncio.wait([request], timeout=0.3)
        is_cancelled.set()
        await asyncio.wait([request])
        assert shop.driver.is_async or has_ended.wait(30)
        assert shop.writes == 0
        assert ((await shop.post()).status_code, shop.writes) == (201, 1)


@on("async_session")
@pytest.mark.parametrize("path", ["/orders", "/pay"])
async def test_a_request_that_is_cancelled_during_its_claim_frees_its_key(shop, path):
    database = shop.driver.database
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = %s"
    calls_out = Depends(idempotent(caller=user, transactional=False))
    async with shop.open():
        shop.app.post("/pay", status_code=201, dependencies=[calls_out])(lambda: None)
        with database.transaction() as blocker:
            blocker.execute("LOCK onceward.request_keys")
            request = asyncio.create_task(shop.post(path))
            await asyncio.to_thread(
                eventually, lambda: bool(database.query(waiting, database.name))
            )
            request.cancel()
            await asyncio.sleep(0.2)
        await asyncio.wait([request])
        retry = await shop.post(path)
        assert (retry.status_code, is_replay(retry)) == (201, False)


@on("async_session")
async def test_a_blocked_event_loop_does_not_lose_the_key(shop):
    is_held = "SELECT lease_until > onceward.now_ms() FROM {request_keys} WHERE key = %s"

    async def handle(db):
        time.sleep(2.5)
        return shop.driver.database.query(is_held, shop.id)

    async with shop.open(handle, lease="2s"):
        assert (await shop.post()).json() == [[True]]


@on("async_session")
async def test_an_attempt_that_has_lost_its_key_is_undone(shop):
    async def handle(db):
        if shop.runs == 1:
            lapse = "UPDATE {request_keys} SET lease_until = 0 WHERE key = %s"
            shop.driver.database.query(lapse, shop.id)
            assert (await shop.post()).status_code == 201

    async with shop.open(handle):
        assert (code(await shop.post()), shop.writes) == ((409, "in_flight"), 1)


@on("async_session")
async def test_what_is_turned_away_does_not_run(shop):
    async def slow():
        yield b"a"
        await asyncio.sleep(30)

    async with shop.open(route={"required": True}, max_request=10, timeout="300ms"):
        assert code(await shop.post(headers={"Idempotency-Key": None})) == (400, "key_missing")
        assert code(await shop.post(headers={"X-User": None})) == (400, "caller_missing")
        assert code(await shop.post(content=b"a" * 11)) == (413, "request_too_large")
        assert code(await shop.post(content=slow())) == (408, "request_timeout")
    assert shop.runs == 0


@on("async_session")
async def test_no_request_runs_while_the_key_store_is_away(shop):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with shop.open(url=f"postgres://127.0.0.1:{closed.getsockname()[1]}/shop"):
            assert (code(await shop.post()), shop.runs) == ((503, "store_unavailable"), 0)


@on("async_session")
async def test_an_end_that_cannot_be_recorded_is_retried(shop):
    database = shop.driver.database
    async with shop.open():

        @shop.app.post("/pay", dependencies=[Depends(idempotent(caller=user, transactional=False))])
        def pay():
            shop.ow.close()
            shop.ow._database = f"{database.url}_missing"
            return "paid"

        assert (await shop.post("/pay")).json() == "paid"
        shop.ow._database = database.url
        saved = "SELECT answer IS NOT NULL FROM {request_keys} WHERE key = %s"
        eventually(lambda: database.query(saved, shop.id), [(True,)])
        assert is_replay(await shop.post("/pay"))


@on("async_session")
async def test_forms_streams_and_background_tasks(shop):
    seen = []
    async with shop.open(max_response=8):

        @shop.app.post("/forms")
        async def form(text: Annotated[str, Form()], tasks: BackgroundTasks, db=shop.guard):
            await shop.driver.write(db, shop.id)
            tasks.add_task(lambda: seen.append(shop.writes))
            return StreamingResponse(iter(text))

        assert (await shop.post("/forms", data={"text": "too long a text"})).status_code == 500
        answers = [await shop.post("/forms", data={"text": "short"}) for _ in range(2)]
        assert [(a.text, is_replay(a)) for a in answers] == [("short", False), ("short", True)]
        assert code(await shop.post("/forms", data={"text": "other"})) == (422, "key_reused")
        assert seen == [1]

        large = {"Idempotency-Key": f"{shop.id}-large"}
        assert (await shop.post(headers=large)).json() == {"run": 1}
        assert code(await shop.post(headers=large)) == (409, "already_done")


@pytest.mark.parametrize("vector", vectors("answers.json", "encodings"), ids=lambda v: v["name"])
def test_answers_are_stored_as_the_vectors_say(database, id, vector):
    body = (vector["body"] if vector["body"] is not None else "too large").encode()
    ow = Onceward(database.url, requests=Requests(max_response=8))
    headers = [(name.encode(), value.encode("latin-1")) for name, value in vector["headers"]]
    claim = ow._keys.claim(Route(False, "", False), id, "kim", digest("any"), "POST /", None)
    assert claim.complete(Answer(vector["status"], headers, body), threw=False) == "saved"
    ow.close()
    as_hex = "encode(answer, 'hex')" if database.is_postgres else "lower(hex(answer))"
    stored = database.query(f"SELECT {as_hex} FROM {{request_keys}} AS r WHERE r.key = %s", id)
    assert stored == [(vector["stored"],)]
