"""Finds a database's dialect by the name that a URL, SQLAlchemy or Django has for it."""

from .dialect import Dialect
from .mysql import MySql
from .postgres import Postgres

POSTGRES: Dialect = Postgres()
MYSQL: Dialect = MySql()

_BY_NAME = {"postgres": POSTGRES, "postgresql": POSTGRES, "mysql": MYSQL, "mariadb": MYSQL}


def named(name: str) -> Dialect:
    if name not in _BY_NAME:
        raise ValueError(
            f"Onceward for Python needs PostgreSQL or MySQL, but the database is {name}."
        )
    return _BY_NAME[name]
