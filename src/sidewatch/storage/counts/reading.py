"""Read the counts."""

from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, or_, select

from sidewatch.records import SeriesKind, Span
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import is_grouping, repeats_no_pair, within
from sidewatch.storage.db.schema import COUNTS, series


class Count(Struct, frozen=True, gc=False):
    """One series in one bucket, or summed over many, in which case `bucket` is the first."""

    bucket: datetime
    kind: SeriesKind
    concept: str
    name: str
    posts: int
    reports: int
    serious: int
    reactions: int
    conversations: int


class Selection(Struct, frozen=True):
    """Which counts to read. A concept selects its own series and the pairs that it is in."""

    bucket: Span = "day"
    kind: SeriesKind | None = None
    concepts: Collection[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    country: str | None = None


def read_counts(connection: Connection, dataset: Dataset, selection: Selection) -> Iterator[Count]:
    """In time order. A bucket without posts is left out; `read_volume` tells a zero from a gap."""
    table = COUNTS[selection.bucket]
    query = (
        select(table.c.bucket, *_SUBJECT, *table.c[_FIGURES])
        .join_from(table, series, series.c.id == table.c.series_id)
        .where(*_conditions(dataset, selection))
        .order_by(table.c.bucket)
    )
    rows = connection.execute(query.execution_options(yield_per=5_000))
    # Sorted here, because the two databases order text differently.
    for _, bucket in groupby(rows, itemgetter(0)):
        yield from (Count(*row) for row in sorted(map(tuple, bucket)))


def top_counts(
    connection: Connection, dataset: Dataset, selection: Selection, limit: int
) -> list[Count]:
    """The series with the most posts, their buckets summed."""
    table = COUNTS[selection.bucket]
    posts, reports, *others = map(func.sum, table.c[_FIGURES])
    query = (
        select(func.min(table.c.bucket))
        .add_columns(*_SUBJECT, posts, reports, *others)
        .join_from(table, series, series.c.id == table.c.series_id)
        .where(*_conditions(dataset, selection))
        .group_by(*_SUBJECT)
        .order_by(posts.desc(), reports.desc(), series.c.concept)
        .limit(limit)
    )
    return [Count(*row) for row in connection.execute(query)]


def stored_concept(connection: Connection, dataset: Dataset, name_or_id: str) -> str | None:
    named = (series.c.concept == name_or_id) | (func.lower(series.c.name) == func.lower(name_or_id))
    query = select(series.c.concept).where(series.c.dataset_id == dataset.id, named)
    concept: str | None = connection.scalar(query.order_by(series.c.concept).limit(1))
    return concept


_SUBJECT = series.c["kind", "concept", "name"]
_FIGURES = ("posts", "reports", "serious", "reactions", "conversations")


def _conditions(dataset: Dataset, selection: Selection) -> Iterator[ColumnElement[bool]]:
    table = COUNTS[selection.bucket]
    yield table.c.dataset_id == dataset.id
    yield from within(table.c.bucket, selection.since, selection.until)
    yield series.c.country == (selection.country or "")
    yield from chosen_series(selection)


def chosen_series(selection: Selection) -> Iterator[ColumnElement[bool]]:
    """Classes, groups and syndromes repeat other series, so they come only when asked for."""
    yield repeats_no_pair(series, selection.concepts)
    if selection.kind:
        yield series.c.kind == selection.kind
    elif not selection.concepts:
        yield ~is_grouping(series.c.concept)
    if selection.concepts:
        yield or_(*(c.in_(selection.concepts) for c in series.c["concept", "drug", "effect"]))
