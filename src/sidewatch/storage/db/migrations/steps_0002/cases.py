"""Cases and their reviews. What is stored already becomes cases too, with or without its text."""

from collections.abc import Iterator, Sequence
from typing import Any

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    column,
    select,
    table,
    text,
)

from sidewatch.records import Candidate
from sidewatch.storage.cases.findings import Finding, findings_in
from sidewatch.storage.cases.saving import finding_rows
from sidewatch.storage.db.bulk import insert_rows, select_among
from sidewatch.storage.db.types import NAMING, Key, Time
from sidewatch.storage.posts.packing import unpack, unpack_mentions

_QUEUE_ORDER = "case_is_serious", "created_at", "post_key"
_FILTERS = "drug", "effect", "situation", "serious", "score", "country"
_REVIEWED, _COPIED = text("status <> 'new'"), text("wording IS NOT NULL")
_POSTS_AT_ONCE = 5_000

metadata = MetaData(naming_convention=NAMING)
findings = Table(
    "findings",
    metadata,
    Column("post_key", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("status", Text, nullable=False),
    Column("case_is_serious", Boolean, nullable=False),
    Column("country", Text),
    Column("wording", BigInteger),
    Column("retelling", BigInteger),
    Column("drug", Text),
    Column("drug_name", Text),
    Column("drug_entity", Integer),
    Column("effect", Text),
    Column("effect_name", Text),
    Column("effect_entity", Integer),
    Column("situation", Text),
    Column("serious", Text),
    Column("on_stopping", Boolean, nullable=False),
    Column("score", Double),
    Index("ix_findings_queue", "dataset_id", *_QUEUE_ORDER, "status", *_FILTERS),
    Index(
        "ix_findings_reviewed",
        *("dataset_id", "status", *_QUEUE_ORDER, *_FILTERS),
        sqlite_where=_REVIEWED,
        postgresql_where=_REVIEWED,
    ),
    Index(None, "wording", "created_at", sqlite_where=_COPIED, postgresql_where=_COPIED),
    Index(None, "retelling", "created_at"),
    sqlite_with_rowid=False,
)
Table(
    "reviews",
    metadata,
    Column("id", Key, primary_key=True),
    Column("post_key", BigInteger, nullable=False, index=True),
    Column("dataset_id", Integer, nullable=False),
    Column("action", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("why", Text, nullable=False),
    Column("change", Text),
)
Table(
    "reviewed_posts",
    metadata,
    Column("post_key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("status", Text, nullable=False),
    Column("corrected", Boolean, nullable=False),
    Column("analysis", Text, nullable=False),
)
Table(
    "confirmed_texts",
    metadata,
    Column("post_key", Key, primary_key=True, autoincrement=False),
    Column("text", Text, nullable=False),
    Column("link", Text),
    Column("expires_at", Time, nullable=False, index=True),
)
Table(
    "unannounced_cases",
    metadata,
    Column("post_key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
)

_posts = table(
    "posts",
    column("key", BigInteger),
    *map(column, ("dataset_id", "author", "wording", "mentions")),
    column("created_at", Time),
)
_evidence = table("evidence", column("post_key", BigInteger), column("text"), column("analysis"))
_series = table(
    "series", column("id", Integer), *map(column, ("kind", "concept", "name", "drug", "effect"))
)


def upgrade() -> None:
    connection, after = op.get_bind(), -1
    metadata.create_all(connection, checkfirst=False)
    in_order = select(_posts).order_by(_posts.c.key).limit(_POSTS_AT_ONCE)
    while posts := connection.execute(in_order.where(_posts.c.key > after)).all():
        insert_rows(connection, findings, list(_rows(connection, posts)))
        after = posts[-1].key


def _rows(connection: Connection, posts: Sequence[Any]) -> Iterator[dict[str, Any]]:
    keys = {post.key for post in posts}
    kept = select_among(connection, select(_evidence), _evidence.c.post_key, keys)
    found = {key: findings_in(unpack(words, packed)) for key, words, packed in kept}
    textless = {
        post.key: unpack_mentions(post.mentions)[0] for post in posts if post.key not in found
    }
    ids = {mention[0] for mentions in textless.values() for mention in mentions}
    series = {row.id: row for row in select_among(connection, select(_series), _series.c.id, ids)}
    for key, mentions in textless.items():
        reported = {series[its]: serious for its, report, serious, _ in mentions if report}
        found[key] = _findings_from(list(reported), any(reported.values()))
    for key, dataset_id, author, wording, _, created_at in posts:
        candidate = Candidate(key, author, wording or key, b"", created_at, "")
        yield from finding_rows(dataset_id, candidate, found.get(key, ()), "new")


def _findings_from(mentions: Sequence[Any], serious: bool) -> list[Finding]:
    """Without the text, a reaction shows only in a pair, or in the post's being serious."""
    names = {mention.concept: mention.name for mention in mentions}
    sides = [(m.drug, m.effect) for m in mentions if m.kind == "pair"]
    if serious and not sides:
        sides = [(m.concept, None) for m in mentions if m.kind == "drug"] or [(None, None)]
    return [
        Finding(
            drug=drug,
            drug_name=names.get(drug),
            effect=effect,
            effect_name=names.get(effect),
            serious="unspecified" if serious else None,
        )
        for drug, effect in sorted(sides)
    ]
