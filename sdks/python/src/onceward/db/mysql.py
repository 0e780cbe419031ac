"""MySQL and MariaDB, where Onceward's calls are stored procedures named `onceward_…`."""

import json
import ssl
from base64 import b64encode
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

from .. import values
from .dialect import Headers, Json, Row, Statement

# These go by name in the last argument of a procedure's `_with` form, and the rest by position.
_OPTIONS = {
    "receive": ("keep_for",),
    "enqueue": ("recipient", "ordering_key", "not_before", "traceparent", "tracestate"),
    "post": ("unit", "expires_at", "memo"),
    "refund": ("expires_at", "memo"),
    "transfer": ("unit", "memo"),
    "recompute": ("unit",),
    "balance": ("unit",),
    "exact_balance": ("unit",),
    "set_aside": ("headers", "keep_for"),
    "claim_request": ("lease", "timeout", "ttl"),
    "renew_request": ("lease",),
    "complete_request": ("threw",),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_DIGITS = 65

_DEADLOCK, _SNAPSHOT_CHANGED, _LOCK_TABLE_FULL, _LOCK_TIMEOUT = 1213, 1020, 1206, 1205
_NO_SUCH_TABLE = 1146
# Too many connections, a login, a missing database, a shutdown, a full disk, a replica, a killed or
# slow statement, and an idle connection. The client's own codes, from 2000, are outages too.
_OUTAGES = {1040, 1203, 1045, 1049, 1053, 1021, 1114, 1290, 1836, 1317, 1927, 1969, 3024, 4031}


class MySql:
    schema_version = 1
    now_ms = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000"
    identity = "SELECT CRC32(CONCAT_WS(' ', DATABASE(), @@hostname, @@port))"
    ddl_commits = True
    # Under autocommit each procedure makes its own transaction. This only tries the connection.
    begin_own = "DO 0"
    commit_own: str | None = None
    # After a deadlock, later statements go on in a new transaction, which has no such savepoint.
    bracket: tuple[Statement, Statement] | None = (
        Statement("SAVEPOINT onceward_library"),
        Statement("RELEASE SAVEPOINT onceward_library"),
    )

    def call(self, function: str, arguments: dict[str, object]) -> Statement:
        optional = _OPTIONS.get(function, ())
        parameters = [_parameter(v) for name, v in arguments.items() if name not in optional]
        options = [
            _option(name, v) for name, v in arguments.items() if name in optional and v is not None
        ]
        if options:
            function += "_with"
            parameters.append(f"{{{','.join(options)}}}")
        places, sent = zip(*map(_as_ascii, parameters), strict=True) if parameters else ((), ())
        return Statement(f"CALL onceward_{function}({', '.join(places)})", sent)

    def table(self, name: str) -> str:
        return f"onceward_{name}"

    def read_headers(self, column: Any) -> Headers:
        parts, at = [], 0
        while at < len(column):
            start, at = at + 4, at + 4 + int.from_bytes(column[at : at + 4])
            parts.append(column[start:at])
        return list(zip(parts[::2], parts[1::2], strict=True))

    def connect(self, url: str) -> Any:
        import pymysql

        parts = urlsplit(url)
        settings = dict(parse_qsl(parts.query))
        return pymysql.connect(
            host=parts.hostname,
            port=parts.port or 3306,
            user=unquote(parts.username or "") or None,
            password=unquote_to_bytes(parts.password or ""),
            database=unquote(parts.path.removeprefix("/")),
            unix_socket=settings.pop("socket", None),
            charset="utf8mb4",
            autocommit=True,
            init_command="SET SESSION innodb_lock_wait_timeout = 5",
            connect_timeout=5,
            read_timeout=10,
            write_timeout=10,
            **_tls(settings),
        )

    def was_undone(self, errors: Sequence[BaseException], ask: Callable[[str], Row]) -> bool:
        codes = {_code(error) for error in errors}
        if codes & {_DEADLOCK, _SNAPSHOT_CHANGED, _LOCK_TABLE_FULL}:
            return True
        return _LOCK_TIMEOUT in codes and bool(ask("SELECT @@innodb_rollback_on_timeout")[0])

    def is_missing_table(self, error: BaseException) -> bool:
        return _code(error) == _NO_SUCH_TABLE

    def is_collision(self, error: BaseException) -> bool:
        return _code(error) in (_DEADLOCK, _SNAPSHOT_CHANGED)

    def is_outage(self, error: BaseException) -> bool:
        code = _code(error)
        is_closed = code == 0 and type(error).__name__ == "InterfaceError"
        waited = self.is_collision(error) or code in (_LOCK_TIMEOUT, _LOCK_TABLE_FULL)
        return is_closed or waited or code in _OUTAGES or code in range(2000, 3000)


def _parameter(value: object) -> object:
    if isinstance(value, Json):
        return value.text
    if isinstance(value, Decimal):
        if abs(value.adjusted()) > _MAX_DIGITS:
            raise ValueError(f"The amount {value} has too many digits.")
        return f"{value:f}"
    if isinstance(value, list):
        return b"".join(len(part).to_bytes(4) + part for header in value for part in header)
    return value


def _as_ascii(value: object) -> tuple[str, object]:
    """A connection's character set could merge two ids, and aiomysql 0.3 cannot send bytes."""
    if isinstance(value, bytes):
        return "FROM_BASE64(%s)", b64encode(value).decode()
    if isinstance(value, str) and not value.isascii():
        return "CONVERT(FROM_BASE64(%s) USING utf8mb4)", b64encode(value.encode()).decode()
    return "%s", value


def _option(name: str, value: object) -> str:
    if isinstance(value, datetime):
        value = value - _EPOCH
    if isinstance(value, timedelta):
        return f'"{name}_ms":{values.milliseconds(value)}'
    return f'"{name}":{value.text if isinstance(value, Json) else json.dumps(value)}'


def _tls(settings: dict[str, str]) -> dict[str, Any]:
    """PyMySQL's arguments for the settings of Onceward's URLs."""
    if unknown := settings.keys() - {"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"}:
        raise ValueError(f"A mysql:// URL has no setting {', '.join(sorted(unknown))}.")
    mode = settings.get("ssl-mode", "preferred").lower()
    if mode in ("disabled", "preferred"):
        return {"ssl_disabled": mode == "disabled"}
    context = ssl.create_default_context(cafile=settings.get("ssl-ca"))
    context.check_hostname = mode != "required"
    if mode == "required":
        context.verify_mode = ssl.CERT_NONE
    if "ssl-cert" in settings:
        context.load_cert_chain(settings["ssl-cert"], settings.get("ssl-key"))
    return {"ssl": context}


def _code(error: BaseException) -> int | None:
    is_of_driver = any(kind.__name__ == "MySQLError" for kind in type(error).__mro__)
    code = error.args[0] if is_of_driver and error.args else getattr(error, "errno", None)
    return code if isinstance(code, int) and not isinstance(error, OSError) else None
