"""PostgreSQL, with the user `postgres` and no password."""

import signal
from pathlib import Path

from .. import programs, users
from ..commands import Command, run
from ..ports import LOOPBACK
from ..spawn import ProcessSpec

# Keeps the log in English, so that `ready_text` matches.
VARIABLES = {"LC_ALL": "C"}
INITDB_OPTIONS = ("--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale")


def initialise(data: Path) -> None:
    """Creates the data folder."""
    data.mkdir(mode=0o700)
    users.give_to_unprivileged(data)
    # --no-sync covers only initdb's own writes. The server keeps fsync on.
    command: Command = [programs.find("initdb"), *INITDB_OPTIONS, "--no-sync", data]
    run(command, user=users.unprivileged(), variables=VARIABLES)


def spec(data: Path, port: int, **settings: str | int) -> ProcessSpec:
    settings = {
        "port": port,
        "listen_addresses": LOOPBACK,
        "unix_socket_directories": "",
        **settings,
    }
    options = (f"--{name}={value}" for name, value in settings.items())
    return ProcessSpec(
        [programs.find("postgres"), "-D", data, *options],
        ready_text=b"database system is ready to accept connections",
        # On SIGTERM, PostgreSQL would wait for its clients to leave.
        stop_signal=signal.SIGINT,
        user=users.unprivileged(),
        variables=VARIABLES,
    )


def url(port: int, database: str = "postgres") -> str:
    return f"postgres://postgres@{LOOPBACK}:{port}/{database}"


def query(database_url: str, script: str) -> list[list[str]]:
    """Runs the statements one by one with psql, and returns the rows of them all."""
    psql: Command = [programs.find("psql"), "-XqAt", "-F\t", "-vON_ERROR_STOP=1", database_url]
    output = run(psql, stdin=f"SET client_min_messages = error; {script}")
    return [line.split("\t") for line in output.splitlines()]
