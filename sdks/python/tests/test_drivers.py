"""What is particular to one driver or one database."""

import asyncio
import contextlib
import inspect
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy
from django.db import IntegrityError, connections, transaction
from onceward import Onceward, OncewardError, TransactionError
from onceward.db.driver import run_now
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    Session,
    mapped_column,
    scoped_session,
    sessionmaker,
)
from support import drivers
from support.deadlock import lose_a_deadlock
from support.servers import eventually

ASYNC = [("postgres", name) for name in ("async_psycopg", "async_session", "async_connection")]
PLAIN_MYSQL = [("mysql", "pymysql"), ("mariadb", "pymysql")]
SESSIONS = [(kind, name) for kind in ("postgres", "mysql") for name in ("session", "async_session")]
SQLALCHEMY = [*SESSIONS, ("postgres", "connection"), ("postgres", "async_connection")]


class Model(DeclarativeBase):
    pass


class Counter(Model):
    __tablename__ = "counters"
    id: Mapped[str] = mapped_column(primary_key=True)
    n: Mapped[int]


def only(kinds):
    return pytest.mark.parametrize("driver", kinds, indirect=True, ids="-".join)


@only(ASYNC)
async def test_a_receive_with_no_await_is_not_true(driver, ow, id):
    async with driver.transaction() as db:
        with pytest.raises(TypeError, match="receive needs `await`"):
            bool(ow.receive(db, "settlement", id))


@only(ASYNC)
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
async def test_an_enqueue_with_no_await_stops_the_commit(driver, ow, id):
    mail = ow.effect_type("mail", dict)
    async with driver.connect() as db:
        with pytest.raises(TransactionError, match="enqueue was never awaited"):
            async with driver.begin(db):
                await driver.write(db, id)
                mail.enqueue(db, id, {})
        # The next transaction must not carry the refused one's writes.
        async with driver.begin(db):
            await driver.write(db, "next")
    assert driver.database.writes(id) == 0


@only(ASYNC)
async def test_a_cancelled_event_is_undone_and_not_set_aside(driver, ow, id):
    has_written = asyncio.Event()

    @ow.once("settlement", id=str)
    async def settle(db, event):
        await asyncio.create_task(ow.ledger.post(db, "point", id, id, 1))
        has_written.set()
        await asyncio.Event().wait()

    async with driver.connect() as db:
        task = asyncio.create_task(settle(db, id))
        await has_written.wait()
        task.cancel()
        await asyncio.wait([task])
    assert (driver.database.marks(id), driver.database.set_aside(id)) == (0, [])


@only([("postgres", "session"), ("postgres", "psycopg")])
async def test_once_refuses_a_function_that_it_could_not_wait_for(driver, ow, id):
    async def work(db, event):
        await driver.write(db, id)

    settle = ow.once("settlement", id=str)(work)
    assert inspect.iscoroutinefunction(settle)
    async with driver.connect() as db:
        with pytest.raises(TypeError, match="both be asynchronous, or neither"):
            await settle(db, id)
    assert driver.database.marks(id) == 0


@only([("postgres", name) for name in ("session", "psycopg", "asyncpg_session", "django")])
async def test_an_outage_is_not_blamed_on_the_event(driver, ow, id):
    @ow.once("settlement", id=str)
    @driver.handler
    async def settle(db, event):
        await driver.execute(db, "SET LOCAL statement_timeout = '10ms'")
        await driver.execute(db, "SELECT pg_sleep(5)")

    async with driver.connect() as db:
        with pytest.raises(Exception, match="statement timeout"):
            await drivers.done(settle(db, id))
    assert driver.database.set_aside(id) == []


def test_an_event_with_no_usable_id_is_set_aside(postgres, ow, id):
    settle = ow.once(id, id=lambda event: event["id"])(lambda db, event: None)
    with postgres.dialect.connect(postgres.url) as db, pytest.raises(TypeError, match="float"):
        settle(db, {"id": 1.5})
    kept = postgres.query("SELECT event_id, body FROM {events_set_aside} WHERE consumer = %s", id)
    assert kept == [(None, '{"id":1.5}')]


def test_set_aside_stores_no_credential(database, ow, id):
    headers = {"Content-Type": "text/plain", "Authorization": "s3cret", "ce-token": "s3cret"}
    with database.transaction() as db:
        assert ow.set_aside(db, "mine", id, reason="bad\0", body=b"x", headers=headers)
    ((stored,),) = database.set_aside(id, "headers")
    assert "text/plain" in stored
    assert "authorization ce-token" in stored
    assert "s3cret" not in stored


