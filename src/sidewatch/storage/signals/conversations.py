"""Busy conversations: threads that lifted a series, and raised no signal for being only one."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec.structs import asdict, replace
from sqlalchemy import Column, Connection, Index, Integer, Table, Text, select

from sidewatch.records import BusyConversation
from sidewatch.storage.db.bulk import select_among, upsert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Time

busy_conversations = Table(
    "busy_conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("kind", "concept", "name", "concepts")),
    *(Column(name, Time, nullable=False) for name in ("started_at", "ended_at", "noticed_at")),
    *(Column(name, Integer, nullable=False) for name in ("posts", "authors", "reports", "serious")),
    Index(None, "dataset_id", "noticed_at"),
)


def list_busy_conversations(
    connection: Connection,
    dataset: Dataset,
    since: datetime | None = None,
    until: datetime | None = None,
    concepts: Collection[str] = (),
) -> list[BusyConversation]:
    """Those that overlap the period and lifted one of the concepts, if given; the latest first."""
    table = busy_conversations
    query = (
        select(*table.c[BusyConversation.__struct_fields__])
        .where(table.c.dataset_id == dataset.id, *within(table.c.started_at, None, until))
        .where(*([table.c.ended_at > since] if since else []))
        .order_by(table.c.noticed_at.desc(), table.c.id)
    )
    found = (
        replace(BusyConversation(**row._asdict()), concepts=tuple(row.concepts.split("\n")))
        for row in connection.execute(query)
    )
    return [one for one in found if not concepts or not set(concepts).isdisjoint(one.concepts)]


def save_conversations(
    connection: Connection, dataset: Dataset, found: Sequence[BusyConversation]
) -> list[BusyConversation]:
    """Store them, and return those that were not stored before."""
    ids = busy_conversations.c.id
    stored = {row.id for row in select_among(connection, select(ids), ids, [c.id for c in found])}
    rows = [
        asdict(one) | {"dataset_id": dataset.id, "concepts": "\n".join(one.concepts)}
        for one in found
    ]
    upsert_rows(connection, busy_conversations, rows)
    return [one for one in found if one.id not in stored]


def clear_conversations(connection: Connection, dataset: Dataset, after: datetime | None) -> None:
    table = busy_conversations
    later = [table.c.noticed_at > after] if after else []
    connection.execute(table.delete().where(table.c.dataset_id == dataset.id, *later))
