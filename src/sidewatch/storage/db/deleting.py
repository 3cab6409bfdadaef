"""Delete a dataset with everything that belongs to it."""

from sqlalchemy import Connection, Table, select

from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.erasure import note_erasure
from sidewatch.storage.db.heartbeats import reading_job
from sidewatch.storage.db.schema import bookmarks, datasets, heartbeats, posts, series
from sidewatch.storage.signals.episodes import signals


def delete_rows(connection: Connection, dataset: Dataset, tables: list[Table]) -> None:
    """A table's rows belong to a dataset by its id, or through a series, a signal or a post."""
    owners = {"series_id": series.c.id, "signal_id": signals.c.id, "post_key": posts.c.key}
    for table in tables:
        if "dataset_id" not in table.c and (
            link := next((c for c in owners if c in table.c), None)
        ):
            its_own = select(owners[link]).filter_by(dataset_id=dataset.id)
            connection.execute(table.delete().where(table.c[link].in_(its_own)))
    for table in tables:
        if "dataset_id" in table.c:
            connection.execute(table.delete().filter_by(dataset_id=dataset.id))
    jobs = heartbeats.c.name.in_([f"{job}:{dataset.name}" for job in ("judge", "expire")])
    readers = heartbeats.c.name.startswith(reading_job(dataset.name, ""), autoescape=True)
    connection.execute(heartbeats.delete().where(jobs | readers))
    connection.execute(bookmarks.delete().filter_by(dataset=dataset.name))
    connection.execute(datasets.delete().filter_by(id=dataset.id))
    note_erasure(connection)
