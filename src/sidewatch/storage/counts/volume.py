"""How many posts were seen, and when anyone was looking."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct
from sqlalchemy import BigInteger, Connection, func, select

from sidewatch.buckets import DAY, HOUR, floor, hour_number, hour_start
from sidewatch.records import Batch, Observation, Span
from sidewatch.storage.counts import sampling
from sidewatch.storage.counts.stale import log_volume
from sidewatch.storage.db.bulk import delete_among, insert_rows, select_among, upsert_rows
from sidewatch.storage.db.datasets import Dataset, MismatchError
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import VOLUME, daily_posts, datasets, observations, volume_samples


class Volume(Struct, frozen=True, gc=False):
    """All the posts of one bucket, relevant or not, and the share of it that was observed."""

    bucket: datetime
    posts: int
    observed: float


class Extent(Struct, frozen=True):
    """A dataset at a glance. `posts` counts all that were seen, relevant or not."""

    name: str
    live: bool
    first_day: datetime | None
    last_day: datetime | None
    posts: int


def extents(connection: Connection) -> list[Extent]:
    days = VOLUME["day"]
    posts = func.coalesce(func.sum(days.c.posts), 0).cast(BigInteger)
    query = (
        select(*datasets.c["name", "live"])
        .add_columns(func.min(days.c.bucket), func.max(days.c.bucket), posts)
        .outerjoin_from(datasets, days, days.c.dataset_id == datasets.c.id)
        .group_by(*datasets.c["name", "live"])
        .order_by(datasets.c.name)
    )
    return [Extent(*row) for row in connection.execute(query)]


def record_seen(connection: Connection, dataset: Dataset, batch: Batch) -> None:
    """Add a batch's volume sample and observations, for the next roll-up."""
    seen = {hour_start(number): keys for number, keys in batch.seen.items()}
    _merge_samples(connection, dataset, seen, live=batch.live)
    for observation in batch.observations:
        _merge_observation(connection, dataset, observation)
    if touched := [*seen, *(observation.start for observation in batch.observations)]:
        log_volume(connection, dataset, min(touched))


def refuse_dump_after_going_live(connection: Connection, dataset: Dataset, batch: Batch) -> None:
    """A dump may give a live dataset its baseline, but must set off none of its alerts."""
    if batch.live or not dataset.live or not batch.seen:
        return
    first = connection.scalar(
        select(func.min(observations.c.started_at)).filter_by(dataset_id=dataset.id)
    ) or connection.scalar(
        select(func.min(volume_samples.c.hour)).filter_by(dataset_id=dataset.id, live=True)
    )
    if first and max(batch.seen) >= hour_number(first):
        raise MismatchError(
            f"Dataset {dataset.name} is live, and a replay must alert nobody. Use another dataset, "
            f"or replay only its baseline, with --until {floor(first, HOUR):%Y-%m-%dT%H:%M}."
        )


