"""Bring counts, volume and coverage up to date with what has been ingested."""

from datetime import datetime
from itertools import groupby

from sqlalchemy import Connection

from sidewatch.buckets import DAY, floor, hour_number, hour_start
from sidewatch.pipeline.judging.recount import Recount
from sidewatch.records import Span
from sidewatch.signals.coverage import inferred_coverage
from sidewatch.signals.sources import USUAL_DAYS, weighed_coverage
from sidewatch.storage.counts import stale, volume
from sidewatch.storage.counts.volume import Volume
from sidewatch.storage.db.datasets import Dataset, find_dataset, lock_dataset, mark_revised
from sidewatch.storage.db.store import Store


def roll_up(store: Store, name: str) -> None:
    """Safe to call at any time, from any process. With nothing stale it only reads.

    Each pass works on a snapshot, and takes the writers' lock only to store what it found.
    """
    while not store.read_only:
        with store.read() as connection:
            if not stale.is_stale(connection, name):
                return
            dataset = find_dataset(connection, name)
            recount = Recount(connection, dataset)
            # In the last pass, so that coverage never claims time that is not yet counted.
            entries = recount.volume_entries if recount.complete else {}
            since, volumes = _volumes(connection, dataset, min(entries.values(), default=None))
        with store.write() as connection:
            if lock_dataset(connection, name).revision != dataset.revision:
                continue  # Another process has counted the same changes.
            recount.write(connection)
            days = set(recount.days)
            for span, buckets in volumes.items():
                days |= volume.replace_volume(connection, dataset, span, since, buckets)
            stale.forget(connection, entries)
            mark_revised(connection, dataset, days)
        if recount.complete:
            return


def _volumes(
    connection: Connection, dataset: Dataset, since: datetime | None
) -> tuple[datetime | None, dict[Span, list[Volume]]]:
    """The hours and days that what was seen from `since` on may have changed, and their start."""
    if since is None:
        return None, {}
    sampled = volume.sampled_hours(connection, dataset, since)
    if not all(live for _, _, live in sampled):
        # A dump's silences are judged by the days around them, so all of it is looked at again.
        since = None
        sampled = volume.sampled_hours(connection, dataset, since)
    posts = {hour_number(hour): count for hour, count, _ in sampled}
    dumped = {hour_number(hour): count for hour, count, live in sampled if not live}
    observed = _declared(connection, dataset, since) | dict.fromkeys(inferred_coverage(dumped), 1.0)

    hours = [
        Volume(hour_start(hour), posts.get(hour, 0), observed.get(hour, 0.0))
        for hour in sorted({*posts, *observed})
    ]
    days = []
    for day, group in groupby(hours, lambda hour: floor(hour.bucket, DAY)):
        parts = list(group)
        days.append(Volume(day, sum(h.posts for h in parts), sum(h.observed for h in parts) / 24))
    return since, {"hour": hours, "day": days}


def _declared(connection: Connection, dataset: Dataset, since: datetime | None) -> dict[int, float]:
    earlier = since and since - USUAL_DAYS * DAY
    observations = volume.observed_since(connection, dataset, earlier)
    if not observations:
        return {}
    shares = weighed_coverage(observations, volume.posts_by_source(connection, dataset, earlier))
    return {
        hour: share for hour, share in shares.items() if not since or hour >= hour_number(since)
    }
