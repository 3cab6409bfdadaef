"""Where a backtest stood at some midnights, so that it need not begin again for a new day."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Column, Connection, Integer, Table, Text, select

from sidewatch.storage.db.bulk import insert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Time

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("day", Time, primary_key=True),
    Column("progress", Text, nullable=False),  # JSON
)


def last_checkpoint(
    connection: Connection, dataset: Dataset, not_after: datetime | None
) -> tuple[datetime, str] | None:
    query = select(*checkpoints.c["day", "progress"]).filter_by(dataset_id=dataset.id)
    query = query.where(*([checkpoints.c.day <= not_after] if not_after else []))
    row = connection.execute(query.order_by(checkpoints.c.day.desc()).limit(1)).first()
    return (row.day, row.progress) if row else None


def replace_checkpoints(
    connection: Connection, dataset: Dataset, kept: Mapping[datetime, str], since: datetime | None
) -> None:
    later = checkpoints.c.dataset_id == dataset.id, *within(checkpoints.c.day, since, None)
    connection.execute(checkpoints.delete().where(*later))
    rows = [{"dataset_id": dataset.id, "day": day, "progress": its} for day, its in kept.items()]
    insert_rows(connection, checkpoints, rows)
