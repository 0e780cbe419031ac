"""Fills a SQL store quickly, by cloning the rows that Onceward wrote for one key or effect.

Tables and columns are read from the database, so this file names only the columns that hold ids.
"""

from collections import defaultdict

from .checks import require
from .postgres import Postgres
from .sqlite import Sqlite

Database = Postgres | Sqlite
Columns = dict[str, str]

EFFECT_ID_COLUMNS = ("id", "effect_id")
ID_COLUMNS = (*EFFECT_ID_COLUMNS, "key", "event_id")


def clone_request(database: Database, key: str, count: int) -> None:
    """`key` must be the only one stored."""
    tables = _tables(database, "request")
    _insert(database, count, [_copy(name, tables[name], key, "true") for name in tables])


def clone_effect(database: Database, event_id: str, count: int) -> None:
    """The effect must be the newest."""
    tables = _tables(database, "effect")
    roots = [name for name, columns in tables.items() if {"id", "event_id"} <= columns.keys()]
    found = [
        row
        for name in roots
        for row in database.rows(f"SELECT id FROM {name} WHERE event_id = '{event_id}'")
    ]
    require(bool(found), "no table has the id and the event_id of the effect to clone")
    inserts = [
        _copy(name, columns, event_id, f"seed.{column} = {found[0][0]}")
        for name, columns in tables.items()
        for column in EFFECT_ID_COLUMNS
        if column in columns
    ]
    _insert(database, count, inserts)


def _tables(database: Database, name_contains: str) -> dict[str, Columns]:
    tables: dict[str, Columns] = defaultdict(dict)
    for table, column, kind in database.columns():
        if name_contains in table:
            tables[table][column] = kind
    return tables


def _insert(database: Database, count: int, inserts: list[tuple[str, str]]) -> None:
    require(bool(inserts), "found no table to clone rows in")
    database.insert_clones(count, inserts)
    tables = (target.split()[0] for target, _ in inserts)
    is_full = any(database.rows(f"SELECT 1 FROM {name} LIMIT 1 OFFSET {count}") for name in tables)
    require(is_full, f"no table has the {count} rows that were cloned")


def _copy(table: str, columns: Columns, seed_uuid: str, condition: str) -> tuple[str, str]:
    names = ", ".join(f'"{name}"' for name in columns)
    values = ", ".join(_value(name, kind, seed_uuid) for name, kind in columns.items())
    query = f"SELECT {values} FROM {table} AS seed CROSS JOIN clone WHERE {condition}"
    return f"{table} ({names})", query


def _value(name: str, kind: str, seed_uuid: str) -> str:
    column = f'seed."{name}"'
    if kind == "text":
        return f"replace({column}, '{seed_uuid}', clone.uuid)"
    if name not in ID_COLUMNS:
        return column
    if kind in ("blob", "bytea"):
        return f"substr(clone.random_bytes, 1, length({column}))"
    return f"{column} + clone.n"
