"""Daily counts summed over blocks of 28 days, so that ranking a year reads few rows."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from more_itertools import chunked
from sqlalchemy import Connection, func, literal, select

from sidewatch.buckets import DAY, floor
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import FIGURES, block_counts, daily_counts
from sidewatch.storage.db.types import Time

BLOCK = 28 * DAY


def sum_blocks_of(
    connection: Connection, dataset: Dataset, days: Iterable[tuple[int, datetime]]
) -> None:
    """Bring up to date the blocks that hold these days, each a series id and a day's start."""
    touched: defaultdict[datetime, set[int]] = defaultdict(set)
    for series_id, day in days:
        touched[floor(day, BLOCK)].add(series_id)
    for start, series_ids in touched.items():
        for some in chunked(sorted(series_ids), 10_000):
            sum_block(connection, dataset, start, some)


def sum_block(
    connection: Connection, dataset: Dataset, day: datetime, series_ids: list[int] | None = None
) -> None:
    """Sum the block that holds this day afresh, for these series or for all the dataset's."""
    start = floor(day, BLOCK)
    old, wanted = (
        table.c.series_id.in_(series_ids) if series_ids else table.c.dataset_id == dataset.id
        for table in (block_counts, daily_counts)
    )
    sums = (
        select(daily_counts.c.series_id, literal(start, Time), literal(dataset.id))
        .add_columns(*map(func.sum, daily_counts.c[FIGURES]))
        .where(wanted, *within(daily_counts.c.bucket, start, start + BLOCK))
        .group_by(daily_counts.c.series_id)
    )
    connection.execute(block_counts.delete().where(old, block_counts.c.bucket == start))
    connection.execute(block_counts.insert().from_select(list(block_counts.c), sums))
