"""Mastodon: statuses, the messages of its streaming API, and the outbox of an account's export."""

import msgspec
from msgspec import Struct

from sidewatch.records import Deletion, Event, Notice, Post, Repost
from sidewatch.streams.platforms.markup import plain_text, titled
from sidewatch.streams.platforms.times import exact_time

PLATFORM = "mastodon"


def _warned(warning: str | None, content: str, *, is_reply: bool) -> tuple[str, str | None]:
    """The text, and what it is about. A content warning often names the drug.

    A reply inherits the warning of the post that it answers, so there it is only context.
    """
    text = plain_text(content)
    return (text if is_reply else titled(warning, text)), warning or None


class _Account(Struct, gc=False):
    id: str | int


class _Original(Struct, gc=False):
    content: str


class Status(Struct, gc=False):
    id: str | int
    created_at: str | int
    content: str
    account: _Account
    edited_at: str | int | None = None
    language: str | None = None
    url: str | None = None
    visibility: str | None = None
    reblog: _Original | None = None
    in_reply_to_id: str | int | None = None
    spoiler_text: str | None = None

    def events(self) -> list[Event]:
        status_id, time = str(self.id), exact_time(self.created_at)
        if self.reblog:
            return [Repost(status_id, plain_text(self.reblog.content), time, PLATFORM)]
        if self.visibility in ("private", "direct"):
            return [Notice()]
        text, about = _warned(self.spoiler_text, self.content, is_reply=bool(self.in_reply_to_id))
        post = Post(
            status_id,
            text,
            time,
            str(self.account.id),
            PLATFORM,
            exact_time(self.edited_at) if self.edited_at else None,
            self.language,
            self.url,
            thread=str(self.in_reply_to_id or status_id),
            about=about,
        )
        return [post]


class _Note(Struct, gc=False, rename="camel"):
    id: str
    content: str = ""
    summary: str | None = None
    in_reply_to: str | None = None
    content_map: dict[str, object] | None = None
    """The content again, under its language."""


class Activity(Struct, gc=False):
    type: str
    id: str
    actor: str
    published: str
    object: _Note | str
    to: list[str] = []
    cc: list[str] = []

    def events(self) -> list[Event]:
        time, note = exact_time(self.published), self.object
        if self.type == "Announce":
            return [Repost(self.id, "", time, PLATFORM)]
        is_public = any(reader.endswith("#Public") for reader in (*self.to, *self.cc))
        if self.type != "Create" or not is_public or isinstance(note, str):
            return [Notice()]
        text, about = _warned(note.summary, note.content, is_reply=bool(note.in_reply_to))
        language, thread = next(iter(note.content_map or ()), None), note.in_reply_to or note.id
        author, link = self.actor, note.id
        return [Post(note.id, text, time, author, PLATFORM, None, language, link, thread, about)]


class StreamMessage(Struct, gc=False):
    """The payload is a status as JSON in a string or, for a deletion, a bare id."""

    event: str
    payload: str

    def events(self) -> list[Event]:
        if self.event in ("update", "status.update"):
            return msgspec.json.decode(self.payload, type=Status).events()
        return [Deletion(self.payload, PLATFORM) if self.event == "delete" else Notice()]
