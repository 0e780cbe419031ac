"""The limits of keyed requests, and the settings of one route."""

from dataclasses import dataclass
from datetime import timedelta

from .. import values
from ..values import Duration


@dataclass(frozen=True, kw_only=True)
class Requests:
    """The limits of keyed requests."""

    ttl: Duration = "24h"
    """How long an answer is kept."""
    lease: Duration = "30s"
    """How long a key stays in flight after its process has died."""
    timeout: Duration = "60s"
    """How long a handler's transaction keeps its key, and how long a body may take to arrive."""
    max_request: int = 8 << 20
    max_response: int = 8 << 20
    """The largest answer that is saved, or streamed."""
    pool_size: int = 4
    """The library's own connections, for claims. Renewals have one more."""

    def __post_init__(self) -> None:
        if not all(self.timing().values()) or self.pool_size < 1:
            raise ValueError("ttl, lease, timeout and pool_size must be more than zero.")

    def timing(self) -> dict[str, timedelta]:
        given = {"ttl": self.ttl, "lease": self.lease, "timeout": self.timeout}
        return {name: values.duration(name, value) for name, value in given.items()}


@dataclass(frozen=True)
class Route:
    required: bool
    scope: str
    transactional: bool

    def __post_init__(self) -> None:
        if self.scope:
            values.name("scope", self.scope)
