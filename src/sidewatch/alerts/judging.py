"""Tell subscribers when a live dataset cannot be judged, and why, and when it can again."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.alerts.matching import hears_of_health
from sidewatch.alerts.queueing import queue
from sidewatch.records import JudgingCause
from sidewatch.storage.alerts.subscriptions import all_subscriptions
from sidewatch.storage.counts.volume import last_observed
from sidewatch.storage.db.bookmarks import load_bookmark, save_bookmark
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.heartbeats import silent_sources
from sidewatch.storage.signals.status import judging_status

LASTING = timedelta(minutes=5)
"""A shorter lapse, as after a restart, is told to nobody."""
_BOOKMARK = "alerts:judging"


class _Lapse(Struct, frozen=True):
    since: datetime | None = None
    told: JudgingCause | None = None


def announce_judging(connection: Connection, dataset: Dataset, now: datetime) -> None:
    """Each cause is told once, and so is the end. The caller holds the dataset's lock."""
    status = judging_status(connection, dataset, now)
    lapse = before = load_bookmark(connection, dataset.name, _BOOKMARK, _Lapse) or _Lapse()
    if status.judging:
        lapse, is_news = _Lapse(), before.told is not None
    elif _every_source_is_silent(connection, dataset):
        # Subscribers have just been told so, and that says it all.
        lapse, is_news = lapse if lapse.told else _Lapse(), False
    else:
        since = min(lapse.since or now, now)
        is_news = now - since >= LASTING and status.cause != lapse.told
        lapse = replace(lapse, since=since, told=status.cause if is_news else lapse.told)
    if lapse != before:
        save_bookmark(connection, dataset.name, _BOOKMARK, lapse)
    if is_news:
        message = messages.about_judging(dataset.name, status, now)
        topic = f"judging/{dataset.name}/{lapse.since or before.since}"
        for subscription in all_subscriptions(connection):
            if hears_of_health(subscription.interest, dataset):
                queue(connection, subscription, topic, status.cause or "resumed", message, now)


def _every_source_is_silent(connection: Connection, dataset: Dataset) -> bool:
    silent = silent_sources(connection, dataset)
    return bool(silent) and silent.keys() >= last_observed(connection, dataset).keys()
