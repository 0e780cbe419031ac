"""The pytest fixture, as an application's tests use it."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from onceward import Attempt, Finding, Outcome


@dataclass
class Point:
    member: str
    amount: int


@pytest.fixture
def onceward(with_child):
    return with_child


def test_a_lost_answer_is_repeated_under_its_key(onceward, onceward_effects, database, id):
    @onceward.effect(id, key_ttl="24h")
    def give(point: Point, attempt: Attempt):
        return {"in_doubt": attempt.in_doubt}

    with onceward.worker():
        database.enqueue(give, 7, Point("kim", 12), not_before=datetime.now(UTC) + timedelta(9))
        assert onceward_effects.assert_enqueued(give, 7, Point("kim", 12)).state == "pending"

    (first,) = onceward_effects.run_due(lose_answers=True)
    (second,) = onceward_effects.run_due()
    assert first.key == second.key == f"{id}:7"
    (effect,) = onceward_effects.enqueued(give)
    assert (effect.state, effect.attempts, effect.response) == ("succeeded", 2, {"in_doubt": True})
    assert onceward_effects.run_due() == []

    onceward_effects.assert_not_enqueued(give, 8)
    for wrong, complaint in (
        (lambda: onceward_effects.assert_enqueued(give, 7, Point("kim", 13)), "amount=12"),
        (lambda: onceward_effects.assert_enqueued(give, 8, Point("kim", 12)), f"{id}:7"),
        (lambda: onceward_effects.assert_not_enqueued(give, 7), "was enqueued"),
    ):
        with pytest.raises(AssertionError, match=complaint):
            wrong()


async def test_each_run_makes_one_call_on_the_tests_loop(onceward, onceward_effects, database, id):
    outcomes, loops = [Outcome.unknown("?"), Outcome.not_applied("busy", retry_after="1h")], set()

    @onceward.effect(id)
    async def give(point: Point):
        loops.add(asyncio.get_running_loop())
        return outcomes.pop()

    @give.lookup(after="10m")
    async def find(point: Point):
        return Finding.found("pt_1")

    database.enqueue(give, id, Point("kim", 12))
    runs = [[call.kind for call in await onceward_effects.arun_due()] for _ in range(4)]
    assert runs == [["send"], ["send"], ["lookup"], []]
    assert onceward_effects.enqueued(give)[0].response == "pt_1"
    assert loops == {asyncio.get_running_loop()}