def test_racers_run_once_when_the_first_rolls_back(database, ow, id):
    """On MySQL the two that wait deadlock each other."""
    engine, is_inside, runs = drivers.engine_for(database, False), threading.Event(), []
    waiting = (
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = %s"
    )
    if not database.is_postgres:
        waiting = "SELECT count(*) FROM information_schema.processlist"
        waiting += " WHERE info LIKE 'INSERT%%event_marks%%' AND db = %s"

    @ow.once("race", id=str)
    def settle(session, event):
        runs.append(event)
        if len(runs) == 1:
            is_inside.set()
            eventually(lambda: database.query(waiting, database.name), [(2,)])
            raise InterruptedError

    def deliver():
        with Session(engine) as session:
            return settle(session, id)

    with ThreadPoolExecutor() as threads:
        first = threads.submit(deliver)
        assert is_inside.wait(30)
        assert sorted(threads.map(lambda _: deliver(), range(2))) == [False, True]
    assert (type(first.exception()), len(runs)) == (InterruptedError, 2)
    engine.dispose()


def test_a_scoped_session_works_and_an_engine_is_refused(postgres, ow, id):
    engine = drivers.engine_for(postgres, False)
    session = scoped_session(sessionmaker(engine))
    with session.begin():
        assert ow.receive(session, "settlement", id)
    assert postgres.marks(id) == 1
    with pytest.raises(TypeError, match="It is of type Engine"):
        ow.receive(engine, "settlement", id)
    engine.dispose()


async def fail_a_flush(db, id):
    db.add(Counter(id=id, n=None))
    await drivers.done(db.flush())


@only(SESSIONS)
@pytest.mark.parametrize("is_nested", [False, True])
async def test_a_session_does_not_roll_an_event_back_in_silence(driver, ow, id, is_nested):
    """After a failed flush, begin() ends with a rollback and no exception."""
    async with driver.connect() as db:
        with pytest.raises(sqlalchemy.exc.PendingRollbackError):
            async with driver.begin(db), contextlib.AsyncExitStack() as stack:
                if is_nested:
                    await stack.enter_async_context(driver.savepoint(db))
                assert await drivers.done(ow.receive(db, "settlement", id))
                with contextlib.suppress(sqlalchemy.exc.IntegrityError):
                    await fail_a_flush(db, id)
        async with driver.begin(db):
            assert await drivers.done(ow.receive(db, "settlement", id))


@only(SESSIONS)
async def test_a_failed_flush_that_is_dealt_with_raises_nothing_more(driver, ow, id):
    async with driver.connect() as db:
        with pytest.raises(sqlalchemy.exc.IntegrityError):
            async with driver.begin(db):
                assert await drivers.done(ow.receive(db, "settlement", id))
                await fail_a_flush(db, id)
        async with driver.begin(db):
            assert await drivers.done(ow.receive(db, "settlement", id))
            with contextlib.suppress(sqlalchemy.exc.IntegrityError):
                await fail_a_flush(db, id)
            await drivers.done(db.rollback())
        async with driver.begin(db):
            assert await drivers.done(ow.receive(db, "settlement", id))
            with contextlib.suppress(sqlalchemy.exc.IntegrityError):
                async with driver.savepoint(db):
                    await fail_a_flush(db, id)
    assert driver.database.marks(id) == 1


@only(SQLALCHEMY)
@pytest.mark.parametrize("ending", ["commit", "rollback"])
async def test_once_keeps_the_end_of_its_transaction_to_itself(driver, ow, id, ending):
    """A commit would mark an event that is half done, and a rollback would pass for success."""
    endings = [ending]

    @ow.once("settlement", id=str)
    @driver.handler
    async def settle(db, event):
        await driver.write(db, id)
        if endings:
            await drivers.done(getattr(db, endings.pop())())

    database = driver.database
    async with driver.connect() as db:
        with pytest.raises(TransactionError, match="Onceward owns this transaction"):
            await drivers.done(settle(db, id))
        assert (database.writes(id), database.set_aside(id)) == (0, [("rejected",)])
        assert await drivers.done(settle(db, id))
    assert database.writes(id) == 1


def test_once_does_not_take_psycopgs_rollback_for_success(postgres, ow, id):
    @ow.once("settlement", id=str)
    def settle(db, event):
        raise psycopg.Rollback

    with (
        psycopg.connect(postgres.url) as db,
        pytest.raises(TransactionError, match="Onceward owns"),
    ):
        settle(db, id)
    assert (postgres.marks(id), postgres.set_aside(id)) == (0, [("rejected",)])


