"""Sends an email through Resend. This SDK neither retries nor makes a key."""

import resend
from resend.exceptions import ResendError
from resend.http_client_requests import RequestsClient

from clients import TIMEOUT_SECONDS, Call, Result, created, refused


def create(call: Call) -> Result:
    resend.api_key = "re_test_onceward"
    resend.api_url = call.base_url
    resend.default_http_client = RequestsClient(timeout=TIMEOUT_SECONDS)
    try:
        email = resend.Emails.send(
            {
                "from": "orders@shop.example",
                "to": ["buyer@shop.example"],
                "subject": "Your receipt",
                "text": f"You paid {call.amount}.",
            },
            None if call.key is None else {"idempotency_key": call.key},
        )
    except ResendError as error:
        # The SDK reports a broken connection as a 500 that no server sent.
        if error.error_type == "HttpClientError":
            raise
        return refused(error, int(error.code), error.error_type)
    return created(email["id"])
