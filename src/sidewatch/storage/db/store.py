"""Open the database and run transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.storage.db import migrate

_SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=NORMAL",
    "cache_size=-32000",
    "secure_delete=ON",  # Expired and deleted text must not linger in free pages.
)
# Without these, a server that vanishes holds its clients up for hours.
_POSTGRES_TIMEOUTS = {"connect_timeout": "20", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
_INSUFFICIENT_PRIVILEGE = "42501"
SECRET_PARAMETERS = ("password", "sslpassword")
"""Of a URL's query, where SQLAlchemy does not hide them."""


class StoreError(SidewatchError):
    """The database cannot be reached, read or written. The transaction left no trace."""


class Store:
    """A path or URL, opened and migrated. Threads may share one; each process opens its own."""

    def __init__(self, db: str, *, create: bool = True) -> None:
        url = _url(db)
        shown = url.difference_update_query(SECRET_PARAMETERS)
        self.name = shown.render_as_string(hide_password=True) if "://" in db else db
        if url.drivername == "sqlite" and not create and not Path(url.database or "").exists():
            raise StoreError(f"There is no store at {db}. Make one with `sidewatch replay FILE`.")
        self.read_only = False
        self.engine = _sqlite_engine(url) if url.drivername == "sqlite" else _postgres_engine(url)
        with self.read() as connection:
            revision = migrate.current_revision(connection)
        if revision != migrate.HEAD:
            with self.write() as connection:
                migrate.upgrade(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every query in the block sees the store as it was at the first."""
        with self._explaining_failure(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commit everything in the block, or nothing."""
        with self.read() as connection:
            if connection.dialect.name == "postgresql":
                # Having waited for a lock, a writer must see what its holder wrote.
                connection.execution_options(isolation_level="READ COMMITTED")
            with connection.execution_options(writes=True).begin():
                yield connection

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if isinstance(error, IntegrityError | ProgrammingError) and not lacks_privilege(error):
                raise  # Our mistake and not the user's, so it keeps its traceback.
            cause = str(error.orig).partition("\n")[0]
            raise StoreError(f"Cannot use the store {self.name}: {cause}") from error


def lacks_privilege(error: DBAPIError) -> bool:
    return getattr(error.orig, "sqlstate", None) == _INSUFFICIENT_PRIVILEGE


def _url(db: str) -> URL:
    if "://" not in db:
        return URL.create("sqlite", database=str(Path(db).expanduser()))
    try:
        url = make_url(db)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in (url.host or ""):  # The rest of the password would be shown as the host.
            raise StoreError("In the store's URL, write each @ of the password as %40.")
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database:
        return url
    raise StoreError("The store must be a file's path or a postgresql:// URL.")


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 120})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that later writes fails at once if it is beaten to it; a declared writer waits.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _postgres_engine(url: URL) -> Engine:
    url = url.update_query_dict({**_POSTGRES_TIMEOUTS, **url.query})
    with needs_extra("cluster"):
        return create_engine(
            url, hide_parameters=True, pool_pre_ping=True, isolation_level="REPEATABLE READ"
        )
