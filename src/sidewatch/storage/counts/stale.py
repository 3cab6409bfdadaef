"""The log of what the counts do not show yet. Writers append, and a roll-up deletes what it read.

Each entry belongs to one day, and is of one of three kinds:

- With `posts`: the posts that one commit took away and added.
- With `series_id`: that series must be counted afresh.
- With neither: volume and coverage have changed from that day on.

A second log has the authors and wordings whose reports have changed, on whichever day.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, exists, select

from sidewatch.buckets import DAY, floor, hour_start
from sidewatch.storage.db.bulk import delete_among, insert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import datasets, stale_counts, stale_reporters
from sidewatch.storage.posts.packing import StoredMention


class CountedPost(Struct, frozen=True, array_like=True, gc=False):
    """All that the counts need to know of a post."""

    key: int
    hour: int
    author: int
    wording: int
    conversation: int
    country: str
    platform: str
    epoch: int
    mentions: list[StoredMention]
    own: int
    """How many of those, at the front, the analyser found. Classes and slices follow from them."""

    @property
    def reactions(self) -> list[int]:
        """The series in which it reports an adverse reaction."""
        return [series for series, report, _, reaction in self.mentions if report and reaction]


class Change(Struct, array_like=True):
    """A post that was replaced is in both lists."""

    removed: list[CountedPost] = []
    added: list[CountedPost] = []


Entry = tuple[int, int | Change | None]
"""Its id, and a series to recount, or a change, or None for the volume."""

_decode = msgspec.msgpack.Decoder(Change).decode


def wordings_of(some: Iterable[CountedPost]) -> set[int]:
    """Those that another post could share."""
    return {post.wording for post in some if post.wording != post.key}


def log_change(connection: Connection, dataset: Dataset, change: Change) -> None:
    log_reporters(connection, dataset, [*change.removed, *change.added])
    by_day: defaultdict[int, Change] = defaultdict(Change)
    for post in change.removed:
        by_day[post.hour // 24].removed.append(post)
    for post in change.added:
        by_day[post.hour // 24].added.append(post)
    rows = [
        {
            "dataset_id": dataset.id,
            "day": hour_start(day * 24),
            "posts": msgspec.msgpack.encode(its),
        }
        for day, its in by_day.items()
    ]
    insert_rows(connection, stale_counts, rows)


def log_reporters(connection: Connection, dataset: Dataset, changed: Iterable[CountedPost]) -> None:
    if reports := [post for post in changed if post.reactions]:
        marks = {post.author for post in reports}, wordings_of(reports)
        row = {"dataset_id": dataset.id, "marks": msgspec.msgpack.encode(marks)}
        insert_rows(connection, stale_reporters, [row])


def log_recounts(
    connection: Connection, dataset: Dataset, days: Iterable[tuple[int, datetime]]
) -> None:
    """Each is a series' id and the start of a day."""
    rows = [{"dataset_id": dataset.id, "day": day, "series_id": series} for series, day in days]
    insert_rows(connection, stale_counts, rows)


def log_volume(connection: Connection, dataset: Dataset, since: datetime) -> None:
    insert_rows(connection, stale_counts, [{"dataset_id": dataset.id, "day": floor(since, DAY)}])


def is_stale(connection: Connection, name: str) -> bool:
    logged = exists().where(stale_counts.c.dataset_id == datasets.c.id)
    return bool(connection.scalar(select(datasets.c.id).where(datasets.c.name == name, logged)))


def read_log(
    connection: Connection, dataset: Dataset
) -> Iterator[tuple[datetime, Iterator[Entry]]]:
    """Each day's entries, newest first. So are the days, and today never waits for a backlog."""
    query = (
        select(*stale_counts.c["day", "id", "series_id", "posts"])
        .where(stale_counts.c.dataset_id == dataset.id)
        .order_by(stale_counts.c.day.desc(), stale_counts.c.id.desc())
    )
    with connection.execute(query.execution_options(yield_per=200)) as rows:
        for day, entries in groupby(rows, itemgetter(0)):
            yield day, map(_entry, entries)


def forget(connection: Connection, entry_ids: Iterable[int]) -> None:
    delete_among(connection, stale_counts.c.id, entry_ids)


def _entry(row: Any) -> Entry:
    _, entry_id, series_id, posts = row
    return entry_id, series_id if posts is None else _decode(posts)
