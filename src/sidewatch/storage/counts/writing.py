"""The stored counts as a roll-up reads and writes them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache

import msgspec
from sqlalchemy import Connection, select

from sidewatch.buckets import hour_number, hour_start
from sidewatch.records import Span
from sidewatch.storage.db.bulk import add_to_rows, delete_among, select_among, upsert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import COUNTS, FIGURES, RELEVANT

Bucket = tuple[int, int]
"""A series' id, and the number of the hour with which an hour or a day starts."""
Stored = tuple[tuple[int, ...], list[int] | None]
"""A bucket's figures, and their surplus if there is any."""
Slice = tuple[int, str, str, int]
"""An hour's number, a country, a platform and an epoch's id."""


def stored_counts(
    connection: Connection, span: Span, series_ids: Iterable[int], since: datetime, until: datetime
) -> dict[Bucket, Stored]:
    table = COUNTS[span]
    query = select(*table.c["series_id", "bucket", "surplus", *FIGURES])
    query = query.where(*within(table.c.bucket, since, until))
    return {
        (row[0], hour_number(row[1])): (row[3:], row[2] and msgspec.json.decode(row[2]))
        for row in select_among(connection, query, table.c.series_id, series_ids)
    }


def write_counts(
    connection: Connection, dataset: Dataset, span: Span, buckets: Mapping[Bucket, Stored]
) -> None:
    """A bucket without posts loses its row."""
    table, filled, emptied = COUNTS[span], [], defaultdict(list)
    names, start = ("series_id", "bucket", "dataset_id", "surplus", *FIGURES), cache(hour_start)
    for (series_id, hour), (figures, surplus) in buckets.items():
        if figures[0]:
            values = series_id, start(hour), dataset.id, surplus and str(surplus), *figures
            filled.append(dict(zip(names, values, strict=True)))
        else:
            emptied[start(hour)].append(series_id)
    upsert_rows(connection, table, filled)
    for bucket, series_ids in emptied.items():
        delete_among(connection, table.c.series_id, series_ids, table.c.bucket == bucket)


def add_relevant(connection: Connection, dataset: Dataset, posts: Mapping[Slice, int]) -> None:
    """Add to the numbers of posts that passed the gate, or take from them."""
    by_day: Counter[Slice] = Counter()
    for (hour, country, platform, epoch), more in posts.items():
        by_day[hour - hour % 24, country, platform, epoch] += more
    for table, changes in ((RELEVANT["hour"], posts), (RELEVANT["day"], by_day)):
        rows = [
            {"dataset_id": dataset.id, "bucket": hour_start(hour), "posts": more}
            | {"country": country, "platform": platform, "epoch_id": epoch}
            for (hour, country, platform, epoch), more in changes.items()
            if more
        ]
        add_to_rows(connection, table, rows)
        lessened = {hour_start(hour) for (hour, *_), more in changes.items() if more < 0}
        empty = table.c.dataset_id == dataset.id, table.c.posts == 0
        delete_among(connection, table.c.bucket, lessened, *empty)
