"""Mastodon: statuses, the messages of its streaming API, and the outbox of an account's export."""

import html
import re

import msgspec
from msgspec import Struct

from sidewatch.records import Deletion, Event, Notice, Post, Repost
from sidewatch.streams.platforms.times import exact_time

PLATFORM = "mastodon"

# Servers sanitise a status to a few plain tags, which needs no HTML parser.
_PARAGRAPH_BREAK = re.compile(r"</p>\s*<p\b[^<>]*>")
_LINE_BREAK = re.compile(r"<br\b[^<>]*>")
_TAG = re.compile(r"<[^<>]*>")


def is_markup(text: str) -> bool:
    """Whether it is a status's HTML, for a record that has lost the other marks of one."""
    return text.startswith("<p>") and text.endswith("</p>")


def plain_text(content: str) -> str:
    return html.unescape(_TAG.sub("", _LINE_BREAK.sub("\n", _PARAGRAPH_BREAK.sub("\n\n", content))))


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

    def events(self) -> list[Event]:
        status_id, time = str(self.id), exact_time(self.created_at)
        if self.reblog:
            return [Repost(status_id, plain_text(self.reblog.content), time, PLATFORM)]
        if self.visibility in ("private", "direct"):
            return [Notice()]
        text, author = plain_text(self.content), str(self.account.id)
        edited_at = exact_time(self.edited_at) if self.edited_at else None
        thread, language = str(self.in_reply_to_id or status_id), self.language
        return [
            Post(status_id, text, time, author, PLATFORM, edited_at, language, self.url, thread)
        ]


class _Note(Struct, gc=False, rename="camel"):
    id: str
    content: str = ""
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
        text, thread = plain_text(note.content), note.in_reply_to or note.id
        language = next(iter(note.content_map or ()), None)
        return [Post(note.id, text, time, self.actor, PLATFORM, None, language, note.id, thread)]


class StreamMessage(Struct, gc=False):
    """The payload is a status as JSON in a string or, for a deletion, a bare id."""

    event: str
    payload: str

    def events(self) -> list[Event]:
        if self.event in ("update", "status.update"):
            return msgspec.json.decode(self.payload, type=Status).events()
        return [Deletion(self.payload, PLATFORM) if self.event == "delete" else Notice()]
