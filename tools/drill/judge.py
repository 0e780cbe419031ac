"""The judge. It reads evidence, and knows nothing of processes, faults or Onceward's tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from enum import Enum
from typing import NamedTuple

from .config import TIMEOUT_SECONDS
from .history import (
    EXPIRY,
    NO_ANSWER,
    OVERDRAFT,
    SHOP_ERROR,
    Act,
    Entry,
    Evidence,
    Operation,
    Record,
)


class Rule(Enum):
    ONCE = "nothing happened twice"
    KEPT = "everything acknowledged is finished or visibly unknown"
    TRUE = "succeeded means that it happened, and failed, cancelled or refused that it did not"
    SETTLED = "with keys or a lookup, nothing stays unknown once the faults stop"
    ORDERED = "ordering keys kept their order"
    BALANCED = "balances equal their entries"
    LOCKED = "a lock had one holder at a time"


class Violation(NamedTuple):
    rule: Rule
    subject: str
    detail: str


Findings = Iterator[tuple[Rule, str]]

FIRST_TIME = ("processed", "created", "posted")
UNBLOCKS_NEXT = ("succeeded", "cancelled")
BLOCKS_NEXT = ("unknown", "failed")
NOT_RUN = ("store_unavailable", "overloaded")


def judge(evidence: Evidence) -> list[Violation]:
    held, violations = _ordering_keys(evidence)
    for operation in evidence.operations:
        for rule, detail in _operation(operation, evidence, operation.id in held):
            violations.append(Violation(rule, operation.id, detail))
    for check in (_unrequested, _balances, _totals, _locks):
        violations += check(evidence)
    return violations


def _operation(operation: Operation, evidence: Evidence, is_held: bool) -> Findings:
    yield from _answers(operation)
    if (times := len(evidence.acts.get(operation.id, ()))) > 1:
        yield Rule.ONCE, f"the journal has it {times} times"
    if operation.kind == "request":
        yield from _request(operation, evidence)
        return

    entries = evidence.entries.get(operation.id, [])
    effect = evidence.effects.get(operation.id)
    for (origin, _), times in Counter((e.origin, e.account) for e in entries).items():
        if times > 1:
            yield Rule.ONCE, f"the ledger has its {origin} {times} times"
    if operation.kind in ("event", "post"):
        yield from _posting(operation, entries)
    if operation.kind == "event" and effect and not operation.guard:
        yield Rule.TRUE, "it has an effect, and asked for none"
    if operation.kind == "event" and operation.guard and bool(entries) != bool(effect):
        rule = Rule.KEPT if entries else Rule.TRUE
        yield rule, "only one of its entry and its effect was committed"
    if operation.kind == "effect" and operation.acknowledgements() and not effect:
        yield Rule.KEPT, "it was acknowledged, and there is no such effect"
    if effect:
        yield from _effect(operation, effect, operation.id in evidence.acts, is_held)
    elif operation.id in evidence.acts:
        yield Rule.KEPT, "it happened, and there is no such effect"


def _answers(operation: Operation) -> Findings:
    for step in ("send", "reverse", "refund", "transfer"):
        if sum(result in FIRST_TIME for result in operation.acknowledgements(step)) > 1:
            yield Rule.ONCE, f"its {step} was taken as new more than once"
    for call in operation.calls:
        # The clients send only valid calls, so any 4xx but 409 is a wrong answer.
        if (400 <= call.status < 500 and call.status != 409) or call.result == "conflict":
            yield Rule.TRUE, f"a valid call was answered {call.status} {call.result}"
    results = {call.result for call in operation.calls if call.status != NO_ANSWER}
    final_errors = {SHOP_ERROR, "outcome_unknown"} if operation.guard == "bare" else {SHOP_ERROR}
    if not (operation.client_gives_up or operation.acknowledgements() or results & final_errors):
        yield Rule.SETTLED, "its client never got a final answer"


def _request(operation: Operation, evidence: Evidence) -> Findings:
    receipts = {act.receipt for act in evidence.acts.get(operation.id, ())}
    record = evidence.requests.get(operation.id)
    if wrong := set(operation.acknowledgements()) - receipts:
        yield Rule.TRUE, f"its client was given {min(wrong)}, which is not its charge"
    if receipts and operation.calls and all(call.result in NOT_RUN for call in operation.calls):
        yield Rule.TRUE, "it ran, and its client was only told that it had not"
    if record is None:
        if receipts and not evidence.keys_expire:
            yield Rule.KEPT, "it ran, and its key is forgotten"
    elif record.state == "processing":
        yield Rule.KEPT, "it is still processing"
    elif record.state == "unknown" and operation.guard == "lookup":
        yield Rule.SETTLED, "it is still unknown"
    elif record.status in (200, 201) and not receipts:
        yield Rule.TRUE, "its saved answer is a success, and it never ran"


def _posting(operation: Operation, entries: list[Entry]) -> Findings:
    acknowledgements = set(operation.acknowledgements())
    posted = Entry(operation.account, operation.amount, "post")
    reversal = Entry(operation.account, -operation.amount, "reversal")
    # The transfer that follows a post may happen without it.
    own_entries = [entry for entry in entries if entry.origin != "transfer"]
    if "refused" in acknowledgements:
        if own_entries or len(acknowledgements) > 1:
            yield Rule.TRUE, "it was refused, and also taken"
        if operation.amount >= 0:
            yield Rule.KEPT, "it was refused, though it is a credit"
    elif operation.amount == OVERDRAFT and own_entries:
        yield Rule.BALANCED, "it overdrew its account"
    elif acknowledgements and posted not in entries:
        yield Rule.KEPT, "it was acknowledged, and its entry is missing"
    if operation.acknowledgements("reverse") and posted in entries and reversal not in entries:
        yield Rule.KEPT, "its reversal was acknowledged, and is missing"
    asked_for = {posted, reversal} if operation.follow_up == "reverse" else {posted}
    if operation.follow_up in ("refund", "transfer"):
        sides = _sides(operation)
        asked_for |= sides
        is_taken = {"posted", "duplicate"} & set(operation.acknowledgements(operation.follow_up))
        if (is_taken or sides & set(entries)) and not sides <= set(entries):
            yield Rule.KEPT, f"its {operation.follow_up} is missing, or has only one side"
    for entry in set(entries) - asked_for:
        yield Rule.BALANCED, f"nobody asked for {entry}"


def _sides(operation: Operation) -> set[Entry]:
    account, part = operation.account, operation.part
    if operation.follow_up == "refund":
        return {Entry(account, part if operation.amount < 0 else -part, "refund")}
    return {Entry(account, -part, "transfer"), Entry(operation.friend, part, "transfer")}


def _effect(operation: Operation, effect: Record, happened: bool, is_held: bool) -> Findings:
    state = effect.state
    was_cancelled = operation.follow_up == "cancel"
    if state in ("succeeded", "failed", "cancelled") and happened != (state == "succeeded"):
        yield Rule.TRUE, f"it is {state}, and it {'happened' if happened else 'never happened'}"
    if "cancelled" in operation.acknowledgements("cancel") and state != "cancelled":
        yield Rule.TRUE, f"its operator was told that it was cancelled, and it is {state}"
    if state == "sending" or (state == "pending" and not is_held):
        yield Rule.KEPT, f"it is still {state}"
    if state == "failed" and not operation.provider_refuses:
        yield Rule.KEPT, "it failed, though its provider never refused it"
    if state == "cancelled" and not was_cancelled:
        yield Rule.KEPT, "it is cancelled, though nobody asked for that"
    # A keyed effect leaves `unknown` only by being sent again. A cancel forbids that, and a
    # rejected retry does not show what became of the first attempt.
    can_send_again = not (was_cancelled or operation.provider_refuses)
    can_settle = operation.guard == "lookup" or (operation.guard == "keyed" and can_send_again)
    if state == "unknown" and can_settle:
        yield Rule.SETTLED, "it is still unknown"


def _ordering_keys(evidence: Evidence) -> tuple[set[str], list[Violation]]:
    """The effects that correctly wait behind another, and those that were sent out of order."""
    held: set[str] = set()
    violations = []
    last_act: dict[str, int] = {}
    first_open: dict[str, str] = {}
    for operation in evidence.operations:
        key, effect = operation.ordering_key, evidence.effects.get(operation.id)
        if not key or not effect:
            continue
        blocker = first_open.get(key)
        if blocker and evidence.effects[blocker].state in BLOCKS_NEXT:
            held.add(operation.id)
        for act in evidence.acts.get(operation.id, ()):
            if blocker:
                detail = f"it went out while {blocker} was open"
                violations.append(Violation(Rule.ORDERED, operation.id, detail))
            elif act.number < last_act.get(key, 0):
                detail = f"it happened before an earlier effect of {key}"
                violations.append(Violation(Rule.ORDERED, operation.id, detail))
            last_act[key] = act.number
        if effect.state not in UNBLOCKS_NEXT:
            first_open.setdefault(key, operation.id)
    return held, violations


def _unrequested(evidence: Evidence) -> Iterator[Violation]:
    asked_for = {EXPIRY, *(operation.id for operation in evidence.operations)}
    for found in (evidence.acts, evidence.requests, evidence.effects, evidence.entries):
        for subject in found.keys() - asked_for:
            yield Violation(Rule.TRUE, subject, "no client asked for it")


def _balances(evidence: Evidence) -> Iterator[Violation]:
    sums: Counter[str] = Counter()
    for entries in evidence.entries.values():
        for entry in entries:
            sums[entry.account] += entry.amount
    for account in sums.keys() | evidence.balances.keys():
        if (balance := evidence.balances.get(account, 0)) != sums[account]:
            detail = f"its balance is {balance}, and its entries add up to {sums[account]}"
            yield Violation(Rule.BALANCED, account, detail)


def _totals(evidence: Evidence) -> Iterator[Violation]:
    """A subject's entries add up to the total of its latest run."""
    runs = defaultdict(list)
    for operation in evidence.operations:
        if operation.kind == "recompute":
            runs[operation.account].append(operation)
    for operations in runs.values():
        latest = max(operations, key=lambda operation: operation.run)
        total = sum(entry.amount for o in operations for entry in evidence.entries.get(o.id, ()))
        if latest.acknowledgements() and total != latest.amount:
            yield Violation(Rule.BALANCED, latest.id, f"its subject totals {total}")


def _locks(evidence: Evidence) -> Iterator[Violation]:
    """The shop sees a lock's fences in rising order, unless a holder has outlived its lease."""
    locked = [
        (act, o) for o in evidence.operations if o.lock for act in evidence.acts.get(o.id, ())
    ]
    highest: dict[str, Act] = {}
    for act, operation in sorted(locked, key=lambda pair: pair[0].number):
        rival = highest.get(operation.lock)
        if act.fence > (rival.fence if rival else 0):
            highest[operation.lock] = act
        elif not rival or act.fence in (0, rival.fence):
            yield Violation(Rule.LOCKED, operation.id, "it had no fence of its own")
        elif datetime.fromisoformat(rival.at).timestamp() < operation.began + TIMEOUT_SECONDS:
            yield Violation(Rule.LOCKED, operation.id, "a later holder acted during its lease")
