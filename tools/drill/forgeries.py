"""The evidence of a real run, altered so that each of the judge's checks has something to catch."""

import copy
from collections.abc import Callable
from typing import NamedTuple

from . import report, soak
from .client import Client
from .history import OVERDRAFT, Act, Call, Entry, Evidence, Operation, Record, Step, recompute_id
from .judge import Rule, judge

ACCOUNT = "the-account"
RECOMPUTE = recompute_id(ACCOUNT, 1)
Edit = Callable[[Evidence], object]


async def play_genuine(client: Client) -> None:
    for operation in [
        Operation("request", "request", "lookup"),
        Operation("request", "holder", "bare", lock="door"),
        Operation("request", "waiter", "bare", lock="door"),
        Operation("event", "event", "keyed", ACCOUNT, 5),
        Operation("event", "overdraft", "keyed", ACCOUNT, -1000),
        Operation("post", "post", None, ACCOUNT, 7, follow_up="reverse"),
        Operation("post", "gift", None, "giver", 8, follow_up="transfer", friend="taker"),
        Operation("recompute", RECOMPUTE, None, ACCOUNT, 9, run=1),
        Operation("effect", "first", "keyed", ordering_key="line"),
        Operation("effect", "second", "lookup", ordering_key="line"),
        Operation("effect", "refused", "bare", provider_refuses="always"),
    ]:
        await client.perform(operation)
        await client.retry_until_final(operation, operation.follow_up or "send")


def _operation(evidence: Evidence, name: str) -> Operation:
    return next(operation for operation in evidence.operations if operation.id == name)


def answer(name: str, status: int, result: str, step: Step = "send") -> Edit:
    return lambda e: _operation(e, name).calls.append(Call(0, "forged", step, status, result))


def only_answer(name: str, status: int, result: str) -> list[Edit]:
    return [lambda e: _operation(e, name).calls.clear(), answer(name, status, result)]


def asked(name: str, field: str, value: object) -> Edit:
    return lambda e: setattr(_operation(e, name), field, value)


def request(state: str) -> Edit:
    return lambda e: e.requests.update(request=Record(state))


def effect(name: str, state: str) -> Edit:
    return lambda e: e.effects.update({name: Record(state)})


def act(name: str, number: int = 99) -> Edit:
    return lambda e: e.acts.setdefault(name, []).append(Act(number, "", "forged"))


def fence(name: str, number: int) -> Edit:
    return lambda e: e.acts.update({name: [e.acts[name][0]._replace(fence=number)]})


def no_act(name: str) -> Edit:
    return lambda e: e.acts.pop(name)


def no_effect(name: str) -> Edit:
    return lambda e: e.effects.pop(name)


def entry(name: str, amount: int, origin: str = "post") -> Edit:
    return lambda e: e.entries.setdefault(name, []).append(Entry(ACCOUNT, amount, origin))


def no_last_entry(name: str) -> Edit:
    return lambda e: e.entries[name].pop()


class Forgery(NamedTuple):
    name: str
    breaks: Rule
    # Part of the expected violation's text, so that a different check cannot satisfy the control.
    expected_text: str
    edits: list[Edit]


ONCE, KEPT, TRUE, SETTLED, ORDERED, BALANCED, LOCKED = Rule

