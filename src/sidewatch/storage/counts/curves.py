"""Read a series bucket by bucket, telling a zero from a gap."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, Table, func, select

from sidewatch.buckets import DAY, HOUR
from sidewatch.records import Span
from sidewatch.storage.db import views
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.signals.detection import BAND

WIDTH = {"hour": HOUR, "day": DAY}
_FIGURES = ("posts", "texts", "reports", "serious", "reactions", "conversations")


class Period(Struct, frozen=True):
    """From the start of a UTC day, and before `until`."""

    since: datetime
    until: datetime

    @property
    def days(self) -> int:
        """Counting a day that is still in progress."""
        return -((self.since - self.until) // DAY)

    @property
    def last_day(self) -> datetime:
        return self.end - DAY

    @property
    def end(self) -> datetime:
        """The end of the last day."""
        return self.since + self.days * DAY

    def buckets(self, span: Span) -> Iterator[datetime]:
        bucket = self.since
        while bucket < self.until:
            yield bucket
            bucket += WIDTH[span]

    def covers(self, view: Table) -> list[ColumnElement[bool]]:
        return within(view.c.bucket, self.since, self.until)


class Point(Struct, frozen=True, gc=False):
    """One bucket, of which the share `observed` was watched. In a gap the counts are null.

    `texts` is `posts` with copies of one long text counted once, and is what the detector judges.
    The expected values and limits are null for hours, and for days that were not judged.
    """

    bucket: datetime
    observed: float
    posts: int | None = None
    texts: int | None = None
    reports: int | None = None
    serious: int | None = None
    reactions: int | None = None
    conversations: int | None = None
    reports_expected: float | None = None
    reports_limit: float | None = None
    posts_expected: float | None = None
    posts_limit: float | None = None


class Collected(Struct, frozen=True, gc=False):
    """All the posts seen in one bucket, relevant or not. In a gap `posts` is null."""

    bucket: datetime
    observed: float
    posts: int | None


def read_extent(connection: Connection, dataset: Dataset) -> Period | None:
    """From the dataset's first day to the end of its last, if anything has been counted."""
    days = views.VOLUME["day"]
    query = select(func.min(days.c.bucket), func.max(days.c.bucket))
    first, last = connection.execute(query.where(days.c.dataset_id == dataset.id)).one()
    return Period(first, last + DAY) if first else None


def read_collected(
    connection: Connection, dataset: Dataset, span: Span, period: Period
) -> list[Collected]:
    view = views.VOLUME[span]
    stored = _by_bucket(connection, view, ("observed", "posts"), period, dataset_id=dataset.id)
    return [Collected(*stored.get(bucket, (bucket, 0.0, None))) for bucket in period.buckets(span)]


def read_curve(
    connection: Connection, dataset: Dataset, series_id: int, span: Span, period: Period
) -> list[Point]:
    counts = _by_bucket(connection, views.COUNTS[span], _FIGURES, period, series_id=series_id)
    bands = {}
    if span == "day":
        bands = _by_bucket(connection, views.daily_bands, BAND, period, series_id=series_id)
    points = []
    for seen in read_collected(connection, dataset, span, period):
        if seen.observed or seen.bucket in counts:
            figures = counts[seen.bucket][1:] if seen.bucket in counts else (0,) * len(_FIGURES)
            band = bands.get(seen.bucket, ())[1:]
            points.append(Point(seen.bucket, seen.observed, *figures, *band))
        else:
            points.append(Point(seen.bucket, observed=0.0))
    return points


def _by_bucket(
    connection: Connection, view: Table, columns: tuple[str, ...], period: Period, **equal: int
) -> dict[datetime, Row[*tuple[Any, ...]]]:
    query = select(*view.c["bucket", *columns]).filter_by(**equal).where(*period.covers(view))
    return {row[0]: row for row in connection.execute(query)}
