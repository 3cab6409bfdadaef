"""Read the posts behind the counts, for as long as their text is kept."""

from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from sidewatch.records import Analysis, Candidate
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import evidence, mentions, posts, series
from sidewatch.storage.posts.saving import NO_ANALYSER

_decode = msgspec.json.Decoder(Analysis).decode
_WITH_POSTS = evidence.join(posts, posts.c.key == evidence.c.post_key)


class Evidence(Struct, frozen=True):
    """`report` says whether the post counts as a personal report in the series asked about."""

    created_at: datetime
    report: bool
    analysis: Analysis
    link: str | None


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
) -> list[Evidence]:
    """One series' posts, newest first. The period is taken in whole hours."""
    # Or looking for more would go through every older mention, whose text has expired.
    oldest = connection.scalar(select(func.min(evidence.c.hour)).filter_by(dataset_id=dataset.id))
    if oldest is None:
        return []
    since = max(since or oldest, oldest)
    series_id = select(series.c.id).where(
        series.c.dataset_id == dataset.id, series.c.concept == concept
    )
    query = (
        select(posts.c.created_at, mentions.c.report, evidence.c.analysis, evidence.c.link)
        .select_from(_WITH_POSTS.join(mentions, mentions.c.post_key == posts.c.key))
        .where(mentions.c.series_id == series_id.limit(1).scalar_subquery())
        .where(*within(mentions.c.hour, since, until), *[mentions.c.report] * reports_only)
        .order_by(mentions.c.hour.desc(), posts.c.created_at.desc(), posts.c.key)
        .limit(limit)
        .offset(offset)
    )
    return [
        Evidence(created_at, report, _decode(analysis), link)
        for created_at, report, analysis, link in connection.execute(query)
    ]


def kept_analyses(connection: Connection, dataset: Dataset) -> Iterator[Analysis]:
    query = select(evidence.c.analysis).select_from(_WITH_POSTS)
    query = query.where(posts.c.dataset_id == dataset.id).execution_options(yield_per=1_000)
    return map(_decode, connection.scalars(query))


def outdated_posts(
    connection: Connection, dataset: Dataset, analyser: str, after: int, limit: int
) -> dict[Candidate, datetime]:
    """The next posts, by key, that another analyser stored, and when their text expires."""
    query = (
        select(*posts.c["key", "author", "wording", "revision", "created_at"])
        .add_columns(*evidence.c["analysis", "link", "expires_at"])
        .select_from(_WITH_POSTS)
        .where(*_outdated(dataset, analyser), evidence.c.post_key > after)
        .order_by(evidence.c.post_key)
        .limit(limit)
    )
    return {
        Candidate(key, author, wording, revision, time, _decode(analysis).text, link): expires_at
        for key, author, wording, revision, time, analysis, link, expires_at in connection.execute(
            query
        )
    }


def count_outdated(connection: Connection, dataset: Dataset, analyser: str) -> int:
    query = select(func.count()).select_from(posts).where(*_outdated(dataset, analyser))
    return connection.scalar(query) or 0


def _outdated(dataset: Dataset, analyser: str) -> tuple[ColumnElement[bool], ...]:
    return posts.c.dataset_id == dataset.id, posts.c.analyser.not_in([analyser, NO_ANALYSER])
