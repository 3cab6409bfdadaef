"""Read the counts as the detectors take them: a day at a time, as whole numbers."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Column, Connection, Select, bindparam, func, select

from sidewatch.buckets import DAY, HOUR
from sidewatch.records import Span, Subject
from sidewatch.storage.db import schema
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import is_grouping
from sidewatch.storage.db.schema import changed_days, epochs, mention_rows, posts, series
from sidewatch.storage.posts.epochs import Epoch
from sidewatch.storage.posts.evidence import unexpired

_Query = Select[*tuple[Any, ...]]


def _on_a_day(query: _Query, owner: Column[Any], time: Column[Any]) -> _Query:
    """Built once, since a backtest runs each of these for every day."""
    return query.where(
        owner == bindparam("owner"), time >= bindparam("start"), time < bindparam("end")
    )


_COUNTS = {
    span: _on_a_day(
        select(*table.c["series_id", "reports", "texts", "posts", *["bucket"] * (span == "hour")]),
        *table.c["dataset_id", "bucket"],
    )
    for span, table in schema.COUNTS.items()
}
_MEDICAL = {
    span: _on_a_day(
        select(*table.c["bucket", "country", "epoch_id", "posts"]), *table.c["dataset_id", "bucket"]
    )
    for span, table in schema.RELEVANT.items()
}
_VOLUME = _on_a_day(
    select(*schema.hourly_volume.c["bucket", "posts", "observed"]),
    *schema.hourly_volume.c["dataset_id", "bucket"],
)
_MENTIONS = _on_a_day(
    select(posts.c.key, posts.c.author, func.coalesce(posts.c.wording, posts.c.key))
    .add_columns(*mention_rows.c["report", "serious", "reaction"])
    .add_columns(func.coalesce(posts.c.thread, posts.c.key), mention_rows.c.hour)
    .add_columns(*posts.c["language", "epoch_id"])
    .join_from(mention_rows, posts, posts.c.key == mention_rows.c.post_key),
    *mention_rows.c["series_id", "hour"],
)
_SAMPLED = _MENTIONS.where(posts.c.author % bindparam("one_in", type_=BigInteger) == 0)
_SERIOUS = _MENTIONS.where(mention_rows.c.serious)


def counts_of(connection: Connection, dataset: Dataset, span: Span, day: datetime) -> Sequence[Any]:
    """Each series' id, reports, texts and posts; by the hour, also the hour's start."""
    return _read(connection, _COUNTS[span], dataset.id, day)


def medical_posts(
    connection: Connection, dataset: Dataset, span: Span, day: datetime
) -> Sequence[Any]:
    """The bucket, country, epoch id and number of the posts that passed the gate."""
    return _read(connection, _MEDICAL[span], dataset.id, day)


def volume_by_hour(connection: Connection, dataset: Dataset, day: datetime) -> Sequence[Any]:
    """Each hour's start, its posts, and the share of it that was observed."""
    return _read(connection, _VOLUME, dataset.id, day)


def mentions_of_day(
    connection: Connection, series_id: int, day: datetime, one_in: int
) -> Sequence[Any]:
    """What makes a `SeriesPost`, and the epoch id, for the posts of one author in `one_in`."""
    return _read(connection, _SAMPLED, series_id, day, one_in=one_in)


def serious_of_day(connection: Connection, series_id: int, day: datetime) -> Sequence[Any]:
    """As `mentions_of_day`, for every post that tells of serious harm."""
    return _read(connection, _SERIOUS, series_id, day)


def texts_before(
    connection: Connection, dataset: Dataset, time: datetime, limit: int
) -> Sequence[str]:
    """The latest that are still kept."""
    kept = schema.evidence
    query = select(kept.c.text).where(
        kept.c.dataset_id == dataset.id, kept.c.hour < time, unexpired()
    )
    query = query.order_by(kept.c.hour.desc(), kept.c.post_key)
    return connection.scalars(query.limit(limit)).all()


def days_changed_since(connection: Connection, dataset: Dataset, revision: int) -> list[datetime]:
    query = select(changed_days.c.day).filter_by(dataset_id=dataset.id).order_by(changed_days.c.day)
    return list(connection.scalars(query.where(changed_days.c.revision > revision)))


def read_epochs(connection: Connection, dataset: Dataset) -> dict[int, Epoch]:
    query = select(*epochs.c["id", "analyser", "gate"]).filter_by(dataset_id=dataset.id)
    return {epoch_id: Epoch(*fields) for epoch_id, *fields in connection.execute(query)}


def read_subjects(connection: Connection, ids: Collection[int]) -> dict[int, Subject]:
    query = select(*series.c["id", *Subject.__struct_fields__])
    rows = select_among(connection, query, series.c.id, ids)
    return {series_id: Subject(*fields) for series_id, *fields in rows}


def countries_of_slices(connection: Connection, dataset: Dataset) -> Sequence[Any]:
    """Each slice's series id and country."""
    query = select(*series.c["id", "country"]).filter_by(dataset_id=dataset.id)
    return connection.execute(query.where(series.c.country != "")).all()


def regrouped_series(connection: Connection, dataset: Dataset) -> set[int]:
    """Those whose mentions follow from others': classes, groups, syndromes and slices."""
    derived = is_grouping(series.c.concept) | is_grouping(series.c.effect)
    query = select(series.c.id).filter_by(dataset_id=dataset.id)
    return set(connection.scalars(query.where(derived | (series.c.country != ""))))


def archive_end(connection: Connection, dataset: Dataset) -> datetime | None:
    """The end of the last hour that a dump gave a live dataset."""
    samples = schema.volume_samples
    query = select(func.max(samples.c.hour)).where(samples.c.dataset_id == dataset.id)
    hour: datetime | None = (
        connection.scalar(query.where(~samples.c.live)) if dataset.live else None
    )
    return hour + HOUR if hour else None


def _read(
    connection: Connection, query: _Query, owner: int, day: datetime, **more: int
) -> Sequence[Any]:
    return connection.execute(query, {"owner": owner, "start": day, "end": day + DAY, **more}).all()
