"""Read the posts behind the counts, for as long as their text is kept."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from sidewatch.records import Analysis, Candidate, Context, Mention
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import epochs, evidence, mentions, posts, series
from sidewatch.storage.posts.counted import counted_posts
from sidewatch.storage.posts.mentions import own_mentions
from sidewatch.storage.posts.packing import unpack

_POST = select(
    *posts.c["key", "author", "wording", "revision", "created_at", *Context.__struct_fields__]
)


class Evidence(Struct, frozen=True):
    """`report` says whether the post counts as a personal report in the series asked about."""

    created_at: datetime
    report: bool
    analysis: Analysis
    link: str | None


def unexpired() -> ColumnElement[bool]:
    """Every reader of text asks this, since nothing may have run to delete it yet."""
    return evidence.c.expires_at > datetime.now(UTC)


def read_evidence(
    connection: Connection,
    dataset: Dataset,
    concept: str,
    since: datetime | None = None,
    until: datetime | None = None,
    *,
    reports_only: bool = False,
    limit: int | None = 50,
    offset: int = 0,
    country: str | None = None,
) -> list[Evidence]:
    """One series' posts, newest first. The period is taken in whole hours."""
    # Or looking for more would go through every older mention, whose text has expired.
    oldest = connection.scalar(select(func.min(evidence.c.hour)).filter_by(dataset_id=dataset.id))
    if oldest is None:
        return []
    since = max(since or oldest, oldest)
    # A country's own slice is quicker to read, if it has one.
    series_id = (
        select(series.c.id)
        .filter_by(dataset_id=dataset.id, concept=concept)
        .where(series.c.country.in_(["", country or ""]))
        .order_by(series.c.country.desc())
    )
    query = (
        select(*mentions.c["created_at", "report"], *evidence.c["text", "analysis", "link"])
        .join_from(mentions, evidence, evidence.c.post_key == mentions.c.post_key)
        .where(mentions.c.series_id == connection.scalar(series_id.limit(1)), unexpired())
        .where(*within(mentions.c.hour, since, until), *[mentions.c.report] * reports_only)
        .where(*[mentions.c.country == country] * bool(country))
        .order_by(mentions.c.hour.desc(), mentions.c.created_at.desc(), mentions.c.post_key)
        .limit(limit)
        .offset(offset)
    )
    return [
        Evidence(created_at, report, unpack(text, analysis), link)
        for created_at, report, text, analysis, link in connection.execute(query)
    ]


def evidence_by_key(
    connection: Connection, keys: Iterable[int]
) -> dict[int, tuple[Analysis, str | None]]:
    """The analysis and link of each of these posts that still has its text."""
    query = select(*evidence.c["post_key", "text", "analysis", "link"]).where(unexpired())
    rows = select_among(connection, query, evidence.c.post_key, keys)
    return {key: (unpack(text, analysis), link) for key, text, analysis, link in rows}


def kept_analyses(connection: Connection, dataset: Dataset) -> Iterator[Analysis]:
    query = select(*evidence.c["text", "analysis"]).filter_by(dataset_id=dataset.id)
    rows = connection.execute(query.where(unexpired()).execution_options(yield_per=1_000))
    return (unpack(*row) for row in rows)


def read_post(
    connection: Connection, key: int
) -> tuple[Candidate, Analysis | None, Sequence[Mention]] | None:
    """With its own mentions. Once its text is gone, that is empty and it has no analysis."""
    post = connection.execute(_POST.where(posts.c.key == key)).first()
    if post is None:
        return None
    kept = select(*evidence.c["text", "link", "analysis"]).filter_by(post_key=key)
    text, link, packed = connection.execute(kept.where(unexpired())).first() or ("", None, None)
    analysis = unpack(text, packed) if packed else None
    (own,) = own_mentions(connection, counted_posts(connection, [key]))
    return _candidate(*post, text, link), analysis, own


def kept_posts(connection: Connection, keys: Iterable[int]) -> list[Candidate]:
    """Those that still have their text, and so can be analysed again."""
    query = _POST.add_columns(*evidence.c["text", "link"]).where(unexpired())
    query = query.join_from(posts, evidence, evidence.c.post_key == posts.c.key)
    return [_candidate(*row) for row in select_among(connection, query, posts.c.key, keys)]


def outdated_keys(
    connection: Connection, dataset: Dataset, analyser: str, after: int, limit: int
) -> Sequence[int]:
    """Of the next posts with text, by key, that another analyser stored."""
    query = (
        select(evidence.c.post_key)
        .join_from(evidence, posts, evidence.c.post_key == posts.c.key)
        .where(_outdated(dataset, analyser), evidence.c.post_key > after)
    )
    return connection.scalars(query.order_by(evidence.c.post_key).limit(limit)).all()


def count_outdated(connection: Connection, dataset: Dataset, analyser: str) -> int:
    query = select(func.count()).select_from(posts).where(_outdated(dataset, analyser))
    return connection.scalar(query) or 0


def _outdated(dataset: Dataset, analyser: str) -> ColumnElement[bool]:
    others = select(epochs.c.id).where(
        epochs.c.dataset_id == dataset.id, epochs.c.analyser != analyser
    )
    return posts.c.epoch_id.in_(others)


def _candidate(*row: Any) -> Candidate:
    key, author, wording, revision, created_at, *context, text, link = row
    return Candidate(
        key, author, wording or key, revision, created_at, text, link, Context(*context)
    )
