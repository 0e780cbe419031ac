"""Every driver, on every database."""

import contextlib
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from onceward import ConflictError, MissingEntryError, RefusedError, TransactionError
from support.deadlock import lose_a_deadlock
from support.drivers import done


@dataclass
class Point:
    member: str
    amount: int


class Boom(Exception):
    pass


@pytest.fixture
def point(ow):
    return ow.effect_type("point", Point)


def traces(database, id):
    entries = database.query("SELECT 1 FROM {ledger_entries} WHERE event_id = %s", id)
    return database.marks(id), database.writes(id), len(entries), len(database.effects(id))


@pytest.fixture
def settle(driver, ow, point, id):
    async def settle(db):
        if is_new := await done(ow.receive(db, "settlement", id, keep_for="30d")):
            await driver.write(db, id)
            await done(ow.ledger.post(db, "point", id, id, 12))
            await done(point.enqueue(db, id, Point("kim", 12)))
        return is_new

    return settle


async def test_an_event_commits_whole_and_once_or_leaves_nothing(driver, settle, id):
    async with driver.connect() as db:
        with pytest.raises(Boom):
            async with driver.begin(db):
                await settle(db)
                raise Boom
        assert traces(driver.database, id) == (0, 0, 0, 0)

        for is_new in (True, False):
            async with driver.begin(db):
                assert await settle(db) is is_new
            assert traces(driver.database, id) == (1, 1, 1, 1)


@pytest.mark.parametrize("autocommit", [False, True])
async def test_a_call_outside_a_transaction_is_an_error(driver, ow, point, id, autocommit):
    async with driver.connect(autocommit=autocommit) as db, contextlib.AsyncExitStack() as stack:
        if autocommit and driver.name not in ("psycopg", "async_psycopg", "django"):
            # For these, begin() under autocommit protects nothing.
            await stack.enter_async_context(driver.begin(db))
        elif driver.name == "pymysql":
            db.autocommit(True)
        for call in (
            lambda: ow.receive(db, "settlement", id),
            lambda: point.enqueue(db, id, Point("kim", 1)),
            lambda: ow.ledger.post(db, "point", id, id, 1),
        ):
            with pytest.raises(TransactionError, match="must commit together with your own"):
                await done(call())
    assert traces(driver.database, id) == (0, 0, 0, 0)


async def test_an_integer_or_a_uuid_is_an_id(driver, ow, point):
    token = uuid.uuid4()
    async with driver.transaction() as db:
        for given, text in ((token, str(token)), (token.int, str(token.int))):
            assert await done(ow.receive(db, "ids", given))
            assert not await done(ow.receive(db, "ids", text))
            assert await done(point.enqueue(db, given, Point("kim", 1), recipient=7))
            assert not await done(point.enqueue(db, text, Point("kim", 1), recipient="7"))
            assert await done(ow.ledger.post(db, "point", given, given, 1))
            assert await done(ow.ledger.balance(db, text)) == 1


async def test_ids_stay_text_and_stay_apart(driver, ow, id):
    names = ["evt_a", "EVT_A", "évt_a", "evt_a ", "😀", "😁", "'; --", "%s :p0 $1 ? \\", "a" * 480]
    async with driver.transaction() as db:
        for name in names:
            assert await done(ow.receive(db, "text", id + name))
    stored = driver.database.query(
        "SELECT event_id FROM {event_marks} WHERE event_id LIKE %s", f"{id}%"
    )
    assert sorted(stored) == sorted((id + name,) for name in names)


async def test_a_dict_is_a_payload_and_keeps_every_digit(driver, ow, id):
    mail = ow.effect_type("mail", dict)
    payload = {
        "big": 10**40 + 1,
        "fine": Decimal("0.1234567890123456789012345678901"),
        "to": "김😀",
    }
    later = datetime(2100, 1, 1, tzinfo=UTC)
    async with driver.transaction() as db:
        assert await done(mail.enqueue(db, id, payload, ordering_key=7, not_before=later))
        with pytest.raises(ConflictError):
            await done(mail.enqueue(db, id, {**payload, "big": 10**40}))
    ((text, ordering_key, due_at),) = driver.database.effects(
        id, "concat(payload), ordering_key, due_at"
    )
    assert (mail.codec.read(text), ordering_key) == (payload, "7")
    assert (due_at if due_at.tzinfo else due_at.replace(tzinfo=UTC)) == later


