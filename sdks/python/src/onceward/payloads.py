"""Writes a payload as JSON, and reads it back as its declared type."""

import re
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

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
        again = self._dump(self.read(text))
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


def _faults(error: ValidationError) -> str:
    """Without the values, which may be personal."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg']}" for fault in error.errors()
    )
