"""Drop a live dataset's oldest days."""

from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection, select

from sidewatch.buckets import HOUR, floor
from sidewatch.storage.cases.saving import expire_cases
from sidewatch.storage.counts.blocks import sum_block
from sidewatch.storage.counts.stale import log_reporters
from sidewatch.storage.db import schema
from sidewatch.storage.db.bulk import delete_among
from sidewatch.storage.db.datasets import Dataset, lock_dataset, mark_revised
from sidewatch.storage.db.erasure import note_erasure
from sidewatch.storage.db.schema import evidence, hourly_counts, posts
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.storage.db.timescale import drop_old_chunks
from sidewatch.storage.posts.counted import counted_posts
from sidewatch.storage.posts.mentions import delete_mentions
from sidewatch.storage.signals.detection import daily_bands

_POSTS_PER_TRANSACTION = 2_000
_TRANSACTIONS_PER_CALL = 10


def expire_history(store: Store, dataset: Dataset, before: datetime) -> bool:
    """Drop posts, counts and coverage from before the start of some day. True once all are gone.

    A large day takes many calls, so that neither writers nor the caller wait for it.
    """
    # Whatever stands in the way, the rows are deleted one by one below.
    with suppress(StoreError), store.write() as connection:
        drop_old_chunks(connection, dataset.id, before)
    for _ in range(_TRANSACTIONS_PER_CALL):
        with store.write() as connection:
            lock_dataset(connection, dataset.name)
            if not _drop_oldest_posts(connection, dataset, before):
                _drop_the_rest(connection, dataset, before)
                return True
        store.give_way()
    return False


def _drop_oldest_posts(connection: Connection, dataset: Dataset, before: datetime) -> bool:
    old = select(*posts.c["key", "created_at"]).filter_by(dataset_id=dataset.id)
    old = old.where(posts.c.created_at < before).order_by(posts.c.created_at)
    times = {
        row.key: row.created_at for row in connection.execute(old.limit(_POSTS_PER_TRANSACTION))
    }
    if not times:
        return False
    dropped = counted_posts(connection, times)
    delete_mentions(connection, dropped)
    log_reporters(connection, dataset, dropped)
    for column in (evidence.c.post_key, posts.c.key):
        delete_among(connection, column, times)
    reached = max(times.values())
    expire_cases(connection, dataset, reached)
    hours = hourly_counts.delete().filter_by(dataset_id=dataset.id)
    connection.execute(hours.where(hourly_counts.c.bucket < floor(reached, HOUR)))
    note_erasure(connection)
    return True


def _drop_the_rest(connection: Connection, dataset: Dataset, before: datetime) -> None:
    expire_cases(connection, dataset, before)
    by_bucket = *schema.COUNTS.values(), *schema.VOLUME.values(), *schema.RELEVANT.values()
    for time in (
        schema.volume_samples.c.hour,
        schema.observations.c.ended_at,
        schema.stale_counts.c.day,
        schema.changed_days.c.day,
        *(table.c.bucket for table in (*by_bucket, schema.block_counts, daily_bands)),
    ):
        table = time.table
        connection.execute(table.delete().where(table.c.dataset_id == dataset.id, time < before))
    sum_block(connection, dataset, before)
    observations = schema.observations
    straddling = observations.c.dataset_id == dataset.id, observations.c.started_at < before
    connection.execute(observations.update().where(*straddling).values(started_at=before))
    mark_revised(connection, dataset)
