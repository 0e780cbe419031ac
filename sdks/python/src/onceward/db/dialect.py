"""What differs between databases."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

Row: TypeAlias = Sequence[Any]
Headers: TypeAlias = list[tuple[bytes, bytes]]


class Statement(NamedTuple):
    """SQL with a `%s` for each parameter."""

    sql: str
    parameters: Sequence[object] = ()


class Json(NamedTuple):
    """An argument that is JSON."""

    text: str


class Dialect(Protocol):
    schema_version: int
    """The number of migrations that this library needs."""

    now_ms: str
    """An expression for the database's time, as Onceward's tables have it."""

    identity: str
    """A query for a value that tells this database from any other."""

    ddl_commits: bool

    begin_own: str
    commit_own: str | None
    """Around each statement on the library's own connections."""

    bracket: tuple[Statement, Statement] | None
    """The first and last statements of a transaction that runs the application's code, if the
    database needs them. The last fails if the transaction is no longer the same one."""

    def call(self, function: str, arguments: dict[str, object]) -> Statement:
        """Calls one of Onceward's functions, which gives one row. `arguments` are in order."""

    def table(self, name: str) -> str:
        """The SQL name of one of Onceward's tables or views."""

    def read_headers(self, column: Any) -> Headers:
        """The `headers` of a replayed answer."""

    def connect(self, url: str) -> Any:
        """A DB-API connection of the library's own, in autocommit mode."""

    def was_undone(self, errors: Sequence[BaseException], ask: Callable[[str], Row]) -> bool:
        """Whether the transaction has been lost to one of the errors that were seen in it."""

    def is_missing_table(self, error: BaseException) -> bool: ...

    def is_collision(self, error: BaseException) -> bool:
        """Whether the transaction lost to another, and may succeed if it is run again."""

    def is_outage(self, error: BaseException) -> bool:
        """Whether the database is to blame, and not what was asked of it."""
