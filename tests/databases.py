"""Fresh stores on every database that Sidewatch supports, so that one test runs on them all."""

import os
import secrets
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import make_url

from sidewatch.storage.db.store import Store

SERVERS = [pytest.param(kind, marks=pytest.mark.services) for kind in ("timescale", "postgres")]


def service(name):
    """Where `make test-services` has put a server. Under CI, a missing one is a failure."""
    if not (address := os.environ.get(f"SIDEWATCH_TEST_{name.upper()}")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"needs {name}: run `make test-services`")
    return address


@contextmanager
def database(server_url, template="template0"):
    """The URL of a new database, which is dropped afterwards."""
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server_url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def new_store(tmp_path_factory):
    """`with new_store("sqlite" | "timescale" | "postgres") as url`, for a fixture of any scope."""
    templates = {}

    @contextmanager
    def make(kind):
        if kind == "sqlite":
            yield str(tmp_path_factory.mktemp("store") / "sidewatch.db")
            return
        # Copying a migrated database is several times quicker than migrating another.
        if kind not in templates:
            url = kept.enter_context(database(service(kind)))
            Store(url).close()
            templates[kind] = make_url(url).database
        with database(service(kind), templates[kind]) as url:
            yield url

    with ExitStack() as kept:
        yield make


@pytest.fixture(params=["sqlite", *SERVERS])
def store_url(request, new_store):
    """An empty store on each database in turn, as `--db` takes it."""
    with new_store(request.param) as url:
        yield url


@pytest.fixture(params=SERVERS)
def server_url(request, new_store):
    """The same, on TimescaleDB and plain PostgreSQL alone."""
    with new_store(request.param) as url:
        yield url
