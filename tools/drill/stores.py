"""The drill's own PostgreSQL and Redis, which it is free to crash."""

import asyncio
import signal
from pathlib import Path

from rig.ports import LOOPBACK, free_port
from rig.servers import postgres, redis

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

    async def set_read_only(self, database: str, is_read_only: bool) -> None:
        """Imitates a failover: a session that begins while read-only stays so until it ends."""
        sql = f"ALTER DATABASE {database} SET default_transaction_read_only = {is_read_only}"
        await self.query("postgres", sql)
        if is_read_only:
            sessions = f"FROM pg_stat_activity WHERE datname = '{database}'"
            await self.query("postgres", f"SELECT pg_terminate_backend(pid) {sessions}")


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
