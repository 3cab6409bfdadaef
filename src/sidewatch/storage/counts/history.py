"""Read the counts as the detectors take them: a day at a time, as whole numbers."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, Select, bindparam, func, select

from sidewatch.buckets import DAY
from sidewatch.records import Subject
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import (
    daily_counts,
    hourly_counts,
    hourly_volume,
    mentions,
    series,
    volume_samples,
)


def _on_a_day(owner: Column[Any], time: Column[Any], *columns: str) -> Select[*tuple[Any, ...]]:
    """Built once, since a backtest runs each of these for every day."""
    return select(*owner.table.c[columns]).where(
        owner == bindparam("owner"), time >= bindparam("start"), time < bindparam("end")
    )


_FIGURES = ("series_id", "reports", "texts", "posts")
_DAILY = _on_a_day(daily_counts.c.dataset_id, daily_counts.c.bucket, *_FIGURES)
_HOURLY = _on_a_day(hourly_counts.c.dataset_id, hourly_counts.c.bucket, "bucket", *_FIGURES)
_VOLUME = _on_a_day(
    hourly_volume.c.dataset_id, hourly_volume.c.bucket, "bucket", "posts", "observed"
)
_MENTIONS = _on_a_day(
    mentions.c.series_id,
    mentions.c.hour,
    *("hour", "post_key", "author", "wording", "report", "serious", "reaction", "conversation"),
)


def counts_of_day(connection: Connection, dataset: Dataset, day: datetime) -> Sequence[Any]:
    """Each series' id, reports, texts and posts."""
    return _read(connection, _DAILY, dataset.id, day)


def counts_by_hour(connection: Connection, dataset: Dataset, day: datetime) -> Sequence[Any]:
    """As `counts_of_day`, with the hour's start in front."""
    return _read(connection, _HOURLY, dataset.id, day)


def volume_by_hour(connection: Connection, dataset: Dataset, day: datetime) -> Sequence[Any]:
    """Each hour's start, its posts, and the share of it that was observed."""
    return _read(connection, _VOLUME, dataset.id, day)


def mentions_of_day(connection: Connection, series_id: int, day: datetime) -> Sequence[Any]:
    """Each post's hour and key, then what `counting.count_figures` takes."""
    return _read(connection, _MENTIONS, series_id, day)


def read_subjects(connection: Connection, dataset: Dataset, kind: str) -> dict[int, Subject]:
    query = select(*series.c["id", *Subject.__struct_fields__])
    rows = connection.execute(query.where(series.c.dataset_id == dataset.id, series.c.kind == kind))
    return {series_id: Subject(*fields) for series_id, *fields in rows}


def read_subject(connection: Connection, series_id: int) -> Subject:
    query = select(*series.c[Subject.__struct_fields__]).where(series.c.id == series_id)
    return Subject(*connection.execute(query).one())


def last_replayed_hour(connection: Connection, dataset: Dataset) -> datetime | None:
    query = select(func.max(volume_samples.c.hour))
    hour: datetime | None = connection.scalar(
        query.where(volume_samples.c.dataset_id == dataset.id, ~volume_samples.c.live)
    )
    return hour


def _read(
    connection: Connection, query: Select[*tuple[Any, ...]], owner: int, day: datetime
) -> Sequence[Any]:
    return connection.execute(query, {"owner": owner, "start": day, "end": day + DAY}).all()
