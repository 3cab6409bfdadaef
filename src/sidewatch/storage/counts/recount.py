"""Recompute stale counts from the stored mentions. No count is ever incremented."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    bindparam,
    exists,
    select,
    true,
    tuple_,
)

from sidewatch.buckets import DAY, floor
from sidewatch.storage.counts.blocks import sum_blocks_of
from sidewatch.storage.db.bulk import upsert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import (
    daily_counts,
    datasets,
    hourly_counts,
    mentions,
    resting_series,
    stale_counts,
)

_HOURS_PER_TRANSACTION = 5_000
_POSTS_PER_SECOND_OF_REST = 2_000
_Bucket = tuple[int, datetime]
"""A series id, and the start of an hour or a day."""


class Figures(NamedTuple):
    posts: int
    """Original posts that mention the subject, not negated."""
    texts: int
    """The same, with copies of one long text counted once."""
    authors: int
    """Distinct authors of those texts."""
    reports: int
    """Distinct authors of the personal ones."""
    serious: int
    """Distinct authors of the personal ones that tell of serious harm."""


def is_stale(connection: Connection, name: str, hurried_at: datetime | None) -> bool:
    """Whether anything has been ingested into the dataset since it was last rolled up."""
    counts = exists().where(stale_counts.c.dataset_id == datasets.c.id, _due(hurried_at))
    behind = counts | datasets.c.volume_stale_since.is_not(None)
    return bool(connection.scalar(select(datasets.c.id).where(datasets.c.name == name, behind)))


def recount_some(connection: Connection, dataset: Dataset, hurried_at: datetime | None) -> bool:
    """Recount few enough stale buckets not to hold up writers. True if more may remain."""
    here = (stale_counts.c.dataset_id == dataset.id) & _due(hurried_at)
    position = stale_counts.c.series_id, stale_counts.c.hour
    first_few = select(*position).where(here).order_by(*position).limit(_HOURS_PER_TRANSACTION)
    stale = [(series_id, hour) for series_id, hour in connection.execute(first_few)]
    if not stale:
        return False

    hours: dict[_Bucket, list[Any]] = {bucket: [] for bucket in stale}
    days: dict[_Bucket, list[Any]] = {
        (series_id, floor(hour, DAY)): [] for series_id, hour in stale
    }
    for series_id, start, end in _runs_of_days(list(days)):
        found = connection.execute(_MENTIONS, {"series": series_id, "start": start, "end": end})
        for hour, group in groupby(found, itemgetter(0)):
            rows = [row[1:] for row in group]
            days[series_id, floor(hour, DAY)] += rows
            if (series_id, hour) in hours:
                hours[series_id, hour] = rows

    _write(connection, dataset, hourly_counts, hours)
    _write(connection, dataset, daily_counts, days)
    sum_blocks_of(connection, dataset, days)
    connection.execute(stale_counts.delete().where(here, tuple_(*position) <= stale[-1]))
    if len(stale) == _HOURS_PER_TRANSACTION:
        return True
    if hurried_at:
        _let_rest(connection, days, hurried_at)
    return False


def _due(hurried_at: datetime | None) -> ColumnElement[bool]:
    if hurried_at is None:
        return true()
    resting = select(resting_series.c.series_id).where(resting_series.c.until > hurried_at)
    return stale_counts.c.series_id.not_in(resting)


def _let_rest(connection: Connection, days: dict[_Bucket, list[Any]], now: datetime) -> None:
    """A recount reads the whole day, so without rests the work would grow as the day fills."""
    until = {
        series_id: now + timedelta(seconds=seconds)
        for (series_id, _), rows in days.items()
        if (seconds := len(rows) // _POSTS_PER_SECOND_OF_REST)
    }
    upsert_rows(
        connection, resting_series, [{"series_id": s, "until": t} for s, t in until.items()]
    )


_MENTIONS = (
    select(*mentions.c["hour", "author", "wording", "report", "serious"])
    .where(mentions.c.series_id == bindparam("series"))
    .where(mentions.c.hour >= bindparam("start"), mentions.c.hour < bindparam("end"))
    .order_by(mentions.c.hour)
)


def _runs_of_days(days: Sequence[_Bucket]) -> Iterator[tuple[int, datetime, datetime]]:
    """Join a series' consecutive days, so that one query reads them all."""
    for (series_id, _), run in groupby(enumerate(days), lambda d: (d[1][0], d[1][1] - d[0] * DAY)):
        starts = [day for _, (_, day) in run]
        yield series_id, starts[0], starts[-1] + DAY


def _write(
    connection: Connection, dataset: Dataset, table: Table, buckets: dict[_Bucket, list[Any]]
) -> None:
    filled, emptied = [], []
    for (series_id, bucket), rows in buckets.items():
        key = {"series_id": series_id, "bucket": bucket}
        if rows:
            filled.append({**key, "dataset_id": dataset.id, **count_figures(rows)._asdict()})
        else:
            emptied.append(key)
    upsert_rows(connection, table, filled)
    if emptied:
        matches = and_(*(column == bindparam(column.name) for column in table.primary_key))
        connection.execute(table.delete().where(matches), emptied)


def count_figures(rows: Sequence[tuple[int, int, bool, bool]]) -> Figures:
    """From each post's author and wording, and whether it is a report and serious."""
    return Figures(
        posts=len(rows),
        texts=len({wording for _, wording, _, _ in rows}),
        authors=_independent([(author, wording) for author, wording, _, _ in rows]),
        reports=_independent([(author, wording) for author, wording, report, _ in rows if report]),
        serious=_independent([(author, wording) for author, wording, _, grave in rows if grave]),
    )


def voices(posts: Sequence[tuple[int, int]]) -> dict[int, int]:
    """Who said each wording, taking everyone who posted the same long text as a single author."""
    authors_of: defaultdict[int, set[int]] = defaultdict(set)
    for author, wording in posts:
        authors_of[wording].add(author)
    return {wording: wording if len(who) > 1 else min(who) for wording, who in authors_of.items()}


def _independent(posts: Sequence[tuple[int, int]]) -> int:
    authors = len({author for author, _ in posts})
    if len({wording for _, wording in posts}) == len(posts):  # No copies, as is usual.
        return authors
    return min(len(set(voices(posts).values())), authors)
