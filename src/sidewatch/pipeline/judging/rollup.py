"""Bring counts, volume and coverage up to date with what has been ingested."""

from datetime import datetime
from itertools import groupby

from sqlalchemy import Connection

from sidewatch.buckets import DAY, floor, hour_number, hour_start
from sidewatch.pipeline.judging.recount import Recount
from sidewatch.records import Span
from sidewatch.signals.coverage import NEARBY_DAYS, inferred_coverage
from sidewatch.signals.sources import USUAL_DAYS, weighed_coverage
from sidewatch.storage.counts import stale, volume
from sidewatch.storage.counts.volume import Volume
from sidewatch.storage.db.datasets import Dataset, find_dataset, lock_dataset, mark_revised
from sidewatch.storage.db.store import Store

_SOURCE_OF = {"twitter": "x"}
"""Other live sources are named for their platforms."""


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
            first = min(entries.values(), default=None)
            since, volumes = _volumes(connection, dataset, first, recount)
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
    connection: Connection, dataset: Dataset, since: datetime | None, recount: Recount
) -> tuple[datetime | None, dict[Span, list[Volume]]]:
    """The hours and days that what was seen from `since` on may have changed, and their start."""
    if since is None:
        return None, {}
    sampled = volume.sampled_hours(connection, dataset, since)
    if not all(live for _, _, live in sampled):
        # A dump's silences are judged by the days around them. So the days just before may change
        # too, and to judge those again takes the days before them.
        earlier = volume.replayed_days_before(connection, dataset, since, 2 * NEARBY_DAYS + 1)
        since = earlier[NEARBY_DAYS] if len(earlier) > NEARBY_DAYS else None
        sampled = volume.sampled_hours(connection, dataset, since and earlier[-1])
    posts = {hour_number(hour): count for hour, count, _ in sampled}
    dumped = {hour_number(hour): count for hour, count, live in sampled if not live}
    observed = _declared(connection, dataset, since, recount)
    observed |= dict.fromkeys(inferred_coverage(dumped), 1.0)

    hours = [
        Volume(hour_start(hour), posts.get(hour, 0), observed.get(hour, 0.0))
        for hour in sorted({*posts, *observed})
        if not since or hour >= hour_number(since)
    ]
    days = []
    for day, group in groupby(hours, lambda hour: floor(hour.bucket, DAY)):
        parts = list(group)
        days.append(Volume(day, sum(h.posts for h in parts), sum(h.observed for h in parts) / 24))
    return since, {"hour": hours, "day": days}


def _declared(
    connection: Connection, dataset: Dataset, since: datetime | None, recount: Recount
) -> dict[int, float]:
    earlier = since and since - USUAL_DAYS * DAY
    observations = volume.observed_since(connection, dataset, earlier)
    if not observations:
        return {}
    posts = volume.posts_by_platform(connection, dataset, earlier)
    for (hour, _, platform, _), more in recount.relevant.items():
        posts[platform, hour // 24] += more
    by_source = {
        (_SOURCE_OF.get(platform, platform), day): n for (platform, day), n in posts.items()
    }
    return weighed_coverage(observations, by_source)
