"""The drill's own PostgreSQL, MySQL and Redis, which it is free to crash."""

import asyncio
import contextlib
import signal
from pathlib import Path

from rig.errors import RigError
from rig.ports import LOOPBACK, free_port
from rig.servers import mysql, postgres, redis
from rig.waiting import poll_async

from .service import Service


class Postgres(Service):
    # Immediate shutdown: no checkpoint, so the next start recovers from the write-ahead log.
    crash_signal = signal.SIGQUIT

    def __init__(self, folder: Path, log: Path) -> None:
        self.data = folder / "postgres"
        self.port = free_port()
        spec = postgres.spec(
            self.data,
            self.port,
            max_connections=400,
            max_wal_size="128MB",  # Keeps each recovery short.
            autovacuum_naptime="10s",
            log_min_error_statement="panic",
        )
        super().__init__(spec, log)

    async def initialise(self) -> None:
        await asyncio.to_thread(postgres.initialise, self.data)

    def url(self, database: str, port: int | None = None) -> str:
        return f"{postgres.url(port or self.port, database)}?sslmode=disable"

    async def query(self, database: str, sql: str) -> list[list[str]]:
        return await asyncio.to_thread(postgres.query, self.url(database), sql)

    async def create(self, database: str) -> None:
        await self.query("postgres", f"CREATE DATABASE {database}")

    async def hold(self, database: str, accounts: list[str], seconds: float) -> None:
        """Locks the accounts, as an application's long transaction would, and then rolls back."""
        posts = "".join(f"SELECT onceward.post('hold', '{it}', '{it}', 0);" for it in accounts)
        await self.query(database, f"BEGIN; {posts} SELECT pg_sleep({seconds}); ROLLBACK")

    async def bytes_stored(self, database: str) -> int:
        sql = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
            WHERE relkind = 'r' AND relnamespace = 'onceward'::regnamespace"""
        return int((await self.query(database, sql))[0][0])

    async def set_read_only(self, database: str, is_read_only: bool) -> None:
        """Imitates a failover: a session that begins while read-only stays so until it ends."""
        sql = f"ALTER DATABASE {database} SET default_transaction_read_only = {is_read_only}"
        await self.query("postgres", sql)
        if is_read_only:
            sessions = f"FROM pg_stat_activity WHERE datname = '{database}'"
            await self.query("postgres", f"SELECT pg_terminate_backend(pid) {sessions}")


class Mysql(Service):
    def __init__(self, folder: Path, log: Path) -> None:
        self.folder = folder / "mysql"
        self.port = free_port()
        spec = mysql.spec(
            self.folder,
            self.port,
            max_connections=400,
            # These three keep each restart short. Recovery reads the whole of the last binary log.
            performance_schema="OFF",
            innodb_redo_log_capacity="32M",
            max_binlog_size="16M",
            binlog_expire_logs_seconds=60,
        )
        super().__init__(spec, log)

    async def initialise(self) -> None:
        await asyncio.to_thread(mysql.initialise, self.folder)

    def url(self, database: str, port: int | None = None) -> str:
        return f"{mysql.url(port or self.port, database)}?ssl-mode=disabled"

    async def query(self, database: str, sql: str) -> list[list[str]]:
        return await asyncio.to_thread(mysql.query, mysql.url(self.port, database, "root"), sql)

    async def create(self, database: str) -> None:
        await self.query(mysql.DATABASE, f"CREATE DATABASE {database}")

    async def hold(self, database: str, accounts: list[str], seconds: float) -> None:
        posts = "".join(f"CALL onceward_post('hold', '{it}', '{it}', 0);" for it in accounts)
        await self.query(database, f"BEGIN; {posts} DO sleep({seconds}); ROLLBACK")

    async def bytes_stored(self, database: str) -> int:
        return sum(table.stat().st_size for table in (self.folder / "data" / database).iterdir())

    async def set_read_only(self, database: str, is_read_only: bool) -> None:
        """As a failover does to the old primary. Only sessions that delay the change are ended."""
        if not is_read_only:
            await self.query(database, "SET GLOBAL read_only = OFF")
            return
        change = asyncio.create_task(self.query(database, "SET GLOBAL super_read_only = ON"))
        while not await poll_async(change.done, 0.5):
            busy = f"""SELECT id FROM information_schema.processlist
                WHERE user = '{mysql.USER}' AND command <> 'Sleep'"""
            kills = "".join(f"KILL {session};" for (session,) in await self.query(database, busy))
            with contextlib.suppress(RigError):  # A session may have ended by itself.
                await self.query(database, kills)
        await change


Database = Postgres | Mysql
DATABASES: dict[str, type[Database]] = {"postgres": Postgres, "mysql": Mysql}


class Redis(Service):
    def __init__(self, folder: Path, log: Path) -> None:
        self.port = free_port()
        spec = redis.spec(
            folder / "redis",
            self.port,
            *redis.SYNC_EVERY_WRITE,
            "auto-aof-rewrite-min-size 8mb",  # Keeps each recovery short.
            "databases 256",
        )
        super().__init__(spec, log)

    def url(self, database: int, port: int | None = None) -> str:
        return f"redis://{LOOPBACK}:{port or self.port}/{database}"

    async def query(self, database: int, *words: str) -> str:
        return await asyncio.to_thread(redis.cli, self.port, "-n", database, *words)

    async def set_read_only(self, _database: str, is_read_only: bool) -> None:
        await self.query(0, "CONFIG", "SET", "min-replicas-to-write", str(int(is_read_only)))
