"""Each boundary, and exactly what a crash there must lead to. docs/guarantees.md says the same."""

from typing import NamedTuple

from .history import Guard, Kind


class Result(NamedTuple):
    # Entries in the journal when the process died.
    acts_at_crash: int
    # A request's last answer, an event's, or an effect's final state.
    ending: str
    # What the receiver did with each call that it got, over the whole case.
    calls: tuple[str, ...]
    lookups: int = 0


class Case(NamedTuple):
    boundary: str
    kind: Kind
    guard: Guard
    expected: Result
    # The receiver drops its first call, `before` or `after` acting.
    drop: str = ""


ONCE = ("acted",)
NEVER = ()

CASES = [
    Case("request.read", "request", "bare", Result(0, "ran", ONCE)),
    Case("request.claimed", "request", "bare", Result(0, "outcome_unknown", NEVER)),
    Case("request.claimed", "request", "lookup", Result(0, "ran", ONCE, lookups=1)),
    Case("request.answered", "request", "bare", Result(1, "outcome_unknown", ONCE)),
    Case("request.answered", "request", "lookup", Result(1, "replayed", ONCE, lookups=1)),
    Case("request.saved", "request", "bare", Result(1, "replayed", ONCE)),
    Case("event.received", "event", "bare", Result(0, "processed", ONCE)),
    Case("event.handled", "event", "bare", Result(0, "processed", ONCE)),
    Case("event.committed", "event", "bare", Result(0, "duplicate", ONCE)),
    Case("effect.locked", "effect", "bare", Result(0, "succeeded", ONCE)),
    Case("effect.claimed", "effect", "keyed", Result(0, "succeeded", ONCE)),
    Case("effect.claimed", "effect", "lookup", Result(0, "succeeded", ONCE, lookups=1)),
    Case("effect.claimed", "effect", "bare", Result(0, "unknown", NEVER)),
    Case("effect.sent", "effect", "keyed", Result(1, "succeeded", ("acted", "replayed"))),
    Case("effect.sent", "effect", "lookup", Result(1, "succeeded", ONCE, lookups=1)),
    Case("effect.sent", "effect", "bare", Result(1, "unknown", ONCE)),
    Case("effect.recording", "effect", "keyed", Result(1, "succeeded", ("acted", "replayed"))),
    Case("effect.recording", "effect", "lookup", Result(1, "succeeded", ONCE, lookups=1)),
    Case("effect.recording", "effect", "bare", Result(1, "unknown", ONCE)),
    Case("effect.recorded", "effect", "bare", Result(1, "succeeded", ONCE)),
    Case("lookup.answered", "effect", "lookup", Result(1, "succeeded", ONCE, 2), "after"),
    Case(
        "lookup.answered",
        "effect",
        "lookup",
        Result(0, "succeeded", ("fault", "acted"), 2),
        "before",
    ),
    Case("action.applied", "effect", "bare", Result(1, "succeeded", ONCE), "after"),
    Case("migration.applied", "event", "bare", Result(0, "processed", ONCE)),
]
