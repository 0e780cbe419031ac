"""Needs the servers of scripts/servers, and the binary that ONCEWARD_TEST_BINARY names."""

import asyncio
import inspect
import secrets

import pytest
from onceward import Child, Onceward
from onceward.db.driver import run_now
from support import drivers
from support.servers import BINARY, Database, Node, Sandbox


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs an `async def` test, with no event loop if it takes a synchronous driver."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    arguments = {
        name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters
    }
    driver = arguments.get("driver")
    (run_now if driver and not driver.is_async else asyncio.run)(pyfuncitem.obj(**arguments))
    return True


@pytest.fixture(scope="session")
def databases():
    """Gives the run's database on a kind of server, which it makes when that is first asked for."""
    made = {}

    def of(kind):
        if kind not in made:
            made[kind] = Database(kind).with_schema()
        return made[kind]

    yield of
    drivers.close_django()
    for database in made.values():
        database.drop()


@pytest.fixture
def postgres(databases):
    return databases("postgres")


@pytest.fixture(params=["postgres", "mysql"])
def database(request, databases):
    return databases(request.param)


@pytest.fixture(params=drivers.ALL, ids="-".join)
def driver(request, databases):
    kind, name = request.param
    return drivers.make(name, databases(kind))


@pytest.fixture
def ow():
    return Onceward()


@pytest.fixture
def id():
    return secrets.token_hex(6)


@pytest.fixture(scope="session")
def node(databases):
    with Node(databases("postgres")) as node:
        yield node


@pytest.fixture
def remote(node):
    """An application whose handlers work for the run's node."""
    ow = Onceward(node.database.url, url=node.url, token=node.token)
    yield ow
    ow.close()


@pytest.fixture
def with_child(database):
    ow = Onceward(database.url, child=Child(binary=BINARY))
    yield ow
    ow.close()


@pytest.fixture(scope="session")
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox
