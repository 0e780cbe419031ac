"""Makes a retried request, a redelivered event and a repeated job take effect once."""

from .app import Onceward
from .effects import Effect, EffectType
from .errors import (
    ConflictError,
    MissingEntryError,
    NodeError,
    OncewardError,
    RefusedError,
    SchemaError,
    TransactionError,
)
from .ledger import Ledger
from .node.child import Child
from .requests.settings import Requests
from .worker.results import Attempt, Finding, Outcome
from .worker.worker import Worker

__all__ = [
    "Attempt",
    "Child",
    "ConflictError",
    "Effect",
    "EffectType",
    "Finding",
    "Ledger",
    "MissingEntryError",
    "NodeError",
    "Onceward",
    "OncewardError",
    "Outcome",
    "RefusedError",
    "Requests",
    "SchemaError",
    "TransactionError",
    "Worker",
]
