"""JSON whose numbers keep every digit, which neither `json` nor pydantic gives for a Decimal."""

import dataclasses
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

_MAX_DEPTH = 100
# Python refuses to convert more digits to an int.
_MAX_INT_DIGITS = 4300

_scalar = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) <= _MAX_INT_DIGITS else Decimal(digits)


_decoder = json.JSONDecoder(parse_float=Decimal, parse_int=_integer)


def loads(text: str) -> Any:
    """A number with a fraction or an exponent becomes a Decimal."""
    return _decoder.decode(text)


def dumps(value: object, depth: int = 0) -> str:
    if value is None or isinstance(value, str | int | float):
        return _scalar(value)
    if depth >= _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
    depth += 1
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(f"{value} is not a JSON number")
        return str(value)
    if isinstance(value, Mapping):
        members = (f"{_name(name)}:{dumps(member, depth)}" for name, member in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(dumps(item, depth) for item in value) + "]"
    if isinstance(value, set | frozenset):
        # A set's order differs between processes, and would make a duplicate look like a conflict.
        return "[" + ",".join(sorted(dumps(item, depth) for item in value)) + "]"
    return dumps(_plainer(value), depth)


def _name(name: object) -> str:
    if not isinstance(name, str):
        (name,) = to_jsonable_python({name: None})
    return _scalar(name)


def _plainer(value: object) -> object:
    if isinstance(value, Secret | SecretStr | SecretBytes):
        raise ValueError("it holds a secret, which would be stored as asterisks")
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return to_jsonable_python(value)
