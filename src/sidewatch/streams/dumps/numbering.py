"""Keep apart the posts of files that each number theirs 1, 2, 3: such ids are only row numbers."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter

from more_itertools import spy
from msgspec import Struct
from msgspec.structs import replace

from sidewatch.records import Deletion, Event, Post, Rejection, Repost
from sidewatch.streams.dumps.chunk import Chunk, Part
from sidewatch.streams.dumps.formats import PackedMinute
from sidewatch.streams.dumps.options import ReadOptions

Opening = tuple[int, ...]
"""Checksums of the first few texts of a file that is numbered from the top."""

_TELLING = 5
_RECORDS_LOOKED_AT = 50


def kept_apart(chunks: Iterable[Chunk], claim: Callable[[Opening], Opening]) -> Iterator[Chunk]:
    """`claim` returns the first opening that it was ever given, whose file keeps its ids."""
    for _, of_one_source in groupby(chunks, attrgetter("source")):
        (first,), rest = spy(of_one_source)
        if (opening := _opening(first)) and {*opening}.isdisjoint(claim(opening)):
            rest = (replace(c, part=_Prefixed(c.part, f"{opening[0]:08x}-")) for c in rest)
        yield from rest


def _opening(chunk: Chunk) -> Opening | None:
    if isinstance(chunk.part, PackedMinute):
        return None  # Its ids are Twitter's, and a look at them is slow.
    events = islice(chunk.part.events(chunk.source, chunk.options), _RECORDS_LOOKED_AT)
    # A broken record has its number too, though it cannot be read.
    sound = ((at, event) for at, event in enumerate(events) if not isinstance(event, Rejection))
    top = {at: event for at, event in islice(sound, _TELLING) if isinstance(event, Post | Repost)}
    posts = top.values()
    from_the_top = ([str(first + at) for at in top] for first in (0, 1))
    if len(posts) < _TELLING or [post.id for post in posts] not in from_the_top:
        return None
    if any(isinstance(post, Post) and post.edited_at for post in posts):
        return None  # An edit is meant to meet the post whose id it has.
    return tuple(zlib.crc32(" ".join(post.text.split()).encode()) for post in posts)


class _Prefixed(Struct, frozen=True):
    part: Part
    prefix: str

    def events(self, source: str, options: ReadOptions) -> Iterator[Event]:
        for event in self.part.events(source, options):
            if isinstance(event, Post | Repost | Deletion):
                event = replace(event, id=self.prefix + event.id)
            if isinstance(event, Post) and event.thread:
                event = replace(event, thread=self.prefix + event.thread)
            yield event
