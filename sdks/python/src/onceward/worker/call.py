"""A call as it comes in a poll's answer, and its report as it goes back."""

import json
import logging
import re
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from .. import exact_json, values
from ..errors import class_name
from .results import Attempt, Result

_log = logging.getLogger("onceward")

# Onceward keeps no more than these.
_MAX_RESPONSE_BYTES = 256 << 10
_MAX_TEXT = 2000
_MAX_RETRY_AFTER = timedelta(hours=1)

# Skips to the next bracket that is outside a string.
_NEXT_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])')
_PAYLOAD_DEPTH = 4


class Report(NamedTuple):
    token: str
    json: bytes


@dataclass(frozen=True)
class Call:
    token: str
    attempt: Attempt
    payload: str
    lease_end: float

    def seconds_left(self) -> float:
        return self.lease_end - time.monotonic()

    def report(self, result: Result) -> Report:
        """It is bounded and well formed, so that it cannot spoil the batch that it is in."""
        report = {"token": self.token, "outcome": result.name}
        if result.error is not None:
            report["error"] = str(result.error)[:_MAX_TEXT]
        if result.retry_after is not None:
            wait = min(result.retry_after, _MAX_RETRY_AFTER)
            report["retry_after"] = values.duration_text("retry_after", wait)
        text = json.dumps(report, ensure_ascii=False)
        if result.response is not None:
            text = f'{text[:-1]},"response":{self._response(result.response)}}}'
        return Report(self.token, text.encode(errors="replace"))

    def _response(self, response: object) -> str:
        """What the provider did stands, whatever becomes of its response."""
        try:
            text = exact_json.dumps(response)
        except Exception:
            _log.warning("The response of %s cannot be written as JSON", self.attempt.key)
            return exact_json.dumps({"unserializable": class_name(type(response))})
        if len(text.encode(errors="replace")) > _MAX_RESPONSE_BYTES:
            return exact_json.dumps({"truncated": text[:_MAX_TEXT]})
        return text


def read_calls(answer: bytes, sent_at: float) -> list[Call]:
    """Leases count from `sent_at`, since this process may have been paused before it read this."""
    outline, payloads = _cut_payloads(answer.decode())
    return [_call(call, payloads, sent_at) for call in exact_json.loads(outline)["calls"]]


def _cut_payloads(answer: str) -> tuple[str, list[str]]:
    """Replaces each payload by `[N]`, so that one too deep to parse cannot spoil the others."""
    outline, payloads = [], list[str]()
    depth = copied = position = 0
    while bracket := _NEXT_BRACKET.match(answer, position):
        position = bracket.end()
        if bracket[1] in "[{":
            depth += 1
            if depth == _PAYLOAD_DEPTH:
                outline.append(f"{answer[copied : position - 1]}[{len(payloads)}]")
                copied = position - 1
        else:
            if depth == _PAYLOAD_DEPTH:
                payloads.append(answer[copied:position])
                copied = position
            depth -= 1
    return "".join(outline) + answer[copied:], payloads


def _call(call: dict[str, Any], payloads: list[str], sent_at: float) -> Call:
    attempt = Attempt(
        kind=call["kind"],
        key=call["key"],
        type=call["type"],
        event_id=call["event_id"],
        recipient=call.get("recipient") or None,
        ordering_key=call.get("ordering_key"),
        traceparent=call.get("traceparent"),
        tracestate=call.get("tracestate"),
        generation=call["generation"],
        number=call["attempt"],
        in_doubt=call["in_doubt"],
        timeout=timedelta(milliseconds=call["timeout_ms"]),
    )
    payload = call.get("payload")
    text = payloads[payload[0]] if isinstance(payload, list) else exact_json.dumps(payload)
    lease_end = sent_at + (call["waited_ms"] + call["lease_ms"]) / 1000
    return Call(call["token"], attempt, text, lease_end)
