"""What a handler is told about its call, and what it may answer."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Self

from .. import values
from ..values import Duration


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One call for an effect."""

    key: str
    """The idempotency key for the provider. It is the same for every attempt of a generation."""
    type: str
    event_id: str
    kind: Literal["send", "lookup"] = "send"
    recipient: str | None = None
    ordering_key: str | None = None
    traceparent: str | None = None
    tracestate: str | None = None
    generation: int = 1
    """Grows when an operator retries or resends the effect."""
    number: int = 1
    in_doubt: bool = False
    """Whether an earlier send under this key may have been applied."""
    timeout: timedelta = timedelta(seconds=30)
    """Nothing interrupts a handler, so give this to your client."""


@dataclass(frozen=True)
class Result:
    """How a call ended. Onceward stores its text and its response, so leave secrets out."""

    name: str
    error: str | None = None
    response: object = None
    retry_after: timedelta | None = None


NOT_STARTED = Result("not_started")


class Outcome(Result):
    """What a provider did with one send. When you are not certain, it is `unknown`."""

    @classmethod
    def applied(cls, response: object = None) -> Self:
        """The provider applied the effect, now or earlier under this key."""
        return cls("applied", response=response)

    @classmethod
    def not_applied(cls, error: str, *, retry_after: Duration | None = None) -> Self:
        """The provider certainly did nothing, and a later attempt may work."""
        wait = None if retry_after is None else values.duration("retry_after", retry_after)
        return cls("not_applied", error, retry_after=wait)

    @classmethod
    def refused(cls, error: str) -> Self:
        """The provider certainly did nothing, and would decline again."""
        return cls("refused", error)

    @classmethod
    def partial(cls, error: str, response: object = None) -> Self:
        """The provider applied a part and declined the rest, which an operator has to deal with."""
        return cls("partial", error, response)

    @classmethod
    def unknown(cls, error: str) -> Self:
        """The provider may have applied the effect."""
        return cls("unknown", error)


class Finding(Result):
    """What a lookup found out about an effect in doubt."""

    @classmethod
    def found(cls, response: object = None) -> Self:
        """The provider has the effect."""
        return cls("found", response=response)

    @classmethod
    def absent(cls) -> Self:
        """The provider says that it does not have the effect, so it may be sent again."""
        return cls("absent")

    @classmethod
    def inconclusive(cls, error: str) -> Self:
        """The lookup proved nothing, and will be tried again."""
        return cls("inconclusive", error)
