"""What the judge is given: the clients' history, the sandbox's journal and the final states."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["request", "event", "post", "recompute", "effect"]
# What protects the receiver from duplicates: it honours keys, it has a lookup, or (bare and mail)
# nothing does.
Guard = Literal["keyed", "lookup", "bare", "mail"]
Step = Literal["send", "cancel", "reverse", "refund", "transfer"]

WORKER_GUARDS: tuple[Guard, ...] = ("keyed", "lookup", "bare")
WORKER_PREFIX = "worker-"

NO_ANSWER = 0
# Stands for the operation of an entry that nobody asked for, but time.
EXPIRY = "expiry"
# More than any account ever holds.
OVERDRAFT = -(10**12)
# The `result` of a call that the shop itself failed, and not Onceward.
SHOP_ERROR = "shop_error"


class Call(NamedTuple):
    """One HTTP call by a client. `result` is the answer's result, code, state or charge id."""

    at: float
    node: str
    step: Step
    status: int
    result: str
    was_replay: bool = False


@dataclass(slots=True)
class Operation:
    """One thing that a client wants done once, however many calls that takes."""

    kind: Kind
    id: str
    # For a request, its route. For an event or effect, the effect's type; an event may have none.
    guard: Guard | None = None
    account: str = ""
    amount: int = 0
    run: int = 0
    # When a credit expires.
    expires_at: str | None = None
    # Who gets the transfer that follows a post.
    friend: str = ""
    # An operation is sent only after the previous one with its ordering key was acknowledged.
    ordering_key: str = ""
    # The lock that a request takes.
    lock: str = ""
    through_broker: bool = False
    # A worker process applies the effect, and not a node.
    by_worker: bool = False
    follow_up: Step | None = None
    provider_refuses: Literal["always", "the retry"] | None = None
    client_gives_up: bool = False
    began: float = field(default_factory=time.time)
    calls: list[Call] = field(default_factory=list)

    @property
    def effect_type(self) -> str:
        return f"{WORKER_PREFIX if self.by_worker else ''}{self.guard or ''}"

    @property
    def part(self) -> int:
        """The amount of the refund or transfer that follows a post."""
        return (abs(self.amount) + 1) // 2

    def acknowledgements(self, step: Step = "send") -> list[str]:
        """The results of the answers that acknowledged `step`."""
        return [
            call.result
            for call in self.calls
            if call.step == step and self._is_acknowledgement(call)
        ]

    def _is_acknowledgement(self, call: Call) -> bool:
        """The ledger declines an entry with 409, which is as final as a success."""
        is_declined = self.kind in ("post", "recompute") and call.status == 409
        return is_declined or 200 <= call.status < 300


class Act(NamedTuple):
    """An entry in the sandbox's journal. `receipt` is the id that its answer carried."""

    number: int
    at: str
    receipt: str
    fence: int = 0


class Record(NamedTuple):
    """The final state of a request or an effect, with the status of a request's saved answer."""

    state: str
    status: int | None = None
    error: str | None = None


class Entry(NamedTuple):
    account: str
    amount: int
    origin: str


@dataclass
class Evidence:
    """`operations` is in creation order. The keys are operation ids, or accounts in `balances`."""

    operations: list[Operation]
    acts: dict[str, list[Act]] = field(default_factory=dict)
    requests: dict[str, Record] = field(default_factory=dict)
    effects: dict[str, Record] = field(default_factory=dict)
    entries: dict[str, list[Entry]] = field(default_factory=dict)
    balances: dict[str, int] = field(default_factory=dict)
    keys_expire: bool = False


def recompute_id(account: str, run: int) -> str:
    return f"{account}/run-{run}"
