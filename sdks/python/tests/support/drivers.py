"""Each driver behind the same four steps, written as its own users write them."""

import contextlib
import inspect
from urllib.parse import unquote, urlsplit

import django
import psycopg
import pymysql
import sqlalchemy
from django.conf import settings
from django.db import connections, transaction
from onceward.db.driver import entered
from psycopg.rows import dict_row
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

_SHARED = ["session", "connection", "async_session", "async_connection", "django"]
ALL = [
    *(("postgres", name) for name in ["psycopg", "async_psycopg", "asyncpg_session", *_SHARED]),
    *(("mysql", name) for name in ["pymysql", *_SHARED]),
    *(("mariadb", name) for name in ["pymysql", "async_session", "django"]),
]

pymysql.install_as_MySQLdb()
settings.configure(
    DATABASES={"default": {}},
    ALLOWED_HOSTS=["*"],
    SECRET_KEY="test",
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
)
django.setup()


async def done(result):
    return await result if inspect.isawaitable(result) else result


def make(name, database):
    kinds = {"psycopg": Psycopg, "async_psycopg": Psycopg, "django": Django, "pymysql": PyMySql}
    return kinds.get(name, SqlAlchemy)(name, database)


def engine_for(database, is_async, postgres_driver="psycopg", **options):
    mysql = "mysql+aiomysql" if is_async else "mysql+pymysql"
    scheme = f"postgresql+{postgres_driver}" if database.is_postgres else mysql
    create = create_async_engine if is_async else sqlalchemy.create_engine
    return create(sqlalchemy.make_url(database.url).set(drivername=scheme), **options)


def django_alias(database, suffix="", **more):
    alias, url = database.name + suffix, urlsplit(database.url)
    given = {
        "ENGINE": f"django.db.backends.{'postgresql' if database.is_postgres else 'mysql'}",
        "NAME": database.name,
        "USER": url.username,
        "PASSWORD": unquote(url.password or ""),
        "HOST": url.hostname,
        "PORT": url.port,
        **more,
    }
    connections.settings.setdefault(
        alias, connections.configure_settings({"default": given})["default"]
    )
    return alias


def close_django():
    connections.close_all()


class Driver:
    def __init__(self, name, database):
        self.name = name
        self.database = database
        self.is_async = name.startswith("async")

    @contextlib.asynccontextmanager
    async def transaction(self):
        async with self.connect() as db, self.begin(db):
            yield db

    async def write(self, db, id):
        await self.execute(db, f"INSERT INTO writes VALUES ('{id}')")

    async def execute(self, db, sql):
        with db.cursor() as cursor:
            cursor.execute(sql)

    def handler(self, logic):
        """An `async def` as this driver's users would have written it."""
        if self.is_async:
            return logic

        def plain(*arguments):
            with contextlib.suppress(StopIteration):
                logic(*arguments).send(None)

        return plain


class Psycopg(Driver):
    @contextlib.asynccontextmanager
    async def connect(self, autocommit=False):
        kind = psycopg.AsyncConnection if self.is_async else psycopg.Connection
        opening = kind.connect(self.database.url, autocommit=autocommit, row_factory=dict_row)
        connection = await done(opening)
        try:
            yield connection
        finally:
            await done(connection.close())

    def begin(self, db):
        return entered(db.transaction())

    savepoint = begin

    async def execute(self, db, sql):
        await done(db.execute(sql))


class SqlAlchemy(Driver):
    @contextlib.asynccontextmanager
    async def connect(self, autocommit=False):
        # One pooled connection, as a later user of it would commit what a test had left open.
        engine = engine_for(
            self.database,
            self.is_async,
            "asyncpg" if "asyncpg" in self.name else "psycopg",
            **({"isolation_level": "AUTOCOMMIT"} if autocommit else {}),
        )
        session = AsyncSession if self.is_async else Session
        try:
            async with entered(
                session(engine) if "session" in self.name else engine.connect()
            ) as db:
                yield db
            async with entered(engine.begin()):
                pass
        finally:
            await done(engine.dispose())

    def begin(self, db):
        return entered(db.begin())

    def savepoint(self, db):
        return entered(db.begin_nested())

    async def execute(self, db, sql):
        await done(db.execute(sqlalchemy.text(sql)))


class Django(Driver):
    def connect(self, autocommit=True):
        return entered(contextlib.closing(connections[django_alias(self.database)]))

    def begin(self, db):
        return entered(transaction.atomic(db.alias))

    savepoint = begin


class PyMySql(Driver):
    def connect(self, autocommit=False):
        connection = self.database.dialect.connect(self.database.url)
        connection.cursorclass = pymysql.cursors.DictCursor
        connection.autocommit(autocommit)
        return entered(contextlib.closing(connection))

    @contextlib.asynccontextmanager
    async def begin(self, db):
        db.begin()
        try:
            yield
        except BaseException:
            db.rollback()
            raise
        db.commit()

    @contextlib.asynccontextmanager
    async def savepoint(self, db):
        await self.execute(db, "SAVEPOINT mine")
        try:
            yield
        except Exception:
            await self.execute(db, "ROLLBACK TO SAVEPOINT mine")
            raise
        await self.execute(db, "RELEASE SAVEPOINT mine")
