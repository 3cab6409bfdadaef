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
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    column,
    false,
    func,
    select,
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
    Column("groupings", Text),  # The version of the classes and groups that its mentions follow.
    Column("regrouped_to", BigInteger),  # Unless null, posts with greater keys may not follow it.
    Column("evidence_days", Integer),  # No stored text is kept for longer.
)

# Each analyser that has stored posts, with the version of the vocabulary that let them in.
epochs = Table(
    "epochs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("analyser", Text, nullable=False),
    Column("gate", Text, nullable=False),  # Empty if it is not known.
    UniqueConstraint("dataset_id", "analyser", "gate"),
)

vocabularies = Table(
    "vocabularies",
    metadata,
    Column("version", Text, primary_key=True),
    Column("digests", LargeBinary, nullable=False),  # See storage.posts.epochs.
)

# Keys are hashed with the dataset's name, so they are unique across datasets.
# Here and in the other large tables the widest columns come first, so PostgreSQL pads nothing.
posts = Table(
    "posts",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("author", BigInteger, nullable=False),
    Column("wording", BigInteger),  # Null for a text too short to tell a copy by.
    Column("thread", BigInteger),
    Column("created_at", Time, nullable=False),
    Column("dataset_id", Integer, nullable=False),
    Column("epoch_id", Integer, nullable=False),
    Column("revision", LargeBinary, nullable=False),
    # Its rows of `mentions`, packed. That is far smaller than an index on their post would be.
    Column("mentions", LargeBinary, nullable=False),
    Column("platform", Text),  # The rest is its `Context`.
    Column("language", Text),
    Column("community", Text),
    Column("country", Text),
    Column("country_source", Text),
    Column("about", Text),
    Column("about_from_community", Boolean, nullable=False, server_default=false()),
    Column("thread_about", Text),
    Index(None, "author", "created_at"),
    Index(None, "dataset_id", "created_at"),
    *(
        Index(None, name, sqlite_where=given, postgresql_where=given)
        for name in ("wording", "thread")
        for given in [column(name).is_not(None)]
    ),
)

# Replies to analyse again, because their thread's opening post came, changed or went after them.
waiting_replies = Table(
    "waiting_replies",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
)

# The keys of deleted posts and removed authors, so that a late copy cannot bring one back.
tombstones = Table(
    "tombstones",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("expires_at", Time, index=True),
    Column("dataset_id", Integer),  # Null in those that 0.1.0 stored.
    Column("revision", LargeBinary),  # Of an edit that left nothing medical. Later ones may come.
)

evidence = Table(
    "evidence",
    metadata,
    Column("post_key", BigInteger, primary_key=True, autoincrement=False),
    Column("expires_at", Time, primary_key=True, index=True),
    Column("stored_at", Time, nullable=False),
    Column("hour", Time, nullable=False),
    Column("dataset_id", Integer, nullable=False),
    Column("text", Text, nullable=False),  # Masked.
    Column("analysis", LargeBinary, nullable=False),  # See storage.posts.packing.
    Column("link", Text),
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
    Column("country", Text, nullable=False, server_default=""),  # Empty for everywhere.
    UniqueConstraint("dataset_id", "concept", "kind", "country"),
    Index(None, "dataset_id", "drug"),
    Index(None, "dataset_id", "effect"),
)

# What is counted by country, besides diseases and syndromes.
sliced_concepts = Table("sliced_concepts", metadata, Column("concept", Text, primary_key=True))

mention_rows = Table(
    "mentions",
    metadata,
    Column("hour", Time),
    Column("post_key", BigInteger),
    Column("series_id", Integer),
    Column("report", Boolean, nullable=False),
    Column("serious", Boolean, nullable=False),
    Column("reaction", Boolean, nullable=False, server_default=false()),
    PrimaryKeyConstraint("series_id", "hour", "post_key"),
    sqlite_with_rowid=False,
)

mentions = (
    select(mention_rows, *posts.c["author", "thread", "country", "platform", "created_at"])
    .add_columns(func.coalesce(posts.c.wording, posts.c.key).label("wording"))
    .add_columns(func.coalesce(posts.c.thread, posts.c.key).label("conversation"))
    .join_from(mention_rows, posts, posts.c.key == mention_rows.c.post_key)
    .subquery("post_mentions")
)
"""Mentions with what is known of their posts. Read it as a table."""
COUNTED = ("author", "wording", "report", "serious", "reaction", "conversation")
"""The columns of `mentions` that make a `Row` of `signals.counting`."""

# What the counts do not show yet. Writers only append to it: see storage.counts.stale.
stale_counts = Table(
    "stale_counts",
    metadata,
    Column("id", Key, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("day", Time, nullable=False),
    Column("series_id", Integer),
    Column("posts", LargeBinary),
    Index(None, "dataset_id", "day", "id"),
)

stale_reporters = Table(
    "stale_reporters",
    metadata,
    Column("id", Key, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("marks", LargeBinary, nullable=False),  # Authors, and wordings.
    Index(None, "dataset_id", "id"),
    sqlite_autoincrement=True,  # An id must not come again while a slow reader still holds it.
)

# The dataset's revision at which each day's counts, volume or coverage last changed.
changed_days = Table(
    "changed_days",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("day", Time, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

FIGURES = ("posts", "texts", "authors", "reports", "serious", "reactions", "conversations")


def _counts_table(name: str, *more: Column[str]) -> Table:
    """A bucket without posts has no row. `signals.counting` defines the columns."""
    return Table(
        name,
        metadata,
        Column("series_id", Integer, primary_key=True),
        Column("bucket", Time, primary_key=True),
        Column("dataset_id", Integer, nullable=False),
        *(Column(figure, Integer, nullable=False, server_default="0") for figure in FIGURES),
        *more,
        Index(f"ix_{name}_by_time", "dataset_id", "bucket", "series_id", *FIGURES),
        sqlite_with_rowid=False,
    )


def _posts_table(name: str) -> Table:
    """How many posts passed the gate. An unknown country or platform is empty."""
    return Table(
        name,
        metadata,
        Column("dataset_id", Integer, primary_key=True),
        Column("bucket", Time, primary_key=True),
        Column("country", Text, primary_key=True),
        Column("platform", Text, primary_key=True),
        Column("epoch_id", Integer, primary_key=True),
        Column("posts", Integer, nullable=False),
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


hourly_counts = _counts_table("hourly_counts", Column("surplus", Text))  # JSON, unless all zeros
daily_counts = _counts_table("daily_counts", Column("surplus", Text))
block_counts = _counts_table("block_counts")  # See storage.counts.blocks.
hourly_posts, daily_posts = _posts_table("hourly_posts"), _posts_table("daily_posts")
hourly_volume, daily_volume = _volume_table("hourly_volume"), _volume_table("daily_volume")
COUNTS: dict[Span, Table] = {"hour": hourly_counts, "day": daily_counts}
VOLUME: dict[Span, Table] = {"hour": hourly_volume, "day": daily_volume}
RELEVANT: dict[Span, Table] = {"hour": hourly_posts, "day": daily_posts}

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
    Column("records", BigInteger, nullable=False, server_default="1"),  # How many it stands for.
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
