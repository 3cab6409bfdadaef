"""The first schema. It is a record of what was released, so it never changes."""

from alembic import op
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

from sidewatch.storage.db.timescale import create_hypertables
from sidewatch.storage.db.types import NAMING, Key, Time

revision = "0001"
down_revision = None

metadata = MetaData(naming_convention=NAMING)
Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("live", Boolean, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("volume_stale_since", Time),
    UniqueConstraint("name"),
)
Table(
    "posts",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
    Column("author", BigInteger, nullable=False),
    Column("wording", BigInteger, nullable=False),
    Column("revision", LargeBinary, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("analyser", Text, nullable=False),
    Index(None, "author"),
    Index(None, "dataset_id", "analyser", "created_at"),
)
Table(
    "tombstones",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("expires_at", Time),
    Index(None, "expires_at"),
)
Table(
    "evidence",
    metadata,
    Column("id", Key, primary_key=True),
    Column("post_key", BigInteger, nullable=False),
    Column("dataset_id", Integer, nullable=False),
    Column("hour", Time, nullable=False),
    Column("analysis", Text, nullable=False),
    Column("link", Text),
    Column("expires_at", Time, nullable=False),
    UniqueConstraint("post_key"),
    Index(None, "dataset_id", "hour"),
    Index(None, "expires_at"),
)
Table(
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
Table(
    "mentions",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("hour", Time, primary_key=True),
    Column("post_key", BigInteger, primary_key=True),
    Column("author", BigInteger, nullable=False),
    Column("wording", BigInteger, nullable=False),
    Column("report", Boolean, nullable=False),
    Column("serious", Boolean, nullable=False),
    Index(None, "post_key"),
    sqlite_with_rowid=False,
)
Table(
    "stale_counts",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("series_id", Integer, primary_key=True),
    Column("hour", Time, primary_key=True),
    sqlite_with_rowid=False,
)
Table(
    "resting_series",
    metadata,
    Column("series_id", Integer, primary_key=True, autoincrement=False),
    Column("until", Time, nullable=False),
)
Table(
    "hourly_counts",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("bucket", Time, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("texts", Integer, nullable=False),
    Column("authors", Integer, nullable=False),
    Column("reports", Integer, nullable=False),
    Column("serious", Integer, nullable=False),
    Index(
        None, "dataset_id", "bucket", "series_id", "posts", "texts", "authors", "reports", "serious"
    ),
    sqlite_with_rowid=False,
)
Table(
    "daily_counts",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("bucket", Time, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("texts", Integer, nullable=False),
    Column("authors", Integer, nullable=False),
    Column("reports", Integer, nullable=False),
    Column("serious", Integer, nullable=False),
    Index(
        None, "dataset_id", "bucket", "series_id", "posts", "texts", "authors", "reports", "serious"
    ),
    sqlite_with_rowid=False,
)
Table(
    "block_counts",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("bucket", Time, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("texts", Integer, nullable=False),
    Column("authors", Integer, nullable=False),
    Column("reports", Integer, nullable=False),
    Column("serious", Integer, nullable=False),
    Index(
        None, "dataset_id", "bucket", "series_id", "posts", "texts", "authors", "reports", "serious"
    ),
    sqlite_with_rowid=False,
)
Table(
    "hourly_volume",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("bucket", Time, primary_key=True),
    Column("posts", BigInteger, nullable=False),
    Column("observed", Double, nullable=False),
    sqlite_with_rowid=False,
)
Table(
    "daily_volume",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("bucket", Time, primary_key=True),
    Column("posts", BigInteger, nullable=False),
    Column("observed", Double, nullable=False),
    sqlite_with_rowid=False,
)
Table(
    "volume_samples",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("hour", Time, primary_key=True),
    Column("live", Boolean, nullable=False),
    Column("posts", BigInteger, nullable=False),
    Column("sample", LargeBinary, nullable=False),
)
Table(
    "observations",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("started_at", Time, primary_key=True),
    Column("ended_at", Time, nullable=False),
)
Table(
    "rejections",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("line", BigInteger, primary_key=True),
    Column("cause", Text, primary_key=True),
    Column("expires_at", Time, nullable=False),
)
Table(
    "bookmarks",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("position", Text, nullable=False),
)
Table(
    "heartbeats",
    metadata,
    Column("name", Text, primary_key=True),
    Column("beat_at", Time, nullable=False),
)
Table(
    "case_reports",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("dataset", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("length", Integer, nullable=False),
    Column("age", Double),
    Column("sex", Text),
    Column("analyser", Text, nullable=False),
    Index(None, "dataset", "id"),
)
Table(
    "case_findings",
    metadata,
    Column("report", BigInteger, primary_key=True),
    Column("start", Integer, primary_key=True),
    Column("end", Integer, nullable=False),
    Column("type", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("negated", Boolean, nullable=False),
    Column("score", Double, nullable=False),
)
Table(
    "case_words",
    metadata,
    Column("word", Text, primary_key=True),
    Column("report", BigInteger, primary_key=True),
    Column("times", Integer, nullable=False),
    Index(None, "report"),
    sqlite_with_rowid=False,
)
Table(
    "detections",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("live", Boolean, nullable=False),
    Column("rule", Text, nullable=False),
    Column("judged_until", Time),
    Column("judging", Boolean, nullable=False),
    Column("note", Text, nullable=False),
    Column("episodes", Text, nullable=False),
    Column("rests_until", Time, nullable=False),
)
Table(
    "daily_bands",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("bucket", Time, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("reports_expected", Double, nullable=False),
    Column("reports_limit", Double, nullable=False),
    Column("posts_expected", Double, nullable=False),
    Column("posts_limit", Double, nullable=False),
    Index(None, "dataset_id", "bucket"),
    sqlite_with_rowid=False,
)
Table(
    "subscriptions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("to", Text, nullable=False),
    Column("signed", Boolean, nullable=False),
    Column("interest", Text, nullable=False),
    Column("digest_hour", Integer),
    Column("created_at", Time, nullable=False),
    Column("last_sent_at", Time),
    Column("error", Text),
    Column("url", Text, nullable=False),
    Column("secret", Text),
    Column("failed_rounds", Integer, nullable=False),
    Column("leased_by", Text),
    Column("leased_until", Time),
)
Table(
    "followed_signals",
    metadata,
    Column("subscription_id", Text, primary_key=True),
    Column("signal_id", Text, primary_key=True),
    Column("told", Boolean, nullable=False),
)
Table(
    "outbox",
    metadata,
    Column("position", Key, primary_key=True),
    Column("id", Text, nullable=False),
    Column("subscription_id", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("queued_at", Time, nullable=False),
    Column("due_at", Time, nullable=False),
    Column("sent_at", Time),
    Column("error", Text),
    UniqueConstraint("id"),
    Index(None, "state", "subscription_id", "due_at"),
)
Table(
    "digest_items",
    metadata,
    Column("subscription_id", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("message", Text, nullable=False),
    Column("due_at", Time, nullable=False),
)
Table(
    "pair_statistics",
    metadata,
    Column("series_id", Integer, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
    Column("n", Integer, nullable=False),
    Column("n_drug", Integer, nullable=False),
    Column("n_effect", Integer, nullable=False),
    Column("n_total", Integer, nullable=False),
    Column("expected", Double),
    Column("prr", Double),
    Column("prr025", Double),
    Column("prr975", Double),
    Column("ror", Double),
    Column("ror025", Double),
    Column("ror975", Double),
    Column("ic", Double),
    Column("ic025", Double),
    Column("ic975", Double),
    Column("ebgm", Double),
    Column("eb05", Double),
    Column("eb95", Double),
    Column("known", Boolean),
    Index(None, "dataset_id"),
)
Table(
    "silences",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("since", Time, nullable=False),
)
Table(
    "signals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("series_id", Integer, nullable=False),
    Column("event", Text, nullable=False),
    Column("started_at", Time, nullable=False),
    Column("ended_at", Time, nullable=False),
    Column("raised_at", Time, nullable=False),
    Column("escalated_at", Time),
    Column("closed_at", Time),
    Column("driver", Text, nullable=False),
    Column("measure", Text, nullable=False),
    Column("window_start", Time, nullable=False),
    Column("window_end", Time, nullable=False),
    Column("observed", Integer, nullable=False),
    Column("expected", Double, nullable=False),
    Column("upper_limit", Double, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("authors", Integer, nullable=False),
    Column("reports", Integer, nullable=False),
    Column("serious", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("detector", Text, nullable=False),
    Column("triage", Text, nullable=False, server_default="new"),
    Column("withdrawn", Boolean, nullable=False),
    Index(None, "dataset_id", "started_at"),
    Index(None, "series_id"),
)
Table(
    "signal_milestones",
    metadata,
    Column("signal_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("what", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("driver", Text, nullable=False),
    Column("observed", Integer, nullable=False),
    Column("expected", Double, nullable=False),
    Column("upper_limit", Double, nullable=False),
)
Table(
    "triage_trail",
    metadata,
    Column("id", Key, primary_key=True),
    Column("signal_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("why", Text, nullable=False),
    Index(None, "signal_id"),
)


def upgrade() -> None:
    metadata.create_all(op.get_bind(), checkfirst=False)
    create_hypertables(op.get_bind())
