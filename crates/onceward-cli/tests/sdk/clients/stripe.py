"""Creates a Stripe charge."""

import stripe

from clients import RETRIES, TIMEOUT_SECONDS, Call, Result, created, refused


def create(call: Call) -> Result:
    stripe.enable_telemetry = False
    client = stripe.StripeClient(
        "sk_test_onceward",
        base_addresses={"api": call.base_url},
        max_network_retries=RETRIES,
        http_client=stripe.RequestsClient(timeout=TIMEOUT_SECONDS),
    )
    try:
        charge = client.v1.charges.create(
            {"amount": call.amount, "currency": "usd", "source": "tok_visa"},
            {} if call.key is None else {"idempotency_key": call.key},
        )
    except stripe.APIConnectionError:
        raise
    except stripe.StripeError as error:
        # The error for a changed request has a type but no code.
        code = None if error.error is None else error.error.code or error.error.type
        return refused(error, error.http_status, code)
    return created(charge.id)
