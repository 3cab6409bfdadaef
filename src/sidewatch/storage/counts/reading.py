"""Read the counts."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from sidewatch.records import SeriesKind, Span
from sidewatch.storage.counts.curves import WIDTH
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import is_grouping, repeats_no_pair, within
from sidewatch.storage.db.schema import COUNTED, COUNTS, mentions, series
from sidewatch.storage.posts.mentions import ALWAYS_SLICED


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


def read_counts(connection: Connection, dataset: Dataset, selection: Selection) -> list[Count]:
    """In time order. A bucket without posts is left out; `read_volume` tells a zero from a gap."""
    table = COUNTS[selection.bucket]
    query = _chosen(dataset, selection, table.c.bucket, *_SUBJECT, *table.c[FIGURES])
    # Sorted here, because the two databases order text differently.
    return [Count(*row) for row in sorted(map(tuple, connection.execute(query)))]


def end_of_page(connection: Connection, dataset: Dataset, selection: Selection) -> datetime | None:
    """A bucket with which to start the next read, so that none is large. None if the rest fit."""
    bucket = COUNTS[selection.bucket].c.bucket
    query = _chosen(dataset, selection, bucket).order_by(bucket).offset(_ROWS_PER_PAGE).limit(1)
    last: datetime | None = connection.scalar(query)
    return last and last + WIDTH[selection.bucket]


def mentions_in_country(
    connection: Connection, dataset: Dataset, selection: Selection
) -> Iterator[Any]:
    """For series that have no slices: each mention's subject and hour, then its counted `Row`."""
    chosen = select(series.c.id).filter_by(dataset_id=dataset.id, country="")
    chosen = chosen.where(*_chosen_series(selection), series.c.kind.not_in(ALWAYS_SLICED))
    until = selection.until and selection.until + WIDTH[selection.bucket]
    query = (
        select(*_SUBJECT, mentions.c.hour, *mentions.c[COUNTED])
        .join_from(mentions, series, series.c.id == mentions.c.series_id)
        .where(mentions.c.series_id.in_(chosen.correlate(None)))
        .where(mentions.c.country == selection.country)
        .where(*within(mentions.c.hour, selection.since, until))
        .order_by(mentions.c.series_id, mentions.c.hour)
    )
    yield from connection.execute(query.execution_options(yield_per=10_000))


def top_counts(
    connection: Connection, dataset: Dataset, selection: Selection, limit: int
) -> list[Count]:
    """The series with the most posts, their buckets summed."""
    table = COUNTS[selection.bucket]
    posts, reports, *others = map(func.sum, table.c[FIGURES])
    query = (
        _chosen(dataset, selection, func.min(table.c.bucket), *_SUBJECT, posts, reports, *others)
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
FIGURES = Count.__struct_fields__[len(_SUBJECT) + 1 :]
_ROWS_PER_PAGE = 20_000


def _chosen(dataset: Dataset, selection: Selection, *columns: Any) -> Select[*tuple[Any, ...]]:
    table = COUNTS[selection.bucket]
    query = (
        select(*columns)
        .join_from(table, series, series.c.id == table.c.series_id)
        .where(table.c.dataset_id == dataset.id, *_chosen_series(selection))
        .where(*within(table.c.bucket, selection.since, selection.until))
        .where(series.c.country == (selection.country or ""))
    )
    # Other series have slices only once somebody subscribes: see `mentions_in_country`.
    return query.where(series.c.kind.in_(ALWAYS_SLICED)) if selection.country else query


def _chosen_series(selection: Selection) -> Iterator[ColumnElement[bool]]:
    """Classes, groups and syndromes repeat other series, so they come only when asked for."""
    yield repeats_no_pair(series, selection.concepts)
    if selection.kind:
        yield series.c.kind == selection.kind
    elif not selection.concepts:
        yield ~is_grouping(series.c.concept)
    if selection.concepts:
        yield or_(*(c.in_(selection.concepts) for c in series.c["concept", "drug", "effect"]))
