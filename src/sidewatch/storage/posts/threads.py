"""A reply is about the drug that its thread's opening post is about, whichever came first."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, select

from sidewatch.records import Candidate, Context
from sidewatch.storage.db.bulk import delete_among, insert_missing, select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import posts, waiting_replies


def with_threads(connection: Connection, candidates: Sequence[Candidate]) -> list[Candidate]:
    """With `thread_about` from their opening posts, which are stored or are among them."""
    threads = {c.context.thread for c in candidates if c.context.thread}
    if not threads:
        return list(candidates)
    query = select(*posts.c["key", "revision", "about"])
    versions = [
        *select_among(connection, query, posts.c.key, threads),
        *((c.key, c.revision, c.context.about) for c in candidates if c.key in threads),
    ]
    openings = {key: about for key, _, about in sorted(versions, key=lambda version: version[1])}
    return [
        replace(c, context=replace(c.context, thread_about=_inherited(c.key, c.context, openings)))
        for c in candidates
    ]


def queue_replies(
    connection: Connection, dataset: Dataset, openings: Collection[int], saved: Iterable[Candidate]
) -> None:
    """Note the replies that were analysed as being about another drug than their thread now is.

    It looks at all replies to these opening posts, and at these posts just saved.
    """
    replies = {c.key: c.context for c in saved if c.context.thread}
    fields = "thread", "about", "about_from_community", "thread_about"
    for key, *values in select_among(
        connection, select(*posts.c["key", *fields]), posts.c.thread, openings
    ):
        replies[key] = Context(**dict(zip(fields, values, strict=True)))
    threads = {context.thread for context in replies.values()}
    abouts = dict(select_among(connection, select(*posts.c["key", "about"]), posts.c.key, threads))
    rows = [
        {"key": key, "dataset_id": dataset.id}
        for key, context in replies.items()
        if context.thread_about != _inherited(key, context, abouts)
    ]
    insert_missing(connection, waiting_replies, rows)


def waiting(connection: Connection, dataset: Dataset, limit: int) -> Sequence[int]:
    query = select(waiting_replies.c.key).filter_by(dataset_id=dataset.id)
    return connection.scalars(query.limit(limit)).all()


def stop_waiting(connection: Connection, keys: Iterable[int]) -> None:
    delete_among(connection, waiting_replies.c.key, keys)


def _inherited(key: int, context: Context, openings: Mapping[int, str | None]) -> str | None:
    """A thread says more than a community does, and less than the post's own title or column."""
    if context.thread in (None, key) or (context.about and not context.about_from_community):
        return None
    about = openings.get(context.thread or key)
    return None if about == context.about else about