async def test_the_whole_ledger(driver, ow, id):
    ledger, kim, lee = ow.ledger, f"kim-{id}", f"lee-{id}"
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    async with driver.transaction() as db:
        assert await done(ledger.post(db, "earn", id, kim, 100, expires_at=tomorrow, memo="환영"))
        assert not await done(ledger.post(db, "earn", id, kim, 100))
        with pytest.raises(ConflictError):
            await done(ledger.post(db, "earn", id, kim, 101))
        with pytest.raises(RefusedError, match="would overdraw"):
            await done(ledger.post(db, "overdraw", id, kim, -101))
        assert await done(ledger.post(db, "spend", id, kim, -30))
        assert await done(ledger.refund(db, "back", id, "spend", id, 10, memo="returned"))
        with pytest.raises(MissingEntryError):
            await done(ledger.refund(db, "early", id, "never", id, 1))
        assert await done(ledger.transfer(db, "gift", id, kim, lee, 5))
        assert await done(ledger.balance(db, lee)) == 5
        reversals = [await done(ledger.reverse(db, kind, id)) for kind in ("gift", "gift", "late")]
        assert reversals == ["posted", "duplicate", "missing"]
        assert not await done(ledger.post(db, "late", id, kim, 1))
        assert await done(ledger.post(db, "large", id, lee, 2**63 - 1, unit="cents"))

        await done(ledger.declare_unit(db, "days", 1))
        totals = [(2, Decimal("1.5")), (3, Decimal("1.5")), (1, Decimal("1E+1"))]
        results = [await done(ledger.recompute(db, kim, "leave", *t, unit="days")) for t in totals]
        assert results == ["posted", "unchanged", "stale"]
        with pytest.raises(ConflictError):
            await done(ledger.recompute(db, kim, "leave", 3, 2, unit="days"))

    async with driver.connect() as db:
        assert await done(ledger.balance(db, kim)) == 80
        assert await done(ledger.balance(db, lee, unit="cents")) == 2**63 - 1
        assert str(await done(ledger.exact_balance(db, kim, unit="days"))) == "1.5"
    earned = "SELECT memo, expires_at IS NOT NULL FROM {ledger_entries} WHERE type = 'earn'"
    assert driver.database.query(f"{earned} AND account = %s", kim) == [("환영", True)]


async def test_a_swallowed_error_that_undid_the_transaction_fails_its_commit(driver, settle, id):
    """PostgreSQL would roll back without a word, and MySQL would commit what came after."""
    with pytest.raises(TransactionError, match="caught and ignored"):
        async with driver.transaction() as db:
            await settle(db)
            with pytest.raises(Exception, match=r"(?i)deadlock"):
                await lose_a_deadlock(driver, db, id)
            if not driver.database.is_postgres:
                await driver.write(db, id)
    assert traces(driver.database, id) == (0, 0, 0, 0)


async def test_savepoints_work_around_and_after_the_calls(driver, settle, id):
    async with driver.transaction() as db:
        with pytest.raises(Boom):
            async with driver.savepoint(db):
                await settle(db)
                raise Boom
        async with driver.savepoint(db):
            assert await settle(db)
        with pytest.raises(Exception, match="no_such_table"):
            async with driver.savepoint(db):
                await driver.execute(db, "SELECT * FROM no_such_table")
    assert traces(driver.database, id) == (1, 1, 1, 1)


async def test_once_sets_a_failure_aside_and_closes_it_when_it_succeeds(driver, ow, id):
    database, failures = driver.database, [Boom("Bearer secret")]

    @ow.once("settlement", id=lambda event: event.member)
    @driver.handler
    async def settle(db, event):
        await driver.write(db, id)
        if failures:
            raise failures.pop()

    async with driver.connect() as db:
        with pytest.raises(Boom):
            await done(settle(db, Point(id, 1)))
        assert database.set_aside(id, "state, reason, body") == [
            ("rejected", "test_transactions.Boom", f'{{"member":"{id}","amount":1}}')
        ]
        assert traces(database, id) == (0, 0, 0, 0)

        assert [await done(settle(db, Point(id, 1))) for _ in range(2)] == [True, False]
        assert (database.writes(id), database.set_aside(id)) == (1, [("retried",)])

        async with driver.begin(db):
            with pytest.raises(TransactionError, match="must own this transaction"):
                await done(settle(db, Point(id, 1)))


async def test_once_makes_a_refusal_final(driver, ow, id):
    @ow.once("spending", id=str)
    @driver.handler
    async def spend(db, event):
        await driver.write(db, id)
        await done(ow.ledger.post(db, "spend", id, id, -1))

    async with driver.connect() as db:
        with pytest.raises(RefusedError):
            await done(spend(db, id))
        async with driver.begin(db):
            await done(ow.ledger.post(db, "top-up", id, id, 5))
        assert await done(spend(db, id)) is False
    assert (driver.database.writes(id), driver.database.set_aside(id)) == (0, [("refused",)])


async def test_once_runs_again_after_a_deadlock(driver, ow, id):
    runs = []

    @ow.once("settlement", id=str)
    @driver.handler
    async def settle(db, event):
        runs.append(event)
        await driver.write(db, id)
        if len(runs) == 1:
            await lose_a_deadlock(driver, db, id)

    async with driver.connect() as db:
        assert await done(settle(db, id))
    assert (len(runs), driver.database.writes(id), driver.database.set_aside(id)) == (2, 1, [])
