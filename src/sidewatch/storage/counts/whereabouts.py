"""Where and when a concept has posts, for someone who looked in the wrong place."""

from msgspec import Struct
from sqlalchemy import Connection, func, select

from sidewatch.buckets import DAY
from sidewatch.storage.counts.curves import Period
from sidewatch.storage.counts.subjects import find_series
from sidewatch.storage.db import views
from sidewatch.storage.db.datasets import all_datasets


class Whereabouts(Struct, frozen=True):
    dataset: str
    period: Period
    posts: int


def whereabouts(connection: Connection, concept: str) -> list[Whereabouts]:
    days = views.COUNTS["day"]
    query = select(func.min(days.c.bucket), func.max(days.c.bucket), func.sum(days.c.posts))
    found = []
    for dataset in all_datasets(connection):
        if series := find_series(connection, dataset, concept):
            first, last, posts = connection.execute(query.filter_by(series_id=series[0])).one()
            if posts:
                found.append(Whereabouts(dataset.name, Period(first, last + DAY), posts))
    return found
