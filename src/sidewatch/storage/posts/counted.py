"""Read stored posts as the counts see them."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, select

from sidewatch.buckets import DAY, HOUR, hour_number, hour_start
from sidewatch.storage.counts.stale import CountedPost
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import mention_rows, posts

_POSTS = select(
    *posts.c["key", "created_at", "author", "wording", "thread", "country", "platform", "epoch_id"]
)
_MENTIONS = select(*mention_rows.c["post_key", "series_id", "report", "serious", "reaction"])


def counted_posts(connection: Connection, keys: Iterable[int]) -> list[CountedPost]:
    return _with_mentions(connection, list(_find(connection, posts.c.key, keys)))


def tied_posts(
    connection: Connection, day: datetime, changed: Collection[CountedPost]
) -> list[CountedPost]:
    """The day's other posts that bear on what these count for, as `Terms.replacing` asks."""
    found: dict[int, CountedPost] = {}

    def add(column: Column[Any], values: set[int]) -> None:
        on_the_day = within(posts.c.created_at, day, day + DAY)
        found.update((post.key, post) for post in _find(connection, column, values, *on_the_day))

    wordings = _wordings(changed)
    add(posts.c.wording, wordings)
    copies = [*changed, *found.values()]
    add(posts.c.author, {post.author for post in copies})
    add(posts.c.thread, {post.conversation for post in copies})
    add(posts.c.key, {post.conversation for post in copies if post.conversation != post.key})
    add(posts.c.wording, _wordings(found.values()) - wordings)
    for post in changed:
        found.pop(post.key, None)
    return _with_mentions(connection, list(found.values()))


def in_hours_of(some: Collection[CountedPost]) -> list[ColumnElement[bool]]:
    """Narrows a search of the mentions, so that TimescaleDB skips the other chunks."""
    hours = [post.hour for post in some] or [0]
    return within(mention_rows.c.hour, hour_start(min(hours)), hour_start(max(hours)) + HOUR)


def _wordings(some: Iterable[CountedPost]) -> set[int]:
    return {post.wording for post in some if post.wording != post.key}


def _find(
    connection: Connection, column: Column[Any], values: Iterable[int], *also: ColumnElement[bool]
) -> Iterator[CountedPost]:
    rows = select_among(connection, _POSTS.where(*also), column, values)
    for key, time, author, wording, thread, country, platform, epoch in rows:
        ties = author, wording or key, thread or key
        yield CountedPost(key, hour_number(time), *ties, country or "", platform or "", epoch, [])


def _with_mentions(connection: Connection, some: list[CountedPost]) -> list[CountedPost]:
    by_key = {post.key: post for post in some}
    query = _MENTIONS.where(*in_hours_of(some))
    for key, series_id, report, serious, reaction in select_among(
        connection, query, mention_rows.c.post_key, by_key
    ):
        by_key[key].mentions.append((series_id, report, serious, reaction))
    return some