def posts_by_platform(
    connection: Connection, dataset: Dataset, since: datetime | None
) -> Counter[tuple[str, int]]:
    """The posts that passed the gate, by platform and the day's number."""
    which = daily_posts.c["platform", "bucket"]
    query = select(*which, func.sum(daily_posts.c.posts)).group_by(*which)
    query = query.where(daily_posts.c.dataset_id == dataset.id, *within(which[1], since, None))
    return Counter(
        {(row[0], hour_number(row[1]) // 24): row[2] for row in connection.execute(query)}
    )


def sampled_hours(
    connection: Connection, dataset: Dataset, since: datetime | None
) -> Sequence[tuple[datetime, int, bool]]:
    """Each hour with posts: its start, how many, and whether a live source saw them."""
    query = select(*volume_samples.c["hour", "posts", "live"]).order_by(volume_samples.c.hour)
    query = query.where(
        volume_samples.c.dataset_id == dataset.id, *within(volume_samples.c.hour, since, None)
    )
    return [(hour, posts, live) for hour, posts, live in connection.execute(query)]


def replayed_days_before(
    connection: Connection, dataset: Dataset, day: datetime, limit: int
) -> list[datetime]:
    """The nearest days on which a dump has posts, the latest first."""
    query = select(volume_samples.c.hour).filter_by(dataset_id=dataset.id, live=False)
    query = query.where(volume_samples.c.hour < day).order_by(volume_samples.c.hour.desc())
    days = {floor(hour, DAY) for hour in connection.scalars(query.limit(24 * limit))}
    return sorted(days, reverse=True)[:limit]


def observed_since(
    connection: Connection, dataset: Dataset, since: datetime | None
) -> list[Observation]:
    query = select(*observations.c["source", "started_at", "ended_at"]).where(
        observations.c.dataset_id == dataset.id, *within(observations.c.ended_at, since, None)
    )
    return [
        Observation(source, max(start, since or start), end)
        for source, start, end in connection.execute(query)
    ]


def last_observed(connection: Connection, dataset: Dataset) -> dict[str, datetime]:
    """The time up to which each live source has reported."""
    query = select(observations.c.source, func.max(observations.c.ended_at))
    query = query.where(observations.c.dataset_id == dataset.id).group_by(observations.c.source)
    return dict(connection.execute(query).all())


def read_volume(
    connection: Connection,
    dataset: Dataset,
    span: Span,
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[Volume]:
    """In time order. A bucket that is missing was not observed at all."""
    table = VOLUME[span]
    query = select(*table.c["bucket", "posts", "observed"]).order_by(table.c.bucket)
    query = query.where(table.c.dataset_id == dataset.id, *within(table.c.bucket, since, until))
    return [Volume(*row) for row in connection.execute(query)]


def replace_volume(
    connection: Connection,
    dataset: Dataset,
    span: Span,
    since: datetime | None,
    volumes: Sequence[Volume],
) -> set[datetime]:
    """Make these the dataset's only buckets from `since` on, and return the days that differ."""
    table = VOLUME[span]
    stored = set(read_volume(connection, dataset, span, since))
    dropped = {volume.bucket for volume in stored} - {volume.bucket for volume in volumes}
    delete_among(connection, table.c.bucket, dropped, table.c.dataset_id == dataset.id)
    rows = [
        {"dataset_id": dataset.id, "bucket": v.bucket, "posts": v.posts, "observed": v.observed}
        for v in volumes
        if v not in stored
    ]
    upsert_rows(connection, table, rows)
    return {floor(volume.bucket, DAY) for volume in stored.symmetric_difference(volumes)}


def _merge_samples(
    connection: Connection, dataset: Dataset, seen: Mapping[datetime, tuple[int, ...]], live: bool
) -> None:
    query = select(*volume_samples.c["hour", "sample"])
    query = query.where(volume_samples.c.dataset_id == dataset.id)
    stored = dict(select_among(connection, query, volume_samples.c.hour, seen))
    merged = {hour: sampling.merge(stored.get(hour, b""), keys) for hour, keys in seen.items()}
    rows = [
        {
            "dataset_id": dataset.id,
            "hour": hour,
            "live": live,
            "posts": sampling.estimate(sample),
            "sample": sample,
        }
        for hour, sample in merged.items()
        if sample != stored.get(hour)
    ]
    upsert_rows(connection, volume_samples, rows)


def _merge_observation(connection: Connection, dataset: Dataset, new: Observation) -> None:
    """Join it with those that it touches, so that a month without a break is one row."""
    touching = observations.delete().where(
        observations.c.dataset_id == dataset.id,
        observations.c.source == new.source,
        observations.c.started_at <= new.end,
        observations.c.ended_at >= new.start,
    )
    joined = connection.execute(touching.returning(*observations.c["started_at", "ended_at"]))
    starts, ends = zip((new.start, new.end), *joined, strict=True)
    row = {"source": new.source, "started_at": min(starts), "ended_at": max(ends)}
    insert_rows(connection, observations, [{"dataset_id": dataset.id, **row}])
