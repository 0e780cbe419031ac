"""Makes one call, and always comes back with its result."""

import inspect
import logging
import sys
from collections.abc import Mapping
from concurrent.futures import Future

from .. import telemetry
from ..errors import class_name, describe
from .call import Call
from .handler import Action, Handler
from .results import NOT_STARTED, Finding, Outcome, Result

_log = logging.getLogger("onceward")


def action_for(handler: Handler, call: Call) -> Action | None:
    return {"send": handler.send, "lookup": handler.lookup}.get(call.attempt.kind)


async def run(handler: Handler, call: Call) -> Result:
    """It suspends only if the call's function is asynchronous."""
    attempt = call.attempt
    observed = attempt.kind, attempt.type, attempt.traceparent, attempt.tracestate
    with telemetry.observe_call(*observed) as attributes:
        result = await _invoke(handler, call)
        attributes["outcome"] = result.name
    return result


def in_doubt(call: Call, error: str) -> Result:
    return Outcome.unknown(error) if call.attempt.kind == "send" else Finding.inconclusive(error)


def refresh_django_connections() -> None:
    """As Django does around a request. A stale connection would fail a handler, and cause doubt."""
    if (db := sys.modules.get("django.db")) and sys.modules["django.conf"].settings.configured:
        try:
            db.close_old_connections()
        except Exception:
            _log.exception("Django's connections cannot be closed")


async def _invoke(handler: Handler, call: Call) -> Result:
    key, is_send = call.attempt.key, call.attempt.kind == "send"
    if not (action := action_for(handler, call)):
        return Finding.inconclusive("this worker has no lookup for the type")
    try:
        payload = handler.codec.read(call.payload)
    except Exception as error:
        _log.warning("The payload of %s cannot be read: %s", key, error)
        # Not refused: during a deployment, another version of the application may read it.
        ending = Outcome.not_applied if is_send else Finding.inconclusive
        return ending("the payload cannot be read as the handler's type")

    # Nothing may wait between this check and the handler's first line.
    if call.seconds_left() <= 0:
        _log.warning("The lease of %s ended before its handler could start", key)
        return NOT_STARTED
    try:
        value = action(payload, call.attempt)
        if action.is_async:
            value = await value
    except GeneratorExit:
        raise
    except BaseException as error:  # A cancellation or sys.exit() may follow the send, too.
        result = (
            handler.exceptions.outcome_of(error) if is_send else in_doubt(call, describe(error))
        )
        _log.warning("The call for %s ended as %s", key, result.name, exc_info=error)
        return result

    if isinstance(value, Outcome if is_send else Finding):
        return value
    if is_send and not _proves_nothing(action, value):
        return Outcome.applied(value)
    if inspect.iscoroutine(value):
        value.close()
    why = f"{action.name} returned a {class_name(type(value))} that does not say what happened"
    _log.error("The call for %s is in doubt: %s", key, why)
    return in_doubt(call, why)


def _proves_nothing(action: Action, value: object) -> bool:
    """Whether a handler returned work that is not done, or a failure that nobody checked."""
    is_unfinished = inspect.isawaitable(value) or inspect.isgenerator(value)
    if is_unfinished or inspect.isasyncgen(value) or isinstance(value, Future | Result | Exception):
        return True
    # As from `return response.ok`, or `return response.json()`.
    body = value if isinstance(value, Mapping) else {}
    if value is False or body.get("ok") is False or body.get("error"):
        return True
    # An HTTP client returns a response whatever its status.
    status = getattr(value, "status_code", None) or getattr(value, "status", None)
    is_failure = isinstance(status, int) and status >= 300 and hasattr(value, "headers")
    return is_failure or action.promises_outcome()
