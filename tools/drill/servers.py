"""The drill's own PostgreSQL and Redis, which it is free to crash."""

import os
import pwd
import random
import shutil
import signal
import socket
from pathlib import Path

from .process import Service, run
from .wire import DrillError

LOOPBACK = "127.0.0.1"
# Below the ephemeral range, so that no outgoing connection takes a port during a restart.
PORTS = range(30_000, 32_000)


def free_port() -> int:
    for port in random.sample(PORTS, 200):
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port
    raise DrillError("found no free loopback port")


class Postgres(Service):
    ready_text = b"database system is ready to accept connections"
    # Immediate mode: no checkpoint, and recovery from the log at the next start.
    stop_signal = signal.SIGQUIT

    def __init__(self, programs: Path, folder: Path, log: Path) -> None:
        self.programs = programs
        self.data = folder / "postgres"
        self.port = free_port()
        self.data.mkdir(mode=0o700)
        user = []
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            shutil.chown(self.data, nobody.pw_uid)
            user = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        settings = {
            "port": self.port,
            "listen_addresses": LOOPBACK,
            "unix_socket_directories": "",
            "max_connections": 400,
            "max_wal_size": "128MB",  # Keeps each recovery short.
            "autovacuum_naptime": "10s",
            "log_min_error_statement": "panic",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        super().__init__(log, [programs / "postgres", "-D", str(self.data), *options], user)

    async def initialise(self) -> None:
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        await run("setpriv", *self.user, self.programs / "initdb", *options, "--no-sync", self.data)

    def url(self, database: str, port: int | None = None) -> str:
        return f"postgres://postgres@{LOOPBACK}:{port or self.port}/{database}?sslmode=disable"

    async def query(self, database: str, sql: str) -> str:
        return await run(self.programs / "psql", "-XAtq", "-c", sql, self.url(database))

    async def set_read_only(self, database: str, is_read_only: bool) -> None:
        """As a failover does: the sessions that begin meanwhile stay read-only for good."""
        sql = f"ALTER DATABASE {database} SET default_transaction_read_only = {is_read_only}"
        await self.query("postgres", sql)
        if is_read_only:
            sessions = f"FROM pg_stat_activity WHERE datname = '{database}'"
            await self.query("postgres", f"SELECT pg_terminate_backend(pid) {sessions}")


class Redis(Service):
    ready_text = b"Ready to accept connections"

    def __init__(self, folder: Path, log: Path) -> None:
        self.port = free_port()
        settings = {
            "bind": LOOPBACK,
            "port": str(self.port),
            "dir": str(folder),
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "auto-aof-rewrite-min-size": "8mb",  # Keeps each recovery short.
            "databases": "256",
        }
        options = [word for name, value in settings.items() for word in (f"--{name}", value)]
        super().__init__(log, ["redis-server", *options])

    def url(self, database: int, port: int | None = None) -> str:
        return f"redis://{LOOPBACK}:{port or self.port}/{database}"

    async def query(self, database: int, *words: str) -> str:
        return await run("redis-cli", "-u", self.url(database), *words)

    async def set_read_only(self, _database: str, is_read_only: bool) -> None:
        await self.query(0, "CONFIG", "SET", "min-replicas-to-write", str(int(is_read_only)))
