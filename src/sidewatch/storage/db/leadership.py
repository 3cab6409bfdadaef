"""Choose one leader among the processes that share a store."""

from contextlib import ExitStack

from sqlalchemy import Connection, func, select, true

from sidewatch.storage.db.store import Store

_LOCK = int.from_bytes(b"sw-lead")
FORFEIT_AFTER_SECONDS = 15
"""A leader that hangs, or whose machine vanishes, gives way after this long."""


class Leadership:
    """An advisory lock, which PostgreSQL frees when its holder's connection ends.

    For a moment two may both think that they lead, so what a leader does must be safe twice.
    On SQLite everybody leads.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._session = ExitStack()
        self._connection: Connection | None = None
        self._held = False

    def claim(self) -> bool:
        """Whether this process leads. Ask every few seconds, or lose the lead."""
        if self._store.engine.dialect.name == "sqlite":
            return True
        # Unwinding the session turns a failure into a StoreError, and the next call starts anew.
        with self._session:
            connection, self._connection = self._connection, None
            connection = connection or self._connect()
            ask = select(true() if self._held else func.pg_try_advisory_lock(_LOCK))
            self._held = bool(connection.scalar(ask))
            self._connection, self._session = connection, self._session.pop_all()
        return self._held

    def close(self) -> None:
        self._session.close()
        self._connection = None

    def _connect(self) -> Connection:
        self._held = False
        connection = self._session.enter_context(self._store.read())
        connection.execution_options(isolation_level="AUTOCOMMIT")
        # Back in the pool it would keep the lock.
        connection.detach()
        limit = f"{FORFEIT_AFTER_SECONDS}s"
        connection.execute(select(func.set_config("idle_session_timeout", limit, False)))
        return connection
