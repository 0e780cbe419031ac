"""Finds the key that the client made. The server never invents one."""

import re
from collections.abc import Callable, Sequence

from .answers import Substitute, problem

HEADERS = ("idempotency-key", "x-idempotency-key")
SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")

_MAX_LENGTH = 255
# A string item of RFC 9651, whose parameters are ignored.
_STRING = r'"((?:[ !#-\[\]-~]|\\["\\])*+)"'
_PARAMETER = rf"; *[a-z*][a-z0-9_.*-]*+(?:=(?:%?{_STRING}|[!#-:<-~]++))?"
_QUOTED = re.compile(f"{_STRING}(?:{_PARAMETER})*")


def find(values_of: Callable[[str], Sequence[str]]) -> str | None:
    """The first of the headers that is present counts."""
    for header in HEADERS:
        if values := values_of(header):
            return _parse(header, values)
    return None


def _parse(header: str, values: Sequence[str]) -> str:
    key, *others = {_unquote(header, value.strip(" \t")) for value in values}
    if others:
        raise _invalid(header, "is given more than once, with different values")
    if not key:
        raise _invalid(header, "is empty")
    if not re.fullmatch("[ -~]+", key):
        raise _invalid(header, "is not all printable ASCII")
    if len(key) > _MAX_LENGTH:
        raise _invalid(header, f"has {len(key)} characters; the limit is {_MAX_LENGTH}")
    return key


def _unquote(header: str, value: str) -> str:
    if not value.startswith('"'):
        return value
    if quoted := _QUOTED.fullmatch(value):
        return re.sub(r"\\(.)", r"\1", quoted[1])
    raise _invalid(header, "starts with a quote but is not a quoted string")


def _invalid(header: str, why: str) -> Substitute:
    return problem("key_invalid", f"The key in the {header} header {why}.")
