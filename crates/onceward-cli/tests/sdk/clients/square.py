"""Creates a Square payment."""

import uuid

from square import Square
from square.core.api_error import ApiError

from clients import RETRIES, TIMEOUT_SECONDS, Call, Result, created, refused


def create(call: Call) -> Result:
    client = Square(base_url=call.base_url, token="square_test_onceward", timeout=TIMEOUT_SECONDS)
    try:
        answer = client.payments.create(
            source_id="cnon:card-nonce-ok",
            # The SDK requires a key and makes none itself.
            idempotency_key=str(uuid.uuid4()) if call.key is None else call.key,
            amount_money={"amount": call.amount, "currency": "USD"},
            request_options={"max_retries": RETRIES},
        )
    except ApiError as error:
        return refused(error, error.status_code, error.errors[0].code if error.errors else None)
    return created(answer.payment.id if answer.payment else None)
