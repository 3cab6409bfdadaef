"""When each recurring job last ran, and which collectors have fallen silent."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Column, Connection, Integer, Table, Text, select

from sidewatch.storage.db.bulk import insert_rows, upsert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import heartbeats, metadata
from sidewatch.storage.db.types import Time

# The collectors that were last announced as silent.
silences = Table(
    "silences",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("since", Time, nullable=False),
)

_BEATS = select(heartbeats)


def beat(connection: Connection, name: str, now: datetime) -> None:
    upsert_rows(connection, heartbeats, [{"name": name, "beat_at": now}])


def last_beats(connection: Connection) -> dict[str, datetime]:
    return dict(connection.execute(_BEATS).all())


def reading_job(dataset: str, source: str) -> str:
    """The name that a live source beats under when it starts, and whenever its cursor moves."""
    return f"read:{dataset}:{source}"


def silent_sources(connection: Connection, dataset: Dataset) -> dict[str, datetime]:
    query = select(*silences.c["source", "since"]).where(silences.c.dataset_id == dataset.id)
    return dict(connection.execute(query).all())


def set_silent_sources(
    connection: Connection, dataset: Dataset, silent: Mapping[str, datetime]
) -> None:
    connection.execute(silences.delete().where(silences.c.dataset_id == dataset.id))
    rows = [{"dataset_id": dataset.id, "source": s, "since": time} for s, time in silent.items()]
    insert_rows(connection, silences, rows)