@only([("postgres", "psycopg"), ("postgres", "async_psycopg")])
async def test_reading_a_balance_leaves_no_transaction_open(driver, ow, id):
    """psycopg would make the next transaction() a savepoint, which commits nothing."""
    async with driver.connect() as db:
        assert await drivers.done(ow.ledger.balance(db, id)) == 0
        async with driver.begin(db):
            assert await drivers.done(ow.receive(db, "settlement", id))
        assert driver.database.marks(id) == 1


@pytest.mark.parametrize("is_nested", [False, True])
def test_django_does_not_roll_an_event_back_in_silence(database, ow, id, is_nested):
    """After an error in the ORM, atomic() ends with a rollback and no exception."""
    alias = drivers.django_alias(database)
    outer = transaction.atomic(alias) if is_nested else contextlib.nullcontext()
    with pytest.raises(TransactionError, match="caught and ignored"), outer:  # noqa: SIM117
        with transaction.atomic(alias):
            assert ow.receive(connections[alias], "settlement", id)
            # As Model.save() does.
            with contextlib.suppress(IntegrityError), transaction.mark_for_rollback_on_error(alias):
                connections[alias].cursor().execute("INSERT INTO writes VALUES (NULL)")
    assert database.marks(id) == 0
    assert connections[alias].get_autocommit()


def test_django_may_be_told_to_roll_back(postgres, ow, id):
    alias = drivers.django_alias(postgres)
    with transaction.atomic(alias):
        with transaction.atomic(alias):
            assert ow.receive(connections[alias], "settlement", id)
        transaction.set_rollback(True, alias)
    assert postgres.marks(id) == 0


@only(PLAIN_MYSQL)
async def test_once_turns_autocommit_off_and_keeps_the_commit_to_itself(driver, ow, id):
    @ow.once("settlement", id=str)
    def settle(db, event):
        assert not db.get_autocommit()
        run_now(driver.write(db, id))
        db.commit()

    async with driver.connect(autocommit=True) as db:
        with pytest.raises(TransactionError, match="Onceward owns this transaction"):
            settle(db, id)
        assert db.get_autocommit()
    assert driver.database.writes(id) == 0


def assert_partly_committed(database, id):
    kept = "SELECT state, deliveries FROM {events_set_aside} WHERE event_id = %s AND reason LIKE %s"
    assert (database.writes(id), database.query(kept, id, "%TRUNCATE%")) == (1, [("rejected", 1)])


@only([each for each in drivers.ALL if each[0] != "postgres"])
@pytest.mark.parametrize("ending", ["return", "error", "deadlock"])
async def test_once_tells_of_an_event_that_ddl_has_partly_committed(driver, ow, id, ending):
    @ow.once("settlement", id=str)
    @driver.handler
    async def settle(db, event):
        await driver.write(db, id)
        await driver.execute(db, f"CREATE TABLE scratch_{id} (id int)")
        await driver.write(db, id)
        if ending == "error":
            raise KeyError
        if ending == "deadlock":
            await lose_a_deadlock(driver, db, id)

    async with driver.connect() as db:
        with pytest.raises(TransactionError, match="partly committed"):
            await drivers.done(settle(db, id))
        assert not await drivers.done(settle(db, id))
    assert_partly_committed(driver.database, id)


@only([each for each in drivers.ALL if each[0] != "postgres"])
async def test_an_event_is_set_aside_though_its_connection_dies_after_ddl(driver, ow, id):
    @ow.once("settlement", id=str)
    @driver.handler
    async def settle(db, event):
        await driver.write(db, id)
        await driver.execute(db, f"CREATE TABLE scratch_{id} (id int)")
        await driver.execute(db, "KILL CONNECTION_ID()")

    with pytest.raises(Exception, match=r"(?i)interrupt|kill|lost|gone|closed|connect|interface"):
        async with driver.connect() as db:
            await drivers.done(settle(db, id))
    assert_partly_committed(driver.database, id)


@only([("mysql", "session")])
@pytest.mark.parametrize("ending", ["flush", "rollback", "commit"])
async def test_once_notices_ddl_though_the_session_has_ended_its_transaction(
    driver, ow, id, ending
):
    @ow.once("settlement", id=str)
    def settle(session, event):
        run_now(driver.write(session, id))
        run_now(driver.execute(session, f"CREATE TABLE scratch_{id} (id int)"))
        session.add(Counter(id=id, n=None if ending == "flush" else 1))
        getattr(session, ending)()

    async with driver.connect() as db:
        with pytest.raises(TransactionError, match="partly committed"):
            settle(db, id)
    assert_partly_committed(driver.database, id)


