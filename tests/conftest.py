"""Stores and servers, for any test. A test that takes `server` or `store_url` runs twice."""

import contextlib

import pytest

from harness.servers import RedisServer, Server

STORES = ["sqlite", "redis"]


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Shared by all tests: take a database with `new_url()`, and never stop it."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def start_server(tmp_path):
    """Starts `Server(store, *flags)`s that are this test's own. Each costs seconds."""
    with contextlib.ExitStack() as servers:

        def start(store, *flags, **options):
            return servers.enter_context(Server(tmp_path, store, *flags, **options))

        yield start


@pytest.fixture(scope="session")
def sqlite_service(tmp_path_factory):
    """A server shared by all tests: make models of your own with `create()`."""
    folder = tmp_path_factory.mktemp("sqlite-service")
    with Server(folder, f"sqlite:///{folder}/regretless.db") as server:
        yield server


@pytest.fixture(scope="session")
def redis_service(tmp_path_factory, redis_server):
    """Like `sqlite_service`, on Redis."""
    with Server(
        tmp_path_factory.mktemp("redis-service"), redis_server.new_url(restricted=True)
    ) as server:
        yield server


@pytest.fixture(params=STORES)
def server(request):
    """Each of the shared servers in turn."""
    return request.getfixturevalue(f"{request.param}_service")


@pytest.fixture(params=STORES)
def store_url(request, tmp_path):
    """The URL of an empty store, of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/regretless.db"
    return request.getfixturevalue("redis_server").new_url(restricted=True)
