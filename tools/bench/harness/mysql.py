"""A MySQL server with its default settings, which include the binary log, and databases in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig import databases
from rig.ports import free_port
from rig.process import Process, started
from rig.servers import mysql


@dataclass
class Mysql:
    process: Process
    url: str

    def rows(self, script: str) -> list[list[str]]:
        return mysql.query(self.url, script)

    def bytes_stored(self) -> int:
        """The tables and their indexes, without the binary log."""
        tables = "information_schema.tables WHERE table_schema = database() AND engine IS NOT NULL"
        names = ", ".join(name for (name,) in self.rows(f"SELECT table_name FROM {tables}"))
        sizes = f"SELECT sum(data_length + index_length) FROM {tables}"
        return int(self.rows(f"ANALYZE TABLE {names}; {sizes}")[-1][0])

    @contextmanager
    def new_database(self) -> Iterator["Mysql"]:
        with databases.temporary(self.url, "bench") as url:
            yield Mysql(self.process, url)


@contextmanager
def server(folder: Path) -> Iterator[Mysql]:
    data, port = folder / "mysql", free_port()
    mysql.initialise(data)
    with started(mysql.spec(data, port), folder / "mysql.log") as process:
        # PostgreSQL's trials have no TLS either.
        yield Mysql(process, f"{mysql.url(port)}?ssl-mode=disabled")
