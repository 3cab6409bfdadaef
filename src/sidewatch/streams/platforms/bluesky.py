"""Bluesky: events from Jetstream, and posts as its API returns them. Its text is plain."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct, convert, field

from sidewatch.records import AccountRemoval, Deletion, Event, Notice, Post, Repost
from sidewatch.streams.platforms.times import epoch_time, exact_time

PLATFORM = "bluesky"
ID_PREFIX = "at://"
POSTS = "app.bsky.feed.post"
REPOSTS = "app.bsky.feed.repost"

_CLOCK_SLACK = timedelta(minutes=10)
_BARE_LINK = re.compile(r"(?!www\.)[\w-]++\.\S++")
_MOST_FACETS = 300


class _Reference(Struct, gc=False):
    uri: str | None = None


class _Reply(Struct, gc=False):
    root: _Reference | None = None


class _Bytes(Struct, gc=False, rename="camel"):
    byte_start: int
    byte_end: int


class _Feature(Struct, gc=False):
    uri: str | None = None


class _Facet(Struct, gc=False):
    index: _Bytes
    features: list[_Feature]


class Record(Struct, gc=False, rename="camel"):
    text: str | None = None
    created_at: str | None = None
    langs: list[str] | None = None
    reply: _Reply | None = None
    facets: object = None
    """Which parts of the text are links, mentions and tags. A broken one costs no post."""

    def time(self, received: datetime) -> datetime:
        """The author's device sets the time. It is believed unless it lies in the future."""
        with suppress(ValueError):
            if (claimed := exact_time(self.created_at or "")) <= received + _CLOCK_SLACK:
                return claimed
        return received

    def post(self, uri: str, did: str, received: datetime, *, edited: bool = False) -> Post:
        if self.text is None:
            raise ValueError("it has no text")
        langs = self.langs or ()
        language = next((lang for lang in langs if lang[:2] == "en"), next(iter(langs), None))
        link = f"https://bsky.app/profile/{did}/post/{uri.rpartition('/')[2]}"
        edited_at = received if edited else None
        thread = (self.reply and self.reply.root and self.reply.root.uri) or uri
        time = self.time(received)
        links = tuple(self._bare_links(self.text)) if self.facets and "." in self.text else ()
        return Post(
            uri, self.text, time, did, PLATFORM, edited_at, language, link, thread, links=links
        )

    def _bare_links(self, text: str) -> Iterator[tuple[int, int]]:
        """Bluesky's app shows a link without its scheme. Words that were made a link stay words."""
        data = text.encode(errors="replace")
        with suppress(ValueError):
            for facet in convert(self.facets, list[_Facet])[:_MOST_FACETS]:
                start, end = max(facet.index.byte_start, 0), facet.index.byte_end
                shown = data[start:end].decode(errors="ignore")
                if _BARE_LINK.fullmatch(shown) and any(feature.uri for feature in facet.features):
                    start = len(data[:start].decode(errors="replace"))
                    yield start, start + len(shown)


class Commit(Struct, gc=False):
    collection: str
    rkey: str
    record: object = None
    """Other collections have records of any shape."""
    operation: str = ""
    type: str = ""
    """The operation's first letter, which is all that Jetstream gave at first."""

    def event(self, did: str, received: datetime) -> Event:
        uri = f"{ID_PREFIX}{did}/{self.collection}/{self.rkey}"
        operation = self.operation[:1] or self.type
        if operation == "d":
            return Deletion(uri, PLATFORM) if self.collection == POSTS else Notice()
        if self.collection not in (POSTS, REPOSTS):
            return Notice()
        record = convert(self.record or {}, Record)
        if self.collection == REPOSTS:
            return Repost(uri, "", record.time(received), PLATFORM)
        return record.post(uri, did, received, edited=operation == "u")


class Account(Struct, gc=False):
    status: str | None = None

    def event(self, did: str) -> Event:
        # A deactivated or suspended account may come back.
        return AccountRemoval(did, PLATFORM) if self.status == "deleted" else Notice()


class JetstreamEvent(Struct, gc=False):
    did: str
    time_us: int
    commit: Commit | None = None
    account: Account | None = None

    def events(self) -> list[Event]:
        if self.commit:
            return [self.commit.event(self.did, epoch_time(self.time_us))]
        return [self.account.event(self.did) if self.account else Notice()]


class _Message(Commit, gc=False):
    collection: str = ""
    rkey: str = ""
    did: str = ""
    time: str = ""
    account: Account | None = None


class JetstreamFrame(Struct, gc=False):
    """An event of Jetstream's second version."""

    payload: _Message
    form: Literal["message"] = field(name="$type")

    def events(self) -> list[Event]:
        message = self.payload
        if message.collection:
            return [message.event(message.did, exact_time(message.time))]
        return [message.account.event(message.did) if message.account else Notice()]


class _Author(Struct, gc=False):
    did: str


class PostView(Struct, gc=False, rename="camel"):
    uri: str
    author: _Author
    record: Record
    indexed_at: str | None = None

    def events(self) -> list[Event]:
        received = exact_time(self.indexed_at or self.record.created_at or "")
        return [self.record.post(self.uri, self.author.did, received)]
