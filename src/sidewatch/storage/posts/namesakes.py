"""Keep apart different posts of a dump whose ids are the same row number.

Files that plainly count from the top have their ids told apart as they are read. This catches the
rest, such as a file that was filtered or sorted after it was numbered.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, select

from sidewatch.records import Candidate
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.schema import posts
from sidewatch.storage.db.types import hashed_key

_HOLDERS = select(*posts.c["key", "author", "wording", "revision", "created_at"])
_TEXT_LENGTH = slice(8, 12)
"""Of a revision."""


class _Traits(NamedTuple):
    text: int | bytes
    author: int | None
    created_at: datetime


def with_own_keys(
    connection: Connection, candidates: Sequence[Candidate], deleted: Collection[int] = ()
) -> list[Candidate]:
    """A numbered post moves along a row of spare keys until one is free or holds that very post.

    One whose number is `deleted` stays where it is, to be refused there.
    """
    placed = list(candidates)
    holders: dict[int, _Traits] = {}
    moving = [
        at
        for at, candidate in enumerate(placed)
        if candidate.numbered and candidate.key not in deleted
    ]
    while moving:
        keys = {placed[at].key for at in moving} - holders.keys()
        for row in select_among(connection, _HOLDERS, posts.c.key, keys):
            holders[row.key] = _traits(row)
        displaced = []
        for at in moving:
            traits = _traits(placed[at])
            if _are_two_posts(traits, holders.setdefault(placed[at].key, traits)):
                placed[at] = _moved_on(placed[at])
                displaced.append(at)
        moving = displaced
    return placed


def with_namesakes(connection: Connection, keys: Collection[int]) -> set[int]:
    """A deletion names only a number, and must not miss the post that it is meant for."""
    found, latest = set(keys), set(keys)
    while latest:
        spares = map(_spare, latest)
        latest = {
            key for (key,) in select_among(connection, select(posts.c.key), posts.c.key, spares)
        }
        found |= latest
    return found


def _traits(post: Candidate) -> _Traits:
    """Only a long text is stored with a hash of its wording, so a short one goes by its length."""
    is_short = post.wording in (None, post.key)
    return _Traits(
        post.revision[_TEXT_LENGTH] if is_short else post.wording,
        None if post.author == post.key else post.author,
        post.created_at,
    )


def _are_two_posts(one: _Traits, other: _Traits) -> bool:
    """Copies of one post may differ in one way: one is cut short, or read in another time zone."""
    two_authors = None not in (one.author, other.author) and one.author != other.author
    return one.text != other.text and (two_authors or one.created_at != other.created_at)


def _spare(key: int) -> int:
    return hashed_key(key.to_bytes(8))


def _moved_on(post: Candidate) -> Candidate:
    spare = _spare(post.key)
    # A post's key also stands in for an author, a wording or a thread that is only its own.
    own = {field: spare for field in ("author", "wording") if getattr(post, field) == post.key}
    thread = spare if post.context.thread == post.key else post.context.thread
    return replace(post, key=spare, context=replace(post.context, thread=thread), **own)
