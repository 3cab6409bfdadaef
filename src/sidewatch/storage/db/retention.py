"""Forget what has been kept long enough."""

from datetime import datetime

from sqlalchemy import Connection, exists, select

from sidewatch.storage.cases.saving import expire_cases
from sidewatch.storage.cases.tables import confirmed_texts
from sidewatch.storage.counts.blocks import sum_block
from sidewatch.storage.db import schema
from sidewatch.storage.db.datasets import Dataset, mark_revised
from sidewatch.storage.db.schema import (
    evidence,
    mention_rows,
    posts,
    rejections,
    series,
    tombstones,
)
from sidewatch.storage.db.timescale import drop_old_chunks
from sidewatch.storage.signals.detection import daily_bands

_EXPIRING = evidence, confirmed_texts, rejections, tombstones


def anything_expired(connection: Connection, now: datetime) -> bool:
    return any(
        connection.scalar(select(exists().where(table.c.expires_at <= now))) for table in _EXPIRING
    )


def expire_text(connection: Connection, now: datetime) -> None:
    for table in _EXPIRING:
        connection.execute(table.delete().where(table.c.expires_at <= now))


def expire_history(connection: Connection, dataset: Dataset, before: datetime) -> None:
    """Drop the dataset's posts, counts and coverage from before the start of some day."""
    drop_old_chunks(connection, dataset.id, before)
    expire_cases(connection, dataset, before)
    old_posts = posts.c.dataset_id == dataset.id, posts.c.created_at < before
    its_series = select(series.c.id).where(series.c.dataset_id == dataset.id)
    connection.execute(
        evidence.delete().where(evidence.c.post_key.in_(select(posts.c.key).where(*old_posts)))
    )
    connection.execute(
        mention_rows.delete().where(
            mention_rows.c.series_id.in_(its_series), mention_rows.c.hour < before
        )
    )
    for time in (
        posts.c.created_at,
        schema.volume_samples.c.hour,
        schema.observations.c.ended_at,
        schema.stale_counts.c.day,
        schema.changed_days.c.day,
        *(table.c.bucket for table in schema.RELEVANT.values()),
        daily_bands.c.bucket,
        schema.block_counts.c.bucket,
        *(table.c.bucket for table in (*schema.COUNTS.values(), *schema.VOLUME.values())),
    ):
        table = time.table
        connection.execute(table.delete().where(table.c.dataset_id == dataset.id, time < before))
    sum_block(connection, dataset, before)
    observations = schema.observations
    straddling = observations.c.dataset_id == dataset.id, observations.c.started_at < before
    connection.execute(observations.update().where(*straddling).values(started_at=before))
    mark_revised(connection, dataset)
