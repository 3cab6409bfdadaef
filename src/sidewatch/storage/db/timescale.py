"""All that is particular to TimescaleDB. Its Apache edition is enough, and none of it is needed."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, text

# Long chunks, because an archive can span many years with few posts in each.
_DAYS_PER_CHUNK = {
    "hourly_counts": 28,
    "daily_counts": 364,
    "hourly_volume": 364,
    "daily_volume": 3640,
    "mentions": 28,
    "evidence": 1,
}
_TIME_COLUMNS = {"mentions": "hour", "evidence": "expires_at"}
_FIRST_HYPERTABLES = ("hourly_counts", "daily_counts", "hourly_volume", "daily_volume")


def create_hypertables(connection: Connection, tables: Iterable[str] = _FIRST_HYPERTABLES) -> None:
    """For migrations. It does nothing unless the server has loaded TimescaleDB."""
    loaded = text("SELECT true FROM pg_settings WHERE name = 'timescaledb.disable_load'")
    if connection.dialect.name != "postgresql" or not connection.scalar(loaded):
        return
    connection.execute(text("CREATE EXTENSION IF NOT EXISTS timescaledb"))
    create = text(
        "SELECT create_hypertable(CAST(:table AS regclass), CAST(:time AS name),"
        " chunk_time_interval => make_interval(days => :days), create_default_indexes => false)"
    )
    for table in tables:
        time = _TIME_COLUMNS.get(table, "bucket")
        connection.execute(create, {"table": table, "time": time, "days": _DAYS_PER_CHUNK[table]})


def hypertables(connection: Connection) -> list[str]:
    """Ours, in the order in which a roll-up writes to them."""
    present = text("SELECT to_regclass('timescaledb_information.hypertables')")
    if connection.dialect.name != "postgresql" or not connection.scalar(present):
        return []
    names = text("SELECT hypertable_name FROM timescaledb_information.hypertables")
    found = set(connection.scalars(names))
    return [table for table in _DAYS_PER_CHUNK if table in found]


def expired_chunks(connection: Connection, now: datetime) -> bool:
    """Whether any chunk of the evidence holds nothing but expired text."""
    show = text("SELECT count(*) FROM show_chunks('evidence', older_than => :now)")
    return "evidence" in hypertables(connection) and bool(connection.scalar(show, {"now": now}))


def drop_expired_chunks(connection: Connection, now: datetime) -> None:
    """Their files go with them. It gives up at once if they are being read."""
    _wait_briefly(connection)
    connection.execute(text("SELECT drop_chunks('evidence', older_than => :now)"), {"now": now})


def _wait_briefly(connection: Connection) -> None:
    """Whoever waits to lock a whole table holds up all who come after."""
    connection.execute(text("SET LOCAL lock_timeout = '500ms'"))


def drop_old_chunks(connection: Connection, dataset_id: int, before: datetime) -> None:
    """Free the whole chunks before this time, short of any that another dataset has rows in."""
    for table in hypertables(connection):
        if table == "evidence":
            continue
        _wait_briefly(connection)
        # Or another dataset's old rows could arrive between the look and the drop.
        connection.execute(text(f"LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE"))
        # Mentions name no dataset, but each is in its dataset's counts or in its stale log.
        times = "daily_counts" if table == "mentions" else table
        oldest_kept = text(
            "SELECT least(:before, min(first)) FROM datasets, LATERAL"
            f" (SELECT min(bucket) AS first FROM {times} WHERE dataset_id = datasets.id"
            " UNION ALL SELECT min(day) FROM stale_counts WHERE dataset_id = datasets.id) AS own"
            " WHERE datasets.id <> :dataset"
        )
        limit = connection.scalar(oldest_kept, {"before": before, "dataset": dataset_id})
        drop = text("SELECT drop_chunks(CAST(:table AS regclass), older_than => :limit)")
        connection.execute(drop, {"table": table, "limit": limit})
