"""Open the database and run transactions on it."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.storage.db import migrate

_SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=NORMAL",
    "cache_size=-32000",
    "journal_size_limit=33554432",  # A log that a long reader let grow shrinks again.
    "secure_delete=ON",  # Expired and deleted text must not linger in free pages.
)
# Without these, a server that vanishes holds its clients up for hours.
_POSTGRES_TIMEOUTS = {"connect_timeout": "20", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
# Seconds. The server ends a frozen client's transaction, and so frees its locks. Should the client
# wake, its next statement fails and nothing of that transaction is committed.
_READER_LIMITS = {"lock": 30, "statement": 600, "idle_in_transaction_session": 600}
_WRITER_LIMITS = {"lock": 30, "statement": 60, "idle_in_transaction_session": 15}
_connect = partial(sqlite3.connect, timeout=120, isolation_level=None, check_same_thread=False)
_SCRUB_WAIT_SECONDS = 0.2
SCRUB_ON_COMMIT = "scrub"
"""Set in a connection's `info` by a transaction that erases text."""
_INSUFFICIENT_PRIVILEGE = "42501"
SECRET_PARAMETERS = ("password", "sslpassword")
"""Of a URL's query, where SQLAlchemy does not hide them."""


class StoreError(SidewatchError):
    """The database cannot be reached, read or written. The transaction left no trace."""


class Store:
    """A path or URL, opened and migrated. Threads may share one; each process opens its own."""

    def __init__(self, db: str, *, create: bool = True, upgrade: bool = True) -> None:
        url = _url(db)
        shown = url.difference_update_query(SECRET_PARAMETERS)
        self.name = shown.render_as_string(hide_password=True) if "://" in db else db
        self.path = file_of(db)
        if self.path and not create and not self.path.exists():
            raise StoreError(f"There is no store at {db}. Make one with `sidewatch replay FILE`.")
        self.read_only = self.path is not None and _is_read_only(self.path)
        self.engine = _sqlite_engine(self.path) if self.path else _postgres_engine(url)
        self._unscrubbed = False
        with self.read() as connection:
            revision = migrate.current_revision(connection)
        if revision == migrate.HEAD or not upgrade:
            return
        migrate.refuse_newer(revision)
        if self.read_only:
            raise StoreError(
                f"The store {self.name} is read-only, and must be upgraded before it can be read. "
                "Copy it to a folder that can be written to, with `sidewatch backup`."
            )
        with self.write(patient=True) as connection:
            migrate.upgrade(connection)
        self.scrub()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every query in the block sees the store as it was at the first."""
        with self._explaining_failure(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, patient: bool = False) -> Iterator[Connection]:
        """Commit everything in the block, or nothing.

        On PostgreSQL it fails if it waits or idles for long. Work on a whole store is `patient`.
        """
        if self.read_only:
            raise StoreError(f"The store {self.name} is read-only here, and this needs to write.")
        with self.read() as connection:
            if not self.path:
                # Having waited for a lock, a writer must see what its holder wrote.
                connection.execution_options(isolation_level="READ COMMITTED")
            with connection.execution_options(writes=True).begin():
                if not self.path:
                    limits = dict.fromkeys(_WRITER_LIMITS, 0) if patient else _WRITER_LIMITS
                    connection.exec_driver_sql(_setting(limits, local=True))
                yield connection
            erased = connection.info.pop(SCRUB_ON_COMMIT, False)
        if erased:
            self.scrub()

    def give_way(self) -> None:
        """Between a long job's transactions. SQLite's waiting writers look only now and then."""
        if self.path:
            time.sleep(0.02)

    def scrub(self) -> None:
        """Move SQLite's log into its file and empty it, as both may still hold erased text.

        Another process in the middle of a read prevents it. It is tried again on closing, and
        whenever text is expired.
        """
        if not self.path or self.read_only:
            return
        with closing(sqlite3.connect(self.path, timeout=_SCRUB_WAIT_SECONDS)) as own:
            self._unscrubbed = True
            with suppress(sqlite3.OperationalError):
                self._unscrubbed = own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        if self._unscrubbed:
            self.scrub()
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


def file_of(db: str) -> Path | None:
    """The path of a SQLite store, or None for a server's."""
    url = _url(db)
    return Path(url.database or "") if url.drivername == "sqlite" else None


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


def _is_read_only(path: Path) -> bool:
    """SQLite writes its log beside the file, so the folder matters too."""
    return path.exists() and not all(os.access(p, os.W_OK) for p in (path, path.resolve().parent))


def _sqlite_engine(path: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        with suppress(OSError):  # It exists, or SQLite will say what is wrong.
            path.touch(0o600, exist_ok=False)
        connection = _connect(path)
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def connect_read_only() -> sqlite3.Connection:
        # Without a log nobody is writing, and SQLite must be told not to try to make one.
        how = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
        return _connect(f"{path.resolve().as_uri()}?{how}", uri=True)

    url = URL.create("sqlite", database=str(path))
    if _is_read_only(path):
        engine = create_engine(
            url, hide_parameters=True, creator=connect_read_only, poolclass=NullPool
        )
    else:
        engine = create_engine(url, hide_parameters=True, creator=connect)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that later writes fails at once if it is beaten to it; a declared writer waits.
        options = connection.get_execution_options()
        if not options.get("bare"):
            connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")

    return engine


def _postgres_engine(url: URL) -> Engine:
    url = url.update_query_dict({**_POSTGRES_TIMEOUTS, **url.query})
    with needs_extra("cluster"):
        engine = create_engine(
            url, hide_parameters=True, pool_pre_ping=True, isolation_level="REPEATABLE READ"
        )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute(_setting(_READER_LIMITS, local=False))
        # Compiling a query that looks large takes far longer than running any of ours.
        connection.execute("SET jit = off")
        connection.execute("SET timezone = 'UTC'")  # Times then need no converting.
        connection.commit()

    return engine


def _setting(limits: Mapping[str, int], *, local: bool) -> str:
    calls = (f"set_config('{name}_timeout', '{limit}s', {local})" for name, limit in limits.items())
    return f"SELECT {', '.join(calls)}"
