"""Keep what reviewers decided: the trail, each post as they left it, and confirmed text."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, select

from sidewatch.records import Analysis, Candidate
from sidewatch.storage.cases.tables import Status, confirmed_texts, reviewed_posts, reviews
from sidewatch.storage.db.bulk import (
    delete_among,
    insert_missing,
    insert_rows,
    select_among,
    upsert_rows,
)
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.erasure import note_erasure

Action = Literal["confirmed", "rejected", "corrected", "reopened", "deleted"]


class Review(Struct, frozen=True):
    """One entry in a case's trail. Sidewatch itself reopens and deletes."""

    action: Action
    who: str
    at: datetime
    why: str
    change: str | None = None
    """What a correction changed, in the vocabulary's names and never the post's words."""


class ReviewedPost(Struct, frozen=True):
    status: Status
    corrected: bool
    analysis: Analysis
    """Without its words, which `with_words` puts back."""


def add_to_trail(connection: Connection, dataset: Dataset, key: int, review: Review) -> None:
    insert_rows(
        connection, reviews, [{"post_key": key, "dataset_id": dataset.id, **asdict(review)}]
    )


def end_reviews(connection: Connection, keys: Collection[int], last: Review) -> None:
    """Forget how reviewers left these posts, and say why in each one's trail."""
    query = select(*reviews.c["post_key", "dataset_id"]).distinct()
    trails = select_among(connection, query, reviews.c.post_key, keys)
    insert_rows(connection, reviews, [{**trail._mapping, **asdict(last)} for trail in trails])
    drop_kept_texts(connection, keys)
    delete_among(connection, reviewed_posts.c.post_key, keys)


def read_trails(connection: Connection, keys: Collection[int]) -> dict[int, list[Review]]:
    """Oldest first. A case that nobody has reviewed is left out."""
    query = select(*reviews.c["post_key", *Review.__struct_fields__]).order_by(reviews.c.id)
    trails: dict[int, list[Review]] = {}
    for key, *review in select_among(connection, query, reviews.c.post_key, keys):
        trails.setdefault(key, []).append(Review(*review))
    return trails


def read_reviewed(connection: Connection, keys: Collection[int]) -> dict[int, ReviewedPost]:
    query = select(*reviewed_posts.c["post_key", *ReviewedPost.__struct_fields__])
    return {
        key: ReviewedPost(status, corrected, msgspec.json.decode(stored, type=Analysis))
        for key, status, corrected, stored in select_among(
            connection, query, reviewed_posts.c.post_key, keys
        )
    }


def reviewed_keys(connection: Connection, dataset: Dataset) -> Sequence[int]:
    query = select(reviewed_posts.c.post_key).filter_by(dataset_id=dataset.id)
    return connection.scalars(query.order_by(*reviewed_posts.c["created_at", "post_key"])).all()


def save_reviewed(
    connection: Connection, dataset: Dataset, candidate: Candidate, reviewed: ReviewedPost
) -> None:
    row = asdict(reviewed) | {
        "post_key": candidate.key,
        "dataset_id": dataset.id,
        "created_at": candidate.created_at,
        "analysis": msgspec.json.encode(with_words(reviewed.analysis, "")).decode(),
    }
    upsert_rows(connection, reviewed_posts, [row])


def keep_text(connection: Connection, candidate: Candidate, until: datetime) -> None:
    """Text that is kept already keeps its expiry, so that confirming again never prolongs it."""
    row = {"post_key": candidate.key, "text": candidate.text, "link": candidate.link}
    insert_missing(connection, confirmed_texts, [row | {"expires_at": until}])


def read_kept_texts(
    connection: Connection, keys: Collection[int]
) -> dict[int, tuple[str, str | None]]:
    """Each with its link."""
    query = select(*confirmed_texts.c["post_key", "text", "link"])
    query = query.where(confirmed_texts.c.expires_at > datetime.now(UTC))
    rows = select_among(connection, query, confirmed_texts.c.post_key, keys)
    return {key: (text, link) for key, text, link in rows}


def drop_kept_texts(connection: Connection, keys: Collection[int]) -> None:
    key = confirmed_texts.c.post_key
    if kept := [row.post_key for row in select_among(connection, select(key), key, keys)]:
        delete_among(connection, key, kept)
        note_erasure(connection)


def with_words(analysis: Analysis, text: str) -> Analysis:
    """The same analysis over this text. An empty one takes all of the post's words out."""
    entities = tuple(replace(e, text=text[e.start : e.end]) for e in analysis.entities)
    return replace(analysis, text=text, entities=entities)
