"""mypy reads this. Each `type: ignore` is a mistake that it must find, or it fails as unused."""

from dataclasses import dataclass
from typing import Any, assert_type

import psycopg
import pymysql
from django.db import connection
from onceward import Attempt, Effect, Onceward
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import Session

ow = Onceward()


@dataclass
class GivePoint:
    member: str
    amount: int


@ow.effect("point", key_ttl="24h", money=True)
def give(point: GivePoint, attempt: Attempt) -> str:
    return attempt.key


@ow.once("settlement", id=lambda event: event.member)
def settle(session: Session, event: GivePoint) -> None:
    assert_type(give, Effect[GivePoint])
    assert_type(give.enqueue(session, 7, event, recipient="kim"), bool)
    give.enqueue(session, 7, '{"member": "kim"}')  # type: ignore[call-overload]
    give.enqueue(session, 7.0, event)  # type: ignore[call-overload]
    ow.ledger.post(session, "point", 7, "kim", 0.5)  # type: ignore[call-overload]


@ow.once("settlement", id=lambda event: event.member)
async def settle_later(session: AsyncSession, event: GivePoint) -> None:
    assert_type(await ow.receive(session, "other", 7), bool)
    give.enqueue(session, 7, event)  # type: ignore[unused-coroutine]


async def deliver(session: Session, later: AsyncSession, event: GivePoint) -> None:
    assert_type(settle(session, event), bool)
    assert_type(await settle_later(later, event), bool)


def on_plain_connections(postgres: psycopg.Connection[Any], mysql: pymysql.Connection) -> None:
    assert_type(ow.ledger.balance(postgres, "kim"), int)
    assert_type(ow.ledger.balance(mysql, "kim"), int)
    assert_type(ow.ledger.balance(connection, "kim"), int)
