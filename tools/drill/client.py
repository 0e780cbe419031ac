"""A client that retries as the manual says to, and records every answer."""

import asyncio
import json
import random
import time

from .deployment import Deployment
from .history import NO_ANSWER, SHOP_ERROR, Call, Operation, Step
from .sandbox import REFUSED_NOTE

CALL_LIMIT_SECONDS = 10.0
LONGEST_BACKOFF_SECONDS = 1.0
OPERATOR = {"reason": "the drill"}


class Client:
    def __init__(self, deployment: Deployment, seed: int = 0) -> None:
        self.deployment = deployment
        self.history: list[Operation] = []
        self._random = random.Random(f"{seed}/{deployment.name}/client")

    async def perform(self, operation: Operation) -> None:
        """Adds an operation to the history, and sends it until its answer is final."""
        self.history.append(operation)
        await self.retry_until_final(operation)

    async def retry_until_final(self, operation: Operation, step: Step = "send") -> None:
        backoff = 0.1
        while not await self.call(operation, step):
            await asyncio.sleep(backoff * self._random.uniform(0.5, 1))
            backoff = min(backoff * 2, LONGEST_BACKOFF_SECONDS)

    async def call(self, operation: Operation, step: Step = "send") -> bool:
        """Makes one call to any node. True if its answer is final."""
        if operation.through_broker:
            return await self._publish(operation)
        node = await self.deployment.any_node(self._random)
        port, path, body = _message(operation, step)
        headers = f"idempotency-key: {operation.id}\r\n" if port == "gateway" else ""
        try:
            answer = await node.ports[port].call(
                "POST", path, body, headers=headers, timeout=CALL_LIMIT_SECONDS
            )
        except OSError:
            call = Call(time.time(), node.name, step, NO_ANSWER, "no answer")
        else:
            result = _result(operation, answer.body)
            was_replay = b"idempotent-replayed: true" in answer.head
            call = Call(time.time(), node.name, step, answer.status, result, was_replay)
        operation.calls.append(call)
        return _is_final(operation, call)

    async def _publish(self, operation: Operation) -> bool:
        assert self.deployment.broker
        try:
            await self.deployment.broker.publish(_message(operation, "send")[2])
        except OSError:
            status, result = NO_ANSWER, "no answer"
        else:
            status, result = 202, "queued"
        operation.calls.append(
            Call(time.time(), self.deployment.broker.name, "send", status, result)
        )
        return status != NO_ANSWER


def _message(operation: Operation, step: Step) -> tuple[str, str, dict[str, object]]:
    """The port, path and body of a call."""
    name, account, amount = operation.id, operation.account, operation.amount
    note = REFUSED_NOTE if operation.provider_refuses == "always" else ""
    body: dict[str, object]
    match step, operation.kind:
        case "cancel", _:
            return "admin", f"/v1/effects/{operation.effect_type}:{name}/cancel", {**OPERATOR}
        case "reverse", _:
            return "admin", "/v1/ledger/reverse", {"type": "gift", "event_id": name}
        case "refund", _:
            body = {"type": "return", "event_id": name, "of_type": "gift", "of_event_id": name}
            return "admin", "/v1/ledger/refund", body | {"amount": operation.part}
        case "transfer", _:
            body = {"type": "share", "event_id": name, "amount": operation.part}
            body |= {"from_account": account, "to_account": operation.friend}
            return "admin", "/v1/ledger/transfer", body
        case _, "request":
            route = f"locked/{operation.lock}" if operation.lock else operation.guard
            return "gateway", f"/orders/{route}", {"id": name, "amount": amount}
        case _, "event":
            body = {"id": name, "account": account, "amount": amount, "note": note}
            body |= {"effect": operation.effect_type, "ordering_key": operation.ordering_key}
            return "intake", "/events/drill", body
        case _, "post":
            body = {"type": "gift", "event_id": name, "account": account, "amount": amount}
            return "admin", "/v1/ledger/entries", body | {"expires_at": operation.expires_at}
        case _, "recompute":
            body = {"account": account, "subject": "bonus", "run": operation.run, "total": amount}
            return "admin", "/v1/ledger/recompute", body
        case _:
            body = {"type": operation.effect_type, "event_id": name}
            body |= {"payload": {"id": name, "note": note}}
            return "admin", "/v1/effects", body | {"ordering_key": operation.ordering_key or None}


def _result(operation: Operation, body: bytes) -> str:
    fields = json.loads(body.decode())
    if operation.kind == "request":
        return str(fields.get("code") or fields.get("id") or SHOP_ERROR)
    return str(fields.get("result") or fields.get("state") or fields["code"])


def _is_final(operation: Operation, call: Call) -> bool:
    if call.result == "outcome_unknown":
        # With no lookup, a retry cannot settle the outcome. Only an operator can.
        return operation.guard == "bare"
    if call.result == SHOP_ERROR:
        return call.status == 500
    return NO_ANSWER < call.status < 500 and call.result not in ("in_flight", "resource_locked")
