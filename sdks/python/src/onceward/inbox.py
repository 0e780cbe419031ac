"""Marks events as processed, and keeps those that fail for an operator."""

import re
from collections.abc import Mapping

from . import exact_json, values
from .db.dialect import Json
from .db.driver import Driver
from .values import Duration

# Any header may be a credential, so only known ones are stored. CloudEvents allows any attribute.
_DESCRIBES_THE_EVENT = re.compile(
    r"content-(type|encoding)|trace(parent|state)|(correlation|message)-id"
    r"|kafka-(topic|partition|offset|key)|ce[-_].*"
)
_SECRET = re.compile(r"auth|cookie|token|secret|password|api[-_]?key|signature")
_MAX_REASON = 2000


async def receive(db: Driver, consumer: str, event_id: object, keep_for: Duration | None) -> bool:
    mark = {"consumer": values.name("consumer", consumer), "event_id": values.event_id(event_id)}
    span = None if keep_for is None else values.duration("keep_for", keep_for)
    if not await db.write("receive", **mark, keep_for=span):
        return False
    # Closes the record of an earlier failure. It commits with the mark, or not at all.
    await db.read("confirm", **mark)
    return True


async def set_aside(
    db: Driver,
    consumer: str,
    event_id: object,
    *,
    reason: str,
    body: bytes,
    headers: Mapping[str, str],
    refused: bool,
    keep_for: Duration | None,
) -> bool:
    is_kept = await db.write(
        "set_aside",
        consumer=values.name("consumer", consumer),
        event_id=None if event_id is None else values.event_id(event_id),
        state="refused" if refused else "rejected",
        reason=values.made_storable(reason[:_MAX_REASON]),
        body=body,
        headers=Json(exact_json.dumps(_stored_headers(headers))),
        keep_for=None if keep_for is None else values.duration("keep_for", keep_for),
    )
    return bool(is_kept)


def _stored_headers(headers: Mapping[str, str]) -> dict[str, str]:
    given = {values.made_storable(name).lower(): value for name, value in headers.items()}
    stored = {
        name: values.made_storable(value)
        for name, value in given.items()
        if _DESCRIBES_THE_EVENT.fullmatch(name) and not _SECRET.search(name)
    }
    if left_out := sorted(given.keys() - stored.keys()):
        stored["onceward-left-out"] = " ".join(left_out)
    return stored
