"""A node that runs elsewhere."""

import re
from typing import Protocol
from urllib.parse import urlsplit


class Node(Protocol):
    url: str
    """The admin API. A child's changes when it is restarted."""
    token: str

    def start(self) -> None: ...

    def stop(self) -> None: ...


class RemoteNode:
    def __init__(self, url: str, token: str) -> None:
        parts = urlsplit(url)
        has_extras = "@" in parts.netloc or parts.query or parts.fragment
        if parts.scheme not in ("http", "https") or not parts.hostname or has_extras:
            raise ValueError(
                "Onceward's url must be like http://127.0.0.1:8081, with no login or query."
            )
        # The HTTP client's own complaint would quote the token.
        if not re.fullmatch("[ -~]+", token.strip()):
            raise ValueError("The worker's token must be one line of ASCII, and not empty.")
        self.url = url
        self.token = token.strip()

    def start(self) -> None:
        pass

    def stop(self) -> None:
        pass
