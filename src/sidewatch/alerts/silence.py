"""Tell subscribers when a collector stops reporting, since no news would pass for good news."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.alerts.matching import hears_of_health
from sidewatch.alerts.queueing import queue
from sidewatch.settings import Settings
from sidewatch.storage.alerts.subscriptions import all_subscriptions
from sidewatch.storage.counts.volume import last_observed
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.heartbeats import set_silent_sources, silent_sources


def announce_silences(
    connection: Connection, dataset: Dataset, settings: Settings, now: datetime
) -> None:
    """Each silence is told once, and so is its end. The caller holds the dataset's lock."""
    patience = timedelta(minutes=settings.silence_minutes)
    heard = last_observed(connection, dataset)
    before = silent_sources(connection, dataset)
    # A collector that is working through a backlog is still in the silence that it began with.
    silent = {
        source: before.get(source, time) for source, time in heard.items() if now - time > patience
    }
    if silent == before:
        return
    set_silent_sources(connection, dataset, silent)
    listeners = [s for s in all_subscriptions(connection) if hears_of_health(s.interest, dataset)]
    for source in sorted((silent.keys() ^ before.keys()) & heard.keys()):
        since = silent.get(source) or before[source]
        message = messages.about_collector(
            dataset.name, source, since, now, silent=source in silent
        )
        topic = f"silence/{dataset.name}/{source}/{since.isoformat()}"
        for subscription in listeners:
            queue(connection, subscription, topic, message.type, message, now)
