"""Empty stores that are saved to a file once they have been filled. None knows our tables."""

import os
import re
import secrets
import socket
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from rig import programs

# The tests use others.
REDIS_DATABASE = 15


def server(variable: str) -> str:
    if variable not in os.environ:
        raise SystemExit(f"error: {variable} is not set; start scripts/servers and source its file")
    return os.environ[variable]


@contextmanager
def sqlite(work: Path, saved: Path) -> Iterator[dict[str, str]]:
    yield {"DATABASE": f"sqlite://{work}/live.db"}
    with (
        closing(sqlite3.connect(work / "live.db")) as live,
        closing(sqlite3.connect(saved / "sqlite.bin")) as copy,
    ):
        live.backup(copy)


@contextmanager
def postgres(work: Path, saved: Path) -> Iterator[dict[str, str]]:
    admin, name = server("ONCEWARD_TEST_POSTGRES"), f"freeze_{secrets.token_hex(8)}"
    url = f"{admin.rsplit('/', 1)[0]}/{name}?sslmode=disable"
    subprocess.run(["psql", "-qXc", f"CREATE DATABASE {name}", admin], check=True)
    try:
        yield {"DATABASE": url}
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
        # These are for psql, and for the newest servers.
        not_portable = ("\\restrict", "\\unrestrict", "SET transaction_timeout")
        lines = [line for line in dump.splitlines() if not line.startswith(not_portable)]
        (saved / "postgres.sql").write_text("\n".join(lines).strip() + "\n")
    finally:
        subprocess.run(["psql", "-qXc", f"DROP DATABASE {name} (FORCE)", admin], check=True)


@contextmanager
def mysql(work: Path, saved: Path) -> Iterator[dict[str, str]]:
    admin, name = server("ONCEWARD_TEST_MYSQL"), f"onceward_freeze_{secrets.token_hex(8)}"
    place = urlsplit(admin)

    def run(program: str, *arguments: str) -> str:
        login = [f"-h{place.hostname}", f"-P{place.port}", f"-u{place.username}"]
        path = programs.find("mysqld").with_name(program)
        password = {"MYSQL_PWD": place.password or ""}
        return subprocess.check_output([path, *login, *arguments], text=True, env=password)

    run("mysql", "-e", f"CREATE DATABASE {name}")
    try:
        yield {"DATABASE": f"{admin.rsplit('/', 1)[0]}/{name}"}
        options = "--routines --hex-blob --no-tablespaces --skip-comments --skip-extended-insert"
        dump = run("mysqldump", *options.split(), "--set-gtid-purged=OFF", name)
        # The user is this server's. Bytes that are plain text are written so, and can be backdated.
        dump = re.sub(r"DEFINER=`\w+`@`[^`]+` ", "", dump)
        (saved / "mysql.sql").write_text(re.sub(r"(?<=[(,])0x([0-9A-F]+)", as_text, dump))
    finally:
        run("mysql", "-e", f"DROP DATABASE {name}")


def as_text(literal: re.Match[str]) -> str:
    text = bytes.fromhex(literal[1]).decode("latin-1")
    if not (text.isascii() and text.isprintable()):
        return literal[0]
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


@contextmanager
def redis(work: Path, saved: Path) -> Iterator[dict[str, str]]:
    url = server("ONCEWARD_TEST_REDIS")
    place = urlsplit(url)
    with socket.create_connection((place.hostname, place.port or 6379), timeout=60) as link:
        client = Redis(link)
        if place.password:
            client.ask(b"AUTH", unquote(place.password).encode())
        client.ask(b"SELECT", b"%d" % REDIS_DATABASE)
        if client.ask(b"DBSIZE"):
            raise SystemExit(f"error: Redis database {REDIS_DATABASE} is not empty")
        try:
            yield {"DATABASE": f"sqlite://{work}/live.db", "REDIS": f"{url}/{REDIS_DATABASE}"}
            names = sorted(client.ask(b"KEYS", b"*"))
            commands = [command for name in names for command in client.remake(name)]
            (saved / "redis.txt").write_text("".join(map(inline, commands)))
        finally:
            for name in client.ask(b"KEYS", b"onceward:*"):
                client.ask(b"DEL", name)


def inline(command: list[bytes]) -> str:
    """A command as redis-cli and the server's inline protocol read it."""

    def spell(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\x{byte:02x}"

    return " ".join(f'"{"".join(map(spell, word))}"' for word in command) + "\n"


class Redis:
    def __init__(self, link: socket.socket) -> None:
        self.link = link
        self.replies = link.makefile("rb")

    def ask(self, *command: bytes) -> Any:
        self.link.sendall(inline(list(command)).encode())
        return self.reply()

    def reply(self) -> Any:
        line = self.replies.readline().rstrip()
        kind, rest = line[:1], line[1:]
        match kind:
            case b"+":
                return rest
            case b":":
                return int(rest)
            case b"$":
                return self.replies.read(int(rest) + 2)[:-2]
            case b"*":
                return [self.reply() for _ in range(int(rest))]
        raise RuntimeError(f"Redis answered {line!r}")

    def remake(self, name: bytes) -> Iterator[list[bytes]]:
        """The commands that make this key again, to expire when it would have."""
        match self.ask(b"TYPE", name):
            case b"string":
                yield [b"SET", name, self.ask(b"GET", name)]
            case b"hash":
                yield [b"HSET", name, *self.ask(b"HGETALL", name)]
            case b"set":
                yield [b"SADD", name, *self.ask(b"SMEMBERS", name)]
            case other:
                raise RuntimeError(f"cannot save {name!r}, which is a {other!r}")
        if (expiry := self.ask(b"PEXPIRETIME", name)) > 0:
            yield [b"PEXPIREAT", name, b"%d" % expiry]
