"""Everything that follows ingestion: roll up, judge, queue alerts, deliver, expire."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sidewatch.alerts.courier import Courier, deliver
from sidewatch.alerts.judging import announce_judging
from sidewatch.alerts.new_cases import announce_cases
from sidewatch.alerts.queueing import queue_digests
from sidewatch.alerts.silence import announce_silences
from sidewatch.buckets import DAY, floor
from sidewatch.pipeline.judging.horizon import sources_read_until
from sidewatch.pipeline.judging.live import judge_live
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import SignalChange
from sidewatch.settings import Settings
from sidewatch.storage.alerts.outbox import discard_orphans, forget_sent
from sidewatch.storage.db import retention
from sidewatch.storage.db.datasets import Dataset, all_datasets, lock_dataset
from sidewatch.storage.db.expiry import expire
from sidewatch.storage.db.heartbeats import beat, last_beats
from sidewatch.storage.db.store import Store

JUDGE_EVERY = timedelta(minutes=1)
CHORES_EVERY = timedelta(seconds=15)
SENT_KEPT_FOR = timedelta(days=30)


def tick(
    store: Store,
    settings: Settings,
    now: datetime,
    *,
    courier: Courier | None = None,
    judge_until: Mapping[str, datetime] | None = None,
    force: bool = False,
) -> list[SignalChange]:
    """Call it every second or so, from any number of processes. Most calls only read.

    1. New serious cases and situations are queued, and counts catch up with what has been ingested.
    2. Once a minute, or with `force`, each live dataset is judged as far as its slowest working
       source has read. Its signals and their alerts commit together. Given `judge_until`, only the
       datasets that it names are judged, and no further than it says.
    3. Silent collectors, lapses in judging and due digests are queued, old data expires, and the
       heartbeat beats.
    4. The courier starts on what is due. Without one, delivery is over when this returns.

    Each step is a transaction that the next call makes up for, so a crash loses nothing.
    """
    with store.read() as connection:
        datasets, beats = all_datasets(connection), last_beats(connection)
    live = [dataset for dataset in datasets if dataset.live]
    changes = []
    chores_are_due = force or _is_due(beats, "tick", CHORES_EVERY, now)
    try:
        if chores_are_due:
            _announce_cases(store, live, settings, now)
        for dataset in datasets:
            roll_up(store, dataset.name)
        for dataset in live:
            limit = now if judge_until is None else judge_until.get(dataset.name)
            if limit and (force or _is_due(beats, f"judge:{dataset.name}", JUDGE_EVERY, now)):
                until = min(limit, sources_read_until(store, dataset, now))
                roll_up(store, dataset.name)
                changes += judge_live(store, dataset.name, settings, now, until)
                with store.write() as connection:
                    beat(connection, f"judge:{dataset.name}", now)
        if chores_are_due:
            awake_since = _awake_since(beats, settings, now)
            # Just after a start, the collectors have not had their chance to report.
            if now - awake_since >= timedelta(minutes=settings.silence_minutes):
                _look_for_silence(store, live, settings, now)
            _expire_history(store, live, settings, beats, now)
            _do_chores(store, settings, now)
            with store.write() as connection:
                beat(connection, "awake", awake_since)
                beat(connection, "tick", now)
    finally:
        # Alerts that are already owed go out even while judging fails.
        if courier:
            courier.dispatch(now)
        else:
            deliver(store, now)
    return changes


def check_on(store: Store, settings: Settings, now: datetime) -> None:
    """The part of a tick that an outsider can do, for when the runners may have stopped.

    It judges nothing, since it cannot know how far ingestion has got, and leaves no heartbeat.
    """
    with store.read() as connection:
        live = [dataset for dataset in all_datasets(connection) if dataset.live]
    _announce_cases(store, live, settings, now)
    _look_for_silence(store, live, settings, now)
    _do_chores(store, settings, now)
    deliver(store, now)


def _announce_cases(
    store: Store, live: Sequence[Dataset], settings: Settings, now: datetime
) -> None:
    for dataset in live:
        with store.write() as connection:
            announce_cases(connection, dataset, settings, now)


def _look_for_silence(
    store: Store, live: Sequence[Dataset], settings: Settings, now: datetime
) -> None:
    for dataset in live:
        with store.write() as connection:
            announce_silences(connection, lock_dataset(connection, dataset.name), settings, now)
            announce_judging(connection, dataset, now)


def _do_chores(store: Store, settings: Settings, now: datetime) -> None:
    with store.write() as connection:
        queue_digests(connection, now)
        forget_sent(connection, now - SENT_KEPT_FOR)
        discard_orphans(connection)
    expire(store, settings, now)


def _expire_history(
    store: Store,
    live: Sequence[Dataset],
    settings: Settings,
    beats: Mapping[str, datetime],
    now: datetime,
) -> None:
    """Of live datasets only: a replayed archive is old by nature."""
    for dataset in live:
        job = f"expire:{dataset.name}"
        if settings.history_days and _is_due(beats, job, DAY, now):
            before = floor(now, DAY) - settings.history_days * DAY
            if retention.expire_history(store, dataset, before):
                with store.write() as connection:
                    beat(connection, job, floor(now, DAY))


def _is_due(beats: Mapping[str, datetime], job: str, every: timedelta, now: datetime) -> bool:
    # Either way, so that a beat from a clock that ran ahead cannot hold the job off.
    return job not in beats or abs(now - beats[job]) >= every


def _awake_since(beats: Mapping[str, datetime], settings: Settings, now: datetime) -> datetime:
    """When ticks began, after the latest long break in them."""
    slept = _is_due(beats, "tick", 2 * timedelta(minutes=settings.silence_minutes), now)
    return now if slept else min(beats.get("awake", now), now)