FORGERIES = [
    Forgery("a second charge", ONCE, "journal has it 2", [act("request")]),
    Forgery("a second entry", ONCE, "post 2 times", [entry("event", 5)]),
    Forgery("processed twice", ONCE, "as new", [answer("event", 200, "processed")]),
    Forgery("a lost key", KEPT, "forgotten", [lambda e: e.requests.clear()]),
    Forgery("a stranded key", KEPT, "processing", [request("processing")]),
    Forgery("a lost entry", KEPT, "entry is missing", [no_last_entry("event")]),
    Forgery("a lost reversal", KEPT, "reversal", [no_last_entry("post")]),
    Forgery("half a transfer", KEPT, "only one side", [no_last_entry("gift")]),
    Forgery("half an event", KEPT, "only one", [no_effect("event"), no_act("event")]),
    Forgery("a lost effect", KEPT, "acknowledged", [no_effect("refused")]),
    Forgery("an unrecorded effect", KEPT, "it happened", [act("overdraft")]),
    Forgery("a stuck effect", KEPT, "pending", [effect("second", "pending"), no_act("second")]),
    Forgery("a stuck call", KEPT, "sending", [effect("event", "sending")]),
    Forgery("a needless failure", KEPT, "never refused", [effect("event", "failed")]),
    Forgery("a needless cancel", KEPT, "nobody asked", [effect("refused", "cancelled")]),
    Forgery("a refused credit", KEPT, "a credit", [asked("overdraft", "amount", 1)]),
    Forgery("a run behind a 503", TRUE, "only told", only_answer("request", 503, "overloaded")),
    Forgery("an unasked effect", TRUE, "asked for none", [asked("event", "guard", None)]),
    Forgery("a posted overdraft", BALANCED, "overdrew", [asked("event", "amount", OVERDRAFT)]),
    Forgery("another's answer", TRUE, "not its charge", [answer("request", 201, "ch_99")]),
    Forgery("an invented answer", TRUE, "never ran", [no_act("request")]),
    Forgery("a false refusal", TRUE, "valid call", [answer("request", 422, "key_reused")]),
    Forgery("a false success", TRUE, "never happened", [no_act("event")]),
    Forgery("a false failure", TRUE, "failed, and it happened", [act("refused")]),
    Forgery("a false cancel", TRUE, "cancelled, and it happened", [effect("first", "cancelled")]),
    Forgery("an ignored cancel", TRUE, "was told", [answer("first", 200, "cancelled", "cancel")]),
    Forgery("a refused debit is taken", TRUE, "also taken", [entry("overdraft", -1000)]),
    Forgery("a refused debit pays out", TRUE, "only one", [effect("overdraft", "succeeded")]),
    Forgery("an act from nowhere", TRUE, "no client", [act("stranger")]),
    Forgery("an unknown request", SETTLED, "unknown", [request("unknown")]),
    Forgery("an unknown keyed effect", SETTLED, "unknown", [effect("event", "unknown")]),
    Forgery("an unknown lookup effect", SETTLED, "unknown", [effect("second", "unknown")]),
    Forgery("a client waits", SETTLED, "never got", [lambda e: e.operations[0].calls.clear()]),
    Forgery("a swapped pair", ORDERED, "before an earlier", [no_act("second"), act("second", 0)]),
    Forgery("a jumped queue", ORDERED, "was open", [effect("first", "unknown")]),
    Forgery("a wrong balance", BALANCED, "add up", [lambda e: e.balances.update({ACCOUNT: 1})]),
    Forgery(
        "a wrong amount", BALANCED, "nobody asked", [no_last_entry("event"), entry("event", 6)]
    ),
    Forgery("a wrong total", BALANCED, "totals", [no_last_entry(RECOMPUTE)]),
    Forgery("two holders", LOCKED, "during its lease", [fence("holder", 2), fence("waiter", 1)]),
    Forgery("one fence for two", LOCKED, "no fence", [fence("holder", 1), fence("waiter", 1)]),
]


def check(genuine: Evidence) -> bool:
    false_alarms = judge(genuine)
    report.explain("the genuine run", false_alarms, genuine)
    results = [not false_alarms]
    for forgery in FORGERIES:
        forged = copy.deepcopy(genuine)
        for edit in forgery.edits:
            edit(forged)
        results.append(
            report.caught(forgery.name, forgery.breaks, judge(forged), forgery.expected_text)
        )

    levels_off, leaks = [min(n, 10) for n in range(60)], [100 + n for n in range(60)]
    sees_leak = soak.is_flat(levels_off) and not soak.is_flat(leaks)
    report.say(f"{'caught' if sees_leak else 'MISSED'}  a soak whose memory keeps growing")
    return all(results) and sees_leak
