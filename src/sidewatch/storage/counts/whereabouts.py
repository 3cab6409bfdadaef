"""Where a concept has its posts: in which datasets and days, and in which countries."""

from msgspec import Struct
from sqlalchemy import Connection, func, select

from sidewatch.buckets import DAY
from sidewatch.storage.counts.curves import Period
from sidewatch.storage.counts.subjects import find_series
from sidewatch.storage.db import views
from sidewatch.storage.db.datasets import Dataset, all_datasets
from sidewatch.storage.db.schema import series


class Whereabouts(Struct, frozen=True):
    dataset: str
    period: Period
    posts: int


def whereabouts(connection: Connection, concept: str) -> list[Whereabouts]:
    days = views.COUNTS["day"]
    query = select(func.min(days.c.bucket), func.max(days.c.bucket), func.sum(days.c.posts))
    found = []
    for dataset in all_datasets(connection):
        if stored := find_series(connection, dataset, concept):
            first, last, posts = connection.execute(query.filter_by(series_id=stored[0])).one()
            if posts:
                found.append(Whereabouts(dataset.name, Period(first, last + DAY), posts))
    return found


def posts_by_country(
    connection: Connection, dataset: Dataset, concept: str, period: Period
) -> dict[str, int]:
    """From the concept's slices, the most first. All its posts are under the empty code."""
    days, posts = views.COUNTS["day"], func.sum(views.COUNTS["day"].c.posts)
    query = (
        select(series.c.country, posts)
        .join_from(series, days, days.c.series_id == series.c.id)
        .where(series.c.dataset_id == dataset.id, series.c.concept == concept)
        .where(*period.covers(days))
        .group_by(series.c.country)
        .order_by(posts.desc(), series.c.country)
    )
    return dict(connection.execute(query).all())
