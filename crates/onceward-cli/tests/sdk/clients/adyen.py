"""Creates an Adyen Checkout payment. This SDK neither retries nor makes a key."""

import Adyen  # type: ignore[import-untyped]

from clients import TIMEOUT_SECONDS, Call, Result, created, refused


def create(call: Call) -> Result:
    adyen = Adyen.Adyen(xapikey="adyen_test_onceward", http_timeout=TIMEOUT_SECONDS)
    payments = adyen.checkout.payments_api
    payments.baseUrl = f"{call.base_url}/v72"
    payment = {
        "amount": {"currency": "USD", "value": call.amount},
        "merchantAccount": "OncewardTest",
        "paymentMethod": {"type": "scheme", "storedPaymentMethodId": "test-card"},
        "reference": "order-1",
        "returnUrl": "https://shop.example/return",
    }
    try:
        answer = payments.payments(payment, idempotency_key=call.key)
    except Adyen.AdyenError as error:
        return refused(error, error.status_code, error.error_code)
    return created(answer.psp)
