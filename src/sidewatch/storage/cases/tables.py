"""The tables of cases. A case's key is its post's."""

import re
from typing import Literal

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    text,
)

from sidewatch.errors import SidewatchError
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Key, Time

Status = Literal["new", "confirmed", "rejected"]

_QUEUE_ORDER = "case_is_serious", "created_at", "post_key"
_FILTERS = "drug", "effect", "situation", "serious", "score", "country"
REVIEWED = text("status <> 'new'")
_COPIED = text("wording IS NOT NULL")

# Each row repeats what is true of its whole case, so that one index can filter and order the queue.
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
    Column("wording", BigInteger),  # Shared by copies of one long text.
    Column("retelling", BigInteger),  # Shared by one author's reports of the same thing.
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
        sqlite_where=REVIEWED,
        postgresql_where=REVIEWED,
    ),
    Index(None, "wording", "created_at", sqlite_where=_COPIED, postgresql_where=_COPIED),
    Index(None, "retelling", "created_at"),
    sqlite_with_rowid=False,
)

# The trail. Entries are only ever added, and they outlive the post.
reviews = Table(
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

# How reviewers left a post. Until it is edited, this stands in place of any model's analysis.
reviewed_posts = Table(
    "reviewed_posts",
    metadata,
    Column("post_key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("status", Text, nullable=False),
    Column("corrected", Boolean, nullable=False),
    Column("analysis", Text, nullable=False),  # JSON, without any of the post's words
)

# The text of confirmed cases, which is kept for longer than other posts'.
confirmed_texts = Table(
    "confirmed_texts",
    metadata,
    Column("post_key", Key, primary_key=True, autoincrement=False),
    Column("text", Text, nullable=False),
    Column("link", Text),
    Column("expires_at", Time, nullable=False, index=True),
)

# Live cases that are serious or tell of a situation, until the next tick tells subscribers.
unannounced_cases = Table(
    "unannounced_cases",
    metadata,
    Column("post_key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
)


def case_id(key: int) -> str:
    """The letter keeps a spreadsheet from taking it for a number."""
    return f"c{key:016x}"


def case_key(case: str) -> int:
    if not re.fullmatch("c[0-7][0-9a-f]{15}", spelt := case.strip().lower()):
        raise SidewatchError(f"{case[:40]!r} is not a case's id. `sidewatch listing` shows them.")
    return int(spelt[1:], 16)