async def test_enqueue_refuses_another_database_than_the_urls(driver, id):
    database = driver.database
    other = Onceward(database.server).effect_type("point", dict)
    for _ in range(2):
        with pytest.raises(OncewardError, match="names another database"):
            async with driver.transaction() as db:
                await drivers.done(other.enqueue(db, id, {}))
    assert database.effects(id) == []

    same = Onceward(database.url).effect_type("point", dict)
    async with driver.transaction() as db:
        assert await drivers.done(same.enqueue(db, id, {}))


def test_enqueue_only_warns_if_the_urls_database_cannot_be_asked(database, id, caplog):
    point = Onceward(f"{database.url}_missing").effect_type("point", dict)
    for recipient in ("kim", "lee"):
        database.enqueue(point, id, {}, recipient=recipient)
    assert (len(database.effects(id)), caplog.text.count("Cannot check")) == (2, 1)


@only([("mysql", "session")])
async def test_once_notices_a_deadlock_that_its_driver_never_saw(driver, ow, id):
    plain = drivers.make("pymysql", driver.database)

    @ow.once("settlement", id=str)
    def settle(session, event):
        with contextlib.suppress(Exception):
            run_now(lose_a_deadlock(plain, session.connection().connection, id))
        run_now(driver.write(session, id))

    async with driver.connect() as db:
        with pytest.raises(TransactionError, match="caught and ignored"):
            settle(db, id)
    assert (driver.database.marks(id), driver.database.writes(id)) == (0, 0)


@only(PLAIN_MYSQL)
async def test_a_lock_timeout_undoes_the_whole_event(driver, ow, id):
    database = driver.database
    database.query("INSERT INTO counters VALUES (%s, 0)", id)
    touch = f"UPDATE counters SET n = 1 WHERE id = '{id}'"

    @ow.once("settlement", id=str)
    def settle(db, event):
        for sql in (
            f"INSERT INTO writes VALUES ('{id}')",
            "SET innodb_lock_wait_timeout = 1",
            touch,
        ):
            run_now(driver.execute(db, sql))

    async with driver.connect() as db:
        with database.transaction() as holder:
            holder.cursor().execute(touch)
            with pytest.raises(Exception, match="Lock wait timeout"):
                settle(db, id)
        db.commit()
    assert (database.marks(id), database.writes(id), database.set_aside(id)) == (0, 0, [])


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
@pytest.mark.parametrize("charset", ["latin1", "utf8mb3"])
def test_text_does_not_depend_on_the_connections_character_set(databases, ow, id, kind, charset):
    database, mail, name = databases(kind), ow.effect_type("mail", dict), f"{id}é😀"
    with database.transaction() as db:
        db.set_character_set(charset)
        mail.enqueue(db, name, {"to": name}, recipient=name)
    ((recipient, payload),) = database.effects(name, "recipient, payload")
    assert (recipient, mail.codec.read(payload)) == (name, {"to": name})


def test_once_runs_again_when_mariadb_finds_its_snapshot_stale(databases, ow, id):
    database, runs = databases("mariadb"), []
    database.query("INSERT INTO counters VALUES (%s, 0)", id)
    add_one = f"UPDATE counters SET n = n + 1 WHERE id = '{id}'"

    @ow.once("settlement", id=str)
    def settle(db, event):
        runs.append(db.cursor().execute("SELECT * FROM counters"))
        if len(runs) == 1:
            database.query(add_one)
        db.cursor().execute(add_one)

    with database.dialect.connect(database.url) as db:
        db.cursor().execute("SET innodb_snapshot_isolation = ON")
        assert settle(db, id)
    assert (len(runs), database.query("SELECT n FROM counters WHERE id = %s", id)) == (2, [(2,)])


def test_the_librarys_own_mysql_connections_verify_what_the_url_asks(databases):
    by_name = databases("mysql").url.replace("127.0.0.1", "localhost")
    trusting = Onceward(
        f"{by_name}?ssl-mode=verify_identity&ssl-ca={os.environ['ONCEWARD_TEST_CA']}"
    )
    trusting.check_schema()
    trusting.close()
    with pytest.raises(OncewardError, match="CERTIFICATE_VERIFY_FAILED"):
        Onceward(f"{by_name}?ssl-mode=verify_identity").check_schema()
