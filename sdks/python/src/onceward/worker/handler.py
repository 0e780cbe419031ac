"""The code that applies the effects of one type, and what Onceward must know of their provider."""

import inspect
import typing
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypedDict

from .. import values
from ..payloads import Codec
from ..values import Duration
from .exceptions import ExceptionMapping, Exceptions
from .results import Attempt, Outcome

_DEFAULT_CONCURRENCY, _MAX_CONCURRENCY = 64, 4096


class Declaration(TypedDict, total=False):
    provider: str
    """Types with one provider share its pause, concurrency and rate. The default is the type."""
    key_ttl: Duration
    """How long the provider remembers `attempt.key`. Within it, a send in doubt is repeated."""
    timeout: Duration
    """How long the provider may be at work on one call. The handler is never interrupted."""
    money: bool
    """Forbids forced resends."""
    concurrency: int
    rate: str
    """The calls that one node gives out, such as "100/s"."""
    retry_attempts: int
    retry_base: Duration
    retry_cap: Duration
    expires_after: Duration
    on_finish: str
    """The type of a second effect, which is enqueued with this one's result."""
    refused_on: Exceptions
    """Exceptions which prove that the provider did nothing, and would decline again."""
    not_applied_on: Exceptions
    """Exceptions which prove that the provider did nothing, but may later."""


class Action:
    """A handler's or a lookup's function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = getattr(function, "__qualname__", repr(function))
        inner = inspect.unwrap(function)
        if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
            raise TypeError(f"{self.name} is a generator, so calling it would do nothing.")
        self._signature = inspect.signature(function)
        self._namespace = getattr(inner, "__globals__", {})
        self.is_async = inspect.iscoroutinefunction(function)
        self.takes_attempt = self._accepts(2)
        if not (self.takes_attempt or self._accepts(1)):
            raise TypeError(f"{self.name} must take (payload) or (payload, attempt).")

    def __call__(self, payload: object, attempt: Attempt) -> Any:
        return self.function(payload, attempt) if self.takes_attempt else self.function(payload)

    def payload_type(self) -> Any:
        annotation = next(iter(self._signature.parameters.values())).annotation
        if annotation is inspect.Parameter.empty:
            return Any
        # Only this annotation, since the others may name what is imported for type checking alone.
        holder = SimpleNamespace(__annotations__={"payload": annotation})
        return typing.get_type_hints(holder, self._namespace, include_extras=True)["payload"]

    def promises_outcome(self) -> bool:
        return self._signature.return_annotation in (Outcome, "Outcome", "onceward.Outcome")

    def _accepts(self, count: int) -> bool:
        try:
            self._signature.bind(*range(count))
        except TypeError:
            return False
        return True


class Handler:
    def __init__(self, type: str, function: Callable[..., Any], given: Declaration) -> None:
        if unknown := given.keys() - Declaration.__annotations__.keys():
            raise TypeError(f"The effect type {type} has no setting {', '.join(sorted(unknown))}.")
        self.type = type
        self.send = Action(function)
        self.lookup: Action | None = None
        self.codec: Codec[Any] = Codec(type, self.send.payload_type())
        self.exceptions = ExceptionMapping(
            given.get("refused_on", ()), given.get("not_applied_on", ())
        )
        self.provider = given.get("provider", type)
        self.concurrency = given.get("concurrency", _DEFAULT_CONCURRENCY)
        self.declaration = {
            **_members(given, "money", "rate", "on_finish"),
            **_members(given, "key_ttl", "timeout", "expires_after", are_durations=True),
            "provider": self.provider,
            "concurrency": self.concurrency,
            "retry": {
                **_members(given, "retry_attempts"),
                **_members(given, "retry_base", "retry_cap", are_durations=True),
            },
        }

        if not 1 <= self.concurrency <= _MAX_CONCURRENCY:
            raise ValueError(f"The concurrency of {type} must be from 1 to {_MAX_CONCURRENCY}.")
        if "key_ttl" in given and not self.send.takes_attempt:
            raise TypeError(
                f"{self.send.name} has a key_ttl but takes no attempt, so it cannot pass on the key"
                " that makes a repeat safe."
            )
        if hasattr(function, "retry_with"):
            raise TypeError(
                f"{self.send.name} is retried by tenacity, which would repeat a call in doubt and"
                " report only the last try."
            )

    def add_lookup(self, lookup: Action, after: str, by_key: bool) -> None:
        if self.lookup:
            raise ValueError(f"The effect type {self.type} has two lookups.")
        self.lookup = lookup
        self.declaration["lookup"] = {"after": after, "by_key": by_key}


def _members(given: Any, *names: str, are_durations: bool = False) -> dict[str, object]:
    return {
        name.removeprefix("retry_"): (
            values.duration_text(name, given[name]) if are_durations else given[name]
        )
        for name in names
        if name in given
    }
