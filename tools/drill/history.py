"""What the judge is given: the clients' history, the sandbox's journal and the final states."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["request", "event", "post", "recompute", "effect"]
# What protects the receiving end: it honours keys, it can be asked, or neither, as with mail.
Guard = Literal["keyed", "lookup", "bare", "mail"]
Step = Literal["send", "cancel", "reverse"]

NO_ANSWER = 0
# More than any account ever holds.
OVERDRAFT = -(10**12)
# What a request's client notes for an error that is the shop's own, and so is final.
SHOP_ERROR = "shop_error"


class Call(NamedTuple):
    """One HTTP call by a client. `word` is the answer's result, code, state or charge id."""

    at: float
    node: str
    step: Step
    status: int
    word: str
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
    # Each is sent only after the one before it under its ordering key has been acknowledged.
    ordering_key: str = ""
    # The lock that a request takes.
    lock: str = ""
    through_broker: bool = False
    follow_up: Step | None = None
    provider_refuses: Literal["always", "the retry"] | None = None
    client_gives_up: bool = False
    began: float = field(default_factory=time.time)
    calls: list[Call] = field(default_factory=list)

    def heard(self, step: Step = "send") -> list[str]:
        """The words of the answers that acknowledged `step`."""
        return [call.word for call in self.calls if call.step == step and self._settles(call)]

    def _settles(self, call: Call) -> bool:
        """The ledger's no is as final as its yes, and comes with 409."""
        is_verdict = self.kind in ("post", "recompute") and call.status == 409
        return is_verdict or 200 <= call.status < 300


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
    """All but `balances` are by operation id, and `operations` is in the order of creation."""

    operations: list[Operation]
    acts: dict[str, list[Act]] = field(default_factory=dict)
    requests: dict[str, Record] = field(default_factory=dict)
    effects: dict[str, Record] = field(default_factory=dict)
    entries: dict[str, list[Entry]] = field(default_factory=dict)
    balances: dict[str, int] = field(default_factory=dict)
    keys_expire: bool = False


def recompute_id(account: str, run: int) -> str:
    return f"{account}/run-{run}"
