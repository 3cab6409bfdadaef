"""Bring counts, volume and coverage up to date with what has been ingested."""

from datetime import datetime
from itertools import groupby

from sqlalchemy import Connection

from sidewatch.buckets import DAY, floor, hour_number, hour_start
from sidewatch.signals.coverage import declared_coverage, inferred_coverage
from sidewatch.storage.counts import volume
from sidewatch.storage.counts.recount import is_stale, recount_some
from sidewatch.storage.counts.volume import Volume
from sidewatch.storage.db.datasets import Dataset, lock_dataset, mark_revised, update_dataset
from sidewatch.storage.db.store import Store


def roll_up(store: Store, name: str, *, hurried_at: datetime | None = None) -> None:
    """Safe to call at any time, from any process. With nothing stale it only reads.

    A caller that comes every second gives the time as `hurried_at`. The busiest series are then
    recounted less often, and only a call without it is sure to leave nothing stale.
    """
    with store.read() as connection:
        if not is_stale(connection, name, hurried_at):
            return
    more = True
    while more:
        with store.write() as connection:
            dataset = lock_dataset(connection, name)
            more = recount_some(connection, dataset, hurried_at)
            # In the last transaction, so that coverage never claims time that is not yet counted.
            if not more and dataset.volume_stale_since:
                _roll_up_volume(connection, dataset, floor(dataset.volume_stale_since, DAY))
            mark_revised(connection, dataset)


def _roll_up_volume(connection: Connection, dataset: Dataset, since: datetime | None) -> None:
    sampled = volume.sampled_hours(connection, dataset, since)
    if not all(live for _, _, live in sampled):
        # A dump's silences are judged by the days around them, so all of it is looked at again.
        since = None
        sampled = volume.sampled_hours(connection, dataset, since)
    posts = {hour_number(hour): count for hour, count, _ in sampled}
    dumped = {hour_number(hour): count for hour, count, live in sampled if not live}
    observed = declared_coverage(volume.observed_since(connection, dataset, since))
    observed |= dict.fromkeys(inferred_coverage(dumped), 1.0)

    hours = [
        Volume(hour_start(hour), posts.get(hour, 0), observed.get(hour, 0.0))
        for hour in sorted({*posts, *observed})
    ]
    days = []
    for day, group in groupby(hours, lambda hour: floor(hour.bucket, DAY)):
        parts = list(group)
        days.append(Volume(day, sum(h.posts for h in parts), sum(h.observed for h in parts) / 24))
    volume.replace_volume(connection, dataset, "hour", since, hours)
    volume.replace_volume(connection, dataset, "day", since, days)
    update_dataset(connection, dataset, volume_stale_since=None)
