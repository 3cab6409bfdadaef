"""How far a live dataset may be judged: no further than its slowest working source has read."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from sidewatch.storage.counts.volume import last_observed
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.heartbeats import last_beats, reading_job
from sidewatch.storage.db.store import Store

# A source whose cursor stands still for this long must not hold the others back.
SOURCE_DOWN_AFTER = timedelta(minutes=5)


def sources_read_until(store: Store, dataset: Dataset, now: datetime) -> datetime:
    with store.read() as connection:
        return min([now, *working_sources(connection, dataset, now).values()])


def working_sources(connection: Connection, dataset: Dataset, now: datetime) -> dict[str, datetime]:
    """How far each has read. The store is asked, since other processes may be reading them."""
    beats = last_beats(connection)
    return {
        source: until
        for source, until in last_observed(connection, dataset).items()
        if (moved := beats.get(reading_job(dataset.name, source)))
        and abs(now - moved) < SOURCE_DOWN_AFTER
    }
