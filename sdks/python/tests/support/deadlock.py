import contextlib
import threading

from .servers import eventually


async def lose_a_deadlock(driver, db, id):
    """Raises the database's own deadlock error in the transaction of `db`."""
    database, first, second = driver.database, f"{id}-1", f"{id}-2"
    for name in (first, second):
        database.query("INSERT INTO counters VALUES (%s, 0)", name)
    touch = "UPDATE counters SET n = n + 1 WHERE id = '{}'".format
    has_second = threading.Event()

    def rival():
        with database.transaction() as connection, connection.cursor() as cursor:
            # PostgreSQL aborts whoever looks first, and InnoDB whoever has written less.
            if database.is_postgres:
                cursor.execute("SET LOCAL deadlock_timeout = '1min'")
            cursor.execute("INSERT INTO writes VALUES " + ", ".join(["('weight')"] * 200))
            cursor.execute(touch(second))
            has_second.set()
            cursor.execute(touch(first))

    if database.is_postgres:
        await driver.execute(db, "SET LOCAL deadlock_timeout = '10ms'")
    await driver.execute(db, touch(first))
    thread = threading.Thread(target=rival)
    thread.start()
    with contextlib.ExitStack() as stack:
        stack.callback(thread.join, 30)
        assert has_second.wait(30)
        if database.is_postgres:
            waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query = %s"
            eventually(lambda: bool(database.query(waiting, touch(first))))
        await driver.execute(db, touch(second))
