"""Read the posts that one figure of a series is counted from, without their text."""

from collections.abc import Generator
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import mentions

Figure = Literal["posts", "reports", "reactions", "serious"]

_CONDITIONS = {
    "posts": [],
    "reports": [mentions.c.report],
    "reactions": [mentions.c.report, mentions.c.reaction],
    "serious": [mentions.c.serious],
}


class Counted(NamedTuple):
    created_at: datetime
    key: int
    author: int
    wording: int


def read_counted(
    connection: Connection, series_id: int, figure: Figure, since: datetime, until: datetime
) -> Generator[Counted]:
    """The latest hour first. Rows are fetched as they are taken."""
    query = (
        select(*mentions.c["created_at", "post_key", "author", "wording"])
        .where(mentions.c.series_id == series_id, *within(mentions.c.hour, since, until))
        .where(*_CONDITIONS[figure])
        .order_by(mentions.c.hour.desc())
    )
    with connection.execute(query.execution_options(yield_per=1_000)) as rows:
        yield from map(Counted._make, rows)
