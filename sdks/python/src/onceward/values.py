"""Checks the application's values, so that no digit is lost and two ids never become one."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import TypeAlias
from uuid import UUID

Id: TypeAlias = str | int | UUID | Decimal
Amount: TypeAlias = int | Decimal
Duration: TypeAlias = str | timedelta

NAME_BYTES, ACCOUNT_BYTES, EVENT_ID_BYTES = 100, 255, 500

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DURATION = re.compile(r"([0-9]{1,12})(ms|s|m|h|d)")
_UNIT_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


def identifier(what: str, value: object, limit: int) -> str:
    """The text that is stored. As for the other consumers, 7, Decimal("7.0") and "7" are one id."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) <= limit:
        # Decimal.normalize() would round to the context's 28 digits.
        text = f"{value:f}" if value else "0"
        text = text.rstrip("0").removesuffix(".") if "." in text else text
    elif isinstance(value, str | int | UUID) and not isinstance(value, bool):
        text = str(value)
    else:
        # A float may have lost digits, and another class's str() may change between releases.
        kind = type(value).__name__
        raise TypeError(f"The {what} is of type {kind}. Use a str, an int, a UUID or a Decimal.")
    if not text.strip():
        raise ValueError(f"The {what} is empty.")
    if (size := len(storable(what, text).encode())) > limit:
        raise ValueError(f"The {what} is {size} bytes long; the limit is {limit}.")
    return text


def name(what: str, value: object) -> str:
    return identifier(what, value, NAME_BYTES)


def account(what: str, value: object) -> str:
    return identifier(what, value, ACCOUNT_BYTES)


def event_id(value: object) -> str:
    return identifier("event id", value, EVENT_ID_BYTES)


def storable(what: str, text: str) -> str:
    if _UNSTORABLE.search(text):
        raise ValueError(f"The {what} contains a NUL or half of a surrogate pair.")
    return text


def made_storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def amount(what: str, value: object) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        kind = type(value).__name__
        raise TypeError(f"The {what} is of type {kind}. Use an int or a Decimal, which are exact.")
    if not (exact := Decimal(value)).is_finite():
        raise ValueError(f"The {what} is {value}, which is not a number.")
    return exact


def instant(what: str, value: datetime | None) -> datetime | None:
    if value is not None and (not isinstance(value, datetime) or value.utcoffset() is None):
        raise TypeError(f"{what} must be a datetime with a time zone, such as datetime.now(UTC).")
    return value


def duration(what: str, value: Duration) -> timedelta:
    if isinstance(value, str) and (found := _DURATION.fullmatch(value)):
        return timedelta(milliseconds=int(found[1]) * _UNIT_MILLISECONDS[found[2]])
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    raise ValueError(
        f"{what} is {value!r}. Use a timedelta that is not negative,"
        ' or text such as "500ms", "30s", "10m", "24h" or "7d".'
    )


def milliseconds(span: timedelta) -> int:
    return span // timedelta(milliseconds=1)


def duration_text(what: str, value: Duration) -> str:
    """As Onceward's config and API spell it."""
    return f"{milliseconds(duration(what, value))}ms"
