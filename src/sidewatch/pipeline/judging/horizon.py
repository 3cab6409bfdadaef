"""How far a live dataset may be judged: no further than its slowest working source has read."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection

from sidewatch.storage.counts.volume import last_observed
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.heartbeats import last_beats, reading_job

# A source whose cursor stands still for this long must not hold the others back.
SOURCE_DOWN_AFTER = timedelta(minutes=5)


def judgeable_until(
    connection: Connection,
    dataset: Dataset,
    now: datetime,
    stored: Mapping[str, datetime] | None = None,
) -> datetime:
    """`stored` says how far each source's posts are stored, where that lags behind its word."""
    observed = last_observed(connection, dataset) if stored is None else stored
    limits = [
        observed[name] for name in working_sources(connection, dataset, now) if name in observed
    ]
    return min([now, *limits, *([max(stored.values())] if stored else [])])


def working_sources(connection: Connection, dataset: Dataset, now: datetime) -> list[str]:
    """Asked of the store, since the dataset's sources may be read by other processes."""
    beats = last_beats(connection)
    return [
        source
        for source in last_observed(connection, dataset)
        if (moved := beats.get(reading_job(dataset.name, source)))
        and abs(now - moved) < SOURCE_DOWN_AFTER
    ]
