"""What the tools do alike on PostgreSQL and on MySQL, given a database's URL."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from urllib.parse import urlsplit

from .servers import mysql, postgres

Kind = Literal["postgres", "mysql"]
KINDS: tuple[Kind, ...] = ("postgres", "mysql")


def kind_of(url: str) -> Kind:
    return "mysql" if urlsplit(url).scheme == "mysql" else "postgres"


def query(url: str, script: str) -> list[list[str]]:
    """Runs the statements one by one, and returns the rows of them all."""
    return (mysql.query if kind_of(url) == "mysql" else postgres.query)(url, script)


def qualified(url: str, name: str) -> str:
    """The full name of one of Onceward's tables or views. MySQL has no schemas."""
    return f"onceward_{name}" if kind_of(url) == "mysql" else f"onceward.{name}"


@contextmanager
def temporary(server_url: str, purpose: str) -> Iterator[str]:
    """Yields the URL of a new, empty database on the same server."""
    name = f"onceward_{purpose}_{secrets.token_hex(4)}"
    query(server_url, f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=name).geturl()
    finally:
        even_if_in_use = " WITH (FORCE)" if kind_of(server_url) == "postgres" else ""
        query(server_url, f"DROP DATABASE {name}{even_if_in_use}")
