"""Where a signal's posts are from, or what places they speak of."""

from sqlalchemy import Connection, func, select

from sidewatch.records import Signal
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import hourly_counts, series
from sidewatch.storage.signals.lists import ListedSignal

_LEAST_POSTS = 3
_LEAST_SHARE = 0.2


def main_countries(
    connection: Connection, dataset: Dataset, signal: Signal | ListedSignal
) -> list[str]:
    """The codes of those with a fifth of the peak window's posts that have a country, most first.

    It is empty for a series that is not counted by country.
    """
    if signal.country:
        return [signal.country]
    posts = func.sum(hourly_counts.c.texts)
    query = (
        select(series.c.country, posts)
        .join_from(series, hourly_counts, hourly_counts.c.series_id == series.c.id)
        .where(series.c.dataset_id == dataset.id, series.c.concept == signal.concept)
        .where(series.c.country != "")
        .where(*within(hourly_counts.c.bucket, signal.window_start, signal.window_end))
        .group_by(series.c.country)
        .order_by(posts.desc(), series.c.country)
    )
    counted = dict(connection.execute(query).all())
    least = max(_LEAST_POSTS, _LEAST_SHARE * sum(counted.values()))
    return [country for country, its in counted.items() if its >= least]
