"""Writes a payload as JSON, and reads it back as its declared type."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from . import exact_json, values

P = TypeVar("P")

_ESCAPED_NUL = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")


class Codec(Generic[P]):
    def __init__(self, effect_type: str, payload_type: Any) -> None:
        self._what = f"payload of {effect_type}"
        self._adapter: TypeAdapter[P] = TypeAdapter(payload_type)

    def read(self, text: str) -> P:
        try:
            # Not strict, because JSON has only text for a time or a UUID.
            return self._adapter.validate_python(exact_json.loads(text), strict=False)
        except ValidationError as error:
            raise ValueError(f"The {self._what} does not fit its type: {_faults(error)}") from None

    def write(self, payload: P) -> str:
        """Fails now, in the caller's transaction, if the handler would not get the same payload."""
        if isinstance(payload, str | bytes | bytearray):
            raise TypeError(
                f"The {self._what} is text, which would be encoded as JSON a second time."
                " Pass the object or the dict itself."
            )
        text = self._dump(payload)
        if _ESCAPED_NUL.search(values.storable(self._what, text)):
            raise ValueError(f"The {self._what} contains a NUL.")
        arriving = self.read(text)
        if lost := _lost_member(payload, arriving):
            raise ValueError(f"The {self._what} has a member {lost!r}, which its type does not.")
        again = self._dump(arriving)
        if again != text and exact_json.loads(again) != exact_json.loads(text):
            raise ValueError(
                f"The {self._what} changes when it is read back. Check its aliases and validators."
            )
        return text

    def _dump(self, payload: P) -> str:
        try:
            valid = self._adapter.validate_python(payload)
            plain = self._adapter.dump_python(
                valid, by_alias=True, round_trip=True, warnings="error"
            )
            return exact_json.dumps(plain)
        except ValidationError as error:
            raise ValueError(f"The {self._what} does not fit its type: {_faults(error)}") from None
        except ValueError as error:
            raise ValueError(f"The {self._what} cannot be written as JSON: {error}") from None


def _lost_member(given: object, arriving: object) -> str | None:
    """pydantic drops what a class does not declare, as a misspelt key or a subclass's field."""
    if isinstance(given, list | tuple) and isinstance(arriving, list | tuple):
        return next(filter(None, map(_lost_member, given, arriving)), None)
    members, kept = _members(given), _members(arriving)
    if not members or kept is None:
        return None
    for name, member in members.items():
        if name in kept:
            if lost := _lost_member(member, kept[name]):
                return lost
        # A mapping's keys may have changed their class on the way, as a UUID does to text.
        elif not (isinstance(arriving, Mapping) and len(arriving) >= len(members)):
            return str(name)
    return None


def _members(value: Any) -> Mapping[Any, object] | None:
    """By each name that they may be given under. None unless the value is a JSON object."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return None if value.__pydantic_root_model__ else _with_aliases(value, dict(value))
    if dataclasses.is_dataclass(value):
        return _with_aliases(
            value, {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        )
    return None


def _with_aliases(value: object, members: dict[str, object]) -> dict[str, object]:
    fields = getattr(type(value), "__pydantic_fields__", {})
    aliases = {
        field.validation_alias: members.get(name)
        for name, field in fields.items()
        if isinstance(field.validation_alias, str)
    }
    return {**aliases, **members}


def _faults(error: ValidationError) -> str:
    """Without the values, which may be personal."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg']}" for fault in error.errors()
    )
