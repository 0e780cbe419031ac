"""A SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path

CACHE_KIBIBYTES = 1_000_000


class Sqlite:
    process = None

    def __init__(self, folder: Path) -> None:
        self._path = folder / "onceward.db"
        self.url = f"sqlite://{self._path}"

    def rows(self, query: str) -> list[list[str]]:
        with closing(sqlite3.connect(self._path)) as connection:
            return [[str(value) for value in row] for row in connection.execute(query)]

    def copy(self, folder: Path) -> "Sqlite":
        copy = Sqlite(folder)
        with (
            closing(sqlite3.connect(self._path)) as source,
            closing(sqlite3.connect(copy._path)) as target,
        ):
            source.backup(target)
        return copy

    def columns(self) -> list[list[str]]:
        """Table, column and type."""
        return self.rows("""
            SELECT t.name, c.name, lower(c.type)
            FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'
        """)

    def insert_clones(self, count: int, inserts: list[tuple[str, str]]) -> None:
        """Runs each (target, query), with a table `clone` of `count` rows and no triggers."""
        triggers = self.rows("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'")
        statements = [
            f"PRAGMA cache_size = -{CACHE_KIBIBYTES}",
            "BEGIN",
            f"""CREATE TEMP TABLE clone AS
                WITH RECURSIVE series(n) AS (
                    SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})
                SELECT n, randomblob(32) AS random_bytes,
                    lower(printf('%s-%s-%s-%s-%s', hex(randomblob(4)), hex(randomblob(2)),
                        hex(randomblob(2)), hex(randomblob(2)), hex(randomblob(6)))) AS uuid
                FROM series""",
            *(f"DROP TRIGGER {name}" for name, _ in triggers),
            *(f"INSERT INTO {target} {query}" for target, query in inserts),
            *(definition for _, definition in triggers),
            "COMMIT",
        ]
        with closing(sqlite3.connect(self._path)) as connection:
            connection.executescript(";\n".join(statements))

    def bytes_stored(self) -> int:
        [[used]] = self.rows("""
            SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size
        """)
        return int(used)
