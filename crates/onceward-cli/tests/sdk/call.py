"""Makes one official-SDK call that creates something, and prints its result as a JSON line.

An answer from the API exits with 0, even an error. No answer at all exits with 1, bad usage with 2.
"""

import argparse
import importlib
import ipaddress
import json
import os
from urllib.parse import urlsplit

from clients import Call, Result

SDKS = ("stripe", "square", "adyen", "resend", "ec2")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def loopback_url(text: str) -> str:
    url = urlsplit(text)
    # URL parsers disagree on where the host starts when there is a user name.
    if url.scheme not in ("http", "https") or "@" in text or not is_loopback(url.hostname or ""):
        raise argparse.ArgumentTypeError(f"{text} is not an HTTP URL on loopback")
    return text.rstrip("/")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdk", choices=SDKS)
    parser.add_argument("base_url", type=loopback_url)
    parser.add_argument("amount", type=int)
    parser.add_argument("key", nargs="?")
    arguments = parser.parse_args()

    # A proxy would take the call off loopback.
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "*"
    # Only the chosen SDK is imported, because each is slow to load.
    client = importlib.import_module(f"clients.{arguments.sdk}")
    result: Result = client.create(Call(arguments.base_url, arguments.amount, arguments.key))
    print(json.dumps(result))


if __name__ == "__main__":
    main()
