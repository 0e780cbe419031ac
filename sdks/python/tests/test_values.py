"""Ids, amounts, payloads and declarations, which are checked before they reach the database."""

import enum
import json
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import httpx
import pydantic
import pytest
import requests
import sqlalchemy
import stripe
from onceward import Child, Onceward, values
from onceward.payloads import Codec


@dataclass
class Point:
    member: str
    amount: int


@dataclass
class Price:
    amount: Decimal


class Kind(str, enum.Enum):  # noqa: UP042
    PAID = "paid"


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (Decimal("7.00"), "7"),
        (Decimal("1E+2"), "100"),
        (Decimal("-0.0"), "0"),
        (Decimal("1234567890123456789012345678901234567890"), "1234567890" * 4),
        (Kind.PAID, "paid"),
    ],
)
def test_an_id_has_one_spelling(given, text):
    assert values.event_id(given) == text


@pytest.mark.parametrize(
    "bad", [None, 7.0, True, b"7", object(), " ", "a\0", "\ud83d", "가" * 167, Decimal("NaN")]
)
def test_what_might_merge_two_events_is_no_id(bad):
    with pytest.raises((TypeError, ValueError), match="The event id"):
        values.event_id(bad)


def test_a_float_is_no_amount_and_a_naive_time_is_no_time(postgres, ow, id):
    with postgres.transaction() as db:
        for bad in (12.0, "12", True, Decimal("Infinity")):
            with pytest.raises((TypeError, ValueError), match="The amount is"):
                ow.ledger.post(db, "point", id, id, bad)
        with pytest.raises(TypeError, match="time zone"):
            ow.ledger.post(db, "point", id, id, 1, expires_at=datetime(2100, 1, 1))
        assert ow.ledger.balance(db, id) == 0


@pytest.mark.parametrize("payload_type", [Point, dict, object, str])
def test_json_that_is_already_encoded_is_refused(postgres, ow, id, payload_type):
    point, text = ow.effect_type("point", payload_type), json.dumps({"member": "kim", "amount": 1})
    for encoded in (text, text.encode()):
        with pytest.raises(TypeError, match="encoded as JSON a second time"):
            postgres.enqueue(point, id, encoded)
    assert postgres.effects(id) == []


def test_a_misspelt_type_is_an_error(ow):
    point = ow.effect_type("point", Point)
    assert ow["point"] is point
    with pytest.raises(LookupError, match="Did you mean 'point'"):
        ow["piont"]
    with pytest.raises(ValueError, match="declared twice"):
        ow.effect_type("point", Price)


class Order(pydantic.BaseModel, strict=True):
    order_id: uuid.UUID = pydantic.Field(alias="orderId")
    at: datetime
    prices: list[Price]
    tags: set[str]
    weight: float


def test_a_payload_comes_back_as_it_was():
    long = Decimal("0.1234567890123456789012345678901")
    order = Order(
        orderId=uuid.uuid4(), at=datetime.now(UTC), prices=[Price(long)], tags={*"dcba"}, weight=0.1
    )
    codec = Codec("order", Order)
    text = codec.write(order)
    assert f'[{{"amount":{long}}}],"tags":["a","b","c","d"]' in text
    assert codec.read(text) == order


class Login(pydantic.BaseModel):
    password: pydantic.SecretStr


class Renamed(pydantic.BaseModel):
    amount: int = pydantic.Field(0, serialization_alias="total")


@dataclass
class Bonus(Point):
    reason: str


@dataclass
class Refund:
    charge: str
    amount: int | None = None


class Batch(pydantic.BaseModel, populate_by_name=True):
    refunds: list[Refund] = pydantic.Field(alias="allRefunds")


@pytest.mark.parametrize("name", ["refunds", "allRefunds"])
def test_a_dict_may_stand_for_a_payloads_class(name):
    text = Codec("batch", Batch).write({name: [{"charge": "ch_1"}]})
    assert text == '{"allRefunds":[{"charge":"ch_1","amount":null}]}'


@pytest.mark.parametrize(
    ("payload_type", "payload"),
    [
        (Refund, {"charge": "ch_1", "amuont": 12}),
        (Batch, {"refunds": [{"charge": "ch_1", "amuont": 12}]}),
        (Batch, {"allRefunds": [{"charge": "ch_1", "amuont": 12}]}),
        (Point, Bonus("kim", 12, "birthday")),
        (Point, Point("kim", 12.9)),
        (Point, {"member": "kim", "amuont": 12}),
        (Point, Price(Decimal(1))),
        (Point, Point("k\0m", 1)),
        (Price, Price(0.1 + 0.2)),
        (dict, {"amount": float("nan")}),
        (dict, {"at": object()}),
        (Login, Login(password="hunter2")),
        (Renamed, Renamed(amount=5)),
    ],
)
def test_a_payload_that_would_not_reach_its_handler_is_refused(payload_type, payload):
    with pytest.raises(ValueError, match="The payload of point"):
        Codec("point", payload_type).write(payload)


@pytest.mark.parametrize(
    "kind",
    [
        Exception,
        ValueError,
        TimeoutError,
        ConnectionError,
        json.JSONDecodeError,
        pydantic.ValidationError,
        requests.RequestException,
        requests.ConnectionError,
        requests.HTTPError,
        httpx.TimeoutException,
        httpx.HTTPStatusError,
        stripe.StripeError,
        stripe.APIConnectionError,
    ],
)
def test_an_exception_that_can_follow_the_send_cannot_be_mapped(ow, kind):
    for setting in ("refused_on", "not_applied_on"):
        with pytest.raises(ValueError, match="cannot prove that nothing was done"):
            ow.effect("point", **{setting: (stripe.CardError, kind)})(lambda point: None)


def test_a_handler_that_could_not_keep_its_promise_is_refused(ow):
    def generator(point):
        yield

    def retried(point):
        pass

    retried.retry_with = None
    for function, settings, complaint in (
        (generator, {}, "is a generator"),
        (retried, {}, "retried by tenacity"),
        (lambda point: None, {"key_ttl": "24h"}, "cannot pass on the key"),
        (lambda point: None, {"keyttl": "24h"}, "no setting keyttl"),
        (lambda point: None, {"timeout": 30}, "Use a timedelta"),
        (lambda: None, {}, "must take"),
    ):
        with pytest.raises((TypeError, ValueError), match=complaint):
            ow.effect("point", **settings)(function)


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "http://127.0.0.1:1"},
        {"url": "http://kim:s3cret@127.0.0.1:1", "token": "t"},
        {"url": "http://127.0.0.1:1", "token": "s3cret\nmore"},
        {"database": "host=db password=s3cret"},
        {"database": "sqlite://s3cret.db"},
        {"database": "postgresql+asyncpg://kim:s3cret@db/shop?ssl=verify-full"},
        {"database": "postgres://kim:s3cret@db/shop?sslmode=verify-ca"},
        {"database": "mysql://kim:s3cret@db/shop?ssl-mode=VERIFY_CA"},
    ],
)
def test_a_bad_setting_is_refused_without_quoting_its_secret(settings):
    with pytest.raises(ValueError) as refusal:
        Onceward(**settings)
    assert "s3cret" not in str(refusal.value)


def test_a_url_object_is_refused_at_once():
    with pytest.raises(TypeError, match="render_as_string"):
        Onceward(sqlalchemy.make_url("postgresql://kim:s3cret@db/shop"))


def test_settings_do_not_print_their_secrets():
    assert "s3cret" not in repr(Child(operators={"kim": "s3cret" * 3}))
