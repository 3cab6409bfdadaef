"""How far each dataset has been judged, and what was expected of its series."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    Table,
    Text,
    select,
)

from sidewatch.records import JudgingCause
from sidewatch.storage.db.bulk import insert_rows, upsert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Time

detections = Table(
    "detections",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("live", Boolean, nullable=False),
    Column("rule", Text, nullable=False),
    Column("judged_until", Time),
    Column("judging", Boolean, nullable=False),
    Column("note", Text, nullable=False),
    Column("progress", Text, nullable=False),
    Column("cause", Text),
    Column("reached", Time),
    Column("overdue_at", Time),
    Column("alerts_from", Time),
    Column("search_terms", Text, nullable=False, server_default=""),
)

BAND = ("reports_expected", "reports_limit", "posts_expected", "posts_limit")

# No row: the day could not be judged, or the series has lately been too rare to signal.
daily_bands = Table(
    "daily_bands",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("bucket", Time, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    *(Column(name, Double, nullable=False) for name in BAND),
    Index(None, "dataset_id", "bucket"),
    sqlite_with_rowid=False,
)


class Detection(Struct, frozen=True, kw_only=True):
    """The last run of the detector over a dataset."""

    revision: int
    live: bool
    rule: str
    """The detector and its settings, as JSON."""
    judged_until: datetime | None
    judging: bool
    """False while the detector cannot judge. `note` says why."""
    note: str
    progress: str
    """What the next live run goes on from, as JSON."""
    search_terms: str
    """The ids of the drugs that it was taken to be collected by, with spaces between."""
    cause: JudgingCause | None = None
    reached: datetime | None = None
    """How far the posts have been judged, which may be part of the way through an hour."""
    overdue_at: datetime | None = None
    """If it has not been judged again by then, a live dataset has fallen behind."""
    alerts_from: datetime | None = None
    """When it was first watched. What a source fetched from before then alerts nobody."""


def read_detection(connection: Connection, dataset: Dataset) -> Detection | None:
    query = select(*detections.c[Detection.__struct_fields__])
    row = connection.execute(query.where(detections.c.dataset_id == dataset.id)).mappings().first()
    return Detection(**row) if row else None


def save_detection(connection: Connection, dataset: Dataset, detection: Detection) -> None:
    upsert_rows(connection, detections, [{"dataset_id": dataset.id, **asdict(detection)}])


def judged_days(
    connection: Connection, dataset: Dataset, since: datetime | None, until: datetime | None
) -> set[datetime]:
    """The midnights that begin the days on which a rise could have been raised."""
    query = select(daily_bands.c.bucket).distinct().filter_by(dataset_id=dataset.id)
    return set(connection.scalars(query.where(*within(daily_bands.c.bucket, since, until))))


def clear_bands(connection: Connection, dataset: Dataset, since: datetime | None) -> None:
    here = daily_bands.c.dataset_id == dataset.id, *within(daily_bands.c.bucket, since, None)
    connection.execute(daily_bands.delete().where(*here))


def add_bands(
    connection: Connection, dataset: Dataset, day: datetime, bands: Iterable[tuple[float, ...]]
) -> None:
    """Each band is a series id, then the expected count and limit of reports, and of posts."""
    shared = {"dataset_id": dataset.id, "bucket": day}
    rows = [dict(zip(("series_id", *BAND), band, strict=True), **shared) for band in bands]
    insert_rows(connection, daily_bands, rows)
