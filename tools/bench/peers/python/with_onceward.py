"""Drains coupons with Onceward's Python library. trials/libraries.py sets the variables."""

import os
from dataclasses import dataclass

from onceward import Attempt, Onceward
from sender import send

ow = Onceward(url=os.environ["ONCEWARD_URL"], token=os.environ["ONCEWARD_TOKEN"])


@dataclass
class Coupon:
    member: str
    value: int


@ow.effect("coupon", key_ttl="24h", concurrency=int(os.environ["CONCURRENCY"]))
async def give(coupon: Coupon, attempt: Attempt) -> None:
    await send(attempt.key, coupon.member, coupon.value)


ow.worker().run()
