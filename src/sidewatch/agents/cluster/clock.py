"""The one clock that all workers share."""

from datetime import UTC, datetime

from sqlalchemy import func, select

from sidewatch.storage.db.store import Store


def database_time(store: Store) -> datetime:
    """By a wrong clock of its own, a worker would expire text too soon, or keep it too long."""
    if store.engine.dialect.name == "sqlite":
        return datetime.now(UTC)
    with store.read() as connection:
        return connection.execute(select(func.now())).scalar_one().astimezone(UTC)
