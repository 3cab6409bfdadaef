"""The tables behind the counts. Signals, alerts and case reports add theirs to `metadata`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from sidewatch.records import Span
from sidewatch.storage.db.types import NAMING, Key, Time

metadata = MetaData(naming_convention=NAMING)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("key_id", Text, nullable=False),
    Column("live", Boolean, nullable=False),
    # Goes up whenever counts or coverage change, so that what was derived from them can tell.
    Column("revision", BigInteger, nullable=False),
    Column("volume_stale_since", Time),
)

# Keys are hashed with the dataset's name, so they are unique across datasets.
posts = Table(
    "posts",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
    Column("author", BigInteger, nullable=False, index=True),
    Column("wording", BigInteger, nullable=False),
    Column("revision", LargeBinary, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("analyser", Text, nullable=False),
    Index(None, "dataset_id", "analyser", "created_at"),
)

# The keys of deleted posts and removed authors, so that a late copy cannot bring one back.
tombstones = Table(
    "tombstones",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("expires_at", Time, index=True),
)

evidence = Table(
    "evidence",
    metadata,
    Column("id", Key, primary_key=True),
    Column("post_key", BigInteger, nullable=False, unique=True),
    Column("dataset_id", Integer, nullable=False),
    Column("hour", Time, nullable=False),
    Column("analysis", Text, nullable=False),  # JSON, with the masked text
    Column("link", Text),
    Column("expires_at", Time, nullable=False, index=True),
    Index(None, "dataset_id", "hour"),
)

series = Table(
    "series",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("concept", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("drug", Text),
    Column("effect", Text),
    UniqueConstraint("dataset_id", "concept", "kind"),
    Index(None, "dataset_id", "drug"),
    Index(None, "dataset_id", "effect"),
)

mentions = Table(
    "mentions",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("hour", Time, primary_key=True),
    Column("post_key", BigInteger, primary_key=True, index=True),
    Column("author", BigInteger, nullable=False),
    Column("wording", BigInteger, nullable=False),
    Column("report", Boolean, nullable=False),
    Column("serious", Boolean, nullable=False),
    sqlite_with_rowid=False,
)

# Hours whose mentions have changed since they were last counted.
stale_counts = Table(
    "stale_counts",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("series_id", Integer, primary_key=True),
    Column("hour", Time, primary_key=True),
    sqlite_with_rowid=False,
)

FIGURES = ("posts", "texts", "authors", "reports", "serious")

# Series so busy that a roll-up in a hurry leaves them stale until then.
resting_series = Table(
    "resting_series",
    metadata,
    Column("series_id", Integer, primary_key=True, autoincrement=False),
    Column("until", Time, nullable=False),
)


def _counts_table(name: str) -> Table:
    """A bucket without posts has no row. `storage.recount.Figures` defines the columns."""
    return Table(
        name,
        metadata,
        Column("series_id", Integer, primary_key=True),
        Column("bucket", Time, primary_key=True),
        Column("dataset_id", Integer, nullable=False),
        *(Column(figure, Integer, nullable=False) for figure in FIGURES),
        Index(None, "dataset_id", "bucket", "series_id", *FIGURES),
        sqlite_with_rowid=False,
    )


def _volume_table(name: str) -> Table:
    """All posts seen, relevant or not. An unobserved bucket has no row, or `observed` 0."""
    return Table(
        name,
        metadata,
        Column("dataset_id", Integer, primary_key=True),
        Column("bucket", Time, primary_key=True),
        Column("posts", BigInteger, nullable=False),
        Column("observed", Double, nullable=False),  # the share of the bucket, from 0 to 1
        sqlite_with_rowid=False,
    )


hourly_counts, daily_counts = _counts_table("hourly_counts"), _counts_table("daily_counts")
block_counts = _counts_table("block_counts")  # See storage.blocks.
hourly_volume, daily_volume = _volume_table("hourly_volume"), _volume_table("daily_volume")
COUNTS: dict[Span, Table] = {"hour": hourly_counts, "day": daily_counts}
VOLUME: dict[Span, Table] = {"hour": hourly_volume, "day": daily_volume}

volume_samples = Table(
    "volume_samples",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("hour", Time, primary_key=True),
    Column("live", Boolean, nullable=False),
    Column("posts", BigInteger, nullable=False),
    Column("sample", LargeBinary, nullable=False),
)

observations = Table(
    "observations",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("started_at", Time, primary_key=True),
    Column("ended_at", Time, nullable=False),
)

rejections = Table(
    "rejections",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("line", BigInteger, primary_key=True),
    Column("cause", Text, primary_key=True),
    Column("expires_at", Time, nullable=False),
)

# How far each dump or live source has been read.
bookmarks = Table(
    "bookmarks",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("position", Text, nullable=False),  # JSON
)

heartbeats = Table(
    "heartbeats",
    metadata,
    Column("name", Text, primary_key=True),
    Column("beat_at", Time, nullable=False),
)
