"""PostgreSQL, where Onceward's calls are functions in the schema `onceward`."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from ..errors import causes
from .dialect import Headers, Json, Row, Statement

# Each argument is cast, so that no driver has to guess which function is meant.
_SQL_TYPES: dict[type, str] = {
    str: "text",
    bool: "boolean",
    int: "integer",
    Decimal: "numeric",
    bytes: "bytea",
    datetime: "timestamptz",
    timedelta: "interval",
}
# The connection, a collision, resources, a shutdown, I/O, a replica, an idle transaction, a login,
# a missing database, a lock timeout, and a pooler's mixed-up statements.
_OUTAGES = ("08", "40", "53", "57", "58", "25006", "25P03", "28", "3D", "55P03", "26000", "42P05")
_CONNECTION_ERRORS = ("OperationalError", "InterfaceError")


class Postgres:
    schema_version = 2
    now_ms = "onceward.now_ms()"
    identity = (
        "SELECT concat(current_database(), ' ',"
        " CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000 AS bigint))"
    )
    ddl_commits = False
    # A transaction, since under autocommit a statement could commit after we have given up.
    begin_own = (
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '5s';"
        " SET LOCAL statement_timeout = '10s';"
        " SET LOCAL idle_in_transaction_session_timeout = '15s'"
    )
    commit_own: str | None = "COMMIT"
    bracket: tuple[Statement, Statement] | None = None

    def call(self, function: str, arguments: dict[str, object]) -> Statement:
        given = {name: _parameter(value) for name, value in arguments.items()}
        named = ", ".join(f"{name} => {sql}" for name, (sql, _) in given.items())
        parameters = [value for _, value in given.values() if value is not None]
        # As text, since an application may have told its driver to read numeric as float.
        columns = "CAST(result AS text)" if function == "exact_balance" else "*"
        return Statement(
            f"SELECT {columns} FROM onceward.{function}({named}) AS result", parameters
        )

    def table(self, name: str) -> str:
        return f"onceward.{name}"

    def read_headers(self, column: Any) -> Headers:
        return list(zip(column[::2], column[1::2], strict=True))

    def connect(self, url: str) -> Any:
        import psycopg

        return psycopg.connect(
            url,
            autocommit=True,
            # PgBouncer's transaction mode would mix prepared statements up.
            prepare_threshold=None,
            connect_timeout=5,
            keepalives_idle=5,
            keepalives_interval=2,
            tcp_user_timeout=10_000,
        )

    def was_undone(self, errors: Sequence[BaseException], ask: Callable[[str], Row]) -> bool:
        # COMMIT would roll a failed transaction back without a word, but any other statement fails.
        try:
            ask("SELECT 1")
        except Exception as error:
            if any(_sqlstate(cause) == "25P02" for cause in causes(error)):
                return True
            raise
        return False

    def is_missing_table(self, error: BaseException) -> bool:
        return _sqlstate(error) == "42P01"

    def is_collision(self, error: BaseException) -> bool:
        return _sqlstate(error) in ("40001", "40P01")

    def is_outage(self, error: BaseException) -> bool:
        if state := _sqlstate(error):
            return state.startswith(_OUTAGES)
        # The server said nothing, so this is from the driver.
        is_wrapper = hasattr(error, "orig") or error.__cause__ is not None
        return not is_wrapper and type(error).__name__ in _CONNECTION_ERRORS


def _parameter(value: object) -> tuple[str, object]:
    if value is None:
        return "NULL", None
    if isinstance(value, Json):
        return "CAST(CAST(%s AS text) AS jsonb)", value.text
    if isinstance(value, list):
        return "CAST(%s AS bytea[])", [part for header in value for part in header]
    if type(value) is int and abs(value) >= 2**31:
        return "CAST(%s AS bigint)", value
    sql_type = next(sql for kind, sql in _SQL_TYPES.items() if isinstance(value, kind))
    return f"CAST(%s AS {sql_type})", value


def _sqlstate(error: BaseException) -> str:
    return str(getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or "")
