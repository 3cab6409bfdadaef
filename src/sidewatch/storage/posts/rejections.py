"""Records that were set aside, by source, line and cause."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from sqlalchemy import Connection, select

from sidewatch.records import Rejection
from sidewatch.storage.db.bulk import insert_missing
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import rejections


def set_aside(
    connection: Connection, dataset: Dataset, rejected: Iterable[Rejection], expires_at: datetime
) -> None:
    common = {"dataset_id": dataset.id, "expires_at": expires_at}
    insert_missing(connection, rejections, [common | msgspec.structs.asdict(r) for r in rejected])


def read_rejections(connection: Connection, dataset: Dataset) -> Iterator[Rejection]:
    columns = rejections.c["source", "line", "cause"]
    query = select(*columns).where(rejections.c.dataset_id == dataset.id).order_by(*columns)
    return (Rejection(*row) for row in connection.execute(query))
