"""One module per SDK, each with `create(call: Call) -> Result`."""

from dataclasses import dataclass

RETRIES = 2
TIMEOUT_SECONDS = 30

Result = dict[str, str | int | None]


@dataclass(frozen=True)
class Call:
    base_url: str
    amount: int
    key: str | None


def created(identifier: str | None) -> Result:
    if not identifier:
        raise ValueError("the answer was a success, but had no id")
    return {"id": identifier}


def refused(error: Exception, status: int | None, code: str | None) -> Result:
    return {"error": type(error).__name__, "status": status, "code": code}
