"""Count whole series in the database, so that a busy day's mentions never have to leave it."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, select

from sidewatch.buckets import DAY, hour_number
from sidewatch.records import Span
from sidewatch.storage.counts.writing import Bucket
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import COUNTED, mention_rows, mentions

_m = mentions.c


def first_series(
    connection: Connection, series_ids: Sequence[int], day: datetime, enough_mentions: int
) -> Sequence[int]:
    """As many of these, which are in order, as it takes to make that many mentions."""
    series_id, hour = mention_rows.c["series_id", "hour"]
    query = select(series_id).where(series_id.in_(series_ids), *within(hour, day, day + DAY))
    last = connection.scalar(query.order_by(series_id).offset(enough_mentions).limit(1))
    return series_ids[: series_ids.index(last) + 1] if last else series_ids


def plain_counts(
    connection: Connection, span: Span, series_ids: Collection[int], day: datetime
) -> Iterator[tuple[Bucket, int, int, tuple[int, ...]]]:
    """Each bucket's posts, texts and distinct counts, as in `Terms`. Copies are not merged."""
    authors = [case((told, _m.author)) for told in (_m.report, _m.serious, _m.report & _m.reaction)]
    counted = _m.wording, _m.author, *authors, _m.conversation
    query = (
        select(_m.series_id, func.min(_m.hour), func.count())
        .add_columns(*(func.count(each.distinct()) for each in counted))
        .where(*_on_the_day(series_ids, day))
        .group_by(_m.series_id, *[_m.hour] * (span == "hour"))
    )
    for series_id, hour, posts, texts, *distinct in connection.execute(query):
        yield (series_id, hour_number(hour if span == "hour" else day)), posts, texts, (*distinct,)


def tied_to_copies(
    connection: Connection, series_ids: Collection[int], day: datetime
) -> Iterator[tuple[Bucket, Any]]:
    """The `Row` of each copy, and of each post that shares an author or a conversation with one."""
    names = "series_id", "hour", *COUNTED
    copies = func.count().over(partition_by=_m["series_id", "wording"]).label("copies")
    posts = select(*_m[names], copies).where(*_on_the_day(series_ids, day)).subquery()
    most_copies = (
        func.max(posts.c.copies).over(partition_by=posts.c["series_id", tie]).label(f"by_{tie}")
        for tie in ("author", "conversation")
    )
    tied = select(posts, *most_copies).subquery()
    query = select(*tied.c[names]).where((tied.c.by_author > 1) | (tied.c.by_conversation > 1))
    for row in connection.execute(query):
        yield (row[0], hour_number(row[1])), row[2:]


def _on_the_day(series_ids: Collection[int], day: datetime) -> list[ColumnElement[bool]]:
    return [_m.series_id.in_(series_ids), *within(_m.hour, day, day + DAY)]
