"""One way to write each JSON value: members sorted, no white space, and numbers as written."""

import json
from operator import itemgetter
from typing import NoReturn

_MAX_DEPTH = 64

_string = json.JSONEncoder(ensure_ascii=False).encode


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


# A number becomes its bytes, and an object a tuple of its members.
_decoder = json.JSONDecoder(
    parse_int=str.encode, parse_float=str.encode, parse_constant=_refuse, object_pairs_hook=tuple
)


def canonical(text: bytes) -> bytes | None:
    """None unless `text` is one JSON value in UTF-8, at most 64 deep."""
    try:
        return _write(_decoder.decode(text.decode()), _MAX_DEPTH)
    except (ValueError, RecursionError):
        return None


def _write(value: object, room: int) -> bytes:
    if isinstance(value, bytes):
        return value
    if not isinstance(value, list | tuple):
        return _string(value).encode()
    if not room:
        raise ValueError("too deep")
    if isinstance(value, list):
        return b"[%b]" % b",".join(_write(item, room - 1) for item in value)
    members = [(_write(name, 0), _write(member, room - 1)) for name, member in value]
    # The sort is stable, because parsers disagree on which of two members of one name wins.
    return b"{%b}" % b",".join(map(b":".join, sorted(members, key=itemgetter(0))))
