"""Read stored posts as the counts see them."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, select

from sidewatch.buckets import DAY, hour_number
from sidewatch.storage.counts.stale import CountedPost, wordings_of
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import posts
from sidewatch.storage.posts.packing import unpack_mentions

_POSTS = select(
    *posts.c["key", "created_at", "author", "wording", "thread"],
    *posts.c["country", "platform", "epoch_id", "mentions"],
)


def counted_posts(connection: Connection, keys: Iterable[int]) -> list[CountedPost]:
    return list(find_posts(connection, posts.c.key, keys))


def tied_posts(
    connection: Connection, day: datetime, changed: Collection[CountedPost]
) -> list[CountedPost]:
    """The day's other posts that bear on what these count for, as `Terms.replacing` asks."""
    found: dict[int, CountedPost] = {}

    def add(column: Column[Any], values: set[int]) -> None:
        on_the_day = within(posts.c.created_at, day, day + DAY)
        for post in find_posts(connection, column, values, *on_the_day):
            found[post.key] = post

    wordings = wordings_of(changed)
    add(posts.c.wording, wordings)
    copies = [*changed, *found.values()]
    add(posts.c.author, {post.author for post in copies})
    add(posts.c.thread, {post.conversation for post in copies})
    add(posts.c.key, {post.conversation for post in copies if post.conversation != post.key})
    add(posts.c.wording, wordings_of(found.values()) - wordings)
    for post in changed:
        found.pop(post.key, None)
    return list(found.values())


def find_posts(
    connection: Connection, column: Column[Any], values: Iterable[int], *also: ColumnElement[bool]
) -> Iterator[CountedPost]:
    """Those whose `column` is among `values`."""
    rows = select_among(connection, _POSTS.where(*also), column, values)
    for key, time, author, wording, thread, country, platform, epoch, packed in rows:
        ties = author, wording or key, thread or key
        origin = country or "", platform or "", epoch
        yield CountedPost(key, hour_number(time), *ties, *origin, *unpack_mentions(packed))
