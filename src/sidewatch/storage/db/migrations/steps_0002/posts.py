"""Posts, their context and their counts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from alembic import op
from more_itertools import map_reduce
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    bindparam,
    column,
    false,
    inspect,
    select,
    table,
    text,
)

from sidewatch.storage.db.bulk import insert_rows, select_among
from sidewatch.storage.db.timescale import create_hypertables
from sidewatch.storage.db.types import NAMING, Key, Time
from sidewatch.storage.posts.packing import deflate, pack_mentions

_REBUILT = ("posts", "mentions", "evidence", "stale_counts")
_FIGURES = ("posts", "texts", "authors", "reports", "serious", "reactions", "conversations")
_CONTEXT = ("platform", "language", "community", "country", "country_source", "about")

metadata = MetaData(naming_convention=NAMING)
Table(
    "epochs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("analyser", Text, nullable=False),
    Column("gate", Text, nullable=False),
    UniqueConstraint("dataset_id", "analyser", "gate"),
)
Table(
    "vocabularies",
    metadata,
    Column("version", Text, primary_key=True),
    Column("digests", LargeBinary, nullable=False),
)
posts = Table(
    "posts",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("author", BigInteger, nullable=False),
    Column("wording", BigInteger),
    Column("thread", BigInteger),
    Column("created_at", Time, nullable=False),
    Column("dataset_id", Integer, nullable=False),
    Column("epoch_id", Integer, nullable=False),
    Column("revision", LargeBinary, nullable=False),
    Column("mentions", LargeBinary, nullable=False),
    *(Column(name, Text) for name in _CONTEXT),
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
Table(
    "waiting_replies",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
)
evidence = Table(
    "evidence",
    metadata,
    Column("post_key", BigInteger, primary_key=True, autoincrement=False),
    Column("expires_at", Time, primary_key=True),
    Column("stored_at", Time, nullable=False),
    Column("hour", Time, nullable=False),
    Column("dataset_id", Integer, nullable=False),
    Column("text", Text, nullable=False),
    Column("analysis", LargeBinary, nullable=False),
    Column("link", Text),
    Index(None, "expires_at"),
    Index(None, "dataset_id", "hour"),
)
Table("sliced_concepts", metadata, Column("concept", Text, primary_key=True))
mentions = Table(
    "mentions",
    metadata,
    Column("hour", Time),
    Column("post_key", BigInteger),
    Column("series_id", Integer),
    Column("report", Boolean, nullable=False),
    Column("serious", Boolean, nullable=False),
    Column("reaction", Boolean, nullable=False, server_default=false()),
    PrimaryKeyConstraint("series_id", "hour", "post_key"),
    Index("mentions_by_post", "post_key"),  # Only for as long as this step needs it.
    sqlite_with_rowid=False,
)
Table(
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
    Column("marks", LargeBinary, nullable=False),
    Index(None, "dataset_id", "id"),
    sqlite_autoincrement=True,
)
Table(
    "changed_days",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("day", Time, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)
for name in ("hourly_posts", "daily_posts"):
    Table(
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


def upgrade() -> None:
    connection, now = op.get_bind(), datetime.now(UTC)
    for name in _REBUILT:
        _move_aside(connection, name)
    metadata.create_all(connection, checkfirst=False)
    create_hypertables(connection, ["mentions", "evidence"])
    _add_columns(connection)
    _copy_mentions()
    _copy_posts(connection, now)
    op.drop_index("mentions_by_post")
    _copy_evidence(connection, now)
    _mark_stale(connection)
    op.drop_column("datasets", "volume_stale_since")
    for name in ("resting_series", *(f"old_{name}" for name in _REBUILT)):
        op.drop_table(name)


def _move_aside(connection: Connection, name: str) -> None:
    """Free its name, and the names of its indexes, for the table that replaces it."""
    for index in inspect(connection).get_indexes(name):
        if "duplicates_constraint" not in index:
            op.drop_index(str(index["name"]))
    if connection.dialect.name == "postgresql":
        op.execute(f"ALTER INDEX pk_{name} RENAME TO pk_old_{name}")
    op.rename_table(name, f"old_{name}")


def _add_columns(connection: Connection) -> None:
    op.add_column("datasets", Column("groupings", Text))
    op.add_column("datasets", Column("regrouped_to", BigInteger))
    op.add_column("datasets", Column("evidence_days", Integer))
    op.add_column("tombstones", Column("dataset_id", Integer))
    op.add_column("tombstones", Column("revision", LargeBinary))
    op.add_column("rejections", Column("records", BigInteger, nullable=False, server_default="1"))
    with op.batch_alter_table("series") as series:
        series.add_column(Column("country", Text, nullable=False, server_default=""))
        series.drop_constraint("uq_series_dataset_id_concept_kind")
        identity = ["dataset_id", "concept", "kind", "country"]
        series.create_unique_constraint("uq_series_dataset_id_concept_kind_country", identity)
    for name in ("hourly_counts", "daily_counts", "block_counts"):
        for index in inspect(connection).get_indexes(name):
            if str(index["name"]).startswith(f"ix_{name}_dataset_id_bucket"):
                op.drop_index(str(index["name"]))
        for figure in ("reactions", "conversations"):
            op.add_column(name, Column(figure, Integer, nullable=False, server_default="0"))
        if name != "block_counts":
            op.add_column(name, Column("surplus", Text))
        # With no threads known, each text is a conversation.
        op.execute(f"UPDATE {name} SET conversations = texts")
        columns = ["dataset_id", "bucket", "series_id", *_FIGURES]
        op.create_index(f"ix_{name}_by_time", name, columns)


def _copy_posts(connection: Connection, now: datetime) -> None:
    op.execute(
        "INSERT INTO epochs (dataset_id, analyser, gate)"
        " SELECT dataset_id, analyser, '' FROM old_posts WHERE analyser <> ''"
        " GROUP BY dataset_id, analyser ORDER BY min(created_at)"
    )
    old = text(
        "SELECT key, author, nullif(wording, key) AS wording, created_at, dataset_id, revision,"
        " epochs.id AS epoch_id FROM old_posts JOIN epochs USING (dataset_id, analyser)"
    ).columns(created_at=Time)
    for page in connection.execute(old.execution_options(yield_per=5_000)).partitions():
        _insert_posts(connection, page)
    # An edit that left nothing medical was kept as a post, with its author.
    edits = text(
        "INSERT INTO tombstones (key, expires_at, dataset_id, revision)"
        " SELECT key, CASE WHEN live THEN :expiry END, dataset_id, old_posts.revision"
        " FROM old_posts JOIN datasets ON datasets.id = dataset_id WHERE analyser = ''"
    )
    connection.execute(edits.bindparams(bindparam("expiry", now + timedelta(days=90), Time)))
    for name, span in (("hourly_posts", "hour"), ("daily_posts", "day")):
        op.execute(
            f"INSERT INTO {name} (dataset_id, bucket, country, platform, epoch_id, posts)"
            f" SELECT dataset_id, {_start_of(connection, span, 'created_at')}, '', '', epoch_id,"
            " count(*) FROM posts GROUP BY 1, 2, 5"
        )


def _insert_posts(connection: Connection, page: Sequence[Any]) -> None:
    """With their mentions, and with a mark for each author who has reactions to be counted."""
    query = select(*mentions.c["post_key", "series_id", "report", "serious", "reaction"])
    found = defaultdict(list)
    for row in select_among(connection, query, mentions.c.post_key, [post.key for post in page]):
        found[row.post_key].append(row[1:])
    rows = [
        post._asdict() | {"mentions": pack_mentions(found[post.key], len(found[post.key]))}
        for post in page
    ]
    insert_rows(connection, posts, rows)
    told = (p for p in page if any(report and reaction for _, report, _, reaction in found[p.key]))
    for dataset, its in map_reduce(told, lambda post: post.dataset_id).items():
        marks = {post.author for post in its}, {post.wording for post in its} - {None}
        entry = {"dataset_id": dataset, "marks": msgspec.msgpack.encode(marks)}
        insert_rows(connection, stale_reporters, [entry])


def _copy_mentions() -> None:
    """A pair is a reaction, and so are its drug and its effect."""
    op.execute(
        "INSERT INTO mentions (hour, post_key, series_id, report, serious)"
        " SELECT hour, post_key, series_id, report, serious FROM old_mentions"
    )
    op.execute(
        "UPDATE mentions SET reaction = true WHERE EXISTS ("
        " SELECT 1 FROM mentions AS told JOIN series AS pair ON pair.id = told.series_id,"
        " series AS own WHERE told.post_key = mentions.post_key AND told.hour = mentions.hour"
        " AND pair.kind = 'pair' AND own.id = mentions.series_id"
        " AND own.concept IN (pair.concept, pair.drug, pair.effect))"
    )


def _copy_evidence(connection: Connection, now: datetime) -> None:
    times = column("hour", Time), column("expires_at", Time)
    old = table(
        "old_evidence", *map(column, ("post_key", "dataset_id", "analysis", "link")), *times
    )
    pages = connection.execute(select(old).execution_options(yield_per=5_000))
    for page in pages.mappings().partitions():
        insert_rows(connection, evidence, [_packed(dict(row), now) for row in page])


def _packed(row: dict[str, Any], now: datetime) -> dict[str, Any]:
    analysis = msgspec.json.decode(row["analysis"])
    words = analysis["text"].replace("\0", "\ufffd")
    packed = deflate(msgspec.json.encode(analysis | {"text": ""}), words)
    # When it was stored is not known. The latest time possible can make no text expire early.
    stored_at = min(now, row["expires_at"] - timedelta(days=1))
    return row | {"text": words, "analysis": packed, "stored_at": stored_at}


def _mark_stale(connection: Connection) -> None:
    """All the counts, for their new figures, and any volume that was waiting."""
    op.execute(
        "INSERT INTO stale_counts (dataset_id, day, series_id)"
        " SELECT dataset_id, bucket, series_id FROM daily_counts UNION"
        f" SELECT dataset_id, {_start_of(connection, 'day', 'hour')}, series_id"
        " FROM old_stale_counts"
    )
    op.execute(
        "INSERT INTO stale_counts (dataset_id, day)"
        f" SELECT id, {_start_of(connection, 'day', 'volume_stale_since')} FROM datasets"
        " WHERE volume_stale_since IS NOT NULL"
    )


def _start_of(connection: Connection, span: str, time: str) -> str:
    if connection.dialect.name == "postgresql":
        return f"date_trunc('{span}', {time}, 'UTC')"
    return f"{time} - {time} % {3600 if span == 'hour' else 86400}"
